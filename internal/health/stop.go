package health

import (
	"errors"
	"fmt"
	"slices"

	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// outage is the nodes that would stop together.
type outage struct {
	nodes []int32
	// unplaced is the voters whose rack is not known, as Kafka does not tell that of
	// a dedicated controller. As many as atRisk of them may stop with the nodes.
	unplaced []int32
	atRisk   int
}

// hazards is the partitions that stopping some brokers would harm.
type hazards struct {
	unreplicated, short, moving topology.Tally
	// crowded is true where a short one has too few replicas on other brokers.
	crowded bool
}

// weigh takes a partition that has a replica among those stopping.
func (h *hazards) weigh(b *evaluator, tp topology.TopicPartition, t *topology.Topic, p *topology.Partition, stopping []int32) {
	others := 0
	for _, id := range p.Replicas {
		if !slices.Contains(stopping, id) {
			others++
		}
	}
	// Waiving one kind of hazard must not hide another, so they do not exclude
	// each other.
	required := needs(t, p)
	if len(p.Replicas) <= required {
		// Only a partition with one replica may go offline under the waiver. An
		// eligible leader replica does not count: it lacks what was written with
		// acks=1 since it left the ISR.
		h.unreplicated.Add(tp)
		required = max(others, min(1, len(p.Replicas)-1))
	}
	if b.inSync(p, stopping...) < required {
		h.short.Add(tp)
		h.crowded = h.crowded || others < required
	}
	if p.Reassignment != nil {
		h.moving.Add(tp)
	}
}

func (b *evaluator) safeToStop(o outage) checks {
	var h hazards
	each(b.Snapshot, func(tp topology.TopicPartition, t *topology.Topic, p *topology.Partition) {
		if slices.ContainsFunc(p.Replicas, func(id int32) bool { return slices.Contains(o.nodes, id) }) {
			h.weigh(b, tp, t, p, o.nodes)
		}
	})
	return b.stopChecks(&h, o)
}

func (b *evaluator) stopChecks(h *hazards, o outage) checks {
	var c checks
	b.noRoll(&c)
	if c.blocked(CheckMinISR, h.short, "would be under the minimum ISR"); h.crowded {
		c.last().Lasting = true
	}
	c.blocked(CheckUnreplicated, h.unreplicated, "too few replicas to do without "+topology.NameBrokers(o.nodes))
	c.blocked(CheckReassignments, h.moving, "being reassigned")
	b.quorum(&c, o)
	c.unchecked(CheckReassignments, "for reassignments", b.Survey.Reassignments.Err)
	if err := b.Survey.MinISR.Err; err != nil {
		c.unchecked(CheckMinISR, "the minimum ISR", err)
	} else if i := slices.IndexFunc(b.Snapshot.Topics, func(t *topology.Topic) bool { return t.MinISR == 0 }); i >= 0 {
		c.unchecked(CheckMinISR, "the minimum ISR", fmt.Errorf("that of %s is not known yet", b.Snapshot.Topics[i].Name))
	}
	b.wholeCluster(&c)
	return c
}

func (b *evaluator) quorum(c *checks, o outage) {
	q := b.Survey.Quorum.Value
	if err := b.Survey.Quorum.Err; err != nil {
		c.unchecked(CheckQuorum, "the controller quorum", err)
		return
	}
	staying := topology.Without(q.Voters, o.nodes)
	if len(staying) == len(q.Voters) && o.atRisk == 0 {
		return
	}
	// A voter that has just died still looks caught up for a moment.
	remaining := slices.DeleteFunc(topology.Without(q.CaughtUp, o.nodes), func(id int32) bool { return b.Survey.Silent[id] != nil || b.down.has(id) })
	majority := len(q.Voters)/2 + 1
	atWorst := func(voters []int32) int { return max(len(voters)-o.atRisk, len(topology.Without(voters, o.unplaced))) }
	switch {
	case len(remaining) < majority:
		c.no(CheckQuorum, "the controller quorum would have %d of %d voters caught up, and needs %d", len(remaining), len(q.Voters), majority)
		c.last().Lasting = len(staying) < majority
	case atWorst(remaining) < majority:
		why := fmt.Sprintf("Kafka does not tell the racks of its controllers (%s), and without %d of them it would have %d of %d voters caught up; name by ID the nodes that stop",
			topology.IDs(o.unplaced), len(remaining)-atWorst(remaining), atWorst(remaining), len(q.Voters))
		err := errors.New(why)
		if atWorst(staying) < majority {
			err = metadata.Unanswerable(why)
		}
		c.unchecked(CheckQuorum, "the controller quorum", err)
	case o.atRisk > 0 && len(topology.Without(remaining, o.unplaced)) < majority:
		c.unchecked(CheckSpread, "the controller quorum", metadata.Unanswerable(
			fmt.Sprintf("Kafka does not tell the racks of its controllers (%s); name by ID the nodes that stop", topology.IDs(o.unplaced))))
	}
}

// noRoll checks that nobody else is about to stop a node.
func (b *evaluator) noRoll(c *checks) {
	switch lock := b.Survey.Lock; {
	case lock.Err != nil:
		c.unchecked(CheckRoll, "the lock of a roll", lock.Err)
	case lock.Value.StopDue:
		c.no(CheckRoll, "%s, has ended early, and its command may yet stop that node", lock.Value.Roll)
	case lock.Value.Orphaned:
		c.no(CheckRoll, "%s, has died, and its command may still be running", lock.Value.Roll)
		c.last().Lasting = true
	case lock.Value.Roll != nil:
		c.no(CheckRoll, "%s, is under way", lock.Value.Roll)
	}
}
