// Package client is the core that the commands share: one cluster, the refresher
// that keeps its snapshot fresh, its events, and the retries and stalls. The
// packages below it produce, consume and watch through it.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"

	"ksteady/internal/client/diagnose"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/flow"
	"ksteady/internal/client/wire"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/route"
)

// inspectEvery is how often connections are checked for overdue requests.
const inspectEvery = 25 * time.Millisecond

// Config says how to reach a cluster and how patient to be with it.
type Config struct {
	Seeds    []string
	ClientID string
	Version  string
	TLS      *tls.Config    // nil for plaintext
	SASL     sasl.Mechanism // nil for none
	Route    route.Route
	// SkipForwardCheck makes Connect quicker, for a caller that only lists names: it
	// does not wait to learn whether each forward leads to its broker.
	SkipForwardCheck bool
	// ClusterID, where set, makes Connect refuse any other cluster.
	ClusterID string
	// ReadOnly refuses every request that would change the cluster. See Writable.
	ReadOnly bool
	// Role tells apart the events and errors of two clusters in one run.
	Role event.Role
	// Wait makes a cluster that is down at the start an outage like any other.
	Wait bool

	MaxAge  time.Duration
	MaxIdle time.Duration
	// RetryTimeout is how long a retriable fault may last. Zero is for ever.
	RetryTimeout time.Duration

	// Events, where set, is where the cluster and all that uses it publish.
	Events *event.Stream
	// Brief leaves out the events of single partitions' leaders and replicas.
	Brief bool
	// Counts, where set, is where they count.
	Counts *Counts
	// Log, where set, is given details for troubleshooting. It must not block.
	Log func(line string)
	// Warn, where set, is told at the start of brokers that cannot be reached.
	Warn func(error)
}

// Signals are the two ways to end a run early. The cause of each context
// becomes the error of the run.
type Signals struct {
	// Stop ends the reading, and lets what is under way finish.
	Stop context.Context
	// Abort ends the wait for that too.
	Abort context.Context
}

// Interrupted is the cause of a Stop or an Abort that a signal has brought about.
type Interrupted struct{ Signal syscall.Signal }

func (Interrupted) Error() string { return "interrupted" }

// Cluster is a live connection to one cluster. It shares nothing with another.
type Cluster struct {
	cfg       Config
	ctx       context.Context // ends with Close
	cancel    context.CancelFunc
	running   sync.WaitGroup
	line      flow.Line
	network   *wire.Network
	refresher *metadata.Refresher

	quick, slow, controller brokerPool
	refusals                refusals
	reachability            reachability
	// avoid lists the addresses that a survey found silent or out of date.
	avoid atomic.Pointer[[]string]
	// changing has as its keys the topics that we are creating or growing, which is no news.
	changing sync.Map

	mu        sync.Mutex
	clients   map[*ManagedClient]struct{}
	roles     map[string]wire.Role
	throttled []event.Quota
}

