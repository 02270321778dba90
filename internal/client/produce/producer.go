// Package produce writes records, alone or in transactions, and gives each one
// an outcome.
package produce

import (
	"context"
	"crypto/rand"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/client/wire"
	"ksteady/internal/event"
	"ksteady/internal/record"
)

// Acks says who must have a record before it counts as delivered.
type Acks string

// Only AcksAll is idempotent: with the others a retry can write twice.
const (
	AcksAll    Acks = "all"
	AcksLeader Acks = "1"
	AcksNone   Acks = "0"
)

// Options configures a Producer. The zero value of a field is its
// safest setting.
type Options struct {
	// Topic, where set, is checked at the start. Each record names its own.
	Topic string
	// OtherTopics are checked at the start too.
	OtherTopics []string
	// Partition, where set, is checked with Topic.
	Partition *int32
	// Create, where set, is how to create Topic if it is missing, or without one any topic of a record.
	// Where it gives no number of partitions, the new topic gets those that its records name.
	Create *client.TopicSpec
	// Planned, unless nil, says that the caller sees to the topics, so that none is created. It has those that a dry run takes to exist.
	Planned map[string]client.TopicSpec
	// DryRun checks each record, and calls it delivered without sending it. It creates no topic.
	DryRun bool

	// AllowExpired writes records that their topic's retention is about to delete.
	AllowExpired bool
	// SourceRetention, where set, gives that of the topic which a target's records come from. Every topic holds some
	// that are past its retention, so a target that keeps as long takes them all.
	SourceRetention func(target string) Retention
	// Oldest, where set, is a record that is known to come. Topic is refused, and not created, where it would lose that.
	Oldest *record.Record

	Partitioner Partitioner
	// HashNullKeys places null and empty keys by the hash of no bytes, and so in one partition.
	HashNullKeys bool
	Codec        Codec
	// Source, where set, replaces Codec.
	Source        *SourceCodec
	Acks          Acks
	NotIdempotent bool
	// Linger, where set, overrides the wait that suits the line and the topic.
	Linger *time.Duration
	// MaxBytes lowers the topic's limit on the size of a batch, and stands for
	// it where that cannot be read.
	MaxBytes int

	Transaction        bool
	TransactionID      string
	TransactionTimeout time.Duration

	// FailFast ends a run at its first bad entry, and MaxLeadingBad, unless zero, after so many with none good.
	FailFast      bool
	MaxLeadingBad int
	// OutlastLoss goes on where a leader lacks records that were delivered, for a caller that reads them back.
	OutlastLoss bool
	// Unordered settles each batch the moment that it can be.
	Unordered bool
	// FlushTimeout bounds the wait for outstanding records once the run has
	// been told, or has decided, to stop.
	FlushTimeout time.Duration
}

// Producer writes records and accounts for each.
type Producer struct {
	cluster *client.Cluster
	opts    Options
	kafka   *client.ManagedClient
	topics  destinations
	large   largeRecords
	// window outlives a run, so that the next need not find its size again.
	window window

	// spent is true where the kgo client must be replaced before the next run.
	spent         bool
	inTransaction bool
	endTxns       endTxnCounter
	epoch         atomic.Int32
	firstAck      atomic.Pointer[time.Time]
}

