package produce

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/hint"
	"ksteady/internal/record"
)

// reorderAfter is how long a batch that is held up keeps later ones from settling.
const reorderAfter = 300 * time.Millisecond

// Run is the sending of some batches, and with Options.Transaction one transaction.
// Its loop owns all but the atomics.
type Run struct {
	*Producer
	settle  func(record.Batch) error
	promise func(*kgo.Record, error)
	batches chan record.Batch
	settled chan struct{}

	// stopping ends with the first reason to stop, and flushing a flush timeout later.
	stopping, flushing context.Context
	stop, exhaust      context.CancelCauseFunc

	pending []*pendingBatch // in input order
	// stuck is true while a partition that has records waiting is in trouble.
	stuck    bool
	progress chan struct{}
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

func (r *Run) fail(err error) {
	r.failure.CompareAndSwap(nil, &runFault{cause: err, notSent: fmt.Errorf("not sent: %w", err)})
	r.stop(r.failure.Load().cause)
}

// Start begins a run, which calls settle once for each batch, when every entry in it has
// an Outcome. Batches settle in order, but for those that a stall holds up. Runs must not overlap.
func (p *Producer) Start(signals client.Signals, settle func(record.Batch) error) (*Run, error) {
	if err := p.prepare(signals.Stop); err != nil {
		return nil, err
	}
	r := &Run{
		Producer: p, settle: settle, batches: make(chan record.Batch), settled: make(chan struct{}), progress: make(chan struct{}, 1),
		stalls: p.cluster.NewStalls(), lookups: newLookups(), refused: make(map[string]error),
	}
	r.promise = r.onResult
	r.flushing, r.exhaust = context.WithCancelCause(signals.Abort)
	r.stopping, r.stop = context.WithCancelCause(signals.Stop)
	context.AfterFunc(r.stopping, func() {
		select {
		case <-time.After(p.opts.FlushTimeout):
			r.exhaust(fmt.Errorf("no answer within the flush timeout of %s", p.opts.FlushTimeout))
		case <-r.flushing.Done():
		}
	})
	go r.loop()
	return r, nil
}

// Write waits for room, and hands over a batch with the bytes in it. An entry that has an
// Outcome is only passed through. After a fault, the entries settle as not sent.
func (r *Run) Write(batch record.Batch) { r.batches <- batch }

// Stopping ends, with the cause, once the caller should write no more than it has in hand.
func (r *Run) Stopping() context.Context { return r.stopping }

// Finish returns once every batch has settled. It commits a transaction unless there is an
// error, such as cause. The error says why the run ended early; entries can have failed without one.
func (r *Run) Finish(cause error) error {
	defer r.stop(nil)
	defer r.exhaust(nil)
	close(r.batches)
	<-r.settled
	r.ruleOutRestore()
	err := cmp.Or(context.Cause(r.stopping), cause)
	if failure := r.failure.Load(); failure != nil {
		err = failure.cause
	}
	if r.opts.Transaction {
		err = r.end(r.flushing, err)
	}
	// After a failed record or transaction, kgo's sequence numbers are in doubt.
	r.spent = err != nil
	return err
}

func (r *Run) loop() {
	defer close(r.settled)
	tick := time.NewTicker(client.TickEvery)
	defer tick.Stop()
	reading, exhausted := true, r.flushing.Done()
	for reading || len(r.pending) > 0 {
		var incoming <-chan record.Batch
		if reading && r.hasRoom() {
			incoming = r.batches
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
		case <-tick.C:
			r.checkStalls()
		case <-exhausted:
			exhausted = nil
			r.abandon(context.Cause(r.flushing))
		}
		if r.advance(r.flushing); lastToSend {
			go r.kafka.Flush(r.flushing) //nolint:errcheck // it only ends the linger
		}
	}
	r.announceRefusal()
	if r.failure.Load() == nil {
		_ = r.stalls.Observe(nil) // tells of the last recovery, and cannot fail
	}
}

func (r *Run) hasRoom() bool {
	if len(r.pending) == 0 {
		return true
	}
	last := r.pending[len(r.pending)-1]
	return last.next == len(last.Entries) && r.window.hasRoom(r.pending, r.stuck || len(r.lookups.open) > 0)
}

func (r *Run) admit(batch record.Batch) {
	b := newPendingBatch(batch)
	r.pending = append(r.pending, b)
	r.window.add(b)
	r.screen(b)
}

// advance sends what can be sent, and settles what is done.
func (r *Run) advance(ctx context.Context) {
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
		if err := r.settle(b.Batch); err != nil {
			r.fail(err)
		}
		r.large.forget(b.placeholders, r.failure.Load() == nil)
		b.release()
		return true
	})
}

func (r *Run) resend() bool {
	return slices.ContainsFunc(r.pending, func(b *pendingBatch) bool { return b.resend.Load() })
}

func (r *Run) drained() bool {
	return !slices.ContainsFunc(r.pending, func(b *pendingBatch) bool { return b.open.Load() > 0 })
}

// rejected decides whether a bad entry ends the run.
func (r *Run) rejected(b *pendingBatch, e *record.Entry) {
	r.bad++
	switch {
	case r.opts.FailFast:
		r.fail(fmt.Errorf("stopped at %s: %w", b.Place(e), e.Err))
	case r.bad == r.opts.MaxLeadingBad && !r.anyGood:
		r.fail(AllBad(r.bad, e.Err))
	}
}

// AllBad returns the error of an input whose first n records are bad,
// given that of the last.
func AllBad(n int, last error) error {
	err := fmt.Errorf("stopped because the first %d records are all bad: %w", n, last)
	return hint.With(err, "%s", cmp.Or(hint.Of(last), "check that the flags match the input's format"))
}
