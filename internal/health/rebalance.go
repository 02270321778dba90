package health

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"ksteady/internal/topology"
)

// loopRebalances is how many rebalances in a window make a loop. A member that is restarted once causes two.
const loopRebalances = 3

// churn counts the rebalances of one group, from the descriptions that it is shown.
type churn struct {
	// members has those of the last description, by instance ID or else member ID.
	members map[string]bool
	// epoch is the last that was known, and sinceEpoch counts the rebalances seen after it.
	epoch, sinceEpoch, total int
	// steps has a step for each description in the window.
	steps []churnStep
}

// churnStep is how a group differed from its description before.
type churnStep struct {
	at          time.Time
	inRebalance bool
	rebalances  int
	joined      []topology.Member
}

func (c *churn) observe(g *topology.Group, at time.Time, window time.Duration) {
	step, members := churnStep{at: at, inRebalance: g.InRebalance()}, make(map[string]bool)
	for _, m := range g.Members {
		id := cmp.Or(m.Instance, m.ID) // a static member is replaced without a rebalance
		if members[id] = true; c.members != nil && !c.members[id] {
			step.joined = append(step.joined, m)
		}
	}
	if n := len(c.steps); n > 0 && !c.steps[n-1].inRebalance && (step.inRebalance || !maps.Equal(members, c.members)) {
		step.rebalances = 1
	}
	// The epoch also counts those that began and ended between two descriptions.
	if epoch := int(g.Epoch); epoch > 0 {
		if c.epoch > 0 {
			step.rebalances = max(step.rebalances, epoch-c.epoch-c.sinceEpoch)
		}
		c.epoch, c.sinceEpoch = epoch, 0
	} else {
		c.sinceEpoch += step.rebalances
	}
	c.members, c.total = members, c.total+step.rebalances
	c.steps = append(slices.DeleteFunc(c.steps, func(s churnStep) bool { return at.Sub(s.at) > window }), step)
}

// judge calls it a loop where the rebalances have gone on into the second half of the window,
// or have taken up most of it. Steps that span less than least make none.
func (c *churn) judge(least time.Duration) topology.Rebalances {
	r, first, last := topology.Rebalances{Total: c.total}, c.steps[0], c.steps[len(c.steps)-1]
	window, lately := last.at.Sub(first.at), false
	var spent time.Duration
	var joined []topology.Member
	for i, s := range c.steps {
		r.Recent, joined = r.Recent+s.rebalances, append(joined, s.joined...)
		lately = lately || (s.rebalances > 0 || s.inRebalance) && last.at.Sub(s.at) <= window/2
		if i > 0 && s.inRebalance {
			spent += s.at.Sub(c.steps[i-1].at)
		}
	}
	if r.Looping = window >= least && lately && (r.Recent >= loopRebalances || spent > window/2); r.Looping {
		r.Rejoining = rejoiner(joined)
	}
	return r
}

// rejoiner returns the client that has joined most often, or nil where none has done so twice. One that
// makes up a client ID at each start, or moves to another host, is known by what it keeps, and named as it was last.
func rejoiner(joined []topology.Member) *topology.Rejoiner {
	for _, identity := range []func(topology.Member) string{
		func(m topology.Member) string { return m.Client + m.Host },
		func(m topology.Member) string { return m.Host },
		func(m topology.Member) string { return m.Client },
	} {
		joins, most := make(map[string]int), new(topology.Rejoiner)
		for _, m := range joined {
			if joins[identity(m)]++; joins[identity(m)] >= most.Joins {
				most = &topology.Rejoiner{Client: m.Client, Host: m.Address(), Joins: joins[identity(m)]}
			}
		}
		if most.Joins > 1 {
			return most
		}
	}
	return nil
}
