// Package consume reads partitions in order, alone or as a member of a consumer
// group or a share group, and commits only what is safely out.
package consume

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/client/fetch"
	"ksteady/internal/client/inspect"
	"ksteady/internal/client/wire"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// OutOfRange says what to do when the next offset is not in the log.
type OutOfRange string

// The zero OutOfRange is ResetEarliest, which skips nothing that still exists.
const (
	ResetEarliest OutOfRange = "earliest"
	ResetLatest   OutOfRange = "latest"
	ResetFail     OutOfRange = "fail"
)

// Options configures a Consumer.
type Options struct {
	// Topics must exist. Without any, every topic in the cluster's scope is
	// read, later ones too.
	Topics []string
	// Admit, where set, is shown each snapshot before any new topic or partition in it is read. Its error
	// ends the read. Wants, where set, then says which of the topics to read.
	Admit func(context.Context, *metadata.Snapshot) error
	Wants func(topic string) bool
	// Partitions, where set, are the only ones read of each topic.
	Partitions []int32
	// Shard is the share of those that is read. It is not for groups.
	Shard topology.Shard
	// Only, where set, narrows those further.
	Only func(topology.TopicPartition) bool

	// Start and End are each a place, but a time also bounds the timestamps of the records.
	Start Position
	// Fallback is the start where Start is Unset and a group has no commit.
	Fallback Position
	// End is not read. It is never past the end as it stood at the start, or
	// for a time still to come, as it stands then.
	End Position
	// Until, where set, ends each partition no later than at its offset, or at once where it has none. It needs an End.
	Until inspect.Offsets
	// WaiveLate ends the read at the first record that is too late for End, without a look
	// at what lies behind it.
	WaiveLate bool
	// Spans, where set, replaces Partitions and the offsets of Start and End.
	Spans Spans
	// Resume, where set, has the caller keep the position. It is not for groups. The read is
	// then of unbroken offsets, from the first record at or after a time up to the first that
	// is too late. Those behind that one which belong to the range are missing.
	Resume *Resume
	// ByTime merges the partitions by timestamp, keeping the order of each. A partition that
	// cannot be read holds up all the others. It is not for share groups.
	ByTime bool
	// Limit, unless zero, says that the sink will have enough after so many records.
	Limit       int64
	IdleTimeout time.Duration

	// Packed passes batches unopened. It is not for a read that has times, ByTime or a share group.
	Packed bool
	// Stable ends a read before any open transaction, in place of waiting for the records behind that.
	// Measure tells OnHeld, where that is set, of each partition which this cuts short.
	Stable bool
	OnHeld func(tp topology.TopicPartition, at int64)

	Uncommitted bool
	Rack        string
	OutOfRange  OutOfRange
	FetchWait   time.Duration
	// FetchBytes and PartitionBytes bound one answer, and one partition in it.
	FetchBytes, PartitionBytes int32
	// MaxBatch is how large a batch may be once decompressed.
	MaxBatch int
	// OnBatch, where set, is called before the records of each batch are written, and for each marker.
	OnBatch func(topology.TopicPartition, fetch.Transaction)
	// OnMissing, where set, is told of offsets that were to be read and cannot be.
	OnMissing func(event.Gap)

	Group      GroupOptions
	ShareGroup string
	// WaiveBacklog lets a share group start at the end of a partition that it has not read before.
	WaiveBacklog bool
}

// Progress is how far a Consumer has come.
type Progress struct {
	// Done of Total offsets are behind it. Total is 0 where there is no end.
	Done, Total int64
	// CaughtUp is true while it has read all there is.
	CaughtUp bool
	// PastEnd is true while it reads on only to find records that are out of order.
	PastEnd bool
}

// Consumer reads partitions, alone or as a member of a group.
type Consumer struct {
	cluster *client.Cluster
	opts    Options
	stalls  *client.Stalls
	source  source
	// fetcher is nil in a share group, where kgo fetches.
	fetcher *fetch.Fetcher
	// kafka keeps the membership of either kind of group. Both are nil outside one.
	kafka      *client.ManagedClient
	membership *membership
	group      *group // nil unless it is a member of a consumer group
	share      *share // nil outside a share group

	// printing is held from taking records until they are flushed, so that a
	// partition changes hands only in between.
	printing sync.Mutex

	// seen is the snapshot that the cursors were last matched with.
	seen *metadata.Snapshot
	// endsAt is when to fix the ends, where End is a time still to come.
	endsAt time.Time
	// admin is nil until a coordinator has to be asked.
	admin *inspect.Admin

	// mu guards these, and every cursor.
	mu      sync.Mutex
	cursors map[topology.TopicPartition]*cursor
	ids     map[string]topology.TopicID
	names   map[topology.TopicID]string
	// droppedOffsets has how far each dropped topic was read. One that a lagging broker
	// merely left out comes back with the same ID, and is not read twice.
	droppedOffsets map[topology.TopicID]map[int32]int64
	bounded        bool
	caughtUp       bool
	// pinnedAt is when the ends were fixed, and emptyAt when a read without any last had nothing left.
	pinnedAt, emptyAt time.Time
}

