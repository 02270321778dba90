package client

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/wire"
	"ksteady/internal/hint"
)

const (
	// maxIdleScouts is as many as a look and a survey use at one address together.
	maxIdleScouts = 5
	// examineAfter is how long an address that has never answered may be silent
	// before we ask what listens there.
	examineAfter = time.Second
)

// scouts carries the refresher's requests to the very address that it names,
// on connections that no other request can hold up.
type scouts struct {
	ctx     context.Context
	cfg     Config
	network *wire.Network

	// avoid lists the addresses that a survey found silent or out of date.
	avoid atomic.Pointer[[]string]

	verdicts verdicts

	mu   sync.Mutex
	idle map[string][]*scout
}

// scout is a kgo client that knows one address.
type scout struct {
	client *kgo.Client
	cancel context.CancelFunc
}

func (s *scout) close() {
	s.cancel()
	s.client.Close()
}

func (s *scouts) Doubts(addr string) bool {
	avoid := s.avoid.Load()
	return avoid != nil && slices.Contains(*avoid, addr) || s.network.Trouble(addr) != nil
}

func (s *scouts) Ask(ctx context.Context, addr string, req *kmsg.MetadataRequest) (*kmsg.MetadataResponse, error) {
	return req.RequestWith(ctx, s.at(addr))
}

// at returns a Requestor that sends to addr and nowhere else.
func (s *scouts) at(addr string) kmsg.Requestor { return scoutAt{s, addr} }

type scoutAt struct {
	*scouts
	addr string
}

func (s scoutAt) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	if s.turnsAway() {
		s.drop(s.addr)
	}
	if used := s.take(s.addr); used != nil {
		// A failure here may only mean that the connection died while idle.
		if resp, err := s.send(ctx, used, req); err == nil || ctx.Err() != nil {
			return resp, err
		}
	}
	last := s.verdicts.last(s.addr)
	if last.stands() {
		return nil, last.refusal
	}
	if !last.answered {
		var stop func()
		ctx, stop = s.examineIfSilent(ctx)
		defer stop()
	}
	resp, err := s.sendFresh(ctx, req)
	s.verdicts.record(s.addr, err)
	return resp, err
}

// turnsAway reports whether a route was refused at the start of a connection.
// One from before that, such as with a password since revoked, would still
// answer, and so hide the fault.
func (s scoutAt) turnsAway() bool {
	err := s.network.Trouble(s.addr)
	if err == nil {
		return false
	}
	_, login := errors.AsType[selfJudged](err)
	return login || isAlert(err, certificateAlerts...) || permanent(explain(err))
}

// examineIfSilent returns a context that ends, with the diagnosis as its cause,
// where the address is slow to answer because it is no broker.
func (s scoutAt) examineIfSilent(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(examineAfter, func() {
		if found := examine(ctx, s.addr, s.cfg.TLS).notBroker(); found != nil {
			cancel(found)
		}
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

func (s scoutAt) sendFresh(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	fresh, err := s.open(s.addr)
	if err != nil {
		return nil, err
	}
	resp, err := s.send(ctx, fresh, req)
	switch cause := context.Cause(ctx); {
	case err == nil:
	case cause == nil:
		err = s.cfg.diagnose(ctx, s.addr, err)
	case errors.Is(cause, errNoBroker):
		err = cause
	}
	return resp, err
}

func (s scoutAt) send(ctx context.Context, sc *scout, req kmsg.Request) (kmsg.Response, error) {
	resp, err := sc.client.SeedBrokers()[0].Request(ctx, req)
	if err != nil || !s.keep(s.addr, sc) {
		sc.close()
	}
	return resp, err
}

func (s *scouts) open(addr string) (*scout, error) {
	ctx, cancel := context.WithCancel(s.ctx)
	cfg := s.cfg
	cfg.SASL = attributed(cfg.SASL)
	client, err := kgo.NewClient(append(cfg.options(ctx),
		kgo.SeedBrokers(addr),
		kgo.Dialer(func(ctx context.Context, _, addr string) (net.Conn, error) { return s.cfg.dial(ctx, addr) }),
	)...)
	if err != nil {
		cancel()
		return nil, err
	}
	return &scout{client, cancel}, nil
}

func (s *scouts) take(addr string) *scout {
	s.mu.Lock()
	defer s.mu.Unlock()
	idle := s.idle[addr]
	if len(idle) == 0 {
		return nil
	}
	s.idle[addr] = idle[1:]
	return idle[0]
}

func (s *scouts) drop(addr string) {
	for sc := s.take(addr); sc != nil; sc = s.take(addr) {
		sc.close()
	}
}

func (s *scouts) keep(addr string, sc *scout) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil || len(s.idle[addr]) >= maxIdleScouts {
		return false
	}
	s.idle[addr] = append(s.idle[addr], sc)
	return true
}

// close must follow the end of s.ctx.
func (s *scouts) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, idle := range s.idle {
		for _, sc := range idle {
			sc.close()
		}
	}
	clear(s.idle)
}

// offers reports whether the broker at addr takes a request from some version on.
func (c *Cluster) offers(ctx context.Context, addr string, key kmsg.Key, version int16) (bool, error) {
	req := kmsg.NewPtrApiVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "ksteady", softwareVersion(c.cfg.Version)
	resp, err := req.RequestWith(ctx, c.scouts.at(addr))
	if err != nil {
		return false, err
	}
	offered := slices.ContainsFunc(resp.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool {
		return k.ApiKey == int16(key) && k.MaxVersion >= version
	})
	return offered, kerr.ErrorForCode(resp.ErrorCode)
}

// require fails unless the cluster takes a request from some version on, which
// came with the Kafka release since.
func (c *Cluster) require(ctx context.Context, feature string, key kmsg.Key, version int16, since string) error {
	return c.persist(ctx, "use "+feature, func(ctx context.Context) error {
		if offered, err := c.offers(ctx, c.Snapshot().Source, key, version); err != nil || offered {
			return err
		}
		return hint.With(&diagnosis{text: "the cluster does not offer it", permanent: true}, "that needs Kafka %s or later", since)
	})
}
