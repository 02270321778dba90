package produce

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/hint"
	"ksteady/internal/record"
)

const (
	// MaxLeadingBad is how many bad entries, with none good, end the run.
	MaxLeadingBad = 100
	// reorderAfter is how long a batch that is held up keeps later ones from settling.
	reorderAfter = 300 * time.Millisecond
	// signalLag is how long a commit waits for a signal that may be on its way.
	signalLag = 250 * time.Millisecond
)

// Input is where a Producer takes its records from.
type Input interface {
	// Next returns the entries that are ready, and a bare io.EOF after the last.
	// An entry that has an Outcome is a reject, and is only passed through.
	// The producer keeps a batch, and the bytes in it, until it settles that batch.
	Next() (record.Batch, error)
	// Stop makes Next return soon: first what has been read, then an error.
	Stop()
}

// run is the state of Producer.Run. Its loop owns all but the atomics.
type run struct {
	*Producer
	input   Input
	settle  func(record.Batch) error
	promise func(*kgo.Record, error)

	pending []*pendingBatch // in input order
	// stuck is true while a partition that has records waiting is in trouble.
	stuck    bool
	progress chan struct{}
	limiter  *RateLimiter
	stalls   *client.Stalls
	// renewing holds back new records while kgo drains.
	renewing bool

	lookups   lookups
	refused   map[string]error
	refusedAt time.Time
	bad       int
	anyGood   bool
	gaveUp    bool

	// failure, once set, stops the sending.
	failure   atomic.Pointer[runFault]
	refusedBy atomic.Pointer[partitionState]
	abandoned atomic.Pointer[causes]
}

type runFault struct{ cause, notSent error }

func (r *run) fail(err error) {
	r.failure.CompareAndSwap(nil, &runFault{cause: err, notSent: fmt.Errorf("not sent: %w", err)})
}

// Run sends the input, and calls settle once for each batch, when every entry
// in it has an Outcome. Batches settle in order, but for those that a stall
// holds up. The error says why the run ended early; entries can have failed
// without one.
//
// With Options.Transaction each call is one transaction, which is committed
// only where there is no error. Calls must not overlap.
func (p *Producer) Run(signals client.Signals, input Input, settle func(record.Batch) error) error {
	if err := p.prepare(signals.Stop); err != nil {
		return err
	}
	r := &run{Producer: p, input: input, settle: settle, progress: make(chan struct{}, 1), stalls: p.cluster.NewStalls(), lookups: newLookups(), refused: make(map[string]error)}
	r.promise, r.limiter = r.onResult, NewRateLimiter(p.opts.Rate)

	// flushing ends a flush timeout after the first reason to stop.
	flushing, exhaust := context.WithCancelCause(signals.Abort)
	defer exhaust(nil)
	stopping, stop := context.WithCancel(signals.Stop)
	defer stop()
	countdown := context.AfterFunc(stopping, func() {
		input.Stop()
		select {
		case <-time.After(p.opts.FlushTimeout):
			exhaust(fmt.Errorf("no answer within the flush timeout of %s", p.opts.FlushTimeout))
		case <-flushing.Done():
		}
	})
	defer countdown()

	err := r.loop(signals.Stop, flushing, stop)
	if err == io.EOF { //nolint:errorlint // a fault that wraps it, such as a lost connection, is not the end of the input
		err = nil
	}
	// Ctrl-C also ends the writer of a pipe, so after a signal even the end of
	// the input is no proof that it was whole. And that end can come first.
	if p.opts.Transaction && !p.opts.job() && err == nil {
		select {
		case <-signals.Stop.Done():
		case <-time.After(signalLag):
		}
	}
	err = cmp.Or(context.Cause(signals.Stop), err)
	if failure := r.failure.Load(); failure != nil {
		err = failure.cause
	}
	if p.opts.Transaction {
		err = p.end(flushing, err)
	}
	// After a failed record or transaction, kgo's sequence numbers are in doubt.
	p.spent = err != nil
	return err
}

