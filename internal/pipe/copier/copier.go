// Package copier has what a copy of a topic needs besides its pipe: it plans the stages, prepares
// the target, compares the two sides, and carries the commits of groups from one to the other.
package copier

import (
	"context"
	"slices"
	"sync/atomic"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/record"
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

// Copier is the two sides of a copy.
type Copier struct {
	Source, Target Side
	// Consumer says what is read of the source.
	Consumer consume.Options
	// Sift makes a batch of the source what the copy would write, for a comparison.
	Sift func(context.Context, *record.Batch) error
	// Create, where set, lets the target be created, and be given more partitions. What it leaves open is as on the source.
	Create *client.TopicSpec
	// Repartition places records by key, and KeepPartition keeps their partitions even in a wider topic.
	Repartition, KeepPartition bool
	// Restamp is true where the copies get new timestamps.
	Restamp bool
	// DryRun changes nothing, and Comparing also takes a target that is too narrow.
	DryRun, Comparing bool
	Warn              func(error)

	// partitions is how many the target is known to have.
	partitions int
	compared   atomic.Int64
}

// sourcePartitions returns those that are read.
func (c *Copier) sourcePartitions() []topology.TopicPartition {
	return slices.DeleteFunc(c.Source.Cluster.Snapshot().PartitionsOf([]string{c.Source.Topic}), func(tp topology.TopicPartition) bool { return !c.reads(tp.Partition) })
}

func (c *Copier) reads(partition int32) bool {
	return len(c.Consumer.Partitions) == 0 || slices.Contains(c.Consumer.Partitions, partition)
}

// Compared returns how many of the source's records a comparison has read. It may be called at any time.
func (c *Copier) Compared() int64 { return c.compared.Load() }