// Connect returns once a broker has told of the scope, or none will.
func Connect(ctx context.Context, cfg Config, scope metadata.Scope) (*Cluster, error) {
	cfg.Counts = cmp.Or(cfg.Counts, new(Counts))
	c := &Cluster{cfg: cfg, clients: make(map[*ManagedClient]struct{})}
	c.reachability.passed, c.reachability.failed = make(chan struct{}), make(chan struct{})
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.network = wire.NewNetwork(c.ctx, wire.Config{
		Line: &c.line, Dial: c.security().Dial, Probe: c.probe, Forwarded: c.forwarded, ReadOnly: cfg.ReadOnly,
		Suspect: c.Suspect, Released: func() { c.refresher.Hurry() },
	})
	for _, pool := range []*brokerPool{&c.quick, &c.slow, &c.controller} {
		pool.cluster, pool.clients = c, make(map[string]*BrokerClient)
	}
	first := make(chan error, 1)
	c.refresher = metadata.NewRefresher(metadata.Options{
		Seeds: cfg.Seeds, Source: source{c}, Scope: scope, MaxAge: cfg.MaxAge, Brief: cfg.Brief,
		OnUpdate: func(u metadata.Update) {
			if u.Err == nil {
				c.adopt(u.Snapshot)
			}
			c.Publish(slices.DeleteFunc(slices.Clone(u.Events), c.ourDoing)...)
			select {
			case first <- u.Err:
			default:
			}
		},
	})
	c.running.Go(func() { c.refresher.Run(c.ctx) })
	c.running.Go(c.inspect)

	var err error
	select {
	case err = <-first:
		if errors.Is(err, fault.ErrTooManyConnects) || cfg.Wait && err != nil && !fault.Permanent(err) {
			err = c.Retry(ctx, "connect", func(ctx context.Context) error { _, err := c.refresher.Next(ctx); return err })
		} else {
			err = c.security().Bootstrap(err)
		}
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err == nil {
		err = c.requireID()
	}
	if err == nil {
		err = c.requireForwards(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// requireID need check only the first snapshot, since the refresher holds every
// later one to the same cluster.
func (c *Cluster) requireID() error {
	s, want := c.Snapshot(), c.cfg.ClusterID
	switch {
	case want == "" || s.ClusterID == want:
		return nil
	case s.ClusterID == "":
		return fault.Misconfigured(nil, fmt.Sprintf("%s tells no cluster ID, and ksteady.cluster.id asks for %s", s.Source, want),
			"check the address, or go on without the check with {property} ksteady.cluster.id=")
	default:
		return fault.Misconfigured(nil, fmt.Sprintf("%s belongs to cluster %s, and ksteady.cluster.id asks for %s", s.Source, s.ClusterID, want),
			"check where the address comes from: {brokers} outranks a file, and {verbose} shows what was used")
	}
}

// Close ends every connection, without waiting for any broker.
func (c *Cluster) Close() {
	c.cancel()
	c.running.Wait()
	c.quick.close()
	c.slow.close()
	c.controller.close()
	for _, m := range c.openClients() {
		m.Close()
	}
}

// Snapshot returns the newest snapshot.
func (c *Cluster) Snapshot() *metadata.Snapshot { return c.refresher.Latest().Snapshot }

// Config returns what the cluster was connected with.
func (c *Cluster) Config() Config { return c.cfg }

// Refresher returns what keeps the snapshot fresh.
func (c *Cluster) Refresher() *metadata.Refresher { return c.refresher }

// Suspect says that the snapshot may be out of date.
func (c *Cluster) Suspect() { c.refresher.Suspect() }

// Publish reports events that happened together. It never blocks.
func (c *Cluster) Publish(events ...event.Event) {
	for i := range events {
		events[i].Cluster = c.cfg.Role
	}
	c.cfg.Events.Publish(events...)
}

// RoleError is an error of one of two clusters.
type RoleError struct {
	Role event.Role
	Err  error
}

func (e *RoleError) Error() string { return string(e.Role) + ": " + e.Err.Error() }
func (e *RoleError) Unwrap() error { return e.Err }

// Blame marks err as this cluster's, where the cluster has a role and err is a fault.
func (cfg Config) Blame(err error) error {
	_, blamed := errors.AsType[*RoleError](err)
	_, interrupted := errors.AsType[Interrupted](err)
	if err == nil || blamed || interrupted || cfg.Role == "" {
		return err
	}
	return &RoleError{cfg.Role, err}
}

// Writable returns the refusal of a read-only cluster, or nil. What changes a cluster asks
// before its first step, since wire refuses only the request itself. What completes "cannot ...".
func (cfg Config) Writable(what string) error {
	if !cfg.ReadOnly {
		return nil
	}
	return cfg.Blame(fault.ReadOnly(what))
}

// Line returns what has been measured of the path to the cluster.
func (c *Cluster) Line() *flow.Line { return &c.line }

// WithTimeout bounds requests that take a broker at most work. It adds what the
// path to the cluster needs.
func (c *Cluster) WithTimeout(ctx context.Context, work time.Duration) (context.Context, context.CancelFunc) {
	return c.line.WithTimeout(ctx, work)
}

// DialTCP opens a bare connection to a node of the cluster. Even through a forward
// or a proxy, success shows that the node listens, and ECONNREFUSED that it does not.
func (c *Cluster) DialTCP(ctx context.Context, addr string) (net.Conn, error) {
	return c.security().DialListener(ctx, addr)
}

func (c *Cluster) security() diagnose.Security {
	return diagnose.Security{TLS: c.cfg.TLS, SASL: c.cfg.SASL, Route: c.cfg.Route, Line: &c.line}
}

// adopt acts on a new snapshot: it fences first, so that kgo cannot pick a
// silent broker to learn the new leaders through.
func (c *Cluster) adopt(s *metadata.Snapshot) {
	leads := make(map[int32]bool)
	for _, p := range s.Partitions() {
		leads[p.Leader] = true
	}
	roles := make(map[string]wire.Role, len(s.Brokers))
	for _, b := range s.Brokers {
		roles[b.Addr()] = wire.Follower
		if leads[b.ID] {
			roles[b.Addr()] = wire.Leader
		}
	}
	c.mu.Lock()
	before := c.roles
	c.roles = roles
	c.mu.Unlock()
	for _, b := range s.Brokers {
		if before != nil && before[b.Addr()] == wire.Unlisted && c.forwarded(b.Addr()) {
			c.Probe(b) // which verifies the forward
		}
	}
	c.network.Inspect(roles)
	for _, m := range c.openClients() {
		if m.carriesRecords {
			m.ForceMetadataRefresh()
		}
	}
}

func (c *Cluster) inspect() {
	tick := time.NewTicker(inspectEvery)
	defer tick.Stop()
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-tick.C:
			c.mu.Lock()
			roles := c.roles
			c.mu.Unlock()
			c.network.Inspect(roles)
		}
	}
}
