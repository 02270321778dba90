package schema

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"ksteady/internal/hint"
	"ksteady/internal/route"
)

// Config says how to reach a registry.
type Config struct {
	// URLs are servers of one registry. Credentials in one are its basic
	// authentication, unless Authorize sets others.
	URLs  []*url.URL
	TLS   *tls.Config
	Route route.Route
	// Authorize, where set, adds credentials to a request. Its error is retriable,
	// unless it has a Permanent method that says otherwise.
	Authorize func(*http.Request) error
	// Credentials names the setting that the credentials came from, or is empty.
	Credentials string
	// Saved, where set, stands in for a registry that has no URLs here. It can only be read.
	Saved Catalog
}

// Named reports whether there is a registry.
func (c Config) Named() bool { return len(c.URLs) > 0 || c.Saved != nil }

// servers sends each request to the server that answered last.
type servers struct {
	cfg     Config
	clients []*sr.Client
	current atomic.Int64
}

func newServers(cfg Config) (*servers, error) {
	transport := cfg.Route.Carry(http.DefaultTransport.(*http.Transport).Clone())
	transport.TLSClientConfig = cfg.TLS
	s := &servers{cfg: cfg}
	for _, u := range cfg.URLs {
		client, err := sr.NewClient(
			sr.URLs(Public(u)), sr.UserAgent("ksteady"),
			sr.HTTPClient(&http.Client{Transport: bounded{&pausing{RoundTripper: transport}}, CheckRedirect: stayOnServer}),
			sr.PreReq(func(req *http.Request) error {
				if strings.Contains(req.URL.Path, apicurioNative) {
					req.Header.Set("Accept", "*/*")
				}
				return s.authorize(req, u.User)
			}),
		)
		if err != nil {
			return nil, err
		}
		s.clients = append(s.clients, client)
	}
	return s, nil
}

func (s *servers) authorize(req *http.Request, user *url.Userinfo) error {
	if user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	if s.cfg.Authorize == nil {
		return nil
	}
	if err := s.cfg.Authorize(req); err != nil {
		judged, ok := errors.AsType[interface {
			error
			Permanent() bool
		}](err)
		return &fault{err, ok && judged.Permanent()}
	}
	return nil
}

// stayOnServer refuses a redirect elsewhere. Dropping the headers would not be
// enough: a client certificate is a credential too.
func stayOnServer(req *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if first := via[0].URL; req.URL.Host != first.Host || req.URL.Scheme != first.Scheme {
		err := fmt.Errorf("it redirects to %s://%s", req.URL.Scheme, req.URL.Host)
		return &fault{hint.With(err, "if you trust that server, give its address to {registry}"), true}
	}
	if len(via) > maxRedirects {
		return &fault{errors.New("it redirects in a circle"), true}
	}
	return nil
}

// bounded cuts off an answer that is too large for a schema.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.RoundTripper.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxSchema)
	}
	return resp, err
}

// ask tries each server once, until one gives an answer that stands.
func (s *servers) ask(ctx context.Context, request func(context.Context, *sr.Client) error) (err error) {
	const patience = 5 * time.Second
	for range s.clients {
		i := int(s.current.Load()) % len(s.clients)
		attempt, cancel := context.WithTimeout(ctx, patience)
		err = request(attempt, s.clients[i])
		cancel()
		if err == nil {
			return nil
		}
		if err = fmt.Errorf("the registry at %s: %w", Public(s.cfg.URLs[i]), s.diagnose(err, s.cfg.URLs[i])); !retriable(err) {
			return err
		}
		if s.current.Add(1); ctx.Err() != nil {
			break
		}
	}
	return err
}
