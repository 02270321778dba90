package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/record"
)

// flight is a batch of input on its way.
type flight struct {
	record.Batch
	parcels *[]parcel // one for each entry
	bytes   int
	arrived time.Time
	// next is the first entry that dispatch has yet to consider.
	next int
	// open counts the entries that kgo holds.
	open atomic.Int32
	// bounced is set where entries came back to be sent again.
	bounced atomic.Bool
}

// parcel is an entry as kgo carries it. It is its own record's Context, which
// lets one promise serve all records without a closure for each.
type parcel struct {
	kafka  kgo.Record
	entry  *record.Entry
	lane   *lane
	flight *flight
}

// These read no field, since kgo may call them after the parcel is reused.

func (*parcel) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*parcel) Done() <-chan struct{}       { return nil }
func (*parcel) Err() error                  { return nil }
func (*parcel) Value(any) any               { return nil }

var parcelPool = sync.Pool{New: func() any { return new([]parcel) }}

func newFlight(batch record.Batch) *flight {
	f := &flight{Batch: batch, parcels: parcelPool.Get().(*[]parcel), arrived: time.Now()}
	if cap(*f.parcels) < len(batch.Entries) {
		*f.parcels = make([]parcel, len(batch.Entries), len(batch.Entries)*9/8)
	}
	*f.parcels = (*f.parcels)[:len(batch.Entries)]
	for i := range batch.Entries {
		e := &batch.Entries[i]
		e.Bad = e.Outcome != 0 && !errors.Is(e.Err, record.ErrNotSent)
		if f.bytes += sizeOf(&e.Record); e.Reject != nil {
			f.bytes += len(e.Reject.Input)
		}
		if e.Documents != nil {
			f.bytes += len(e.Documents.Key.Text) + len(e.Documents.Value.Text)
		}
	}
	return f
}

func (f *flight) landed() bool {
	return f.next == len(f.Entries) && f.open.Load() == 0 && !f.bounced.Load()
}

func (f *flight) release() {
	clear(*f.parcels)
	parcelPool.Put(f.parcels)
}

// dispatch hands entries to kgo, in order, until the rate says to wait.
func (r *run) dispatch(ctx context.Context, f *flight) {
	now := time.Now()
	var d *destination
	// Counting all as open at first saves a contended write for each record.
	unsent := int32(len(f.Entries) - f.next)
	f.open.Add(unsent)
	defer func() { f.open.Add(-unsent) }()
	for ; f.next < len(f.Entries); f.next++ {
		e := &f.Entries[f.next]
		if e.Outcome != 0 {
			if e.Bad {
				r.rejected(f, e)
			}
			continue
		}
		if why := r.fault.Load(); why != nil {
			e.Outcome, e.Err = record.Failed, why.notSent
			continue
		}
		if !r.pacer.allow(now) {
			return
		}
		var err error
		if d == nil || d.name != e.Topic {
			if d, err = r.destinationOf(ctx, e.Topic); err == nil {
				now = time.Now()
				d.lastSend = now
			}
		}
		if err == nil {
			err = r.send(ctx, d, f, now)
		}
		if err == nil {
			unsent--
		} else if e.Outcome, e.Err = record.Failed, err; r.fault.Load() == nil {
			e.Bad = true
			r.rejected(f, e)
		}
	}
}

// destinationOf is destination, but a topic from the input that cannot be used
// fails only its own records, and is not asked for again at once.
func (r *run) destinationOf(ctx context.Context, topic string) (*destination, error) {
	if refused, ok := r.refused[topic]; ok {
		return nil, refused
	}
	d, err := r.destination(ctx, topic)
	_, missing := errors.AsType[*MissingTopicError](err)
	switch {
	case err == nil:
	case topic != r.opts.Topic && (missing || permanent(err)):
		r.cluster.refresher.Forget(topic)
		r.refused[topic], r.refusedAt = err, time.Now()
	default:
		r.fail(err)
	}
	return d, err
}

func (r *run) send(ctx context.Context, d *destination, f *flight, now time.Time) error {
	e, p := &f.Entries[f.next], &(*f.parcels)[f.next]
	size := sizeOf(&e.Record)
	if err := d.limits.check(&e.Record, size, now); err != nil {
		return err
	}
	p.entry, p.flight = e, f
	k := &p.kafka
	k.Context, k.Topic, k.Key, k.Value, k.Timestamp = p, d.name, e.Key, e.Value, e.Timestamp
	if k.Timestamp.IsZero() {
		k.Timestamp = now
	}
	if len(e.Headers) > 0 {
		k.Headers = make([]kgo.RecordHeader, len(e.Headers))
		for i, h := range e.Headers {
			k.Headers[i] = kgo.RecordHeader(h)
		}
	}
	if e.Partition == record.AnyPartition {
		p.lane = d.placer.place(k, size, d.lanes)
	} else {
		var err error
		if p.lane, err = r.numbered(ctx, d, e.Partition); err != nil {
			return err
		}
	}
	k.Partition = p.lane.tp.Partition
	if !d.used {
		d.used, r.anyGood = true, true
	}
	p.lane.entered++
	r.route.Produce(context.Background(), k, r.promise)
	return nil
}

// landed is kgo's promise. It runs on kgo's goroutine, and must not block.
func (r *run) landed(k *kgo.Record, err error) {
	p := k.Context.(*parcel)
	e, l, f := p.entry, p.lane, p.flight
	switch {
	case err == nil:
		e.Outcome, e.Partition, e.Offset = record.Delivered, k.Partition, k.Offset
		if r.opts.Acks == AcksNone {
			e.Offset = -1
		}
	case errors.Is(err, kerr.UnknownTopicID) && !r.opts.Transaction:
		// kgo says this only of a recreated topic. What it may have written
		// went with the old one, so the record can go to the new.
		f.bounced.Store(true)
	default:
		e.Outcome, e.Err = l.undelivered(), r.blame(l, err)
	}
	l.left.Add(1)
	if f.open.Add(-1) == 0 {
		select {
		case r.progress <- struct{}{}:
		default:
		}
	}
}

// blame returns the error to save with a record that kgo has failed. A refusal
// ends the run, because later records would otherwise pass the gap.
func (r *run) blame(l *lane, err error) error {
	if causes := r.abandoned.Load(); causes != nil {
		return causes.of(l.tp)
	}
	err = acl{opWrite, onTopic, l.tp.Topic}.explain(err)
	if r.fault.Load() == nil {
		r.fail(fmt.Errorf("cannot write to %s: %w", l.tp, err))
		r.refusedBy.Store(l)
	}
	return err
}
