package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/hint"
	"ksteady/internal/record"
)

const (
	// The window bounds what has been read and has no outcome yet.
	windowRecords = 16 << 10
	windowBytes   = 16 << 20
	// hopelessAfter is how many bad entries, with none good, end the run.
	hopelessAfter = 100
	// signalLag is how long a commit waits for a signal that may be on its way.
	signalLag = 250 * time.Millisecond
)

// Input is where a Producer takes its records from.
type Input interface {
	// Next returns the entries that are ready, and io.EOF after the last. An
	// entry that has an Outcome is a reject, and is only passed through.
	Next() (record.Batch, error)
	// Stop makes Next return soon: first what has been read, then an error.
	Stop()
}

// Signals are the two ways to end a run early. The cause of each context
// becomes the error of the run.
type Signals struct {
	// Stop ends the reading, and lets what is under way finish.
	Stop context.Context
	// Abort ends the wait for that too.
	Abort context.Context
}

// run is the state of Producer.Run. Its loop owns all but the atomics.
type run struct {
	*Producer
	input   Input
	settle  func(record.Batch) error
	promise func(*kgo.Record, error)

	flights        []*flight // in input order
	records, bytes int       // in flights
	progress       chan struct{}
	pacer          pacer
	stalls         *stalls
	// renewing holds back new records while kgo drains.
	renewing bool

	refused   map[string]error
	refusedAt time.Time
	bad       int
	anyGood   bool
	gaveUp    bool

	// fault, once set, stops the sending.
	fault     atomic.Pointer[runFault]
	refusedBy atomic.Pointer[lane]
	abandoned atomic.Pointer[causes]
}

type runFault struct{ cause, notSent error }

func (r *run) fail(err error) {
	r.fault.CompareAndSwap(nil, &runFault{cause: err, notSent: fmt.Errorf("not sent: %w", err)})
}

// Run sends the input, and calls settle once for each batch, when every entry
// in it has an Outcome. Batches settle in order, but for those that a stall
// holds up. The error says why the run ended early; entries can have failed
// without one. The Producer cannot be used again.
func (p *Producer) Run(signals Signals, input Input, settle func(record.Batch) error) error {
	r := &run{Producer: p, input: input, settle: settle, progress: make(chan struct{}, 1), stalls: p.cluster.newStalls(), refused: make(map[string]error)}
	r.promise = r.landed
	if p.opts.Rate > 0 {
		r.pacer.gap = time.Duration(float64(time.Second) / p.opts.Rate)
	}
	defer func() { p.route.close() }()

	// patience ends a flush timeout after the first reason to stop.
	patience, exhaust := context.WithCancelCause(signals.Abort)
	defer exhaust(nil)
	stopping, stop := context.WithCancel(signals.Stop)
	defer stop()
	countdown := context.AfterFunc(stopping, func() {
		input.Stop()
		select {
		case <-time.After(p.opts.FlushTimeout):
			exhaust(fmt.Errorf("no answer within the flush timeout of %s", p.opts.FlushTimeout))
		case <-patience.Done():
		}
	})
	defer countdown()

	err := r.loop(signals.Stop, patience, stop)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	// Ctrl-C also ends the writer of a pipe, so after a signal even the end of
	// the input is no proof that it was whole. And that end can come first.
	if p.opts.Transaction && err == nil {
		select {
		case <-signals.Stop.Done():
		case <-time.After(signalLag):
		}
	}
	err = cmp.Or(context.Cause(signals.Stop), err)
	if fault := r.fault.Load(); fault != nil {
		err = fault.cause
	}
	if p.opts.Transaction {
		return p.end(patience, err)
	}
	return err
}

