package produce

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/record"
)

// dispatch hands entries to kgo in order, and holds those whose topic is being
// looked up. It reports whether later batches may follow.
func (r *Run) dispatch(ctx context.Context, b *pendingBatch) bool {
	if len(b.held) == 0 && b.next == len(b.Entries) {
		return true
	}
	now := time.Now()
	var d *destination
	// retry is what is left of the held entries, which come before the others.
	retry := b.held
	b.held = b.held[:0]
	// Counting all as open at first saves a contended write for each record.
	unsent := int32(len(retry) + len(b.Entries) - b.next)
	b.open.Add(unsent)
	defer func() {
		b.held = append(b.held, retry...)
		b.open.Add(-unsent)
	}()
	for len(retry) > 0 || b.next < len(b.Entries) {
		i := b.next
		if len(retry) > 0 {
			i = retry[0]
		}
		e := &b.Entries[i]
		if e.Outcome != 0 {
			if e.Bad {
				r.rejected(b, e)
			}
		} else if why := r.failure.Load(); why != nil {
			e.Outcome, e.Err = record.Failed, why.notSent
		} else {
			var err error
			if d == nil || d.name != e.Topic {
				if d, err = r.destinationOf(ctx, e.Topic); err == nil {
					now = time.Now()
					d.lastSend = now
				}
			}
			if err == nil {
				err = r.send(ctx, d, b, i, now)
			}
			switch {
			case err == nil:
				unsent--
			case !errors.Is(err, errLookingUp):
				e.Refuse(err)
				r.rejected(b, e)
			case r.opts.FailFast, !r.anyGood: // whether the run goes on may depend on this entry
				return false
			default:
				d, b.held = nil, append(b.held, i)
			}
		}
		if len(retry) > 0 {
			retry = retry[1:]
		} else {
			b.next++
		}
	}
	return true
}

func (r *Run) send(ctx context.Context, d *destination, b *pendingBatch, i int, now time.Time) error {
	e, p := &b.Entries[i], &(*b.records)[i]
	if int(e.Partition) >= len(d.partitions) {
		return r.missingPartition(ctx, d, e.Partition, b.Entries[i:])
	}
	if err := d.limits.check(&e.Record, now); err != nil {
		return err
	}
	size := sizeOf(&e.Record)
	large, err := d.limits.fit(&e.Record, size)
	if err != nil {
		return err
	}
	if r.opts.DryRun {
		e.Outcome, r.anyGood = record.Delivered, true
		b.open.Add(-1)
		return nil
	}
	p.entry, p.batch = e, b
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
		p.partition = d.partitioner.place(k, size, d.partitions)
	} else {
		p.partition = d.partitions[e.Partition]
	}
	k.Partition = p.partition.tp.Partition
	if large != nil {
		b.placeholders = append(b.placeholders, r.large.add(large, k, d.limits.batchBytes()))
	}
	if !d.used {
		d.used, r.anyGood = true, true
	}
	p.partition.entered++
	r.kafka.Produce(context.Background(), k, r.promise)
	return nil
}
