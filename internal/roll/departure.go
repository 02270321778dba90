package roll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/route"
	"ksteady/internal/topology"
	"ksteady/internal/watch"
)

const (
	// departurePoll is how often the signs of a departure are looked for.
	departurePoll = 150 * time.Millisecond
	// quorumTimeout is short, since a question for a controller that is stopping can go unanswered.
	quorumTimeout = time.Second
	dialTimeout   = 2 * time.Second
)

// departure watches for proof that the processes of some nodes have ended: the cluster must
// miss each, and each must close a connection. A pause does the first alone.
type departure struct {
	*run
	of *topology.RollStep
	// nodes are those of the step that have yet to be restarted.
	nodes []topology.Node
	// before is the cluster just before the command, and epoch its quorum's.
	before *metadata.Snapshot
	epoch  int32
	// witnesses lacks a dedicated controller that we cannot connect to, where that was waived.
	witnesses map[int32]*witness
	// missed has the nodes that the cluster has been without.
	missed       map[int32]*atomic.Bool
	stopWatching func()
}

// newDeparture connects to the nodes, at the addresses that they have now.
func (r *run) newDeparture(s *topology.RollStep) (*departure, error) {
	seen := r.latest()
	d := &departure{
		run: r, of: s, before: seen.Snapshot, epoch: seen.Survey.Quorum.Value.Epoch,
		witnesses: make(map[int32]*witness), missed: make(map[int32]*atomic.Bool), stopWatching: func() {},
	}
	for _, planned := range r.pending(s) {
		n := nodesOf(seen)[planned.ID]
		n.ID = planned.ID
		d.nodes, d.missed[n.ID] = append(d.nodes, n), new(atomic.Bool)
		switch w, err := newWitness(r.ctx, r.watcher.Cluster(), n); {
		case err == nil:
			d.witnesses[n.ID] = w
		case !n.ControllerOnly || !r.waives(health.CheckUnproven):
			d.close()
			return nil, fmt.Errorf("cannot connect to %s, to see its process end: %w", n.Name(), err)
		}
	}
	return d, nil
}

// watch marks each node as away once that is proven.
func (d *departure) watch() {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		for tick := time.Tick(departurePoll); ctx.Err() == nil && !d.allAway(); {
			d.look(ctx)
			select {
			case <-ctx.Done():
				d.look(ctx)
			case <-tick:
			}
		}
	})
	d.stopWatching = func() {
		cancel()
		watching.Wait()
	}
}

func (d *departure) close() {
	d.stopWatching()
	for _, w := range d.witnesses {
		w.stop()
	}
}

func (d *departure) allAway() bool {
	return !slices.ContainsFunc(d.copyOf(d.of).Nodes, func(n topology.Node) bool { return !n.Away })
}

func (d *departure) look(ctx context.Context) {
	d.watcher.Cluster().Suspect()
	for _, n := range d.copyOf(d.of).Nodes {
		if n.Away {
			continue
		}
		w, missed := d.witnesses[n.ID], d.missed[n.ID]
		closed := w != nil && w.closed.Load()
		switch {
		case missed.Load():
		case n.ControllerOnly: // the quorum does not notice one that restarts within a second, as a small one can
			missed.Store(closed && w.refused.Load() || d.controllerLeft(ctx, n.ID))
		default:
			missed.Store(d.brokerLeft(n.ID, closed))
		}
		if missed.Load() && (closed || w == nil) {
			d.mark(d.of, n.ID, wentAway)
		}
	}
}

func wentAway(n *topology.Node) { n.Away = true }

// brokerLeft also tells of a restart that came between two refreshes: the broker has
// closed our connection, and every partition that it led as its first replica has had another
// leader since, or none. A proxy can do the first alone, and an election the second.
func (d *departure) brokerLeft(id int32, closed bool) bool {
	now := d.latest().Snapshot
	if _, listed := now.Broker(id); !listed || !closed {
		return !listed
	}
	moved := false
	for tp, p := range d.before.Partitions() {
		if after := now.Partition(tp); after != nil && p.Leader == id && len(p.Replicas) > 0 && p.Replicas[0] == id {
			if moved = after.Epoch > p.Epoch; !moved {
				return false
			}
		}
	}
	return moved
}

// controllerLeft reports whether a dedicated controller has stopped fetching, or has given up the lead.
func (d *departure) controllerLeft(ctx context.Context, id int32) bool {
	led := func(q metadata.Quorum) bool { return d.before.Controller == id && q.Epoch > d.epoch }
	if led(d.latest().Survey.Quorum.Value) {
		return true
	}
	cluster := d.watcher.Cluster()
	ctx, cancel := cluster.WithTimeout(ctx, quorumTimeout)
	defer cancel()
	q, err := inspect.DescribeQuorum(ctx, cluster.Controller(cluster.Snapshot().Source))
	return err == nil && (led(q.Quorum) || slices.Contains(q.Silent, id))
}

// await returns once the cluster has missed each node. It makes do with one that cannot be reached,
// since a cluster that has lost its only broker or controller cannot say so until it is back.
func (d *departure) await(after Action) error {
	if !d.allAway() { // whoever comes after an early end must wait as we would have
		d.change(func() { d.roll.StopDue = time.Now().Add(d.opts.AwayTimeout).Round(0) })
	}
	ctx, cancel := d.bounded(d.opts.AwayTimeout)
	defer cancel()
	var still []int32
	began, told := time.Now(), false
	err := d.until(ctx, func(seen watch.Observation) (bool, error) {
		still = nil
		for _, n := range d.nodes {
			if !d.missed[n.ID].Load() && !unreachable(seen, n) {
				still = append(still, n.ID)
			}
		}
		if !told && len(still) > 0 && time.Since(began) >= tellAfter {
			told = true
			d.emit(event.Event{Kind: event.RollBlocked, Step: d.copyOf(d.of), Reason: after.Name + " has ended, but it has not gone away yet"})
		}
		return len(still) == 0, nil
	})
	if err == nil || errors.Is(err, errTimeUp) {
		d.change(func() { d.roll.StopDue = time.Time{} })
	}
	if errors.Is(err, errTimeUp) {
		return hint.With(fmt.Errorf("%s exited 0, but %s did not go away within %s", after.Name, d.of.Name(), d.opts.AwayTimeout),
			"check that the command reaches the right node; if it returns long before the node stops, give a longer {timeout}")
	}
	return err
}

func unreachable(seen watch.Observation, n topology.Node) bool {
	if route.IsDown(errors.Join(seen.Stale, seen.Survey.Quorum.Err, seen.Survey.Silent[n.ID])) {
		return false // a forward or a proxy that has gone tells nothing of the node
	}
	if q := seen.Survey.Quorum; n.ControllerOnly {
		return q.Err != nil && len(q.Value.Voters) < 3
	}
	why := seen.Survey.Silent[n.ID]
	return seen.Stale != nil && len(seen.Snapshot.Brokers) == 1 || why != nil && fault.CauseOf(why) == event.Unreachable
}
