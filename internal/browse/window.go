// Package browse reads a topic a page at a time, in either direction, and sends an edited record again.
package browse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"ksteady/internal/browse/view"
	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

const (
	pageRows = 100
	maxRows  = 20 * pageRows
)

// Window is a view.Window, but for its Command.
//
// Timestamps are in no order, so it keeps its place by the offsets of each partition. Paging
// thus meets every record once, and time decides only how the partitions interleave.
type Window struct {
	Log topic.Log
	// Options names one topic. Its Start and End may be times.
	Options consume.Options
	// Decode comes before Search, which may only drop entries or fail them. Search is empty where all match.
	Decode pipe.Stage
	Search []pipe.Stage
	// Doubt, where set, is asked between reads why nothing may have matched.
	Doubt func() error

	// reading is held by the one method that reads. Only that changes what follows, and under mu.
	reading sync.Mutex
	mu      sync.Mutex
	// The rows are all the matches in held. That lies within searched, and that within bounds.
	rows                   []view.Row
	held, searched, bounds consume.Spans
	tally                  view.Tally
	advice                 error
	// withheld is nil unless an open transaction keeps bounds short of the end.
	withheld error
	// paging is the read that is under way for a page, and saving returns how far a Save is.
	paging topic.Reader
	saving func() view.Tally
	gaps   pipe.Account

	decoded decoded
}

// State implements view.Window.
func (w *Window) State() view.State {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := view.State{Rows: slices.Clone(w.rows), AtStart: w.bounds != nil, AtEnd: w.bounds != nil, Tally: w.tally, Advice: cmp.Or(w.withheld, w.advice)}
	for tp, all := range w.bounds {
		s.AtStart, s.AtEnd = s.AtStart && w.held[tp].Start <= all.Start, s.AtEnd && w.held[tp].End >= all.End
		s.Searched, s.Total = s.Searched+w.searched[tp].End-w.searched[tp].Start, s.Total+all.End-all.Start
	}
	if s.Missing = w.gaps.Totals().Missing; w.paging != nil && s.Searched < s.Total {
		s.Searched = min(s.Searched+w.paging.Progress().Done, s.Total-1)
	}
	if w.decoded.framed.Load() {
		s.Advice = errNoRegistry
	}
	if w.saving != nil {
		s.Saving = w.saving()
	}
	return s
}

func (w *Window) change(apply func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	apply()
}

// turn runs read once the window is free, and knows the offsets of the topic.
func (w *Window) turn(ctx context.Context, read func() error) error {
	w.reading.Lock()
	defer w.reading.Unlock()
	err := context.Cause(ctx)
	if err == nil && w.bounds == nil {
		err = w.measure(ctx)
	}
	if err != nil {
		return err
	}
	return read()
}

func (w *Window) options() consume.Options {
	opts := w.Options
	opts.OnMissing = func(gap event.Gap) { w.gaps.Miss(gap, nil) }
	return opts
}

// measure finds the ends. A partition that is new since the last time lies wholly after the window.
func (w *Window) measure(ctx context.Context) error {
	var withheld error
	opts := w.options()
	opts.Stable, opts.OnHeld = true, func(tp topology.TopicPartition, offset int64) {
		withheld = cmp.Or(withheld, fmt.Errorf("an open transaction holds back %s from offset %d on", tp, offset))
	}
	found, err := w.Log.Measure(ctx, opts)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.withheld = withheld
	if w.bounds == nil {
		w.bounds = found
		w.moveTo(nil)
		return nil
	}
	for tp, now := range found {
		before, known := w.bounds[tp]
		if !known {
			before = consume.Span{Start: now.Start, End: now.Start}
			w.held[tp], w.searched[tp] = before, before
		} else if now.End < w.held[tp].End {
			return hint.With(fmt.Errorf("%s has shrunk, or was created again", tp), "go to the newest records to read it anew")
		}
		w.bounds[tp] = consume.Span{Start: before.Start, End: max(before.End, now.End)}
	}
	return nil
}

// moveTo places an empty window at some offsets, and at the end of the other partitions. It needs w.mu.
func (w *Window) moveTo(offsets map[int32]int64) {
	w.held = make(consume.Spans)
	for tp, all := range w.bounds {
		at := all.End
		if offset, given := offsets[tp.Partition]; given {
			at = min(max(offset, all.Start), all.End)
		}
		w.held[tp] = consume.Span{Start: at, End: at}
	}
	w.searched = maps.Clone(w.held)
}

// add puts rows at one end, the nearest first, and drops what is too much at the other. It needs w.mu.
func (w *Window) add(d direction, rows []view.Row) {
	if d == newer {
		w.rows = append(w.rows, rows...)
	} else {
		slices.Reverse(rows)
		w.rows = append(rows, w.rows...)
	}
	for len(w.rows) > maxRows {
		if last := len(w.rows) - 1; d == newer {
			tp := partitionOf(&w.rows[0].Record)
			w.held[tp], w.rows = consume.Span{Start: w.rows[0].Offset + 1, End: w.held[tp].End}, w.rows[1:]
		} else {
			tp := partitionOf(&w.rows[last].Record)
			w.held[tp], w.rows = consume.Span{Start: w.held[tp].Start, End: w.rows[last].Offset}, w.rows[:last]
		}
	}
}

func partitionOf(r *record.Record) topology.TopicPartition {
	return topology.TopicPartition{Topic: r.Topic, Partition: r.Partition}
}

// run reads into a sink until its end, or ErrEnough.
func run(ctx context.Context, r topic.Reader, sink consume.Batches) error {
	if err := r.Run(client.Signals{Stop: ctx, Abort: ctx}, sink); !errors.Is(err, consume.ErrEnough) {
		return err
	}
	return nil
}

func (w *Window) read(ctx context.Context, opts consume.Options, sink consume.Batches) error {
	r, err := w.Log.Open(ctx, opts)
	if err != nil {
		return err
	}
	return run(ctx, r, sink)
}
