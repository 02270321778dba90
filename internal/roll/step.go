package roll

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/hint"
	"ksteady/internal/roll/rolllock"
	"ksteady/internal/topology"
	"ksteady/internal/watch"
)

const (
	// decisionTime is how long the write to the lock may take before the verdict is too old to act on.
	decisionTime = time.Second
	dialTries    = 3
)

// errWentDown ends a wait for a step that was begun, whose earlier command has taken effect after all.
var errWentDown = errors.New("it went down")

// step restarts those nodes of a step that have yet to be.
func (r *run) step(s *topology.RollStep) error {
	for len(r.pending(s)) > 0 {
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

// bringBack starts what an earlier run has left stopped. A node counts as restarted where its process
// was seen to end and its commands have succeeded, and any other is left to be restarted again.
func (r *run) bringBack(s *topology.RollStep) error {
	var started []int32
	stopped := func(seen watch.Observation) []topology.Node {
		return slices.DeleteFunc(down(seen, s), func(n topology.Node) bool { return slices.Contains(started, n.ID) })
	}
	for {
		if nodes := stopped(r.latest()); len(nodes) > 0 {
			for _, n := range nodes {
				started = append(started, n.ID)
				gone := r.gone(n)
				r.mark(s, n.ID, func(n *topology.Node) {
					n.Away, n.Stopped, n.Succeeded = n.Away || gone, n.Stopped || n.Succeeded, false
				})
			}
			if err := r.startAnnounced(s, nodes); err != nil {
				return err
			}
		} else if len(started) == 0 && !slices.ContainsFunc(r.copyOf(s).Nodes, func(n topology.Node) bool { return n.Away }) {
			return nil
		}
		// A node that was killed stays listed for some seconds.
		err := r.rejoin(s, func(seen watch.Observation) bool { return len(stopped(seen)) > 0 })
		if !errors.Is(err, errWentDown) {
			return err
		}
	}
}

// gone reports whether a node that is down has no process, and is not merely paused.
func (r *run) gone(n topology.Node) bool {
	conn, err := dial(r.ctx, r.watcher.Cluster(), n)
	if err == nil {
		conn.Close()
		return false
	}
	return errors.Is(err, syscall.ECONNREFUSED) || n.ControllerOnly && r.waives(health.CheckUnproven)
}

// startAnnounced tries to tell the lock of the command first, but lets no fault of the cluster keep the nodes down.
func (r *run) startAnnounced(s *topology.RollStep, nodes []topology.Node) error {
	r.enter(s, topology.Starting)
	ctx, cancel := r.watcher.Cluster().WithTimeout(r.ctx, 3*decisionTime)
	defer cancel()
	if held, lost := errors.AsType[*rolllock.HeldError](r.lock.Confirm(ctx)); lost {
		return explainHeld(held)
	}
	return r.start(s, nodes)
}

// restart takes the nodes from a cluster that can do without them to being in sync again.
func (r *run) restart(s *topology.RollStep) error {
	d, err := r.awaitTurn(s)
	if err != nil {
		return err
	}
	d.watch()
	defer d.close()
	first, run := r.opts.Stop, r.stop
	if first.Run == nil {
		first, run = r.opts.Start, r.start
	}
	if err := run(s, d.nodes); err != nil {
		return err
	}
	if err := d.await(first); err != nil {
		return err
	}
	if r.opts.Stop.Run != nil {
		r.enter(s, topology.Starting)
		if err := r.start(s, d.nodes); err != nil {
			return err
		}
	}
	if err := r.rejoin(s, nil); err != nil {
		return err
	}
	if d.close(); !d.allAway() {
		return hint.With(fmt.Errorf("%s did not answer for a while, but shows no sign of a new process", r.pending(s)[0].Name()), "check that %s ends its process", first.Name)
	}
	return nil
}

// awaitTurn returns once it is safe to stop the nodes, and the lock says that we are about to.
func (r *run) awaitTurn(s *topology.RollStep) (*departure, error) {
	w := wait{what: s.Name() + " may not stop", step: s, conditions: append(r.sound(), safeToStop(s)), stableFor: r.opts.StableFor, clients: true}
	if s.Begun {
		w.wentDown = func(seen watch.Observation) bool { return len(down(seen, s)) > 0 }
	}
	for failures := 0; ; {
		r.enter(s, topology.Waiting)
		if err := r.await(w); err != nil {
			return nil, err
		}
		d, err := r.newDeparture(s)
		if err != nil {
			if failures++; failures == dialTries {
				return nil, err
			}
			continue // the gate says why, if the node has just failed
		}
		announced, err := r.announce(d, w.conditions)
		if announced {
			return d, nil
		}
		if d.close(); err != nil {
			return nil, err
		}
	}
}

// announce writes to the lock that the step's command is about to run, and reports whether it
// still may. The write is slow just when another broker has died.
func (r *run) announce(d *departure, conditions []health.Condition) (bool, error) {
	recent, cancel := r.watcher.Cluster().WithTimeout(r.ctx, decisionTime)
	defer cancel()
	s, phase := d.of, topology.Stopping
	if r.opts.Stop.Run == nil {
		phase = topology.Restarting
	}
	// Only the wall clock goes on while a machine sleeps.
	safeAt, begun := time.Now().Round(0), s.Begun
	r.change(func() {
		for _, n := range d.nodes { // what an earlier try has shown does not count for this one
			s.Nodes[slices.Index(s.IDs(), n.ID)] = n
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

func (r *run) mark(s *topology.RollStep, id int32, edit func(*topology.Node)) {
	r.change(func() { edit(&s.Nodes[slices.Index(s.IDs(), id)]) })
}

// pending returns the step's nodes that have yet to be restarted.
func (r *run) pending(s *topology.RollStep) []topology.Node {
	return slices.DeleteFunc(r.copyOf(s).Nodes, topology.Node.Restarted)
}
