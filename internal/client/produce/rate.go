package produce

import (
	"context"
	"iter"
	"slices"
	"time"

	"ksteady/internal/record"
)

// RateLimiter spaces records out to a rate. After a pause it does not burst to
// catch up.
type RateLimiter struct {
	gap time.Duration
	due time.Time
}

const rateSlack = 10 * time.Millisecond

// NewRateLimiter returns a limiter to so many records a second. Zero is no limit.
func NewRateLimiter(rate float64) *RateLimiter {
	if rate == 0 {
		return new(RateLimiter)
	}
	return &RateLimiter{gap: time.Duration(float64(time.Second) / rate)}
}

// Wait returns once it is the turn of the last of so many records, or ctx has ended.
func (p *RateLimiter) Wait(ctx context.Context, records int) {
	for p.gap > 0 && records > 0 && ctx.Err() == nil {
		if p.allow(time.Now()) {
			records--
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(p.due)):
		}
	}
}

func (p *RateLimiter) allow(now time.Time) bool {
	if p.gap == 0 {
		return true
	}
	if now.Before(p.due) {
		return false
	}
	if earliest := now.Add(-rateSlack); p.due.Before(earliest) {
		p.due = earliest
	}
	p.due = p.due.Add(p.gap)
	return true
}

// portions splits a batch so that, at a low rate, the outcome of its first entry
// does not wait long for the turn of its last.
func (p *RateLimiter) portions(batch record.Batch) iter.Seq[record.Batch] {
	return func(yield func(record.Batch) bool) {
		if p.gap == 0 {
			yield(batch)
			return
		}
		for entries := range slices.Chunk(batch.Entries, max(1, int(rateSlack/p.gap))) {
			if !yield(record.Batch{Origin: batch.Origin, Entries: entries}) {
				return
			}
		}
	}
}