// loop returns the error that ended the input, once every batch has settled.
func (r *run) loop(interrupt, patience context.Context, stop func()) (inputErr error) {
	batches := make(chan record.Batch)
	go func() {
		defer close(batches)
		for {
			batch, err := r.input.Next()
			if err != nil {
				inputErr = err
				return
			}
			r.waiting.Add(int64(len(batch.Entries)))
			for portion := range r.pacer.portions(batch) {
				batches <- portion
			}
		}
	}()
	tick, pace := time.NewTicker(tickEvery), time.NewTimer(time.Hour)
	defer tick.Stop()
	defer pace.Stop()
	reading, interrupted, exhausted := true, interrupt.Done(), patience.Done()
	for reading || len(r.flights) > 0 {
		var incoming <-chan record.Batch
		if reading && r.hasRoom() {
			incoming = batches
		}
		select {
		case batch, ok := <-incoming:
			if reading = ok; ok {
				r.admit(batch)
			} else {
				go r.route.Flush(patience) //nolint:errcheck // it only ends the linger
			}
		case <-r.progress:
		case <-pace.C:
		case <-tick.C:
			r.takeStock()
		case <-interrupted:
			// Records that wait for their turn could take far too long.
			if interrupted = nil; r.pacer.gap > 0 {
				r.fail(context.Cause(interrupt))
			}
		case <-exhausted:
			exhausted = nil
			r.abandon(context.Cause(patience))
		}
		r.advance(patience)
		if r.fault.Load() != nil {
			stop()
		} else if r.pacer.gap > 0 && time.Now().Before(r.pacer.due) {
			pace.Reset(max(time.Until(r.pacer.due), time.Millisecond))
		}
	}
	r.announceRefusal()
	if r.abandoned.Load() == nil {
		_ = r.stalls.observe(nil) // tells of the last recovery, and cannot fail
	}
	return inputErr
}

func (r *run) hasRoom() bool {
	if len(r.flights) == 0 {
		return true
	}
	last := r.flights[len(r.flights)-1]
	return last.next == len(last.Entries) && r.records < windowRecords && r.bytes < windowBytes
}

func (r *run) admit(batch record.Batch) {
	f := newFlight(batch)
	r.flights = append(r.flights, f)
	r.records += len(f.Entries)
	r.bytes += f.bytes
}

// advance sends what can be sent, and settles what has landed.
func (r *run) advance(ctx context.Context) {
	if r.renewing && r.drained() {
		r.renewing = false
		if r.fault.Load() == nil {
			if err := r.renew(); err != nil {
				r.fail(err)
			}
		}
		for _, f := range r.flights {
			if f.bounced.Swap(false) {
				f.next = 0
			}
		}
	}
	r.renewing = r.renewing || r.bounced()
	for _, f := range r.flights {
		if r.renewing {
			break
		}
		if r.dispatch(ctx, f); f.next < len(f.Entries) {
			break
		}
	}
	inOrder := true
	r.flights = slices.DeleteFunc(r.flights, func(f *flight) bool {
		if !inOrder || !f.landed() {
			// A stuck batch must not fill the window with finished ones. After
			// a fault order counts for more: it is that of the failed file.
			inOrder = inOrder && r.fault.Load() == nil && (r.opts.Unordered || time.Since(f.arrived) > gather)
			return false
		}
		r.records -= len(f.Entries)
		r.waiting.Add(-int64(len(f.Entries)))
		r.bytes -= f.bytes
		if err := r.settle(f.Batch); err != nil {
			r.fail(err)
		}
		f.release()
		return true
	})
}

func (r *run) bounced() bool {
	return slices.ContainsFunc(r.flights, func(f *flight) bool { return f.bounced.Load() })
}

func (r *run) drained() bool {
	return !slices.ContainsFunc(r.flights, func(f *flight) bool { return f.open.Load() > 0 })
}

// rejected decides whether a bad entry ends the run.
func (r *run) rejected(f *flight, e *record.Entry) {
	r.bad++
	switch {
	case r.opts.FailFast || r.opts.Transaction:
		r.fail(fmt.Errorf("stopped at %s: %w", record.Place(f.File, e.Line), e.Err))
	case r.bad == hopelessAfter && !r.anyGood:
		err := fmt.Errorf("stopped because the first %d records are all bad: %w", hopelessAfter, e.Err)
		r.fail(hint.With(err, "%s", cmp.Or(hint.Of(e.Err), "check that the flags match the input's format")))
	}
}
