package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"ksteady/internal/config/secret"
	"ksteady/internal/hint"
	"ksteady/internal/route"

	"ksteady/internal/text"
)

// maxAnswer is far above any token.
const maxAnswer = 1 << 20

// endpoint asks for tokens. x/oauth2 would not do: it refuses answers that Java and
// librdkafka take, and cannot send a client's secret as they do.
type endpoint struct {
	OAuth
	url *url.URL
	web *http.Client
	// styles are the ways to send the client's secret that are still in question.
	styles []clientStyle
}

// clientStyle is a way to send a client's ID and secret. Few servers take all three.
type clientStyle uint8

const (
	basicAsWritten clientStyle = iota // as Java and librdkafka do
	basicEncoded                      // as RFC 6749 asks
	inForm
)

func (o OAuth) endpointTokens() (*Tokens, error) {
	address, err := parseEndpoint(o.Source.Text.Reveal(), o.Route)
	if err = cmp.Or(err, o.checkGrant()); err != nil {
		return nil, err
	}
	tlsConfig, err := o.TLS.Build()
	if err != nil {
		return nil, err
	}
	web := &http.Client{
		Transport: o.Route.Carry(&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, DisableKeepAlives: true}),
		// The secret goes to the endpoint that was named, and to no other.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if o.Grant.identifiesClient() {
		o.ClientSecret = ""
	}
	e := &endpoint{OAuth: o, url: address, web: web, styles: []clientStyle{basicAsWritten, basicEncoded, inForm}}
	if credentials := o.ClientID + o.ClientSecret.Reveal(); o.ClientSecret == "" {
		e.styles = []clientStyle{inForm}
	} else if url.QueryEscape(credentials) == credentials {
		e.styles = []clientStyle{basicAsWritten, inForm}
	}
	return &Tokens{fetch: e.fetch}, nil
}

// parseEndpoint also takes an address with no scheme, as librdkafka does. There that
// is always HTTP; here a secret leaves the machine unencrypted only where http:// says so.
func parseEndpoint(text string, way route.Route) (*url.URL, error) {
	bare := !regexp.MustCompile(`^\w+://`).MatchString(text)
	if bare {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, hint.With(errors.New("the token endpoint is not a URL"), "write https://HOST/PATH")
	}
	loopback := strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback()
	if bare && loopback && way.Via(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "80"))) == "" {
		u.Scheme = "http"
	}
	return u, nil
}

func (e *endpoint) fetch(ctx context.Context) (_ token, err error) {
	var granted answer
	if r := e.Grant.RefreshToken; r != nil {
		granted, err = r.redeem(func(refreshToken secret.Text) (answer, error) { return e.exchange(ctx, refreshToken) })
	} else {
		granted, err = e.exchange(ctx, "")
	}
	// A stated life holds whatever our clock says, but a cached token may have less of it left.
	if own := expiryOf(granted.text.Reveal()); granted.expires.IsZero() || own.After(now()) && own.Before(granted.expires) {
		granted.expires = own
	}
	return granted.token, err
}

// exchange tries each style until one is taken, and keeps to that one.
func (e *endpoint) exchange(ctx context.Context, refreshToken secret.Text) (answer, error) {
	form, err := e.form(refreshToken)
	if err != nil {
		return answer{}, err
	}
	var status int
	var got answer
	for _, style := range e.styles {
		if status, got, err = e.post(ctx, maps.Clone(form), style); err != nil {
			return answer{}, transportFailure(e.url.Host, err)
		}
		if status/100 == 2 && got.text != "" {
			e.styles = []clientStyle{style}
			return got, nil
		}
		// These come after the client is accepted, and a wrong password is not to be repeated.
		if mayPass(status) || got.errorCode == "invalid_grant" || got.errorCode == "invalid_scope" {
			break
		}
	}
	return answer{}, e.refusal(status, got.errorCode)
}

func (e *endpoint) post(ctx context.Context, form url.Values, style clientStyle) (status int, _ answer, _ error) {
	id, password := e.ClientID, e.ClientSecret.Reveal()
	if style == inForm && id != "" {
		form.Set("client_id", id)
	}
	if style == inForm && password != "" {
		form.Set("client_secret", password)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), strings.NewReader(form.Encode()))
	if err != nil {
		return 0, answer{}, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	switch style {
	case basicAsWritten:
		req.SetBasicAuth(id, password)
	case basicEncoded:
		req.SetBasicAuth(url.QueryEscape(id), url.QueryEscape(password))
	}
	resp, err := e.web.Do(req)
	if err != nil {
		return 0, answer{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	return resp.StatusCode, parseAnswer(text.Of(body)), err
}

func mayPass(status int) bool {
	return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// refusal leaves out the body of an answer, which may echo the request.
func (e *endpoint) refusal(status int, errorCode string) error {
	reason, fix := http.StatusText(status), "check the client ID, the client secret, the scope and the endpoint's URL"
	// These are the codes of RFC 6749 and their like.
	if regexp.MustCompile(`^(invalid|unauthorized|unsupported|access)_[a-z_]+$`).MatchString(errorCode) {
		reason = errorCode
	}
	switch {
	case mayPass(status):
		return retriable("try again when it is back", "the token endpoint at %s is failing: %d %s", e.url.Host, status, reason)
	case status/100 == 2 && errorCode == "":
		return retriable("check the endpoint's URL", "the answer of the token endpoint at %s holds no token", e.url.Host)
	case errorCode == "invalid_grant" && e.Grant.RefreshToken != nil:
		fix = "get a new refresh token: this one has expired, has been used or revoked, or is another client's"
	case errorCode == "invalid_grant" && e.Grant.User != "":
		fix = "check the user name and the password of the grant"
	case e.Grant.APIKey != "":
		fix = "check the API key and the endpoint's URL"
	case e.Grant.Assertion.Kind != 0:
		fix = "check the assertion's issuer, audience and expiry, the scope and the endpoint's URL"
	}
	return permanent(fix, "the token endpoint at %s gives no token: %d %s", e.url.Host, status, reason)
}

func transportFailure(host string, err error) error {
	if errors.Is(err, http.ErrSchemeMismatch) {
		return permanent("begin its URL with http://, if the secret may travel unencrypted", "the token endpoint at %s does not speak TLS", host)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return permanent("name its authority in sasl.oauthbearer.ssl.ca.location", "the token endpoint at %s is not trusted: %v", host, untrusted.Err)
	}
	if tunnel, ok := errors.AsType[*route.Error](err); ok {
		return hint.With(&Failure{"the token endpoint at " + host + ": " + tunnel.Error(), tunnel.Kind == route.Rejected}, "%s", hint.Of(err))
	}
	if unreachable, ok := errors.AsType[*url.Error](err); ok {
		return retriable("check the endpoint's URL, and HTTPS_PROXY", "cannot reach the token endpoint at %s: %v", host, unreachable.Err)
	}
	return retriable("check the endpoint's URL", "the answer of the token endpoint at %s breaks off", host)
}
