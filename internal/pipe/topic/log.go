package topic

import (
	"context"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/topology"
)

// Log is where the records of topics are read: a cluster, or an archive of one.
type Log interface {
	ClusterID() string
	// Open is as consume.New, and Measure as consume.Measure.
	Open(context.Context, consume.Options) (Reader, error)
	Measure(context.Context, consume.Options) (consume.Spans, error)
	// OffsetsAt returns, for each partition, an offset before which no record is as new as millis, or -1 where none is.
	OffsetsAt(ctx context.Context, partitions []topology.TopicPartition, millis int64) (inspect.Offsets, error)
	// Blame says in an error which side of a run it is of.
	Blame(error) error
}

// Reader is as a consume.Consumer.
type Reader interface {
	Run(client.Signals, consume.Sink) error
	Progress() consume.Progress
	Position() []consume.Next
	CurrentAt() time.Time
}

// LogOf returns the archive where that is set, and otherwise the cluster.
func LogOf(cluster *client.Cluster, archive Log) Log {
	if archive != nil {
		return archive
	}
	return live{cluster}
}

type live struct{ cluster *client.Cluster }

func (l live) ClusterID() string     { return l.cluster.Snapshot().ClusterID }
func (l live) Blame(err error) error { return l.cluster.Config().Blame(err) }

func (l live) Open(ctx context.Context, opts consume.Options) (Reader, error) {
	return consume.New(ctx, l.cluster, opts)
}

func (l live) Measure(ctx context.Context, opts consume.Options) (consume.Spans, error) {
	return consume.Measure(ctx, l.cluster, opts)
}

func (l live) OffsetsAt(ctx context.Context, partitions []topology.TopicPartition, millis int64) (inspect.Offsets, error) {
	return inspect.OffsetsAt(ctx, l.cluster, partitions, millis)
}
