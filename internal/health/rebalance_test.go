package health

import (
	"cmp"
	"strconv"
	"strings"
	"testing"
	"time"

	"ksteady/internal/topology"
)

func TestRebalances(t *testing.T) {
	for name, c := range map[string]struct {
		// Each description is an epoch, with a "!" during a rebalance, and then members as CLIENT#ID. A capital is static.
		seen    string
		count   int
		looping bool
		named   string
	}{
		"steady":                       {seen: "4 a#1; 4 a#1; 4 a#1"},
		"one restart":                  {seen: "0 a#1 b#1; 0 a#1; 0 a#1 b#2; 0 a#1 b#2", count: 2},
		"a rebalance that is seen":     {seen: "4 a#1; 0! a#1 b#1; 5 a#1 b#1; 5 a#1 b#1", count: 1},
		"a member that keeps joining":  {seen: "0 a#1; 0 a#1 b#1; 0 a#1; 0 a#1 b#2; 0 a#1 b#2 c#1", count: 4, looping: true, named: "b"},
		"a new client ID at each join": {seen: "0 a#1; 0 a#1 x#1; 0 a#1; 0 a#1 y#1", count: 3, looping: true, named: "y"},
		"the same member ID each time": {seen: "1 a#1; 2 a#1 b#1; 3 a#1; 4 a#1 b#1", count: 3, looping: true, named: "b"},
		"only the epoch tells":         {seen: "1 a#1; 3 a#1; 7 a#1", count: 6, looping: true},
		"it has settled":               {seen: "1 a#1; 5 a#1; 5 a#1; 5 a#1; 5 a#1; 5 a#1", count: 4},
		"one that does not end":        {seen: "0! a#1; 0! a#1; 0! a#1", looping: true},
		"a static member is replaced":  {seen: "2 A#1; 2 A#2; 2 A#3; 2 A#4"},
		"the group is created again":   {seen: "9 a#1; 1 a#1; 1 a#1"},
	} {
		tracker := LagTracker{Window: time.Hour}
		var g topology.Group
		for i, description := range strings.Split(c.seen, "; ") {
			words := strings.Fields(description)
			number, unsettled := strings.CutSuffix(words[0], "!")
			epoch, _ := strconv.Atoi(number)
			if g = (topology.Group{Epoch: int32(epoch), Lags: []topology.Lag{{End: 1, Lag: 1}}}); unsettled {
				g.State = "PreparingRebalance"
			}
			for _, id := range words[1:] {
				m := topology.Member{ID: id, Client: id[:1], Host: "/here"}
				if m.Client == "A" {
					m.Instance = m.Client
				}
				g.Members = append(g.Members, m)
			}
			tracker.Observe(&g, time.Unix(int64(i), 0))
		}
		r, want := g.Rebalances, map[bool]topology.LagStatus{true: topology.Rebalancing, false: topology.Stuck}[c.looping]
		if named := cmp.Or(r.Rejoining, new(topology.Rejoiner)).Client; r.Recent != c.count || r.Total != c.count || g.Lags[0].Status != want || named != c.named {
			t.Errorf("%s: got %+v, %q and the status %s", name, r, named, g.Lags[0].Status)
		}
	}
}

func TestRebalancesLeaveTheWindowAndStayInTheTotal(t *testing.T) {
	tracker := LagTracker{Window: time.Minute}
	var g topology.Group
	for i, epoch := range []int32{1, 9, 9, 9} {
		g = topology.Group{Epoch: epoch}
		tracker.Observe(&g, time.Unix(int64(40*i), 0))
	}
	if want := (topology.Rebalances{Total: 8}); g.Rebalances != want {
		t.Errorf("got %+v", g.Rebalances)
	}
}
