package browse

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"ksteady/internal/browse/view"
	"ksteady/internal/client/consume"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
)

// maxRowBytes bounds the memory of a window, however large the records are.
const maxRowBytes = 4 << 10

var errUntested = errors.New("the value is not JSON, or the field cannot be so compared")

// sift leaves no outcome on the entries that match. It counts those outside of known in t.
func (w *Window) sift(ctx context.Context, b *record.Batch, known consume.Span, t *view.Tally) error {
	if err := pipe.Apply(ctx, slices.Concat([]pipe.Stage{w.Decode}, w.Search), b); err != nil {
		b.Entries = nil
		return err
	}
	for i := range b.Entries {
		switch e := &b.Entries[i]; {
		case known.Start <= e.Offset && e.Offset < known.End:
		case e.Outcome == 0:
			t.Matches++
		case e.Outcome != record.Filtered || e.Untested || e.Undecoded:
			if t.Untested++; t.Why == nil {
				e.Err = cmp.Or(e.Err, errUntested)
				t.Why = pipe.FaultOf(b.Origin, e)
			}
		}
	}
	return nil
}

// count adds to the tally. It needs w.mu.
func (w *Window) count(t view.Tally) {
	w.tally.Matches, w.tally.Untested, w.tally.Why = w.tally.Matches+t.Matches, w.tally.Untested+t.Untested, cmp.Or(w.tally.Why, t.Why)
	if w.advice = nil; w.Doubt != nil && w.tally.Matches == 0 {
		w.advice = w.Doubt()
	}
}

func rowOf(e *record.Entry) view.Row {
	if e.Size() <= maxRowBytes {
		return wholeRowOf(e)
	}
	return view.Row{Clipped: true, Record: record.Record{
		Topic: e.Topic, Partition: e.Partition, Offset: e.Offset, Timestamp: e.Timestamp, Key: clip(e.Key), Value: clip(e.Value),
	}}
}

func wholeRowOf(e *record.Entry) view.Row {
	row := view.Row{Record: e.Clone()}
	if e.Undecoded {
		row.Undecoded = e.Err
	}
	return row
}

// clip copies more than a line can show. It leaves text valid.
func clip(data []byte) []byte {
	n := min(len(data), maxRowBytes/4)
	for back := 1; back < utf8.UTFMax && n < len(data) && !utf8.RuneStart(data[n]); back++ {
		n--
	}
	return bytes.Clone(data[:n])
}
