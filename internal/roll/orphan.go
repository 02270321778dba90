package roll

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/hint"
	"ksteady/internal/roll/rolllock"
	"ksteady/internal/topology"
	"ksteady/internal/watch"
)

// awaitOrphan returns once no command of the last roll is running. No waiver gets past one that is known to be.
func (r *run) awaitOrphan(last *rolllock.Entry) error {
	commands := rolllock.CommandsOf(last.Roll.Holder)
	state, groups := commands.State()
	switch {
	case state == rolllock.Unknown && last.DiedInCommand() && !r.waives(health.CheckOrphan):
		return hint.With(fmt.Errorf("%s, died while its command was running, and only that machine can tell whether the command has ended", last.Roll),
			"resume there, or see there that it has ended, and add {waive} %s", health.CheckOrphan)
	case state != rolllock.Running:
		return nil
	}
	running := fmt.Errorf("process group %s, of %s", topology.IDs(groups), last.Roll)
	blocked := &BlockedError{What: "the command of the roll that died is still running", Verdict: health.Verdict{
		Result: health.No, Checks: []health.Check{{Name: health.CheckOrphan, Result: health.No, Detail: running.Error()}},
	}}
	if r.opts.DryRun {
		return blocked
	}
	r.emit(event.Event{Kind: event.Warning, Cause: event.CommandOrphaned, Err: running})
	ctx, cancel := r.bounded(r.opts.Timeout)
	defer cancel()
	var ended time.Time
	// The plan must rest on a look at the cluster from after the command's end.
	err := r.until(ctx, func(seen watch.Observation) (bool, error) {
		if state == rolllock.Running {
			if state, _ = commands.State(); state != rolllock.Running {
				r.watcher.Cluster().Suspect()
			}
			ended = time.Now()
		}
		return state != rolllock.Running && seen.Snapshot.At.After(ended), nil
	})
	if errors.Is(err, errTimeUp) {
		blocked.After = r.opts.Timeout
		return hint.With(blocked, "let it end, or end it, and resume again")
	}
	return err
}

// awaitDueStop returns once the last roll's command has taken its nodes down, or has had its time for that.
// A second command would otherwise get the credit for the first one's restart, and strike during the next step.
func (r *run) awaitDueStop(last *topology.Roll) error {
	step := last.Current()
	over := func(seen watch.Observation) (bool, error) {
		stopping := down(seen, step)
		return !last.MayYetStop(time.Now()) || !slices.ContainsFunc(step.Nodes, func(n topology.Node) bool {
			return !n.Away && !slices.ContainsFunc(stopping, func(d topology.Node) bool { return d.ID == n.ID })
		}), nil
	}
	if step == nil || r.waives(health.CheckOrphan) {
		return nil
	}
	if ok, _ := over(r.latest()); ok {
		return nil
	}
	reason := fmt.Sprintf("the command of the last roll may stop it for another %s", time.Until(last.StopDue).Round(time.Second))
	if r.opts.DryRun {
		return &BlockedError{What: step.Name() + " has not gone away yet", Verdict: health.Verdict{
			Result: health.No, Checks: []health.Check{{Name: health.CheckOrphan, Result: health.No, Detail: reason}},
		}}
	}
	r.emit(event.Event{Kind: event.RollBlocked, Step: step, Reason: reason})
	return r.until(r.ctx, over)
}
