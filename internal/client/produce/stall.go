package produce

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/flow"
	"ksteady/internal/client/wire"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

var errUnacknowledged = fault.New(event.NoAnswer, "the leader has not acknowledged")

// checkStalls follows the snapshot, and reports or gives up on stalls.
func (r *Run) checkStalls() {
	if r.abandoned.Load() != nil {
		return
	}
	if time.Since(r.refusedAt) > r.cluster.Config().MaxAge {
		clear(r.refused)
	}
	r.announceRefusal()
	s, now := r.cluster.Snapshot(), time.Now()
	troubles := make(map[topology.TopicPartition]client.Trouble)
	leaders := leaders{r.cluster, s, make(map[int32]*leader)}
	var recreated, idle, stuck, moving bool
	r.window.partitions = 0
	for _, d := range r.topics.byName {
		r.window.partitions += len(d.partitions)
		t := s.Topic(d.name)
		r.widen(d, t)
		recreated = recreated || d.recreated(s)
		idle = idle || d.idle(r.cluster.Config().MaxIdle)
		for _, ps := range d.partitions {
			left, leader := ps.left.Load(), leaders.of(t, ps.tp)
			unavailable := leader.fault
			waiting := ps.entered - left
			if waiting == 0 || left != ps.lastLeft || ps.movedAt.IsZero() {
				ps.movedAt, ps.stalled = now, nil
			}
			if waiting > 0 && left == ps.lastLeft {
				cause := unavailable
				if cause == nil {
					cause = r.stallCause(s, d, ps, leader.health)
				}
				if ps.stalled = cmp.Or(cause, ps.stalled); ps.stalled != nil {
					troubles[ps.tp] = client.Trouble{Err: ps.stalled, Waiting: int(waiting)}
				}
			}
			ps.lastLeft, ps.avoid = left, unavailable != nil || r.stalls.Stuck(ps.tp)
			stuck = stuck || waiting > 0 && ps.avoid
			moving = moving || waiting > 0 && !ps.avoid
		}
	}
	if r.opts.Transaction && recreated {
		r.fail(errors.New("a topic was recreated"))
	}
	r.checkRestore()
	r.stuck = stuck
	// Expiry can wait for a better moment than a stall.
	r.renewing = !r.opts.Transaction && (recreated || idle && !stuck || r.resend())

	if failure := r.failure.Load(); failure == nil {
		if err := r.stalls.Observe(troubles); err != nil {
			r.fail(err)
			r.gaveUp = true
		}
	} else if r.gaveUp && !moving {
		r.abandon(failure.cause)
	}
}

// leaders asks about each broker once in a tick, however many partitions it leads.
type leaders struct {
	cluster  *client.Cluster
	snapshot *metadata.Snapshot
	byID     map[int32]*leader
}

// leader has why a partition cannot be written to, or else how its leader answers.
type leader struct {
	fault  error
	health wire.Health
}

// of is given the snapshot's topic of tp, which may be nil.
func (ls leaders) of(t *topology.Topic, tp topology.TopicPartition) *leader {
	if t == nil || int(tp.Partition) >= len(t.Partitions) {
		return &leader{fault: ls.cluster.PartitionFault(ls.snapshot, tp)}
	}
	id := t.Partitions[tp.Partition].Leader
	l := ls.byID[id]
	if l == nil {
		if l = (&leader{fault: ls.cluster.PartitionFault(ls.snapshot, tp)}); l.fault == nil {
			broker, _ := ls.snapshot.Broker(id)
			l.health = ls.cluster.Health(broker)
		}
		ls.byID[id] = l
	}
	return l
}

// stallCause names the likeliest reason why the records of a partition whose
// leader answers are waiting. It is nil while they may simply be on their way.
func (r *Run) stallCause(s *metadata.Snapshot, d *destination, ps *partitionState, health wire.Health) error {
	p, refusal := s.Partition(ps.tp), ps.lastRefusal()
	switch {
	case slices.Contains(health.Overdue, kmsg.Produce):
		return cmp.Or(r.awaitedReplica(s, p), errUnacknowledged)
	case refusal != nil:
	case health.Throttled:
		ps.movedAt = time.Now()
		return nil
	case time.Since(flow.Latest(ps.movedAt, r.cluster.Line().BusyAt())) > r.cluster.Line().Allow(r.linger()+wire.LostAfter/2)+r.cluster.Line().Backlog():
		// kgo is retrying something else, such as getting a producer ID.
		return cmp.Or(ps.stalled, errUnacknowledged)
	default:
		return nil
	}
	if errors.Is(refusal, kerr.NotEnoughReplicas) || errors.Is(refusal, kerr.NotEnoughReplicasAfterAppend) {
		if needs := min(d.limits.minISR, len(p.Replicas)); len(p.ISR) < needs {
			noun := "replicas"
			if len(p.ISR) == 1 {
				noun = "replica"
			}
			return fault.New(event.TooFewReplicas, "%d in-sync %s, needs %d", len(p.ISR), noun, needs)
		}
	}
	return fault.Explain(refusal)
}

// awaitedReplica finds the follower that a leader's answer waits for: one that
// has failed stays in the ISR for some seconds.
func (r *Run) awaitedReplica(s *metadata.Snapshot, p *topology.Partition) error {
	for _, id := range p.ISR {
		follower, listed := s.Broker(id)
		if !listed || id == p.Leader || r.opts.Acks == AcksLeader || r.opts.Acks == AcksNone {
			continue
		}
		r.cluster.Probe(follower)
		if err := r.cluster.Health(follower).Fault; err != nil {
			err = fault.Explain(err)
			return &fault.Error{Text: fmt.Sprintf("the leader waits for its replica on broker %d: %v", id, err), Cause: event.ReplicaDown, Err: err}
		}
	}
	return nil
}

// explainLoss says what it means where a leader does not know our last records.
func explainLoss(err error) error {
	if !errors.Is(err, kerr.OutOfOrderSequenceNumber) && !errors.Is(err, kerr.UnknownProducerID) {
		return err
	}
	lost := &fault.Error{Text: "a leader lacks records that this run had delivered, as after an unclean election", Cause: event.ProducerStateLost, Permanent: true, Err: err}
	return hint.With(lost, "compare the topic with the input, since the lost records are not saved; min.insync.replicas=2 and unclean.leader.election.enable=false prevent this")
}

// announceRefusal tells, once, of the permanent fault that ended the run.
func (r *Run) announceRefusal() {
	if ps := r.refusedBy.Swap(nil); ps != nil && (!r.opts.Transaction || !TransactionLost(r.failure.Load().cause)) {
		cause := errors.Unwrap(r.failure.Load().cause)
		r.cluster.Publish(event.Event{Kind: event.GaveUp, Cause: fault.CauseOf(cause), Err: cause}.About(ps.tp))
	}
}

// causes is why the records of an abandoned run were not delivered.
type causes struct {
	general error
	stalled map[topology.TopicPartition]error
}

func (c *causes) of(tp topology.TopicPartition) error {
	if err := c.stalled[tp]; err != nil {
		return err
	}
	return c.general
}

// abandon stops waiting: kgo hands back every record that it holds.
func (r *Run) abandon(why error) {
	c := &causes{general: why, stalled: r.stalls.Current()}
	if r.abandoned.CompareAndSwap(nil, c) {
		r.fail(why)
		r.kafka.Close()
	}
}
