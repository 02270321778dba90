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
func (r *run) newSteps(seen watch.Observation) (steps []topology.RollStep, err error) {
	nodes, ids := nodesOf(seen), r.opts.IDs
	if len(ids) == 0 {
		ids = slices.Sorted(maps.Keys(nodes))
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
	return r.splitRacks(seen, steps), nil
}

// splitRacks gives a step each to the brokers of a rack that may not stop together.
func (r *run) splitRacks(seen watch.Observation, racks []topology.RollStep) (steps []topology.RollStep) {
	for _, rack := range racks {
		var v health.Verdict
		if len(rack.Nodes) > 1 {
			v = r.judge(seen, safeToStop(&rack))
		}
		if len(v.Checks) == 0 {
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

// plan returns the steps, given the last roll that the lock knows of.
func (r *run) plan(seen watch.Observation, previous *topology.Roll) ([]topology.RollStep, error) {
	unfinished := previous != nil && !previous.Finished
	switch {
	case r.opts.Resume && previous == nil:
		return nil, hint.With(fmt.Errorf("there is no roll to resume in %s", rolllock.Topic), "leave out {resume} to begin one")
	case r.opts.Resume && !unfinished:
		return nil, hint.With(fmt.Errorf("there is no roll to resume: the last, by %s, has finished", previous.Holder), "leave out {resume} to begin another")
	case r.opts.Resume && len(r.opts.IDs) > 0 && !slices.Equal(slices.Sorted(slices.Values(r.opts.IDs)), slices.Sorted(slices.Values(previous.IDs()))):
		return nil, hint.With(fmt.Errorf("the unfinished roll is of nodes %s", topology.IDs(previous.IDs())), "name those, or none")
	case r.opts.Resume:
		if r.diedInCommand(previous.Current()) {
			r.emit(event.Event{Kind: event.Warning, Cause: event.CommandOrphaned, Err: fmt.Errorf("%s", previous)})
		}
		return previous.Clone().Steps, nil
	case unfinished:
		if err := r.mayAbandon(seen, previous); err != nil {
			return nil, hint.With(err, "{resume} brings it back, and goes on")
		}
		r.emit(event.Event{Kind: event.Warning, Cause: event.RollAbandoned, Err: fmt.Errorf("%s", previous)})
	}
	return r.newSteps(seen)
}

// mayAbandon refuses to write over the only record of a node that needs to be started.
func (r *run) mayAbandon(seen watch.Observation, previous *topology.Roll) error {
	step := previous.Current()
	if step == nil || !step.Begun {
		return nil
	}
	known := nodesOf(seen)
	for _, n := range step.Nodes {
		if _, member := known[n.ID]; member && !answers(stateOf(seen, n)) {
			return fmt.Errorf("%s, did not finish, and has left it down", previous)
		}
	}
	if r.diedInCommand(step) {
		return fmt.Errorf("%s, died, and its command may yet stop it", previous)
	}
	return nil
}

// diedInCommand reports whether the last roll ended without a word while the step's command was running.
func (r *run) diedInCommand(step *topology.RollStep) bool {
	return r.lock != nil && r.lock.Lapsed && step != nil && (step.Phase == topology.Stopping || step.Phase == topology.Restarting)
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

// judge leaves out that the brokers merely differ, which passes.
func (r *run) judge(seen watch.Observation, conditions ...health.Condition) health.Verdict {
	v := (&health.Gate{Conditions: conditions, Waived: r.opts.Waived}).Judge(seen.Evidence)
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
		if _, needsWaiver := v.Waiver(); needsWaiver || v.Hopeless() {
			lasting = cmp.Or[error](lasting, err)
		}
		first = cmp.Or[error](first, err)
	}
	cluster := r.judge(seen, r.sound()...)
	cluster.Checks = append(cluster.Checks, r.lagChecks(seen, time.Time{})...)
	weigh(nil, cluster)
	for i := range r.roll.Steps {
		if step := &r.roll.Steps[i]; step.Phase != topology.Done && !r.allAway(step) {
			v := r.judge(seen, safeToStop(step))
			v.Checks = slices.DeleteFunc(v.Checks, func(c health.Check) bool {
				return slices.ContainsFunc(cluster.Checks, func(told health.Check) bool { return told.Detail == c.Detail })
			})
			weigh(step, v)
		}
	}
	if r.opts.DryRun {
		return cmp.Or(lasting, first)
	}
	return lasting
}
