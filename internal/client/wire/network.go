// Package wire sits between kgo and its sockets. There it sees what kgo offers
// no hook for, such as whether bytes are moving or a request is overdue, and it
// can do what kgo cannot be told to: take metadata from elsewhere, send a request
// again whose answer is lost, and keep away from a broker that has gone silent.
package wire

import (
	"bufio"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/flow"
	"ksteady/internal/metadata"
)

const (
	// probeGap separates probes that reached nobody; slowProbeGap, those that
	// cost a broker some work.
	probeGap     = 100 * time.Millisecond
	slowProbeGap = time.Second
	// probeWait is how long a dial waits for a probe that it has started. It is
	// short, because kgo takes no record to a new leader while it dials the old one.
	probeWait = 10 * time.Millisecond
	// fenceAfter is how long a broker that leads nothing may be silent.
	fenceAfter = 3 * time.Second
)

// Role is what the cluster's metadata says of an address.
type Role uint8

// The zero Role is that of an address that no listed broker has.
const (
	Unlisted Role = iota
	Follower      // leads nothing in use, but may be a coordinator or serve fetches
	Leader
)

// Config is what a Network needs from its owner.
type Config struct {
	Line *flow.Line
	// Dial opens a connection, with TLS where that is in use.
	Dial func(ctx context.Context, addr string) (net.Conn, error)
	// Probe returns nil if a broker of the right cluster answers at addr.
	Probe func(ctx context.Context, addr string) error
	// Forwarded reports whether addr is reached by a port forward, which can come to lead
	// elsewhere with no failure that we see. It may be nil.
	Forwarded func(addr string) bool
	// Suspect is called when the metadata may be out of date.
	Suspect func()
	// Released is called when a broker answers a write that it has long held. It has then most
	// likely stopped waiting for a failed replica, and the same decision has moved that one's leaders.
	Released func()
	// ReadOnly keeps back every request that is not known to change nothing.
	ReadOnly bool
}

// Client says how to treat the connections of one kgo client.
type Client struct {
	// Fenced keeps the client from an address that has failed, until that has
	// answered a probe. So no record waits on a broker known to be silent, or
	// reaches another cluster that has taken the address over.
	Fenced bool
	Tap    Tap
}

// Network is all the connections to one cluster.
type Network struct {
	ctx context.Context
	cfg Config

	mu    sync.Mutex
	hosts map[string]*host
}

// NewNetwork returns a Network whose probes end with ctx.
func NewNetwork(ctx context.Context, cfg Config) *Network {
	return &Network{ctx: ctx, cfg: cfg, hosts: make(map[string]*host)}
}

func (n *Network) host(addr string) *host {
	n.mu.Lock()
	defer n.mu.Unlock()
	h := n.hosts[addr]
	if h == nil {
		h = &host{addr: addr, line: n.cfg.Line, conns: make(map[*conn]struct{}), dials: make(map[*dial]struct{}), lost: make(map[kmsg.Key]int)}
		n.hosts[addr] = h
	}
	return h
}

// Dial connects to addr for a client.
func (n *Network) Dial(ctx context.Context, addr string, client Client) (net.Conn, error) {
	h := n.host(addr)
	if client.Fenced && h.status().fault != nil {
		select {
		case <-n.probe(h, true):
		case <-time.After(probeWait):
		}
		if why := h.status().fault; why != nil {
			return nil, retriable{why}.asDialError()
		}
	}
	dialing, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	d := &dial{exchange{key: kmsg.ApiVersions, sent: time.Now(), upload: n.cfg.Line.Send(0)}, client.Fenced, cancel}
	h.mu.Lock()
	h.dials[d] = struct{}{}
	h.mu.Unlock()

	raw, err := n.connect(dialing, addr, client)
	var c *conn
	h.mu.Lock()
	delete(h.dials, d)
	if err == nil {
		c = &conn{Conn: raw, network: n, host: h, client: client, in: bufio.NewReader(raw)}
		h.conns[c] = struct{}{}
	}
	h.mu.Unlock()
	switch {
	case err == nil:
		return c, nil
	case dialing.Err() != nil:
		err = context.Cause(dialing)
	case client.Fenced:
		n.MarkFailed(addr, err)
	}
	if !client.Fenced || ctx.Err() != nil {
		return nil, err
	}
	return nil, retriable{err}.asDialError()
}

