package roll

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/roll/rolllock"
	"ksteady/internal/topology"
	"ksteady/internal/watch"
)

// nodesOf returns the cluster's nodes. Of a broker that is down, only the ID is known.
func nodesOf(seen watch.Observation) map[int32]topology.Node {
	nodes, quorum := make(map[int32]topology.Node), seen.Survey.Quorum.Value
	for _, id := range quorum.Voters {
		nodes[id] = topology.Node{Broker: topology.Broker{ID: id}, ControllerOnly: true}
	}
	for _, endpoint := range quorum.Endpoints {
		if _, votes := nodes[endpoint.ID]; votes {
			nodes[endpoint.ID] = topology.Node{Broker: endpoint, ControllerOnly: true}
		}
	}
	for _, b := range seen.View.Brokers {
		nodes[b.ID] = topology.Node{Broker: b.Broker}
	}
	return nodes
}

// activeController falls back on the broker that metadata names, which is true under ZooKeeper.
func activeController(seen watch.Observation) int32 {
	if seen.Snapshot.Controller != topology.None {
		return seen.Snapshot.Controller
	}
	return seen.Snapshot.Forwarder
}

// newSteps orders the nodes that were named, or else the brokers and then the dedicated controllers.
// Of the latter it leaves out some.
func (r *run) newSteps(seen watch.Observation, ids, except []int32) (steps []topology.RollStep, err error) {
	nodes := nodesOf(seen)
	if len(ids) == 0 {
		ids = topology.Without(slices.Sorted(maps.Keys(nodes)), except)
		controllers := slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return !nodes[id].ControllerOnly })
		ids = append(topology.Without(ids, controllers), controllers...)
	}
	for _, id := range ids {
		node, known := nodes[id]
		if !known {
			return nil, hint.With(fmt.Errorf("the cluster has no broker %d", id), "its nodes are %s", topology.IDs(slices.Sorted(maps.Keys(nodes))))
		}
		i := slices.IndexFunc(steps, func(s topology.RollStep) bool {
			return r.opts.ByRack && node.Rack != "" && s.Nodes[0].Rack == node.Rack
		})
		if i < 0 {
			i, steps = len(steps), append(steps, topology.RollStep{Phase: topology.Pending})
		}
		steps[i].Nodes = append(steps[i].Nodes, node)
	}
	return r.splitRacks(seen, steps, func(v health.Verdict) bool { return len(v.Checks) > 0 }), nil
}

// splitRacks gives a step each to the brokers of a rack that may not stop together.
func (r *run) splitRacks(seen watch.Observation, racks []topology.RollStep, forbids func(health.Verdict) bool) (steps []topology.RollStep) {
	for _, rack := range racks {
		var v health.Verdict
		if len(rack.Nodes) > 1 && !rack.Begun {
			v = r.judge(seen, safeToStop(&rack))
		}
		if !forbids(v) {
			steps = append(steps, rack)
			continue
		}
		r.emit(event.Event{Kind: event.Warning, Cause: event.RackSplit, Err: fmt.Errorf("rack %s: %s", rack.Nodes[0].Rack, v.Obstacles())})
		for _, node := range rack.Nodes {
			steps = append(steps, topology.RollStep{Nodes: []topology.Node{node}, Phase: topology.Pending})
		}
	}
	return steps
}

// controllerLast moves the active controller's step to the end, unless it has begun.
func controllerLast(steps []topology.RollStep, active int32) {
	if i := slices.IndexFunc(steps, func(s topology.RollStep) bool { return !s.Begun && slices.Contains(s.IDs(), active) }); i >= 0 {
		copy(steps[i:], slices.Concat(steps[i+1:], steps[i:i+1]))
	}
}

// plan returns the steps, given the last entry of the lock, which may be nil.
func (r *run) plan(seen watch.Observation, last *rolllock.Entry) ([]topology.RollStep, error) {
	var previous *topology.Roll
	if last != nil {
		previous = last.Roll
	}
	unfinished := previous != nil && !previous.Finished
	switch {
	case r.opts.Resume && previous == nil:
		return nil, hint.With(fmt.Errorf("there is no roll to resume in %s", rolllock.Topic), "leave out {resume} to begin one")
	case r.opts.Resume && !unfinished:
		return nil, hint.With(fmt.Errorf("there is no roll to resume: the last, by %s, has finished", previous.Holder), "leave out {resume} to begin another")
	case r.opts.Resume && len(r.opts.IDs) > 0 && !slices.Equal(slices.Sorted(slices.Values(r.opts.IDs)), slices.Sorted(slices.Values(previous.IDs()))):
		return nil, hint.With(fmt.Errorf("the unfinished roll is of nodes %s", topology.IDs(previous.IDs())), "name those, or none")
	case r.opts.Resume:
		if err := r.awaitOrphan(last); err != nil {
			return nil, err
		}
		if err := r.awaitDueStop(previous); err != nil {
			return nil, err
		}
		return r.splitRacks(r.latest(), previous.Clone().Steps, health.Verdict.Lasting), nil
	case unfinished:
		if err := mayAbandon(seen, last); err != nil {
			return nil, hint.With(err, "{resume} brings it back, and goes on")
		}
		r.emit(event.Event{Kind: event.Warning, Cause: event.RollAbandoned, Err: fmt.Errorf("%s", previous)})
	}
	return r.newSteps(seen, r.opts.IDs, nil)
}

