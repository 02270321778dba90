package browse

import (
	"cmp"
	"context"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ksteady/internal/browse/view"
	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// madeLog is a topic.Log that makes up the records of one topic as they are read.
type madeLog struct {
	topic.Log
	ends []int64
	// millis returns the time of a record, or false where the offset has none.
	millis         func(view.Place) (int64, bool)
	reads, offsets int64
}

func (l *madeLog) Measure(context.Context, consume.Options) (consume.Spans, error) {
	spans := make(consume.Spans)
	for partition, end := range l.ends {
		spans[topology.TopicPartition{Topic: "t", Partition: int32(partition)}] = consume.Span{End: end}
	}
	return spans, nil
}

func (l *madeLog) Open(_ context.Context, opts consume.Options) (topic.Reader, error) {
	l.reads++
	return madeReader{log: l, spans: opts.Spans}, nil
}

type madeReader struct {
	topic.Reader
	log   *madeLog
	spans consume.Spans
}

func (r madeReader) Run(_ client.Signals, sink consume.Sink) error {
	for tp, span := range r.spans {
		var b record.Batch
		for offset := span.Start; offset < span.End; offset++ {
			r.log.offsets++
			if millis, has := r.log.millis(view.Place{Partition: tp.Partition, Offset: offset}); has {
				b.Entries = append(b.Entries, record.Entry{Record: record.Record{Topic: "t", Partition: tp.Partition, Offset: offset, Timestamp: time.UnixMilli(millis)}})
			}
		}
		if err := sink.Write(&b); err != nil {
			return err
		}
	}
	return nil
}

func windowOn(l *madeLog, search ...pipe.Stage) *Window {
	return &Window{Log: l, Decode: stage.Undecode, Search: search}
}

func TestPagingMeetsEachMatchOnceInBothDirections(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gapEvery, matchEvery := rapid.Int64Range(2, 50).Draw(t, "gap"), rapid.SampledFrom([]int64{1, 3, 400}).Draw(t, "match")
		disorder := rapid.SampledFrom([]int64{1, 100, math.MaxInt32}).Draw(t, "disorder")
		log := &madeLog{ends: rapid.SliceOfN(rapid.SampledFrom([]int64{0, 7, 250, 1500}), 1, 5).Draw(t, "ends"), millis: func(at view.Place) (int64, bool) {
			return at.Offset*int64(at.Partition+1) + at.Offset*2654435761%disorder, at.Offset%gapEvery != 1
		}}
		want := make(map[view.Place]bool)
		for partition, end := range log.ends {
			for offset := int64(0); offset < end; offset += matchEvery {
				if offset%gapEvery != 1 {
					want[view.Place{Partition: int32(partition), Offset: offset}] = true
				}
			}
		}
		w := windowOn(log, stage.Each(func(_ context.Context, e *record.Entry) error {
			if e.Offset%matchEvery != 0 {
				e.Outcome = record.Filtered
			}
			return nil
		}))
		for _, d := range []direction{older, newer} {
			met := make(map[view.Place]bool)
			for s := w.State(); ; s = w.State() {
				last := make(map[int32]int64)
				for _, r := range s.Rows {
					if before, seen := last[r.Partition]; seen && before >= r.Offset || !want[r.Place()] {
						t.Fatalf("%v is repeated, out of order or no match", r.Place())
					}
					last[r.Partition], met[r.Place()] = r.Offset, true
				}
				if len(s.Rows) > maxRows || disorder == 1 && !slices.IsSortedFunc(s.Rows, func(a, b view.Row) int { return a.Timestamp.Compare(b.Timestamp) }) {
					t.Fatalf("the %d rows are too many, or not in the order of time", len(s.Rows))
				}
				if d == older && s.AtStart || d == newer && s.AtEnd {
					break
				}
				if err := w.turn(t.Context(), func() error { return w.page(t.Context(), d) }); err != nil {
					t.Fatal(err)
				}
			}
			if s := w.State(); len(met) != len(want) || s.Matches != int64(len(want)) || s.Searched != s.Total {
				t.Fatalf("met %d of %d matches, and counted %+v", len(met), len(want), s.Tally)
			}
		}
	})
}

func TestFirstPageOfAHugeTopicIsOneSmallRead(t *testing.T) {
	const end = 25_000_000
	log := &madeLog{ends: []int64{end, end, end, end}, millis: func(at view.Place) (int64, bool) {
		if at == (view.Place{Offset: end - 1}) {
			return 0, true // a replayed record must not hide those before it
		}
		return at.Offset, true
	}}
	w := windowOn(log)
	if err := w.Older(t.Context()); err != nil {
		t.Fatal(err)
	}
	rows := w.State().Rows
	if log.reads != 1 || log.offsets > 500 || len(rows) != pageRows {
		t.Errorf("%d reads of %d offsets gave %d rows", log.reads, log.offsets, len(rows))
	}
	if !slices.ContainsFunc(rows[len(rows)-10:], func(r view.Row) bool { return r.Place() == view.Place{Offset: end - 2} }) {
		t.Error("the newest records of partition 0 are not among the last rows")
	}
}

func TestAStrayTimestampMisplacesOnlyItsOwnRecord(t *testing.T) {
	for _, d := range []direction{older, newer} {
		for _, stray := range []int64{0, 2, 30, 57, 59} { // one from an end, it cannot be told from its neighbour
			for _, millis := range []int64{-1, 1000} {
				odd := view.Place{Offset: stray}
				w := windowOn(&madeLog{ends: []int64{60, 60}, millis: func(at view.Place) (int64, bool) {
					if at == odd {
						return millis, true
					}
					return 2*at.Offset + int64(at.Partition), true
				}})
				err := w.turn(t.Context(), func() error {
					if d == newer {
						w.moveTo(map[int32]int64{0: 0, 1: 0})
					}
					return cmp.Or(w.page(t.Context(), d), w.page(t.Context(), d))
				})
				rows := slices.DeleteFunc(w.State().Rows, func(r view.Row) bool { return r.Place() == odd })
				if err != nil || len(rows) != 119 || !slices.IsSortedFunc(rows, func(a, b view.Row) int { return a.Timestamp.Compare(b.Timestamp) }) {
					t.Errorf("going %d with %d ms at offset %d: %d rows out of order, or %v", d, millis, stray, len(rows), err)
				}
			}
		}
	}
}
