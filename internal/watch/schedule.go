package watch

import "time"

// surveyPlan decides when to survey.
type surveyPlan struct {
	interval time.Duration
	ended    time.Time
	cost     time.Duration
	// changed and recheck are the reasons not to wait for the interval.
	changed, recheck  bool
	running, thorough bool
}

func (p *surveyPlan) due() time.Time {
	switch {
	case p.recheck:
		return p.ended.Add(max(surveyGap, p.cost))
	case p.changed:
		return p.ended.Add(max(surveyGap, 3*p.cost))
	}
	return p.ended.Add(max(p.interval, 10*p.cost))
}

func (p *surveyPlan) begin() (thorough bool) {
	p.running, p.thorough, p.changed, p.recheck = true, p.recheck, false, false
	return p.thorough
}

func (p *surveyPlan) end(cost time.Duration) (thorough bool) {
	// One slow answer is no reason to stop surveying for long.
	p.running, p.ended, p.cost = false, time.Now(), min(cost, 2*p.cost+surveyGap)
	return p.thorough
}
