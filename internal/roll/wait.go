package roll

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/topology"
	"ksteady/internal/watch"
)

const (
	// tellAfter is how long a wait lasts before its obstacles are news.
	tellAfter = 2 * time.Second
	// electEvery is the least time between two elections, and electTimeout how long one may take.
	electEvery, electTimeout = time.Second, 10 * time.Second
)

var errTimeUp = errors.New("the time is up")

// BlockedError says that a condition does not hold.
type BlockedError struct {
	What    string
	Verdict health.Verdict
	// After is how long it was waited for, unless waiting could not help.
	After time.Duration
}

func (e *BlockedError) Error() string {
	why := e.Verdict.Obstacles()
	if why == "" {
		why = "that was not confirmed in time"
	}
	if e.After > 0 {
		return fmt.Sprintf("after %s, %s: %s", e.After, e.What, why)
	}
	return e.What + ": " + why
}

// wait is one of a roll's waits at a gate.
type wait struct {
	// what says that the conditions do not hold.
	what       string
	step       *topology.RollStep // nil at the end
	conditions []health.Condition
	stableFor  time.Duration
	// clients adds the groups' lag and the probe to the conditions.
	clients bool
	// elect returns the leaders of the step's brokers meanwhile, or at the end those of all.
	elect bool
	// wentDown, where set, may end the wait with errWentDown.
	wentDown func(watch.Observation) bool
}

func (r *run) bounded(limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(r.ctx)
	}
	return context.WithTimeoutCause(r.ctx, limit, errTimeUp)
}

func (r *run) await(w wait) error {
	ctx, cancel := r.bounded(r.opts.Timeout)
	defer cancel()
	gate := health.Gate{Conditions: w.conditions, Waived: r.waived(), GiveUp: true, StableFor: w.stableFor, Interval: r.watcher.Cluster().Config().MaxAge}
	last, began := health.Decision{Verdict: health.Unanswered()}, time.Now()
	var news health.News
	var electedAt time.Time
	// What the groups and the probe did before the last obstacle went says nothing of now.
	clearSince := began
	r.watcher.Recheck()
	err := r.until(ctx, func(seen watch.Observation) (done bool, err error) {
		var others []health.Check
		if w.clients {
			others = append(r.lagChecks(seen, clearSince), probeChecks(r.watcher.Probe(), r.whyProbeStopped(), clearSince)...)
		}
		if last = gate.Decide(seen.Evidence, time.Now(), others...); last.Recheck {
			r.watcher.Recheck()
		}
		if last.Verdict.Result == health.No {
			clearSince = time.Now()
		}
		if !last.Provisional && time.Since(began) >= tellAfter && news.Has(last.Verdict, time.Now()) {
			r.blocked(w.step, last.Verdict)
		}
		if w.wentDown != nil && w.wentDown(seen) {
			return false, errWentDown
		}
		if w.elect && time.Since(electedAt) >= electEvery {
			electedAt, err = time.Now(), r.elect(ctx, seen, w.step)
		}
		return last.Final, err
	})
	switch {
	case errors.Is(err, errTimeUp):
		return &BlockedError{w.what, last.Verdict, r.opts.Timeout}
	case err == nil && !last.Met:
		return &BlockedError{What: w.what, Verdict: last.Verdict}
	}
	return err
}

func (r *run) blocked(step *topology.RollStep, v health.Verdict) {
	r.emit(event.Event{Kind: event.RollBlocked, Step: r.copyOf(step), Reason: v.Obstacles()})
}

// elect leaves a fault that may pass to the next try.
func (r *run) elect(ctx context.Context, seen watch.Observation, step *topology.RollStep) error {
	var ids []int32
	if step != nil {
		ids = step.IDs()
	}
	partitions, _ := health.Displaced(seen.Evidence, ids)
	if len(partitions) == 0 {
		return nil
	}
	cluster := r.watcher.Cluster()
	ctx, cancel := cluster.WithTimeout(ctx, electTimeout)
	defer cancel()
	if err := r.admin.ElectPreferred(ctx, partitions); err != nil && fault.Permanent(err) {
		return fmt.Errorf("cannot elect leaders: %w", fault.Explain(err))
	}
	cluster.Suspect()
	return nil
}

// lagChecks wants a sample that was begun after a time.
func (r *run) lagChecks(seen watch.Observation, after time.Time) (checks []health.Check) {
	if r.opts.MaxLag == nil {
		return nil
	}
	for _, g := range seen.Groups {
		if err := r.opts.MaxLag.Check(g); err != nil {
			checks = append(checks, health.Check{Name: health.CheckLag, Result: health.No, Detail: err.Error(), Subject: g.Name})
		}
	}
	if len(checks) == 0 && seen.GroupsAt.Before(after) {
		return []health.Check{{Name: health.CheckLag, Result: health.Unchecked, Detail: "the lag has yet to be read again"}}
	}
	return checks
}

// probeChecks wants to know the fate of every canary that was sent before a time.
func probeChecks(p *event.Probe, stopped error, before time.Time) []health.Check {
	check := health.Check{Name: health.CheckProbe, Result: health.No, Final: true}
	switch {
	case p == nil:
		return nil
	case p.Lost > 0:
		return health.LostCanaries(p)
	case stopped != nil:
		check.Detail = "the probe has stopped: " + stopped.Error()
	case p.Settled.Before(before):
		check.Result, check.Final, check.Detail = health.Unchecked, false, "the probe has yet to read a new canary from every partition"
	default:
		return nil
	}
	return []health.Check{check}
}
