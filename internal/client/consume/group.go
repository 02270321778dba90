package consume

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/topology"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Protocol is a group protocol.
type Protocol string

// The zero Protocol is Classic.
const (
	Classic Protocol = "classic"
	// ServerSide is the protocol of KIP-848, in which the broker assigns.
	ServerSide Protocol = "consumer"
)

// Balancer is a way to share partitions among members.
type Balancer string

// The balancers, by the names that they have on the wire.
const (
	CooperativeSticky  Balancer = "cooperative-sticky"
	Sticky             Balancer = "sticky"
	Range              Balancer = "range"
	RoundRobinBalancer Balancer = "roundrobin"
)

var balancers = map[Balancer]func() kgo.GroupBalancer{
	CooperativeSticky: kgo.CooperativeStickyBalancer, Sticky: kgo.StickyBalancer,
	Range: kgo.RangeBalancer, RoundRobinBalancer: kgo.RoundRobinBalancer,
}

// GroupOptions configures membership of a consumer group.
type GroupOptions struct {
	Name           string
	Protocol       Protocol
	Balancer       Balancer
	InstanceID     string
	SessionTimeout time.Duration
	// NoCommit reads every partition from the group's commits, and does not join it.
	NoCommit bool
	// NeedsCommit makes it an error where a partition has no commit and no Start.
	NeedsCommit bool
}

func (o GroupOptions) joins() bool { return o.Name != "" && !o.NoCommit }

const (
	// rebalanceTimeout is how long a member that is blocked on its output can
	// hold up the others. After that the coordinator goes on without it.
	rebalanceTimeout = time.Minute
	heartbeatEvery   = 500 * time.Millisecond
)

// group is a Consumer's membership of a consumer group.
type group struct {
	consumer *Consumer
	opts     GroupOptions

	// committing is held across a commit, so that none can still be on its
	// way when a partition has passed to another member.
	committing sync.Mutex
	stop       func()

	// These are guarded by the consumer's lock.
	joined, withheld bool
	trouble          error
	// failure ends the read.
	failure error
	// changed is when the assignment last did.
	changed time.Time
	// settled is true once no more partitions are on their way to us.
	settled bool
	// unassigned has the partitions that the group, once stable, gave to nobody.
	unassigned []topology.TopicPartition
	// undescribed is why that could not be asked.
	undescribed error
	toldOfWait  bool

	// Only the reading goroutine touches these.
	stableAt, askedAt time.Time
}

func (g *group) options() []kgo.Opt {
	g.changed = time.Now()
	// By default, one that a Java or a librdkafka member also offers.
	offered := []kgo.GroupBalancer{kgo.CooperativeStickyBalancer(), kgo.RangeBalancer(), kgo.RoundRobinBalancer()}
	if balancer := balancers[g.opts.Balancer]; balancer != nil {
		offered = []kgo.GroupBalancer{balancer()}
	}
	session := cmp.Or(g.opts.SessionTimeout, 30*time.Second)
	opts := []kgo.Opt{
		kgo.ConsumerGroup(g.opts.Name),
		kgo.Balancers(offered...),
		kgo.SessionTimeout(session),
		kgo.HeartbeatInterval(heartbeatEvery),
		kgo.RebalanceTimeout(rebalanceTimeout),
		kgo.RetryTimeoutFn(func(key int16) time.Duration {
			// A join that waits for other members is sent again, in case its answer is lost.
			if key == int16(kmsg.JoinGroup) || key == int16(kmsg.SyncGroup) {
				return longestJoin
			}
			return session
		}),
		kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(g.assigned),
		kgo.OnPartitionsRevoked(g.revoked),
		kgo.OnPartitionsLost(g.lost),
		kgo.AdjustFetchOffsetsFn(g.adjust),
	}
	if g.opts.Protocol == ServerSide {
		opts = append(opts, kgo.ServerSideBalancer())
	}
	if g.opts.InstanceID != "" {
		opts = append(opts, kgo.InstanceID(g.opts.InstanceID))
	}
	return opts
}

