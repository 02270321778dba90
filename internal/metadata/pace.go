package metadata

import (
	"math/rand/v2"
	"time"
)

const (
	// minGap separates any two requests that trouble prompts, which keeps them
	// under eight a second.
	minGap = 130 * time.Millisecond
	// eagerGap caps the gap while the cluster answers and the trouble is young.
	// An election takes seconds, and half of this is our mean delay after it.
	eagerGap = 180 * time.Millisecond
	// patientGap caps it otherwise.
	patientGap = time.Second
	eagerFor   = 30 * time.Second
	// calmAfter is how long without trouble ends a spell of it.
	calmAfter = 3 * time.Second
)

// pace decides how long to leave between looks during a spell of trouble.
type pace struct {
	began, last time.Time
	gap         time.Duration
	looks       int
}

// troubled counts a look that trouble prompted, or that met some.
func (p *pace) troubled(now time.Time, answered bool) {
	if now.Sub(p.last) > calmAfter {
		*p = pace{began: now}
	}
	p.last = now
	p.looks++
	switch {
	case now.Sub(p.began) >= eagerFor:
		p.gap = patientGap
	case answered:
		p.gap = min(max(p.gap*5/4, minGap), eagerGap)
	default:
		p.gap = min(max(p.gap*2, minGap), patientGap)
	}
}

// wait returns the gap to leave before the next troubled look, with jitter so
// that clients which saw the same fault drift apart.
func (p *pace) wait(now time.Time) time.Duration {
	gap := p.gap
	if now.Sub(p.last) > calmAfter {
		gap = minGap
	}
	return gap + rand.N(gap/10)
}
