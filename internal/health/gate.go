package health

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/metadata"
)

// Gate judges some conditions again and again, and decides when the wait is over.
type Gate struct {
	// Conditions must all hold at once.
	Conditions []Condition
	Waived     []CheckName
	// StableFor is how long the condition must hold.
	StableFor time.Duration
	// Once takes the first verdict that is confirmed, whatever it is.
	Once bool
	// GiveUp ends the wait at an obstacle that is lasting.
	GiveUp bool
	// Interval is how often evidence is expected. A far longer gap in it does
	// not count towards StableFor.
	Interval time.Duration

	heldSince, settledAt, lastAt time.Time
	surveys                      int

	// racks has the rack of each broker that was ever listed.
	racks map[int32]string
	// most is the most bytes that a drain was seen to have left, at mostAt.
	most   int64
	mostAt time.Time
}

// Asks reports whether one of the conditions has the goal.
func (g *Gate) Asks(goal Goal) bool {
	return slices.ContainsFunc(g.Conditions, func(c Condition) bool { return c.Goal == goal })
}

// Judge returns the verdict on e, with any obstacles that the caller has found.
func (g *Gate) Judge(e Evidence, others ...Check) Verdict {
	b := newEvaluator(e)
	var c checks
	var left *Left
	for _, condition := range merged(g.Conditions) {
		ids, err := g.subjects(b, condition)
		if c.unchecked(CheckBrokers, condition.String(), err); len(ids) == 0 && err != nil {
			continue
		}
		var found checks
		switch condition.Goal {
		case Healthy:
			found = b.healthy()
		case Balanced:
			found = b.balanced(ids)
		case SafeToStop:
			found = b.safeToStop(g.outage(ids, condition.Racks, b.Survey.Quorum.Value.Voters))
		case Rejoined:
			found = b.rejoined(ids, g.racks)
		case Drained:
			found, left = b.drained(ids)
		}
		c = append(c, found...)
	}
	v := b.verdict(append(c, others...), g.Waived)
	if v.Left = left; left != nil {
		g.estimate(left, e.Survey.Disks.At)
	}
	if g.Asks(SafeToStop) {
		v.UnderWay = e.Survey.Lock.Value.Roll
	}
	return v
}

// subjects returns the brokers that the condition is about. A mistyped name
// must not pass for a broker that holds nothing.
func (g *Gate) subjects(b *evaluator, condition Condition) (ids []int32, err error) {
	if g.racks == nil {
		g.racks = make(map[int32]string)
	}
	for _, broker := range b.Snapshot.Brokers {
		g.racks[broker.ID] = broker.Rack
	}
	unknown := func(format string, name any) error {
		if condition.Goal == Rejoined {
			return fmt.Errorf(format, name) // it may be about to start
		}
		return metadata.Unanswerable(fmt.Sprintf(format, name))
	}
	for _, id := range condition.Brokers {
		if _, seen := g.racks[id]; !seen && !b.down.has(id) && !slices.Contains(b.Survey.Quorum.Value.Voters, id) {
			return nil, unknown("the cluster has no broker %d", id)
		}
		ids = append(ids, id)
	}
	for _, rack := range condition.Racks {
		before := len(ids)
		for id, its := range g.racks {
			if its == rack {
				ids = append(ids, id)
			}
		}
		if len(ids) == before {
			return nil, unknown("no listed broker is in rack %q", rack)
		}
		for id := range b.down.all {
			if _, seen := g.racks[id]; !seen {
				err = errors.New("a broker is down whose rack is not known")
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// outage adds to the nodes the voters that the condition's racks may hold: as many
// as an even spread over the brokers' racks can put there.
func (g *Gate) outage(nodes []int32, named []string, voters []int32) outage {
	o := outage{nodes: nodes}
	racks := make(map[string]bool) // true for those that stop
	for _, rack := range g.racks {
		if rack != "" {
			racks[rack] = slices.Contains(named, rack)
		}
	}
	stopping := 0
	for _, stops := range racks {
		if stops {
			stopping++
		}
	}
	if stopping > 0 {
		o.unplaced = slices.DeleteFunc(slices.Clone(voters), func(id int32) bool { return g.racks[id] != "" })
		o.atRisk = stopping*(len(o.unplaced)/len(racks)) + min(stopping, len(o.unplaced)%len(racks))
	}
	return o
}

func (g *Gate) estimate(left *Left, measured time.Time) {
	if left.Bytes >= g.most {
		g.most, g.mostAt = left.Bytes, measured
	} else if left.Bytes > 0 && g.most-left.Bytes >= g.most/100 { // less says little of the rate
		perByte := float64(measured.Sub(g.mostAt)) / float64(g.most-left.Bytes)
		left.Estimate = event.Millis(time.Duration(perByte * float64(left.Bytes)))
	}
}
