package topic

import (
	"context"
	"slices"
	"time"

	"ksteady/internal/client/flow"
	"ksteady/internal/record"
)

// stepTime is how long the records of one commit take at a limited rate, unless one takes
// longer. It is also as much as is made up for after a pause.
const stepTime = 10 * time.Millisecond

// outbox holds what a sink has been given since its last commit.
type outbox struct {
	// rate, unless zero, limits records a second, and due is the turn of the next.
	rate    float64
	due     time.Time
	batches []record.Batch
	copies  record.Builder
	entries int
}

// Room implements pipe.Sink.
func (o *outbox) Room() int {
	if o.rate == 0 {
		return o.copies.Room()
	}
	return min(o.copies.Room(), int(min(max(o.rate*stepTime.Seconds(), 1), record.MaxBatch))-o.entries)
}

// Write implements pipe.Sink.
func (o *outbox) Write(b *record.Batch) error {
	switch o.entries += len(b.Entries); {
	case b.Borrowed:
		for i := range b.Entries {
			o.copies.Add(b.Origin, &b.Entries[i])
		}
	case len(b.Entries) == 0:
		b.Recycle()
	default:
		o.batches = append(o.batches, *b)
	}
	return nil
}

// take returns the batches once it is the turn of their last record, or ctx has ended.
func (o *outbox) take(ctx context.Context) []record.Batch {
	if o.rate > 0 && o.entries > 0 {
		gap := time.Duration(float64(time.Second) / o.rate)
		last := flow.Latest(o.due, time.Now().Add(-stepTime)).Add(gap * time.Duration(o.entries-1))
		o.due = last.Add(gap)
		sleep(ctx, time.Until(last))
	}
	batches := slices.Concat(o.batches, o.copies.Take())
	o.batches, o.entries = nil, 0
	return batches
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
