package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/topology"
)

// PeakLag is the furthest that a group was behind.
type PeakLag struct {
	Group string    `json:"group"`
	Lag   int64     `json:"lag"`
	At    time.Time `json:"at"`
	// AgeMillis is the highest that was seen, at whatever time.
	AgeMillis *int64 `json:"age_ms,omitempty"`
	// Partial is true where some lag was not known at some time, so the peak may be higher.
	Partial bool `json:"partial,omitempty"`

	status topology.LagStatus
}

// peaks follows the lag of each group.
type peaks map[string]*PeakLag

func (p peaks) observe(e *event.Event) {
	if p[e.Group] == nil {
		p[e.Group] = &PeakLag{Group: e.Group, At: e.Time}
	}
	peak, total := p[e.Group], topology.Total(e.Lags)
	if e.Kind == event.Warning {
		peak.Partial = true
		return
	}
	if e.To.Int() > peak.Lag {
		peak.Lag, peak.At = e.To.Int(), e.Time
	}
	if total.AgeMillis != nil && *total.AgeMillis >= *cmp.Or(peak.AgeMillis, new(int64)) {
		peak.AgeMillis = total.AgeMillis
	}
	peak.Partial, peak.status = peak.Partial || len(total.Unknown) > 0, total.Status
}

func (p peaks) addTo(report *Report) {
	for _, group := range slices.Sorted(maps.Keys(p)) {
		if report.PeakLags = append(report.PeakLags, *p[group]); p[group].status.Compare(topology.Blocked) >= 0 {
			report.Differences = append(report.Differences, fmt.Sprintf("group %s is %s", group, p[group].status))
		}
	}
}

// StepTime is how long a step of a roll took in this run.
type StepTime struct {
	topology.RollStep
	Duration event.Milliseconds `json:"duration_ms"`
	// Waited is how much of that went by until it was safe to begin.
	Waited event.Milliseconds `json:"waited_ms"`
}

// RollResult is how far a roll came, with the runs before that it resumed.
type RollResult struct {
	// Outcome is that of its roll_ended event, and empty where the stream has none.
	Outcome string `json:"outcome,omitempty"`
	Done    int    `json:"steps_done"`
	Planned int    `json:"steps_planned"`
}

// stepTimes follows the steps of a roll, which come one after another.
type stepTimes struct {
	steps         []topology.RollStep
	took, waiting []stopwatch
	result        *RollResult
}

func (s *stepTimes) observe(e *event.Event) {
	if e.Roll != nil {
		s.result = &RollResult{Outcome: e.To.Text, Planned: len(e.Roll.Steps)}
		for _, step := range e.Roll.Steps {
			if step.Phase == topology.Done {
				s.result.Done++
			}
		}
	}
	last := len(s.steps) - 1
	switch {
	case e.Step == nil && last < 0:
	case e.Step == nil:
		s.took[last].set(false, e.Time)
		s.waiting[last].set(false, e.Time)
	case last < 0 || !slices.Equal(s.steps[last].IDs(), e.Step.IDs()):
		s.steps, s.took, s.waiting = append(s.steps, *e.Step), append(s.took, stopwatch{}), append(s.waiting, stopwatch{})
		s.observe(e)
	default:
		if s.steps[last] = *e.Step; e.Step.Phase == topology.Done && s.result != nil {
			s.result.Done++
		}
		s.took[last].set(e.Step.Phase != topology.Done, e.Time)
		s.waiting[last].set(e.Step.Phase == topology.Waiting, e.Time)
	}
}

func (s *stepTimes) addTo(report *Report) {
	if s.result != nil && (len(s.steps) > 0 || s.result.Outcome != "") { // a dry run has only a plan
		report.RollResult = new(*s.result)
	}
	for i, step := range s.steps {
		report.Steps = append(report.Steps, StepTime{step, s.took[i].read(report.Ended), s.waiting[i].read(report.Ended)})
	}
}
