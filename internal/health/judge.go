package health

import (
	"errors"
	"fmt"
	"slices"

	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

const (
	observersOut     = "observers are not in the ISR"
	controllerBehind = "controller %d is not caught up with the quorum"
)

func (b *evaluator) healthy() checks {
	var bySeverity [Offline + 1]topology.Tally
	var observed, unwritable topology.Tally
	var missing idSet
	each(b.Snapshot, func(tp topology.TopicPartition, t *topology.Topic, p *topology.Partition) {
		switch severity := b.severity(t, p); {
		case severity == Fine:
		case severity == UnderMinimum && t.Uncapped && b.inSync(p) == len(p.Replicas):
			unwritable.Add(tp)
		case (severity == UnderReplicated || severity == AtMinimum) && len(b.Survey.Observers) > 0 && b.onlyObservers(t.Name, p, b.lagging(p)):
			observed.Add(tp)
		default:
			if severity == AtMinimum {
				severity = UnderReplicated
			}
			bySeverity[severity].Add(tp)
			for _, id := range p.Replicas {
				if !b.answering.has(id) {
					missing.add(id)
				}
			}
		}
	})
	var c checks
	if b.Whole { // one that seems to hold nothing may hold hidden topics
		for _, broker := range b.Snapshot.Brokers {
			if !b.answering.has(broker.ID) {
				missing.add(broker.ID)
			}
		}
	}
	b.present(&c, missing.sorted())
	b.controllers(&c)
	c.blocked(CheckLeaders, bySeverity[Offline], "no leader that answers")
	c.blocked(CheckMinISR, bySeverity[UnderMinimum], "under the minimum ISR")
	c.blocked(CheckUnreplicated, unwritable, "fewer replicas than min.insync.replicas, so acks=all is refused")
	if len(b.Survey.Uncapped) > 0 && unreported(b.Snapshot) == nil {
		c.unchecked(CheckUnreplicated, "for topics with fewer replicas than their minimum ISR", b.Survey.MinISR.Err)
	}
	c.blocked(CheckReplicas, bySeverity[UnderReplicated], "under-replicated")
	c.blocked(CheckObservers, observed, observersOut)
	b.currentISR(&c)
	return c
}

// controllers checks the voters that are no brokers, where the whole cluster is watched.
func (b *evaluator) controllers(c *checks) {
	q := b.Survey.Quorum
	if !b.Whole || q.Err != nil {
		return
	}
	for _, id := range topology.Without(q.Value.Voters, q.Value.CaughtUp) {
		if _, listed := b.Snapshot.Broker(id); !listed && !b.down.has(id) {
			c.no(CheckQuorum, controllerBehind, id)
		}
	}
}

// currentISR checks what a verdict on the ISR takes for granted. No replica is let
// off as being added, or as an observer, on the word of an outdated answer. And only a
// controller can take a replica out of an ISR, so a quorum that we may ask must answer.
func (b *evaluator) currentISR(c *checks) {
	if moves := b.Survey.Reassignments; len(moves.Value) > 0 {
		c.unchecked(CheckReassignments, "for reassignments", moves.Err)
	}
	if len(b.Survey.Observers) > 0 {
		c.unchecked(CheckReplicas, "for observers", b.Survey.MinISR.Err)
	}
	if _, refused := errors.AsType[metadata.Unanswerable](b.Survey.Quorum.Err); !refused {
		c.unchecked(CheckQuorum, "the controller quorum", b.Survey.Quorum.Err)
	}
}

// wholeCluster checks that the watch is not limited to some topics.
func (b *evaluator) wholeCluster(c *checks) {
	if !b.Whole {
		c.unchecked(CheckFresh, "other topics", errors.New("only some are watched"))
	}
}

// present checks that the brokers are listed, and answer.
func (b *evaluator) present(c *checks, ids []int32) {
	for _, id := range ids {
		if _, listed := b.Snapshot.Broker(id); !listed {
			c.no(CheckBrokers, "broker %d is down", id)
		} else if err := b.Survey.Silent[id]; err != nil {
			c.no(CheckBrokers, "broker %d is listed, but does not answer (%v)", id, err)
		}
	}
}

// Displaced returns the partitions that their first replicas do not lead: those that an
// election would return, and the rest. With ids, only those brokers' partitions count.
func Displaced(e Evidence, ids []int32) (electable, others []topology.TopicPartition) {
	for tp, p := range e.Snapshot.Partitions() {
		first := topology.None
		if len(p.Replicas) > 0 {
			first = p.Replicas[0]
		}
		_, listed := e.Snapshot.Broker(first)
		switch answers := listed && e.Survey.Silent[first] == nil; {
		case len(ids) > 0 && !slices.Contains(ids, first), answers && p.Leader == first:
		case answers && slices.Contains(p.ISR, first):
			electable = append(electable, tp)
		default:
			others = append(others, tp)
		}
	}
	return electable, others
}

func tallyOf(partitions []topology.TopicPartition) (t topology.Tally) {
	for _, tp := range partitions {
		t.Add(tp)
	}
	return t
}

func (b *evaluator) balanced(ids []int32) checks {
	var c checks
	electable, others := Displaced(b.Evidence, ids)
	c.blocked(CheckLeaders, tallyOf(others), "not led by the preferred broker, which is not in sync")
	if c.blocked(CheckLeaders, tallyOf(electable), "not led by the preferred broker, so an election is needed"); len(electable) > 0 {
		c.last().electable = true
	}
	return c
}

// rejoined takes a voter for a dedicated controller unless it was ever listed, or holds a replica.
func (b *evaluator) rejoined(ids []int32, everListed map[int32]string) checks {
	var c checks
	for _, id := range ids {
		_, broker := everListed[id]
		q := b.Survey.Quorum
		switch voter := slices.Contains(q.Value.Voters, id); {
		case !voter || broker || b.down.has(id):
			b.present(&c, []int32{id})
		case q.Err != nil:
			c.unchecked(CheckBrokers, "the controller quorum", q.Err)
		case !slices.Contains(q.Value.CaughtUp, id):
			c.no(CheckBrokers, controllerBehind, id)
		}
	}
	var lagging, observed topology.Tally
	var late []int32
	for tp, p := range b.Snapshot.Partitions() {
		var out []int32
		for _, id := range ids {
			if slices.Contains(p.Replicas, id) && expected(p, id) && (!slices.Contains(p.ISR, id) || p.Leader == topology.None) {
				out = append(out, id)
			}
		}
		switch {
		case len(out) == 0:
		case p.Leader != topology.None && b.onlyObservers(tp.Topic, p, out):
			observed.Add(tp)
		default:
			lagging.Add(tp)
			late = append(late, topology.Without(out, late)...)
		}
	}
	slices.Sort(late)
	c.blocked(CheckReplicas, lagging, "not yet in sync on "+topology.NameBrokers(late))
	c.blocked(CheckObservers, observed, observersOut)
	b.currentISR(&c)
	return c
}

func (b *evaluator) drained(ids []int32) (checks, *Left) {
	left, disks := new(Left), b.Survey.Disks.Value
	var held, still topology.Tally
	var copied int64
	for tp, p := range b.Snapshot.Partitions() {
		replicas := len(p.Replicas) - len(topology.Without(p.Replicas, ids))
		if replicas == 0 {
			continue
		}
		left.Replicas += replicas
		if p.Reassignment == nil {
			still.Add(tp)
			continue
		}
		held.Add(tp)
		copied += b.copied(tp, p, ids)
	}
	var c checks
	if b.wholeCluster(&c); left.Replicas == 0 {
		for _, id := range ids { // only its own disks show a hidden topic that no other broker holds
			c.unchecked(CheckVisibility, fmt.Sprintf("what broker %d stores", id), b.Survey.Silent[id])
		}
		return c, nil
	}
	for _, id := range ids {
		disk, known := disks[id]
		if left.Bytes += disk.Bytes; !known {
			left.Bytes = -1
			break
		}
	}
	if left.Bytes > 0 {
		left.Bytes = max(left.Bytes-copied, 0)
	}
	c.blocked(CheckReplicas, held, "still moving off "+topology.NameBrokers(ids))
	c.blocked(CheckReplicas, still, "on "+topology.NameBrokers(ids)+", and not being moved")
	return c, left
}

// copied is how many of the bytes that the leaving brokers hold of a partition
// have reached the slowest of its new replicas.
func (b *evaluator) copied(tp topology.TopicPartition, p *topology.Partition, leaving []int32) (total int64) {
	disks := b.Survey.Disks.Value
	for _, id := range leaving {
		if !slices.Contains(p.Reassignment.Removing, id) {
			continue
		}
		done := disks[id].Moving[tp]
		for _, target := range p.Reassignment.Adding {
			done = min(done, disks[target].Moving[tp])
		}
		total += done
	}
	return total
}
