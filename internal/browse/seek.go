package browse

import (
	"context"
	"fmt"
	"time"

	"ksteady/internal/browse/view"
	"ksteady/internal/client/consume"
	"ksteady/internal/hint"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// Seek implements view.Window. For an offset, the other partitions go to just after the time of its record.
func (w *Window) Seek(ctx context.Context, to view.Target) error {
	return w.turn(ctx, func() (err error) {
		offsets := make(map[int32]int64)
		if to.Offset >= 0 {
			if to.Time, err = w.timeAt(ctx, to.Place); err != nil {
				return err
			}
			to.Time = to.Time.Add(time.Millisecond)
		}
		opts := w.options()
		opts.Start, opts.End = consume.Position{Kind: consume.AtTime, Time: to.Time}, consume.Position{}
		if to.Time.IsZero() {
			opts.Start = consume.Position{Kind: consume.AtStart}
		}
		opts.Resume = &consume.Resume{Reached: func(starts []consume.Next) error {
			for _, start := range starts {
				offsets[start.Partition] = start.Offset
			}
			return consume.ErrEnough
		}}
		if err := w.read(ctx, opts, func(*record.Batch) error { return consume.ErrEnough }); err != nil {
			return err
		}
		if to.Offset >= 0 {
			offsets[to.Partition] = to.Offset
		}
		w.change(func() { w.moveTo(offsets) })
		return nil
	})
}

// timeAt returns the time of the first record from a place on.
func (w *Window) timeAt(ctx context.Context, at view.Place) (time.Time, error) {
	tp := topology.TopicPartition{Topic: w.Options.Topics[0], Partition: at.Partition}
	all, known := w.bounds[tp]
	switch {
	case !known:
		return time.Time{}, fmt.Errorf("%s is not among the partitions that are read", tp)
	case all.Start == all.End:
		return time.Time{}, fmt.Errorf("%s is empty", tp)
	case at.Offset < all.Start || at.Offset >= all.End:
		return time.Time{}, fmt.Errorf("%s has no offset %d, only %d to %d", tp, at.Offset, all.Start, all.End-1)
	}
	found := time.Now()
	err := w.first(ctx, tp, consume.Span{Start: at.Offset, End: all.End}, func(b *record.Batch) error {
		found = b.Entries[0].Timestamp
		return nil
	})
	return found, err
}

// first visits a batch of the first record in a span, if it has any.
func (w *Window) first(ctx context.Context, tp topology.TopicPartition, span consume.Span, visit consume.Batches) error {
	opts := w.Options
	opts.Spans, opts.Start, opts.End = consume.Spans{tp: span}, consume.Position{}, consume.Position{}
	return w.read(ctx, opts, func(b *record.Batch) error {
		if len(b.Entries) == 0 {
			return nil
		}
		b.Entries = b.Entries[:1]
		if err := visit(b); err != nil {
			return err
		}
		return consume.ErrEnough
	})
}

// Whole implements view.Window.
func (w *Window) Whole(ctx context.Context, row view.Row) (view.Row, error) {
	if !row.Clipped {
		return row, nil
	}
	err := w.turn(ctx, func() error {
		return w.first(ctx, partitionOf(&row.Record), consume.Span{Start: row.Offset, End: row.Offset + 1}, func(b *record.Batch) error {
			err := w.Decode(ctx, b)
			if err == nil && b.Entries[0].Timestamp.Equal(row.Timestamp) {
				row = wholeRowOf(&b.Entries[0])
			}
			return err
		})
	})
	if err == nil && row.Clipped {
		err = hint.With(fmt.Errorf("%s is gone", row.Record.Place()), "retention or compaction may have removed it")
	}
	return row, err
}