func newConsumer(cluster *client.Cluster, opts Options) *Consumer {
	return &Consumer{
		cluster: cluster, opts: opts, stalls: cluster.NewStalls(),
		cursors:        make(map[topology.TopicPartition]*cursor),
		ids:            make(map[string]topology.TopicID),
		names:          make(map[topology.TopicID]string),
		droppedOffsets: make(map[topology.TopicID]map[int32]int64),
	}
}

// New checks the topics and fixes where the read starts and ends.
func New(ctx context.Context, cluster *client.Cluster, opts Options) (*Consumer, error) {
	if err := opts.checkWritable(cluster.Config()); err != nil {
		return nil, err
	}
	c := newConsumer(cluster, opts)
	if err := cluster.WhileReachable(ctx, c.prepare); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// aside returns a consumer for a question that only a read of some spans can answer.
func (c *Consumer) aside(ctx context.Context, opts Options) (*Consumer, error) {
	opts.Topics, opts.Rack, opts.MaxBatch = opts.Spans.topics(), c.opts.Rack, c.opts.MaxBatch
	return New(ctx, c.cluster, opts)
}

func (c *Consumer) prepare(ctx context.Context) error {
	if err := c.cluster.RequireTopics(ctx, c.opts.Topics); err != nil {
		return err
	}
	if err := cmp.Or(c.requirePartitions(), c.requireGroupSupport(ctx), context.Cause(ctx)); err != nil {
		return err
	}
	if err := c.connect(ctx); err != nil {
		return err
	}
	if c.movesCommits() {
		if err := c.group.requireAlone(ctx); err != nil {
			return err
		}
	}
	return c.pin(ctx)
}

// requirePartitions fails where a named topic lacks a partition that was asked
// for, or where all the topics of a pattern do.
func (c *Consumer) requirePartitions() error {
	topics := slices.DeleteFunc(slices.Clone(c.cluster.Snapshot().Topics), func(t *topology.Topic) bool { return !c.wants(t.Name) })
	if len(topics) == 0 || len(c.opts.Partitions) == 0 {
		return nil
	}
	slices.SortStableFunc(topics, func(a, b *topology.Topic) int { return cmp.Compare(len(a.Partitions), len(b.Partitions)) })
	t, highest := topics[0], slices.Max(c.opts.Partitions)
	if len(c.opts.Topics) == 0 {
		t = topics[len(topics)-1]
	}
	if int(highest) >= len(t.Partitions) {
		return client.NoPartitionError(t.Name, highest, len(t.Partitions))
	}
	return nil
}

// fetchWait is how long a broker may hold a fetch. Only its answer shows that a
// topic is idle, so it is a fraction of the idle timeout.
func (o Options) fetchWait() time.Duration {
	wait := cmp.Or(o.FetchWait, 500*time.Millisecond)
	return max(min(wait, cmp.Or(o.IdleTimeout/4, wait)), 10*time.Millisecond)
}

func (c *Consumer) connect(ctx context.Context) (err error) {
	o := c.opts
	var opts []kgo.Opt
	if o.ShareGroup != "" {
		c.share = newShare(c)
		c.source, opts = c.share, c.share.options()
	} else {
		c.source = newReader(c)
		c.fetcher = fetch.New(c.cluster, fetch.Options{
			Uncommitted: o.Uncommitted, Rack: o.Rack, RackFor: cmp.Or(c.cluster.Config().MaxIdle, 5*time.Minute),
			Wait: o.fetchWait(), MaxBytes: o.FetchBytes, PartitionBytes: o.PartitionBytes, MaxBatch: o.MaxBatch, ByTime: o.ByTime, Packed: o.Packed,
		})
	}
	if o.Group.joins() {
		c.group = &group{consumer: c, opts: o.Group}
		opts = c.group.options()
	}
	if opts == nil {
		return nil
	}
	c.membership = newMembership(c.cluster, cmp.Or(o.Group.Name, o.ShareGroup))
	if c.kafka, err = c.cluster.NewClient(wire.Tap{Group: c.membership.tap}, opts...); err == nil && c.share != nil {
		err = c.share.checkSettings(ctx)
	}
	return err
}

func (c *Consumer) close() {
	if c.kafka != nil {
		c.kafka.Close()
	}
	if c.fetcher != nil {
		c.fetcher.Close()
	}
}

// Progress may be called while Run runs.
func (c *Consumer) Progress() Progress {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, inRange := Progress{CaughtUp: c.caughtUp}, false
	for _, cur := range c.cursors {
		if c.bounded && cur.owned && cur.end > cur.start {
			p.Total += cur.end - cur.start
			p.Done += min(max(cur.next.Offset, cur.start), cur.end) - cur.start
			inRange = inRange || !cur.done && cur.later.Offset < 0
		}
	}
	p.PastEnd = !inRange && p.Done < p.Total && c.opts.End.Kind == AtTime
	return p
}