// New checks that the cluster and the topic can be written to, as far
// as that can be known without writing.
func New(ctx context.Context, c *client.Cluster, opts Options) (*Producer, error) {
	p, err := Open(c, opts)
	if err != nil {
		return nil, err
	}
	if err := p.Check(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Open is the first half of New, which sends nothing.
func Open(c *client.Cluster, opts Options) (*Producer, error) {
	if err := c.Config().Writable("write records"); err != nil && !opts.DryRun {
		return nil, err
	}
	if opts.Transaction && opts.TransactionID == "" {
		opts.TransactionID = "ksteady-" + rand.Text()
	}
	p := &Producer{cluster: c, opts: opts, window: window{line: c.Line()}}
	p.topics.reset()
	if err := p.connect(); err != nil {
		return nil, err
	}
	return p, nil
}

// Check is the second half of New. After an error, other topics can still be written to.
func (p *Producer) Check(ctx context.Context) error { return p.cluster.WhileReachable(ctx, p.check) }

func (p *Producer) check(ctx context.Context) error {
	if p.opts.Codec == Zstd { // kgo would send it uncompressed, in silence
		if err := p.cluster.Require(ctx, "zstd", kmsg.Produce, 7, "2.1"); err != nil {
			return err
		}
	}
	if p.opts.Transaction {
		if err := p.cluster.Require(ctx, "transactions", kmsg.EndTxn, 0, "0.11"); err != nil {
			return err
		}
	}
	if !p.opts.DryRun {
		// Asking now saves the first record the wait. It meets any error again.
		go p.kafka.ProducerID(context.Background()) //nolint:errcheck
	}
	checking, checkCtx := errgroup.WithContext(ctx)
	if p.opts.Topic != "" {
		checking.Go(func() error { return p.checkTopic(checkCtx) })
	}
	checking.Go(func() error { return p.checkOthers(checkCtx) })
	if err := checking.Wait(); err != nil {
		return err
	}
	return p.prepare(ctx)
}

// checkOthers reads the settings of all OtherTopics in one request.
func (p *Producer) checkOthers(ctx context.Context) error {
	s := p.cluster.Snapshot()
	described, err := describeTopics(ctx, p.cluster, slices.DeleteFunc(slices.Clone(p.opts.OtherTopics), func(name string) bool { return s.Topic(name) == nil }))
	for i := 0; i < len(p.opts.OtherTopics) && err == nil; i++ {
		var d *destination
		if d, err = p.findDestination(ctx, p.opts.OtherTopics[i], described); err == nil {
			p.topics.add(d)
		}
	}
	return err
}

func (p *Producer) checkTopic(ctx context.Context) error {
	d, err := p.findDestination(ctx, p.opts.Topic, nil)
	if err != nil {
		return err
	}
	p.topics.add(d)
	if partition := p.opts.Partition; partition != nil && int(*partition) >= len(d.partitions) {
		if err := p.findPartitions(ctx, d, int(*partition)+1); err != nil {
			return err
		}
		if p.widen(d, p.cluster.Snapshot().Topic(d.name)); int(*partition) >= len(d.partitions) {
			return client.NoPartitionError(d.name, *partition, len(d.partitions))
		}
	}
	return nil
}

// prepare makes the producer ready for a run, unless it is.
func (p *Producer) prepare(ctx context.Context) error {
	if p.spent {
		if err := p.renew(); err != nil {
			return err
		}
		p.spent, p.inTransaction = false, false
	}
	if !p.opts.Transaction || p.inTransaction {
		return nil
	}
	return p.begin(ctx)
}

// Close ends the producer's connections. Closing its cluster does so too.
func (p *Producer) Close() { p.kafka.Close() }

// RecordLimit returns the size past which no record can be delivered, and a hint
// for a record that is.
func (p *Producer) RecordLimit() (bytes int, advice string) {
	if d := p.topics.byName[p.opts.Topic]; d != nil {
		return d.limits.recordLimit()
	}
	return ceilingBytes, "that is the most that ksteady sends to any topic"
}

func (p *Producer) connect() error {
	opts := []kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.WithCompressor(compressor(p.opts.codec)),
		kgo.ProducerBatchMaxBytesFn(p.topics.maxBatchBytes),
		kgo.BrokerMaxWriteBytes(maxRequestBytes),
		kgo.ProducerLinger(p.linger()),
		// The run bounds what is buffered and for how long, so kgo need never
		// block, and never fails a record that could still get through.
		kgo.MaxBufferedRecords(1 << 30),
		kgo.UnknownTopicRetries(-1),
		kgo.WithHooks(throttleHook{p.cluster}, &p.endTxns),
	}
	if !p.opts.OutlastLoss {
		opts = append(opts, kgo.StopProducerOnDataLossDetected())
	}
	switch {
	case p.opts.Transaction:
		opts = append(opts, kgo.TransactionalID(p.opts.TransactionID), kgo.TransactionTimeout(p.opts.TransactionTimeout))
	case p.opts.Acks == AcksLeader:
		opts = append(opts, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	case p.opts.Acks == AcksNone:
		opts = append(opts, kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite())
	case p.opts.NotIdempotent:
		opts = append(opts, kgo.DisableIdempotentWrite())
	}
	r, err := p.cluster.NewClient(wire.Tap{Rewrite: p.large.fillIn, Produce: p.tapProduce}, opts...)
	if err == nil {
		p.kafka = r
	}
	return err
}

const maxLinger = 50 * time.Millisecond

// linger returns how long a batch waits to fill. A broker takes five requests at
// a time, so far away they must be spread over the round trip, and each batch
// costs it some work, so on a wide topic they must not be tiny.
func (p *Producer) linger() time.Duration {
	if p.opts.Linger != nil {
		return min(*p.opts.Linger, time.Minute) // kgo's limit
	}
	linger := min(p.cluster.Line().RoundTrip()/16, 20*time.Millisecond)
	if t := p.cluster.Snapshot().Topic(p.opts.Topic); t != nil {
		linger = max(linger, time.Duration(len(t.Partitions))*50*time.Microsecond)
	}
	return min(max(linger, time.Millisecond), maxLinger)
}

type throttleHook struct{ cluster *client.Cluster }

func (h throttleHook) OnBrokerThrottle(b kgo.BrokerMetadata, pause time.Duration, _ bool) {
	if b.NodeID >= 0 {
		h.cluster.ReportThrottle(event.ProducerByteRate, b.NodeID, pause)
	}
}
