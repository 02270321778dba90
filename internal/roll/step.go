package roll

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
	"ksteady/internal/watch"
)

// decisionTime is how long the write to the lock may take before the verdict is too old to act on.
const decisionTime = time.Second

// errWentDown ends a wait for a step that was begun, whose earlier command has taken effect after all.
var errWentDown = errors.New("it went down")

// step restarts those nodes of a step that have not been away yet.
func (r *run) step(s *topology.RollStep) error {
	for !r.allAway(s) {
		err := r.restart(s)
		if errors.Is(err, errWentDown) {
			err = r.bringBack(s)
		}
		if err != nil {
			return err
		}
	}
	return r.complete(s)
}

// down returns the step's nodes that the cluster says are not running. One that merely does
// not answer us may be in use, and must not be restarted without a gate.
func down(seen watch.Observation, s *topology.RollStep) (nodes []topology.Node) {
	for i := range s.Nodes {
		n := topology.Node{Broker: s.Nodes[i].Broker, ControllerOnly: s.Nodes[i].ControllerOnly}
		if seen.Stale == nil && stateOf(seen, n) == health.Down {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// bringBack starts what an earlier run has left stopped. A node that was seen to go away
// counts as restarted once it is back, and any other is left to be restarted again.
func (r *run) bringBack(s *topology.RollStep) error {
	var started []int32
	stopped := func(seen watch.Observation) []topology.Node {
		return slices.DeleteFunc(down(seen, s), func(n topology.Node) bool { return slices.Contains(started, n.ID) })
	}
	for {
		if nodes := stopped(r.latest()); len(nodes) > 0 {
			for _, n := range nodes {
				started = append(started, n.ID)
				r.markAway(s, n.ID)
			}
			r.enter(s, topology.Starting)
			if err := r.act(r.opts.Start, nodes); err != nil {
				return err
			}
		} else if len(started) == 0 && !r.allAway(s) {
			return nil
		}
		// A node that was killed stays listed for some seconds.
		err := r.rejoin(s, func(seen watch.Observation) bool { return len(stopped(seen)) > 0 })
		if !errors.Is(err, errWentDown) {
			return err
		}
	}
}

func (r *run) markAway(s *topology.RollStep, id int32) {
	r.change(func() { s.Nodes[slices.Index(s.IDs(), id)].Away = true })
}

// restart takes the nodes from a cluster that can do without them to being in sync again.
func (r *run) restart(s *topology.RollStep) error {
	listening := r.listens(s.Nodes[0])
	if err := r.awaitTurn(s); err != nil {
		return err
	}
	nodes := slices.DeleteFunc(r.copyOf(s).Nodes, func(n topology.Node) bool { return n.Away })
	departure := r.watchDeparture(s, listening)
	defer departure.stop()
	first := r.opts.Stop
	if first.Run == nil {
		first = r.opts.Start
	}
	if err := r.act(first, nodes); err != nil {
		return err
	}
	if err := departure.await(first); err != nil {
		return err
	}
	if r.opts.Stop.Run != nil {
		r.enter(s, topology.Starting)
		if err := r.act(r.opts.Start, nodes); err != nil {
			return err
		}
	}
	if err := r.rejoin(s, nil); err != nil {
		return err
	}
	if departure.stop(); !r.allAway(s) {
		return hint.With(fmt.Errorf("%s could not be reached for a while, but the cluster shows no sign of a restart", s.Name()), "check that %s restarts it", first.Name)
	}
	return nil
}

// awaitTurn returns once it is safe to stop the nodes, and the lock says that we are about to.
func (r *run) awaitTurn(s *topology.RollStep) error {
	w := wait{what: s.Name() + " may not stop", step: s, conditions: append(r.sound(), safeToStop(s)), stableFor: r.opts.StableFor, clients: true}
	if s.Begun {
		w.wentDown = func(seen watch.Observation) bool { return len(down(seen, s)) > 0 }
	}
	phase := topology.Stopping
	if r.opts.Stop.Run == nil {
		phase = topology.Restarting
	}
	for {
		r.enter(s, topology.Waiting)
		if err := r.await(w); err != nil {
			return err
		}
		if announced, err := r.announce(s, phase, w.conditions); announced || err != nil {
			return err
		}
	}
}

// announce writes to the lock that the step's command is about to run, and reports whether it
// still may. The write is slow just when another broker has died.
func (r *run) announce(s *topology.RollStep, phase topology.RollPhase, conditions []health.Condition) (bool, error) {
	recent, cancel := r.watcher.Cluster().WithTimeout(r.ctx, decisionTime)
	defer cancel()
	// Only the wall clock goes on while a machine sleeps.
	safeAt, now, begun := time.Now().Round(0), nodesOf(r.latest()), s.Begun
	r.change(func() {
		for i := range s.Nodes {
			s.Nodes[i].Broker, s.Nodes[i].ControllerOnly = now[s.Nodes[i].ID].Broker, now[s.Nodes[i].ID].ControllerOnly
		}
		s.Begun, s.Phase = true, phase
	})
	err := r.lock.Confirm(r.ctx)
	if err != nil || recent.Err() != nil || time.Since(safeAt) > r.opts.Lease/2 || r.forbids(conditions) {
		r.change(func() { s.Begun, s.Phase = begun, topology.Waiting })
		return false, explainHeld(err)
	}
	r.enter(s, phase)
	return true, nil
}

// forbids reports whether the latest observation says no, which is more than not yet saying yes.
func (r *run) forbids(conditions []health.Condition) bool {
	seen := r.latest()
	return seen.Stale != nil || slices.ContainsFunc(r.judge(seen, conditions...).Checks, func(c health.Check) bool { return c.Result == health.No })
}

func (r *run) rejoin(s *topology.RollStep, wentDown func(watch.Observation) bool) error {
	r.enter(s, topology.Rejoining)
	return r.await(wait{what: s.Name() + " is not back in sync", step: s, conditions: []health.Condition{{Goal: health.Rejoined, Brokers: s.IDs()}}, wentDown: wentDown})
}

// complete returns the leaders of nodes that are back in sync.
func (r *run) complete(s *topology.RollStep) error {
	if !r.opts.NoElect && !s.Nodes[0].ControllerOnly {
		r.enter(s, topology.Electing)
		w := wait{what: s.Name() + " does not lead its partitions", step: s, conditions: []health.Condition{{Goal: health.Balanced, Brokers: s.IDs()}}, elect: true}
		if err := r.await(w); err != nil {
			return err
		}
	}
	r.enter(s, topology.Done)
	return nil
}

func (r *run) enter(s *topology.RollStep, phase topology.RollPhase) {
	r.change(func() { s.Phase = phase })
	r.emit(event.Event{Kind: event.RollStepped, To: event.Text(string(phase)), Step: r.copyOf(s)})
}

func (r *run) copyOf(s *topology.RollStep) *topology.RollStep {
	if s == nil {
		return nil
	}
	r.progress.Lock()
	defer r.progress.Unlock()
	return &topology.RollStep{Nodes: slices.Clone(s.Nodes), Phase: s.Phase, Begun: s.Begun}
}

func (r *run) allAway(s *topology.RollStep) bool {
	return !slices.ContainsFunc(r.copyOf(s).Nodes, func(n topology.Node) bool { return !n.Away })
}
