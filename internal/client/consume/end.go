package consume

import (
	"context"
	"maps"
	"slices"
	"time"

	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
)

// checkEndsEvery is how often a read that cannot reach its end asks why.
const checkEndsEvery = time.Second

func (r *reader) pinDueEnds(ctx context.Context) error {
	if r.endsAt.IsZero() || time.Now().Before(r.endsAt) {
		return nil
	}
	r.endsAt = time.Time{}
	r.mu.Lock()
	partitions := slices.Collect(maps.Keys(r.cursors))
	r.mu.Unlock()
	x, err := r.measure(ctx, partitions)
	if err != nil {
		return err
	}
	return r.pinEnds(ctx, x, r.opts.End)
}

// closeExhausted closes the partitions that have nothing left before their end,
// though no record has shown that.
func (r *reader) closeExhausted(ctx context.Context) error {
	short := make(inspect.Offsets)
	r.mu.Lock()
	for tp, cur := range r.cursors {
		if !r.bounded || !cur.placed || cur.done {
			continue
		}
		if status := r.fetcher.Status(tp); status.Reached && status.Offset >= cur.end {
			r.finish(cur)
		} else if !status.EmptyAt.IsZero() && status.Held == 0 {
			short[tp] = status.Offset
		}
	}
	r.mu.Unlock()
	if len(short) == 0 || time.Since(r.endsCheckedAt) < checkEndsEvery {
		return nil
	}
	// A new leader shows less than it has until its replicas have caught up. Only
	// ListOffsets, which it refuses until then, tells that from a log that has shrunk.
	ctx, cancel := r.cluster.WithTimeout(ctx, checkEndsEvery)
	defer cancel()
	ends, _ := inspect.AskLeaders(ctx, r.cluster, r.cluster.Snapshot(), slices.Collect(maps.Keys(short)), inspect.Question{At: inspect.Latest}) // the rest are asked again
	r.endsCheckedAt = time.Now()
	for tp, end := range ends[0].Offsets {
		r.mu.Lock()
		cur := r.cursors[tp]
		shrunk := cur != nil && cur.placed && end == short[tp]
		if shrunk {
			r.finish(cur)
		}
		r.mu.Unlock()
		if !shrunk {
			continue
		}
		why := fault.New(event.LogShrank, "the log has shrunk, and offsets %d to %d were gone before they could be read", end, cur.end-1)
		if err := r.reportJump(tp, end, end, why); err != nil {
			return err
		}
	}
	return nil
}

func (c *Consumer) finished() bool {
	c.mu.Lock()
	defer c.mu.Unlock()

	return c.bounded && c.readOurShare() && (c.group == nil || c.accountedFor())
}
