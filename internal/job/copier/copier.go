// Package copier copies a topic, within a cluster or between two. It also compares
// the two sides, and carries the commits of groups from one to the other.
package copier

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/filter"
	"ksteady/internal/job"
	"ksteady/internal/pipeline"
	"ksteady/internal/record"
	"ksteady/internal/schema"
	"ksteady/internal/topology"
)

// Side is a topic and its cluster.
type Side struct {
	Cluster *client.Cluster
	Topic   string
}

func (s Side) topic() *topology.Topic { return s.Cluster.Snapshot().Topic(s.Topic) }

func (s Side) partition(p int32) topology.TopicPartition {
	return topology.TopicPartition{Topic: s.Topic, Partition: p}
}

func (s Side) blame(err error) error { return s.Cluster.Config().Blame(err) }

// Copier is a job.Source that reads one topic for another.
type Copier struct {
	Source, Target Side
	// Consumer says what to read of the source, whose name it need not have.
	Consumer consume.Options
	Filter   filter.Filter
	// Create lets the target be created, and be given more partitions.
	Create bool
	// ReadOnly is set for Verify, which takes the target as it is.
	ReadOnly bool
	// Repartition places records by key.
	Repartition bool
	// Exec, where set, is given envelopes, and prints those that are to be written.
	Exec *pipeline.Command
	// Schemas, where set, translates schema IDs. Without it OnFramed, where set, is
	// told of the first record that seems to have one.
	Schemas  *schema.Translator
	OnFramed func()
	Warn     func(error)
	// Untested counts the records that the filter could not test.
	Untested int64

	// appendTime is true where the target replaces timestamps.
	appendTime bool
	// partitions is how many the target is known to have.
	partitions int
	// position is as of the last step emitted.
	position job.CopyPosition
	// undelivered counts the bad records of a job's earlier runs.
	undelivered int64
	consumer    atomic.Pointer[consume.Consumer]
	compared    atomic.Int64
}

// Compared returns how many of the source's records a comparison has read. It may be called at any time.
func (c *Copier) Compared() int64 { return c.compared.Load() }

// Place says how far the source was read, once Read has returned.
func (c *Copier) Place() string { return job.PlaceOf(c.position.Next) }

// Progress is that of the reading. It may be called at any time.
func (c *Copier) Progress() consume.Progress {
	if consumer := c.consumer.Load(); consumer != nil {
		return consumer.Progress()
	}
	return consume.Progress{}
}

// Read implements job.Source.
func (c *Copier) Read(signals client.Signals, from job.Checkpoint, limits job.Limits, emit func(job.Step) error) error {
	c.position = job.CopyPosition{Cluster: c.Source.Cluster.Snapshot().ClusterID, Topic: c.Source.Topic, Partitions: c.Consumer.Partitions}
	if stored := from.Copy; stored != nil && stored.Cluster == c.position.Cluster && stored.Topic == c.position.Topic && slices.Equal(stored.Partitions, c.position.Partitions) {
		c.position = *stored
		c.position.Next = slices.Clone(stored.Next)
	} else if from.Version > 0 {
		return job.Mismatch("it %s, and this is another source", from.Work())
	}
	c.position.Repartitioned, c.position.Transformed = c.position.Repartitioned || c.Repartition, c.position.Transformed || c.Exec != nil
	c.undelivered = from.Failed.Records
	s := newSink(signals, c, limits)
	opts, first := c.Consumer, true
	opts.Topics = []string{c.Source.Topic}
	opts.Resume = &consume.Resume{From: slices.Clone(c.position.Next), Reached: func(moved []consume.Next) error {
		if first && len(c.position.Next) == 0 {
			c.position.Starts = startsOf(moved)
		}
		if len(moved) == 0 && !first {
			return nil
		}
		c.position.Next = consume.Advance(c.position.Next, moved)
		advance := func(to *job.Checkpoint) { to.Copy.Next = consume.Advance(to.Copy.Next, moved) }
		if first {
			whole := c.position
			whole.Next, first = slices.Clone(whole.Next), false
			advance = func(to *job.Checkpoint) { to.Copy = &whole }
		}
		return emit(job.Step{Batches: s.take(), Advance: advance})
	}}
	consumer, err := consume.New(signals.Stop, c.Source.Cluster, opts)
	if err == nil {
		c.consumer.Store(consumer)
		err = consumer.Run(signals, s)
	}
	if own, ok := errors.AsType[sinkError](err); ok {
		return own.error
	}
	s.conclude()
	return c.Source.blame(err)
}

func startsOf(next []consume.Next) map[int32]int64 {
	starts := make(map[int32]int64)
	for _, n := range next {
		if n.Offset > 0 {
			starts[n.Partition] = n.Offset
		}
	}
	return starts
}

// translate changes the schema IDs of a record whose bytes are ours to change.
func (c *Copier) translate(ctx context.Context, r *record.Record) error {
	if c.Schemas == nil {
		if c.OnFramed == nil {
			return nil
		}
		if key, value := schema.LooksFramed(r); key || value {
			c.OnFramed()
			c.OnFramed = nil
		}
		return nil
	}
	return c.Schemas.Translate(ctx, r)
}