// loop returns the error that ended the input, once every batch has settled.
func (r *run) loop(interrupt, flushing context.Context, stop func()) (inputErr error) {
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
			for portion := range r.limiter.portions(batch) {
				batches <- portion
			}
		}
	}()
	tick, pace := time.NewTicker(client.TickEvery), time.NewTimer(time.Hour)
	defer tick.Stop()
	defer pace.Stop()
	reading, interrupted, exhausted := true, interrupt.Done(), flushing.Done()
	for reading || len(r.pending) > 0 {
		var incoming <-chan record.Batch
		if reading && r.hasRoom() {
			incoming = batches
		}
		lastToSend := false
		select {
		case batch, ok := <-incoming:
			if reading = ok; ok {
				r.admit(batch)
			}
			lastToSend = !reading
		case res := <-r.lookups.results:
			r.adopt(res)
			lastToSend = !reading
		case <-r.progress:
		case <-pace.C:
		case <-tick.C:
			r.checkStalls()
		case <-interrupted:
			// Records that wait for their turn could take far too long.
			if interrupted = nil; r.limiter.gap > 0 {
				r.fail(context.Cause(interrupt))
			}
		case <-exhausted:
			exhausted = nil
			r.abandon(context.Cause(flushing))
		}
		if r.advance(flushing); lastToSend {
			go r.kafka.Flush(flushing) //nolint:errcheck // it only ends the linger
		}
		if r.failure.Load() != nil {
			stop()
		} else if r.limiter.gap > 0 && time.Now().Before(r.limiter.due) {
			pace.Reset(max(time.Until(r.limiter.due), time.Millisecond))
		}
	}
	r.announceRefusal()
	if r.failure.Load() == nil {
		_ = r.stalls.Observe(nil) // tells of the last recovery, and cannot fail
	}
	return inputErr
}

func (r *run) hasRoom() bool {
	if len(r.pending) == 0 {
		return true
	}
	last := r.pending[len(r.pending)-1]
	return last.next == len(last.Entries) && r.window.hasRoom(r.pending, r.stuck || len(r.lookups.open) > 0)
}

func (r *run) admit(batch record.Batch) {
	b := newPendingBatch(batch)
	r.pending = append(r.pending, b)
	r.window.add(b)
}

// advance sends what can be sent, and settles what is done.
func (r *run) advance(ctx context.Context) {
	if r.renewing && r.drained() {
		r.renewing = false
		if r.failure.Load() == nil {
			if err := r.renew(); err != nil {
				r.fail(err)
			}
		}
		for _, b := range r.pending {
			if b.resend.Swap(false) {
				b.collect()
				b.next, b.held = 0, nil
			}
		}
	}
	r.renewing = r.renewing || r.resend()
	for _, b := range r.pending {
		if r.renewing || !r.dispatch(ctx, b) {
			break
		}
	}
	inOrder := true
	r.pending = slices.DeleteFunc(r.pending, func(b *pendingBatch) bool {
		if !inOrder || !b.done() {
			// A stuck batch must not fill the window with finished ones. After
			// a fault order counts for more: it is that of the failed file.
			inOrder = inOrder && r.failure.Load() == nil && (r.opts.Unordered || time.Since(b.arrived) > reorderAfter)
			return false
		}
		b.collect()
		r.window.remove(b)
		r.waiting.Add(-int64(len(b.Entries)))
		if err := r.settle(b.Batch); err != nil {
			r.fail(err)
		}
		r.large.forget(b.placeholders, r.failure.Load() == nil)
		b.release()
		return true
	})
}

func (r *run) resend() bool {
	return slices.ContainsFunc(r.pending, func(b *pendingBatch) bool { return b.resend.Load() })
}

func (r *run) drained() bool {
	return !slices.ContainsFunc(r.pending, func(b *pendingBatch) bool { return b.open.Load() > 0 })
}

// rejected decides whether a bad entry ends the run.
func (r *run) rejected(b *pendingBatch, e *record.Entry) {
	r.bad++
	switch {
	case r.opts.FailFast || r.opts.Transaction && !r.opts.job():
		r.fail(fmt.Errorf("stopped at %s: %w", b.Place(e), e.Err))
	case r.bad == MaxLeadingBad && !r.anyGood && !r.opts.job():
		r.fail(AllBad(e.Err))
	}
}

// AllBad returns the error of an input whose first MaxLeadingBad records are bad,
// given that of the last.
func AllBad(last error) error {
	err := fmt.Errorf("stopped because the first %d records are all bad: %w", MaxLeadingBad, last)
	return hint.With(err, "%s", cmp.Or(hint.Of(last), "check that the flags match the input's format"))
}
