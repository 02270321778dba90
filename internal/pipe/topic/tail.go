package topic

import (
	"cmp"
	"container/heap"
	"context"
	"maps"
	"slices"

	"ksteady/internal/client/consume"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
)

// markerRoom is added to the first offsets read of a partition, for what is no record.
const markerRoom = 8

// Tail is a pipe.Source of the N records with the highest timestamps, oldest first.
//
// It reads ever longer stretches backwards from the ends. Once it has N records, the
// brokers say where each partition's first newer record is, so timestamps need not be in order.
type Tail struct {
	*Source
	N int
	// Sifted chooses among the records that the stages pass, and not among all.
	Sifted bool

	flow  *pipe.Flow
	found newest
}

// Progress implements pipe.Source.
func (t *Tail) Progress() pipe.Progress {
	return pipe.Progress{PastEnd: t.Options.End.Kind == consume.AtTime && !t.Options.WaiveLate}
}

// Read implements pipe.Source.
func (t *Tail) Read(f *pipe.Flow) error {
	t.flow = f
	err := t.search(t.options(f))
	slices.SortFunc(t.found, func(a, b record.Record) int { return compareAges(&a, &b) })
	for i := 0; i < len(t.found) && err == nil; i++ {
		err = f.Write(batchOf(t.found[i]))
		if err != nil || f.Room() <= 0 || i == len(t.found)-1 {
			err = cmp.Or(f.Commit(nil), err)
		}
	}
	return err
}

func batchOf(r record.Record) *record.Batch {
	return &record.Batch{Origin: record.Origin{Topic: r.Topic}, Borrowed: true, Entries: []record.Entry{{Record: r, Line: r.Offset, From: r.Partition}}}
}

func (t *Tail) search(opts consume.Options) error {
	unread, err := t.log().Measure(t.flow.Stop, opts)
	for width := int64(t.N/max(len(unread), 1) + markerRoom); err == nil; width = widen(width) {
		if len(t.found) == t.N {
			err = dropOlder(t.flow.Stop, t.log(), unread, t.found[0].Timestamp.UnixMilli())
		}
		if opts.Spans = cutEnds(unread, width); len(opts.Spans) == 0 || err != nil {
			break
		}
		err = t.read(t.flow, opts, consume.Batches(t.take))
	}
	return err
}

func (t *Tail) take(b *record.Batch) (err error) {
	wanted := func(e *record.Entry) bool { return len(t.found) < t.N || compareAges(&e.Record, &t.found[0]) > 0 }
	given := len(b.Entries)
	b.Keep(wanted)
	older := given - len(b.Entries)
	if t.Sifted {
		err = t.flow.Sift(b)
	}
	passOver(t.flow, older+max(len(t.found)+len(b.Entries)-t.N, 0))
	for i := range b.Entries {
		e := &b.Entries[i]
		switch e.Undecode(); {
		case len(t.found) < t.N:
			heap.Push(&t.found, e.Clone())
		case wanted(e):
			t.found[0] = e.Clone()
			heap.Fix(&t.found, 0)
		}
	}
	return err
}

// dropOlder cuts off the start of each span, up to its first record that is newer than millis.
func dropOlder(ctx context.Context, log Log, spans consume.Spans, millis int64) error {
	firsts, err := log.OffsetsAt(ctx, slices.Collect(maps.Keys(spans)), max(millis+1, 0))
	for tp, first := range firsts {
		if s := spans[tp]; first < 0 {
			delete(spans, tp)
		} else {
			spans[tp] = consume.Span{Start: max(s.Start, first), End: s.End}
		}
	}
	return err
}

func compareAges(a, b *record.Record) int {
	return cmp.Or(a.Timestamp.Compare(b.Timestamp), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Topic, b.Topic))
}

// newest is a heap whose first record is its oldest.
type newest []record.Record

func (h *newest) Len() int           { return len(*h) }
func (h *newest) Less(i, j int) bool { return compareAges(&(*h)[i], &(*h)[j]) < 0 }
func (h *newest) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *newest) Push(r any)         { *h = append(*h, r.(record.Record)) }
func (h *newest) Pop() any           { panic("a record is only ever replaced") }