// requireGroupSupport fails where kgo would do without a feature, or wait for
// ever, in silence.
func (c *Consumer) requireGroupSupport(ctx context.Context) error {
	switch {
	case c.opts.ShareGroup != "":
		return c.cluster.Require(ctx, "share groups", kmsg.ShareGroupHeartbeat, 1, "4.2")
	case c.opts.Group.NoCommit:
	case c.opts.Group.Protocol == ServerSide:
		return c.cluster.Require(ctx, "the consumer group protocol", kmsg.ConsumerGroupHeartbeat, 1, "4.0")
	case c.opts.Group.InstanceID != "":
		return c.cluster.Require(ctx, "static membership", kmsg.JoinGroup, 5, "2.3")
	}
	return nil
}

func (g *group) assigned(ctx context.Context, _ *kgo.Client, topics map[string][]int32) {
	c := g.consumer
	refusal := g.checkWholeMove(ctx, topics)
	var ours, foreign []topology.TopicPartition
	c.mu.Lock()
	g.joined, g.trouble, g.failure = true, nil, cmp.Or(g.failure, refusal)
	for _, tp := range topology.Flatten(topics) {
		if _, known := c.ids[tp.Topic]; !known {
			foreign = append(foreign, tp)
			continue
		}
		cur := c.cursor(tp)
		cur.owned, cur.done = true, false
		ours = append(ours, tp)
	}
	c.mu.Unlock()
	g.announce(event.Event{Kind: event.Assigned}, ours)
	g.announce(event.Event{Kind: event.Warning, Cause: event.NotSubscribed}, foreign)
	s := c.cluster.Snapshot()
	if slices.ContainsFunc(ours, func(tp topology.TopicPartition) bool { return s.Partition(tp) == nil }) {
		c.cluster.Suspect()
	}
}

// stopReading returns once nothing more of the partitions will be printed.
func (g *group) stopReading(topics map[string][]int32) {
	if len(topics) == 0 {
		return
	}
	c := g.consumer
	c.printing.Lock()
	defer c.printing.Unlock()
	c.fetcher.Remove(topology.Flatten(topics)...)
}

func (g *group) revoked(ctx context.Context, _ *kgo.Client, topics map[string][]int32) {
	g.stopReading(topics)
	ctx, cancel := g.consumer.cluster.WithTimeout(ctx, commitTimeout)
	defer cancel()
	g.committing.Lock()
	defer g.committing.Unlock()
	revoked := event.Event{Kind: event.Revoked}
	if err := g.commitLocked(ctx); err != nil {
		revoked.Cause, revoked.Err = event.CommitFailed, fault.Explain(err)
	}
	g.release(topics, revoked)
}

func (g *group) lost(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	g.stopReading(topics)
	g.committing.Lock()
	defer g.committing.Unlock()
	g.consumer.mu.Lock()
	g.joined, g.toldOfWait = false, true
	g.consumer.mu.Unlock()
	g.release(topics, event.Event{Kind: event.Revoked, Cause: event.MemberLost})
}

func (g *group) release(topics map[string][]int32, revoked event.Event) {
	c, partitions := g.consumer, topology.Flatten(topics)
	c.mu.Lock()
	for _, tp := range partitions {
		if cur := c.cursors[tp]; cur != nil {
			cur.owned, cur.placed, cur.uncommitted = false, false, cur.reached() != cur.committed
		}
	}
	c.mu.Unlock()
	g.announce(revoked, partitions)
}

func (g *group) announce(e event.Event, partitions []topology.TopicPartition) {
	if len(partitions) == 0 {
		return
	}
	g.consumer.mu.Lock()
	g.changed, g.settled, g.unassigned = time.Now(), false, nil
	g.consumer.mu.Unlock()
	e.Group = g.opts.Name
	g.consumer.cluster.Publish(e.About(partitions...))
}
