package health

import (
	"errors"
	"slices"
	"time"

	"ksteady/internal/metadata"
)

const (
	// onceTries is how many surveys Gate.Once makes while the brokers merely differ.
	onceTries = 4
	// maxSurveyAge is how long after its end a survey may still decide. It gets
	// older only where we were held up: suspended, or blocked on a full pipe.
	maxSurveyAge = 2 * time.Second
	// settleTime is how long the brokers may differ before that is news.
	settleTime = time.Second
	// gapSlack is how much longer than two intervals a gap in the evidence may be.
	gapSlack = 10 * time.Second
)

// Unanswered is the verdict before there is any evidence.
func Unanswered() Verdict {
	return Verdict{Result: Unchecked, Checks: []Check{{Detail: "could not check the cluster in time"}}}
}

// Decision is a verdict, and what to do about it.
type Decision struct {
	Verdict Verdict
	// Final is true where the wait is over, and Met where the condition holds.
	Final, Met bool
	// Recheck asks for a thorough survey.
	Recheck bool
	// Provisional is true of a verdict that is no news yet: one that is being
	// confirmed, or that caught a change halfway.
	Provisional bool
}

// Decide judges the evidence, and says whether that ends the wait. Only a
// thorough survey that has just ended gives a yes, so that none rests on
// anything remembered.
func (g *Gate) Decide(e Evidence, now time.Time, others ...Check) Decision {
	return g.decide(g.Judge(e, others...), e, now)
}

func (g *Gate) decide(v Verdict, e Evidence, now time.Time) Decision {
	if e.Thorough && !errors.Is(e.Survey.Lock.Err, metadata.ErrLockUndecided) {
		g.surveys++
	}
	yes := v.Result == Yes
	if !yes && !v.InFlux() || now.Sub(g.lastAt) > 2*g.Interval+gapSlack {
		g.heldSince = time.Time{}
	}
	if g.lastAt = now; yes && g.heldSince.IsZero() {
		g.heldSince = now
	}
	met := yes && now.Sub(g.heldSince) >= g.StableFor
	over := met || v.Hopeless() || g.GiveUp && v.Lasting() || g.Once && (!v.InFlux() || g.surveys >= onceTries)
	if over && (e.Stale != nil || e.Thorough && now.Sub(e.Survey.Ended) < maxSurveyAge) {
		return Decision{Verdict: v, Final: true, Met: met}
	}
	if !v.Unsettled() {
		g.settledAt = now
	}
	confirming := over || g.Once
	return Decision{Verdict: v, Recheck: confirming || v.InFlux(), Provisional: confirming || v.Unsettled() && now.Sub(g.settledAt) < settleTime}
}

// Lasting reports whether an obstacle stays until someone changes the cluster.
func (v Verdict) Lasting() bool {
	return slices.ContainsFunc(v.Checks, func(c Check) bool { return c.Lasting })
}

// Waivers returns the checks in the way that are worth waiving: those that waiting does not
// get past, and a reassignment, which may take days.
func (v Verdict) Waivers() (names []CheckName) {
	for _, c := range v.Checks {
		if c.Name.Risk() != "" && (c.Lasting || c.Name == CheckReassignments && c.Result == No) && !slices.Contains(names, c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}
