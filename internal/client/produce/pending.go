package produce

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client/fault"
	"ksteady/internal/record"
)

// pendingBatch is a batch of input on its way.
type pendingBatch struct {
	record.Batch
	records *[]pendingRecord // one for each entry
	bytes   int
	arrived time.Time
	// settledBefore is the window's count at that time.
	settledBefore int
	// next is the first entry that dispatch has yet to consider.
	next int
	// held lists, in order, the entries before next that wait for a lookup.
	held []int
	// placeholders are those of its large records.
	placeholders []placeholderID
	// open counts the entries that kgo holds.
	open atomic.Int32
	// resend is set where entries came back to be sent again.
	resend atomic.Bool
}

// pendingRecord is an entry as kgo carries it. It is its own record's Context, which
// lets one promise serve all records without a closure for each.
type pendingRecord struct {
	kafka     kgo.Record
	entry     *record.Entry
	partition *partitionState
	batch     *pendingBatch
	delivered bool
}

// These read no field, since kgo may call them after the pendingRecord is reused.

func (*pendingRecord) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*pendingRecord) Done() <-chan struct{}       { return nil }
func (*pendingRecord) Err() error                  { return nil }
func (*pendingRecord) Value(any) any               { return nil }

var recordPool = sync.Pool{New: func() any { return new([]pendingRecord) }}

func newPendingBatch(batch record.Batch) *pendingBatch {
	b := &pendingBatch{Batch: batch, records: recordPool.Get().(*[]pendingRecord), arrived: time.Now()}
	if cap(*b.records) < len(batch.Entries) {
		*b.records = make([]pendingRecord, len(batch.Entries), len(batch.Entries)*9/8)
	}
	*b.records = (*b.records)[:len(batch.Entries)]
	for i := range batch.Entries {
		e := &batch.Entries[i]
		if b.bytes += sizeOf(&e.Record); e.Reject != nil {
			b.bytes += len(e.Reject.Input)
		}
		if e.Documents != nil {
			b.bytes += len(e.Documents.Key.Text) + len(e.Documents.Value.Text)
		}
	}
	return b
}

// done reports whether every entry has its outcome.
func (b *pendingBatch) done() bool {
	return b.next == len(b.Entries) && len(b.held) == 0 && b.open.Load() == 0 && !b.resend.Load()
}

// collect gives the delivered entries their outcome. kgo must hold none of the
// batch. It hands records back by partition, so doing this for each at that time
// would miss the cache for each.
func (b *pendingBatch) collect() {
	for i := range *b.records {
		if e, p := &b.Entries[i], &(*b.records)[i]; p.delivered {
			e.Outcome, e.Partition, e.Offset = record.Delivered, p.kafka.Partition, p.kafka.Offset
		}
	}
}

func (b *pendingBatch) release() {
	clear(*b.records)
	recordPool.Put(b.records)
}

// onResult is kgo's promise. It runs on kgo's goroutine, and must not block.
func (r *Run) onResult(k *kgo.Record, err error) {
	p := k.Context.(*pendingRecord)
	e, ps, b := p.entry, p.partition, p.batch
	switch {
	case err == nil:
		if p.delivered = true; r.opts.Acks == AcksNone {
			k.Offset = -1
		}
	case errors.Is(err, kerr.UnknownTopicID) && !r.opts.Transaction:
		// kgo says this only of a recreated topic. What it may have written
		// went with the old one, so the record can go to the new.
		b.resend.Store(true)
	default:
		e.Outcome, e.Err = ps.undelivered(), r.recordError(ps, err)
	}
	ps.left.Add(1)
	if b.open.Add(-1) == 0 {
		select {
		case r.progress <- struct{}{}:
		default:
		}
	}
}

// recordError returns the error to save with a record that kgo has failed. A refusal
// ends the run, because later records would otherwise pass the gap.
func (r *Run) recordError(ps *partitionState, err error) error {
	if causes := r.abandoned.Load(); causes != nil {
		return causes.of(ps.tp)
	}
	if err = fault.Write.OnTopic(ps.tp.Topic).Explain(err); !r.opts.Transaction {
		err = explainLoss(err)
	}
	if r.failure.Load() == nil {
		r.fail(fmt.Errorf("cannot write to %s: %w", ps.tp, err))
		r.refusedBy.Store(ps)
	}
	return err
}
