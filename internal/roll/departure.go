package roll

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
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
)

// departure watches for the cluster's word that the nodes of a step have gone away.
type departure struct {
	*run
	of *topology.RollStep
	// before is the cluster just before the command, and epoch its quorum's.
	before *metadata.Snapshot
	epoch  int32
	// closed tells of each broker whether a connection from before the command has ended.
	closed map[int32]*atomic.Bool
	stop   func()
}

// watchDeparture also watches the port of the step's dedicated controller, where that was listening.
func (r *run) watchDeparture(s *topology.RollStep, listening bool) *departure {
	seen := r.latest()
	d := &departure{run: r, of: s, before: seen.Snapshot, epoch: seen.Survey.Quorum.Value.Epoch, closed: make(map[int32]*atomic.Bool)}
	ctx, cancel := context.WithCancel(context.Background())
	var watching, dialing sync.WaitGroup
	for _, n := range r.copyOf(s).Nodes {
		closed := new(atomic.Bool)
		if d.closed[n.ID] = closed; n.ControllerOnly {
			continue
		}
		dialing.Go(func() {
			if conn, err := r.dial(n); err == nil {
				watching.Go(func() { closed.Store(awaitClose(ctx, conn)) })
			}
		})
	}
	dialing.Wait()
	if n := r.copyOf(s).Nodes[0]; listening {
		watching.Go(func() {
			if r.awaitRefusal(ctx, n) {
				r.markAway(s, n.ID)
			}
		})
	}
	watching.Go(func() {
		for tick := time.Tick(departurePoll); ctx.Err() == nil && !r.allAway(s); {
			d.look(ctx)
			select {
			case <-ctx.Done():
				d.look(ctx)
			case <-tick:
			}
		}
	})
	d.stop = func() {
		cancel()
		watching.Wait()
	}
	return d
}

func (d *departure) look(ctx context.Context) {
	d.watcher.Cluster().Suspect()
	for _, n := range d.copyOf(d.of).Nodes {
		if !n.Away && (n.ControllerOnly && d.controllerLeft(ctx, n.ID) || !n.ControllerOnly && d.brokerLeft(n.ID)) {
			d.markAway(d.of, n.ID)
		}
	}
}

// brokerLeft also tells of a restart that came between two refreshes: the broker has
// closed our connection, and every partition that it led as its first replica has had another
// leader since, or none. An idle timeout does the first alone, and an election the second.
func (d *departure) brokerLeft(id int32) bool {
	now := d.latest().Snapshot
	if _, listed := now.Broker(id); !listed || !d.closed[id].Load() {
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

// listens reports whether the node is a dedicated controller that we can connect to. The
// quorum does not notice one that restarts within a second, as a small one can.
func (r *run) listens(n topology.Node) bool {
	if !n.ControllerOnly || n.Host == "" {
		return false
	}
	conn, err := r.dial(n)
	return err == nil && conn.Close() == nil
}

func (r *run) dial(n topology.Node) (net.Conn, error) {
	ctx, cancel := r.watcher.Cluster().WithTimeout(r.ctx, quorumTimeout)
	defer cancel()
	return r.watcher.Cluster().DialTCP(ctx, n.Addr())
}

// awaitClose sends nothing on conn, and reports whether the other side ends it before ctx does.
func awaitClose(ctx context.Context, conn net.Conn) bool {
	defer conn.Close()
	forget := context.AfterFunc(ctx, func() { conn.Close() })
	_, _ = io.Copy(io.Discard, conn) // a reset is an end too
	return forget()
}

// awaitRefusal holds a connection to the node, and reports
// whether a new one is refused once that has closed.
func (r *run) awaitRefusal(ctx context.Context, n topology.Node) bool {
	for tick := time.Tick(departurePoll); ctx.Err() == nil; <-tick {
		conn, err := r.watcher.Cluster().DialTCP(ctx, n.Addr())
		if errors.Is(err, syscall.ECONNREFUSED) {
			return true
		}
		if err == nil {
			awaitClose(ctx, conn)
		}
	}
	return false
}

// await returns once each node has gone away. It makes do with one that cannot be reached,
// since a cluster that has lost its only broker or controller cannot say so until it is back.
func (d *departure) await(after Action) error {
	ctx, cancel := d.bounded(d.opts.AwayTimeout)
	defer cancel()
	var still []int32
	began, told := time.Now(), false
	err := d.until(ctx, func(seen watch.Observation) (bool, error) {
		still = nil
		for _, n := range d.copyOf(d.of).Nodes {
			if !n.Away && !unreachable(seen, n) {
				still = append(still, n.ID)
			}
		}
		if !told && len(still) > 0 && time.Since(began) >= tellAfter {
			told = true
			d.emit(event.Event{Kind: event.RollBlocked, Step: d.copyOf(d.of), Reason: after.Name + " has ended, but it has not gone away yet"})
		}
		return len(still) == 0, nil
	})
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
