package copier

import (
	"context"
	"maps"
	"slices"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// Log is the records of some topics by their offsets, in a cluster or anywhere else.
type Log interface {
	// Held returns the offsets that each partition of the topics holds now.
	Held(ctx context.Context, topics []string) (consume.Spans, error)
	// Read lends visit the committed records in the spans, those of each partition in order.
	Read(ctx context.Context, spans consume.Spans, visit func(*record.Batch) error) error
}

// clusterLog is a cluster as a Log.
type clusterLog struct {
	*client.Cluster
	// window has the times that bound the records, and the limit on a batch.
	window consume.Options
}

func (l clusterLog) Held(ctx context.Context, topics []string) (consume.Spans, error) {
	found, err := inspect.List(ctx, l.Cluster, l.Snapshot().PartitionsOf(topics), inspect.Question{At: inspect.Earliest}, inspect.Question{At: inspect.Latest})
	if err != nil {
		return nil, l.Config().Blame(err)
	}
	held := make(consume.Spans)
	for tp, start := range found[0].Offsets {
		held[tp] = consume.Span{Start: start, End: max(start, found[1].Offsets[tp])}
	}
	return held, nil
}

func (l clusterLog) Read(ctx context.Context, spans consume.Spans, visit func(*record.Batch) error) error {
	topics := slices.Collect(maps.Keys(topology.ByTopic(slices.Collect(maps.Keys(spans)))))
	consumer, err := consume.New(ctx, l.Cluster, consume.Options{Topics: topics, Spans: spans, Start: l.window.Start, End: l.window.End, MaxBatch: l.window.MaxBatch, OutOfRange: consume.ResetFail})
	if err == nil {
		err = consumer.Run(client.Signals{Stop: ctx, Abort: ctx}, consume.Batches(visit))
	}
	if err != nil && fault.CauseOf(err) == event.OutOfRange {
		err = hint.With(err, "retention has removed records meanwhile; run this again")
	}
	return l.Config().Blame(err)
}

// eachRecord is Read for one record at a time. It asks nothing where the spans are empty.
func eachRecord(ctx context.Context, log Log, spans consume.Spans, visit func(*record.Record)) error {
	spans = maps.Clone(spans)
	if maps.DeleteFunc(spans, func(_ topology.TopicPartition, span consume.Span) bool { return span.Start >= span.End }); len(spans) == 0 {
		return nil
	}
	return log.Read(ctx, spans, func(b *record.Batch) error {
		for i := range b.Entries {
			visit(&b.Entries[i].Record)
		}
		return nil
	})
}
