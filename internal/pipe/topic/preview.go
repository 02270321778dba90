package topic

import (
	"context"
	"maps"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/event"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// Preview implements pipe.Previewer. It goes from the newest records to the oldest in ever longer stretches, and joins no group.
func (s *Source) Preview(ctx context.Context, visit func(*record.Batch) (more bool, err error)) error {
	const firstWidth = 64
	o := &s.Options
	opts := consume.Options{
		Topics: o.Topics, Wants: o.Wants, Partitions: o.Partitions, Rack: o.Rack, MaxBatch: o.MaxBatch,
		Uncommitted: true, OutOfRange: consume.ResetEarliest, OnMissing: func(event.Gap) {},
	}
	within := opts
	if s.Archive != nil { // it is opened only for that range
		within.Start, within.End = o.Start, o.End
	}
	unread, err := s.log().Measure(ctx, within)
	for width, more := int64(firstWidth), true; err == nil && more; width = widen(width) {
		if opts.Spans = cutEnds(unread, width); len(opts.Spans) == 0 {
			break
		}
		var reader Reader
		if reader, err = s.log().Open(ctx, opts); err != nil {
			break
		}
		err = reader.Run(client.Signals{Stop: ctx, Abort: ctx}, consume.Batches(func(b *record.Batch) (err error) {
			if more, err = visit(b); err == nil && !more {
				return consume.ErrEnough
			}
			return err
		}))
	}
	return s.log().Blame(err)
}

func widen(width int64) int64 { return min(8*width, 1<<56) }

// cutEnds takes up to width offsets off the end of each span, and returns those.
func cutEnds(spans consume.Spans, width int64) consume.Spans {
	maps.DeleteFunc(spans, func(_ topology.TopicPartition, s consume.Span) bool { return s.Start >= s.End })
	ends := make(consume.Spans, len(spans))
	for tp, s := range spans {
		from := max(s.End-width, s.Start)
		ends[tp], spans[tp] = consume.Span{Start: from, End: s.End}, consume.Span{Start: s.Start, End: from}
	}
	return ends
}
