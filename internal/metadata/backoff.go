package metadata

import (
	"math/rand/v2"
	"time"
)

const (
	// maxRate is the most requests that trouble prompts in any second.
	maxRate = 8
	// maxHurries is how many refreshes of one period may skip their gap. The broker that
	// is asked can learn of a change later than the one that shows it first.
	maxHurries = 3
	// minGap spreads the requests out.
	minGap = 130 * time.Millisecond
	// fastGap caps the gap while the cluster answers and the trouble is young.
	// An election takes seconds, and half of this is our mean delay after it.
	fastGap = 180 * time.Millisecond
	// slowGap caps it otherwise.
	slowGap = time.Second
	fastFor = 30 * time.Second
	// resetAfter is how long without trouble ends a period of it.
	resetAfter = 3 * time.Second
)

// backoff decides how long to leave between refreshes during a period of trouble.
type backoff struct {
	began, last time.Time
	gap         time.Duration
	refreshes   int
	hurries     int
}

// troubled counts a refresh that trouble prompted, or that met some.
func (p *backoff) troubled(now time.Time, answered bool) {
	if now.Sub(p.last) > resetAfter {
		*p = backoff{began: now}
	}
	p.last = now
	p.refreshes++
	switch {
	case now.Sub(p.began) >= fastFor:
		p.gap = slowGap
	case answered:
		p.gap = min(max(p.gap*5/4, minGap), fastGap)
	default:
		p.gap = min(max(p.gap*2, minGap), slowGap)
	}
}

// wait returns the gap to leave before the next troubled refresh, with jitter so
// that clients which saw the same fault drift apart.
func (p *backoff) wait(now time.Time) time.Duration {
	gap := p.gap
	if now.Sub(p.last) > resetAfter {
		gap = minGap
	}
	return gap + rand.N(gap/10)
}