// connect probes a forward after the dial, so that the probe meets the same broker or a later one.
func (n *Network) connect(ctx context.Context, addr string, client Client) (net.Conn, error) {
	raw, err := n.cfg.Dial(ctx, addr)
	if err != nil || !client.Fenced || n.cfg.Forwarded == nil || !n.cfg.Forwarded(addr) {
		return raw, err
	}
	if err := n.cfg.Probe(ctx, addr); err != nil {
		raw.Close()
		return nil, err
	}
	return raw, nil
}

// retriable is a failure in the one form that kgo always retries. Shown the
// cause, it would fail records for a name that does not resolve, and end a
// group's session for a refused connection. Those decisions are our owner's.
type retriable struct{ cause error }

func (r retriable) Error() string { return r.cause.Error() }
func (r retriable) Unwrap() error { return net.ErrClosed }

func (r retriable) asDialError() error { return &net.OpError{Op: "dial", Net: "tcp", Err: r} }

// Cause returns the fault that err hides from kgo, or else err.
func Cause(err error) error {
	if r, ok := errors.AsType[retriable](err); ok {
		return r.cause
	}
	return err
}

// MarkFailed keeps fenced clients from addr until it has answered a probe.
func (n *Network) MarkFailed(addr string, why error) {
	h := n.host(addr)
	h.mu.Lock()
	h.fault = why
	h.mu.Unlock()
	n.cfg.Suspect()
}

// Throttled says that addr will read no request for a while, because of a quota.
func (n *Network) Throttled(addr string, until time.Time) {
	h := n.host(addr)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.throttledUntil = flow.Latest(h.throttledUntil, until)
}

// Probe asks whether addr answers, unless that was asked a moment ago.
func (n *Network) Probe(addr string) { n.probe(n.host(addr), false) }

// probe returns a channel that is closed once no probe of h is under way.
func (n *Network) probe(h *host, urgent bool) <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.probing != nil {
		return h.probing
	}
	done := make(chan struct{})
	if h.fault == nil && !urgent && time.Since(h.nextProbe) < slowProbeGap || time.Now().Before(h.nextProbe) {
		close(done)
		return done
	}
	h.probing, h.probedAt = done, time.Now()
	go func() {
		defer close(done)
		err := n.cfg.Probe(n.ctx, h.addr)
		gap := slowProbeGap
		if _, unreached := errors.AsType[*net.OpError](err); unreached || err == nil || errors.Is(err, metadata.ErrNoAnswer) {
			gap = probeGap
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.fault, h.probing, h.nextProbe = err, nil, time.Now().Add(gap)
	}()
	return done
}

// Versions returns which requests addr takes, or nil where that is not known.
func (n *Network) Versions(addr string) *kmsg.ApiVersionsResponse {
	return n.host(addr).versions.Load()
}

// Health is how an address is answering.
type Health struct {
	// Fault is why it answers nothing, or nil.
	Fault error
	// Overdue has the kinds of request whose answers are late.
	Overdue   []kmsg.Key
	Throttled bool
}

// Health returns how addr is answering.
func (n *Network) Health(addr string) Health {
	h := n.host(addr)
	s := h.status()
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.fault == nil && s.silent > 0 && h.probing != nil && time.Since(h.probedAt) > h.patience() {
		s.fault = metadata.ErrNoAnswer
	}
	return Health{Fault: s.fault, Overdue: s.overdue, Throttled: time.Since(h.throttledUntil) < h.patience()}
}

// Inspect acts on whatever is overdue: it probes the broker, to tell a slow one
// from a silent one, raises suspicion, and gives up on answers that are lost. It
// fences a silent broker that leadership has left, but never a leader. Call it often.
func (n *Network) Inspect(roles map[string]Role) {
	n.mu.Lock()
	hosts := slices.Collect(maps.Values(n.hosts))
	n.mu.Unlock()
	for _, h := range hosts {
		role, s := roles[h.addr], h.status()
		for _, giveUp := range s.lost {
			giveUp()
		}
		// kgo takes no record to a new leader while the old one owes it an answer.
		stuck := s.silent > fenceAfter || slices.Contains(s.unheard, kmsg.Produce)
		waiting := s.fenced || len(s.unheard) > 0
		if waiting && (role == Unlisted || role == Follower && stuck) {
			h.fence(metadata.ErrNoAnswer)
		}
		suspect := waiting || role == Leader && s.fault != nil
		if suspect {
			n.cfg.Suspect()
		}
		if suspect || role != Unlisted && len(s.overdue) > 0 {
			n.probe(h, s.silent > 0)
		}
	}
}