// replan adds to a roll of the whole cluster the nodes that have joined it, and keeps the active controller last.
func (r *run) replan() error {
	seen := r.latest()
	var joined []topology.RollStep
	if r.roll.Whole {
		except := r.roll.IDs()
		for id, n := range nodesOf(seen) {
			if !answers(stateOf(seen, n)) { // it may have come and gone for good
				except = append(except, id)
			}
		}
		var err error
		if joined, err = r.newSteps(seen, nil, except); err != nil {
			return err
		}
	}
	r.change(func() {
		r.roll.Steps = append(r.roll.Steps, joined...)
		controllerLast(r.roll.Steps, activeController(seen))
	})
	if len(joined) > 0 {
		r.emitPlan()
	}
	return nil
}

func (r *run) emitPlan() {
	r.emit(event.Event{Kind: event.RollPlanned, Roll: r.roll.Clone(), Controller: new(activeController(r.latest()))})
}

// mayAbandon refuses to write over the only record of a node that needs to be started.
func mayAbandon(seen watch.Observation, last *rolllock.Entry) error {
	previous, step := last.Roll, last.Roll.Current()
	if step == nil || !step.Begun {
		return nil
	}
	known := nodesOf(seen)
	for _, n := range step.Nodes {
		if _, member := known[n.ID]; member && !answers(stateOf(seen, n)) {
			return fmt.Errorf("%s, did not finish, and has left it down", previous)
		}
	}
	if last.DiedInCommand() {
		return fmt.Errorf("%s, died, and its command may yet stop it", previous)
	}
	if previous.MayYetStop(time.Now()) {
		return fmt.Errorf("%s, ended early, and its command may yet stop it", previous)
	}
	return nil
}

// awaitVoters returns once the quorum has named its voters, or never will. A plan that
// was made without them would lack the dedicated controllers.
func (r *run) awaitVoters() error {
	settled := func(seen watch.Observation) (bool, error) {
		_, never := errors.AsType[metadata.Unanswerable](seen.Survey.Quorum.Err)
		return never || seen.Survey.Quorum.Err == nil, nil
	}
	if ok, _ := settled(r.latest()); ok {
		return nil
	}
	ctx, cancel := r.bounded(r.opts.AwayTimeout)
	defer cancel()
	r.watcher.Recheck()
	if err := r.until(ctx, settled); !errors.Is(err, errTimeUp) {
		return err
	}
	return &BlockedError{"the controllers are not known", r.judge(r.latest(), health.Condition{Goal: health.Healthy}), r.opts.AwayTimeout}
}

func safeToStop(step *topology.RollStep) health.Condition {
	return health.Condition{Goal: health.SafeToStop, Brokers: step.IDs()}
}

// sound is what must hold before each step and at the end.
func (r *run) sound() []health.Condition {
	return []health.Condition{{Goal: health.Healthy}, {Goal: health.Rejoined, Brokers: r.roll.IDs()}}
}

func (r *run) waives(check health.CheckName) bool { return slices.Contains(r.opts.Waived, check) }

// waived is what our gates do without. The lock that they would find is our own.
func (r *run) waived() []health.CheckName {
	return append(slices.Clip(r.opts.Waived), health.CheckRoll)
}

// judge leaves out that the brokers merely differ, which passes.
func (r *run) judge(seen watch.Observation, conditions ...health.Condition) health.Verdict {
	v := (&health.Gate{Conditions: conditions, Waived: r.waived()}).Judge(seen.Evidence)
	v.Checks = slices.DeleteFunc(v.Checks, health.Check.InFlux)
	return v
}

// check reports all that would block the plan now. It returns the first obstacle that
// waiting will not remove or, in a dry run, the first of any kind.
func (r *run) check(seen watch.Observation) error {
	var lasting, first error
	weigh := func(step *topology.RollStep, v health.Verdict) {
		if len(v.Checks) == 0 {
			return
		}
		r.blocked(step, v)
		err := &BlockedError{What: "the cluster is not ready for a roll", Verdict: v}
		if current := r.roll.Current(); step != nil {
			err.What = step.Name() + " may not stop"
		} else if current != nil && current.Begun && len(down(seen, current)) > 0 {
			err.What = "the roll would first start " + current.Name() + ", and only then can the rest be judged"
		}
		if v.Lasting() {
			lasting = cmp.Or[error](lasting, err)
		}
		first = cmp.Or[error](first, err)
	}
	cluster := r.judge(seen, r.sound()...)
	cluster.Checks = append(cluster.Checks, r.lagChecks(seen, time.Time{})...)
	weigh(nil, cluster)
	for i := range r.roll.Steps {
		if step := &r.roll.Steps[i]; step.Phase != topology.Done && len(r.pending(step)) > 0 {
			v := r.judge(seen, safeToStop(step))
			v.Checks = slices.DeleteFunc(v.Checks, func(c health.Check) bool {
				return slices.ContainsFunc(cluster.Checks, func(told health.Check) bool { return told.Detail == c.Detail })
			})
			v.Checks = append(v.Checks, r.proofChecks(seen, step)...)
			weigh(step, v)
		}
	}
	if r.opts.DryRun {
		return cmp.Or(lasting, first)
	}
	return lasting
}

// proofChecks finds a dedicated controller that runs, and whose process we could not see end.
func (r *run) proofChecks(seen watch.Observation, step *topology.RollStep) []health.Check {
	n := nodesOf(seen)[step.Nodes[0].ID]
	if !n.ControllerOnly || r.waives(health.CheckUnproven) || stateOf(seen, n) != health.Up {
		return nil
	}
	conn, err := dial(r.ctx, r.watcher.Cluster(), n)
	if err == nil {
		conn.Close()
		return nil
	}
	return []health.Check{{Name: health.CheckUnproven, Result: health.Unchecked, Lasting: true, Detail: fmt.Sprintf("could not connect to it, to see its process end: %v", err)}}
}
