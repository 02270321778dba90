package browse

import (
	"context"
	"errors"

	"ksteady/internal/browse/view"
	"ksteady/internal/client/consume"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// Follow implements view.Window. In an archive it ends.
func (w *Window) Follow(ctx context.Context) error {
	if w.Options.End.Kind != consume.Unset {
		return errors.New("a search that has an end cannot be followed")
	}
	return w.turn(ctx, func() error {
		opts := w.options()
		opts.Resume = &consume.Resume{Reached: func(moved []consume.Next) error {
			w.change(func() {
				for _, next := range moved {
					w.reach(next.TopicPartition, next.Offset)
				}
			})
			return nil
		}}
		for tp, held := range w.held {
			opts.Resume.From = append(opts.Resume.From, consume.Next{TopicPartition: tp, Offset: held.End, Epoch: -1})
		}
		return w.read(ctx, opts, func(b *record.Batch) error { return w.receive(ctx, b) })
	})
}

func (w *Window) receive(ctx context.Context, b *record.Batch) error {
	if len(b.Entries) == 0 {
		return nil
	}
	var tally view.Tally
	tp, end := partitionOf(&b.Entries[0].Record), b.Entries[len(b.Entries)-1].Offset+1
	if err := w.sift(ctx, b, w.searched[tp], &tally); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count(tally)
	w.reach(tp, end)
	for i := range b.Entries {
		if b.Entries[i].Outcome == 0 {
			w.add(newer, []view.Row{rowOf(&b.Entries[i])})
			settleLast(w.rows[max(len(w.rows)-pageRows, 0):])
		}
	}
	return nil
}

// reach notes that a partition has been read up to an offset. It needs w.mu.
func (w *Window) reach(tp topology.TopicPartition, offset int64) {
	for _, spans := range []consume.Spans{w.held, w.searched, w.bounds} {
		spans[tp] = consume.Span{Start: spans[tp].Start, End: max(spans[tp].End, offset)}
	}
}

// settleLast moves the last row before those of other partitions that came sooner but are newer.
func settleLast(rows []view.Row) {
	for i := len(rows) - 1; i > 0 && rows[i-1].Partition != rows[i].Partition && rows[i-1].Timestamp.After(rows[i].Timestamp); i-- {
		rows[i-1], rows[i] = rows[i], rows[i-1]
	}
}
