package client

import (
	"context"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"ksteady/internal/client/fault"
	"ksteady/internal/client/wire"
	"ksteady/internal/topology"
)

const (
	// anyBroker is the only seed that a managed client is given. It is never resolved:
	// a dial to it goes to a broker that is answering at that moment.
	anyBroker = "any-broker.invalid:9092"

	// rerouteGap is how often kgo retries a partition that was refused.
	rerouteGap = 100 * time.Millisecond
	maxBackoff = 250 * time.Millisecond
)

// ManagedClient is a kgo client that takes its metadata from the refresher, so
// that kgo and we share one view. Its Metadata requests are answered from the
// snapshot, and reach the cluster only where they ask for more than that holds.
type ManagedClient struct {
	*kgo.Client
	cluster *Cluster
	// carriesRecords is true where kgo holds leaders that can go stale.
	carriesRecords bool
	// topics is how many kgo last asked about.
	topics  atomic.Int32
	cancel  context.CancelFunc
	closing sync.Once
}

// NewClient returns a client that opts set up to carry records. Without any it
// is for administrative requests only.
func (c *Cluster) NewClient(tap wire.Tap, opts ...kgo.Opt) (*ManagedClient, error) {
	ctx, cancel := context.WithCancel(c.ctx)
	m := &ManagedClient{cluster: c, cancel: cancel, carriesRecords: len(opts) > 0}
	tap.Metadata = m.answer
	login := &seedLogin{Mechanism: fault.WithLoginErrors(c.cfg.SASL)}
	var mechanism sasl.Mechanism
	if c.cfg.SASL != nil {
		mechanism = login
	}
	client, err := kgo.NewClient(slices.Concat(c.options(ctx, mechanism, true), []kgo.Opt{
		kgo.SeedBrokers(anyBroker),
		kgo.Dialer(func(ctx context.Context, _, addr string) (net.Conn, error) {
			if addr == anyBroker {
				addr = c.answeringBroker()
				login.seed.Store(&addr)
			}
			return c.network.Dial(ctx, addr, wire.Client{Fenced: true, Tap: tap})
		}),
		kgo.MetadataMinAge(rerouteGap),
		kgo.RetryBackoffFn(Backoff),
		// Retries are bounded by time, and a restart is no misconfiguration.
		kgo.RequestRetries(1 << 20),
		kgo.AlwaysRetryEOF(),
	}, opts)...)
	if err != nil {
		cancel()
		return nil, err
	}
	m.Client = client
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clients[m] = struct{}{}
	return m, nil
}

// TopicName returns the name of the topic with that ID in the snapshot, or "".
func (m *ManagedClient) TopicName(id topology.TopicID) string {
	for _, t := range m.cluster.Snapshot().Topics {
		if t.ID == id {
			return t.Name
		}
	}
	return ""
}

// seedLogin tells a mechanism which broker anyBroker last stood for. Kerberos
// and IAM bind a login to the broker's name.
type seedLogin struct {
	sasl.Mechanism
	seed atomic.Pointer[string]
}

func (l *seedLogin) Authenticate(ctx context.Context, addr string) (sasl.Session, []byte, error) {
	if addr == anyBroker {
		addr = *l.seed.Load()
	}
	return l.Mechanism.Authenticate(ctx, addr)
}

// Close fails whatever is outstanding, and waits for no broker.
func (m *ManagedClient) Close() {
	m.closing.Do(func() {
		m.cluster.mu.Lock()
		delete(m.cluster.clients, m)
		m.cluster.mu.Unlock()
		m.cancel()
		m.Client.Close()
	})
}

func (c *Cluster) openClients() []*ManagedClient {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.clients))
}

func (m *ManagedClient) answer(req *kmsg.MetadataRequest) *kmsg.MetadataResponse {
	s := m.cluster.Snapshot()
	resp := s.Answer(req)
	before := int(m.topics.Swap(int32(len(req.Topics))))
	switch {
	case !m.carriesRecords:
	case resp == nil:
		// A group's leader also follows the topics of the other members.
		for _, t := range req.Topics {
			if t.Topic != nil {
				m.cluster.refresher.Track(*t.Topic)
			}
		}
	case before > 0 && len(req.Topics) > before:
		// It has met a further topic. A refresh for each of those would fetch them all each time.
	case time.Since(s.At) > rerouteGap/2:
		// We prompt kgo just after each refresh. At any other time it asks
		// because something has gone wrong.
		m.cluster.Suspect()
	}
	return resp
}

func (c *Cluster) answeringBroker() string {
	s := c.Snapshot()
	best := s.Brokers[0].Addr()
	for _, b := range s.Brokers {
		if addr := b.Addr(); c.network.Health(addr).Fault == nil {
			if best = addr; addr == s.Source {
				break
			}
		}
	}
	return best
}

// Backoff returns how long to wait after so many failures in a row.
func Backoff(failures int) time.Duration {
	d := min(5*time.Millisecond<<min(failures, 8), maxBackoff)
	return d - rand.N(d/5)
}
