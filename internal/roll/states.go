package roll

import (
	"slices"
	"strings"

	"ksteady/internal/health"
	"ksteady/internal/topology"
	"ksteady/internal/watch"
)

// unknown is the state of a dedicated controller while the quorum does not answer.
const unknown health.BrokerState = "in an unknown state"

func stateOf(seen watch.Observation, n topology.Node) health.BrokerState {
	if q := seen.Survey.Quorum; n.ControllerOnly {
		switch {
		case q.Err != nil:
			return unknown
		case slices.Contains(q.Value.CaughtUp, n.ID):
			return health.Up
		}
		return health.Down
	}
	if i := slices.IndexFunc(seen.View.Brokers, func(b health.BrokerStatus) bool { return b.ID == n.ID }); i >= 0 {
		return seen.View.Brokers[i].State
	}
	return health.Down
}

func answers(state health.BrokerState) bool {
	return state != health.Down && state != health.Silent && state != unknown
}

// states says of each node how it is, and what the roll has done to it.
func (r *run) states() string {
	seen := r.latest()
	type fate struct {
		controller bool
		text       string
	}
	var order []fate
	alike := make(map[fate][]int32)
	for _, s := range r.roll.Steps {
		for _, n := range s.Nodes {
			state := stateOf(seen, n)
			text := string(state)
			if state == health.Silent {
				text = "not answering"
			}
			switch stopped := state == health.Down || state == health.Silent; {
			case s.Begun && s.Phase != topology.Done && stopped:
				text += " after its command was run"
			case n.Restarted():
				text = "restarted and " + text
			case n.Away:
				text += ", but its command has not succeeded"
			case s.Begun:
				text += ", and not seen to restart after its command was run"
			default:
				text += " and not restarted"
			}
			f := fate{n.ControllerOnly, text}
			if alike[f] == nil {
				order = append(order, f)
			}
			alike[f] = append(alike[f], n.ID)
		}
	}
	parts := make([]string, len(order))
	for i, f := range order {
		parts[i] = topology.NameNodes(slices.Sorted(slices.Values(alike[f])), f.controller) + ": " + f.text
	}
	if seen.Stale != nil || r.unconfirmed {
		parts[0] = "no broker answers now; when last seen, " + parts[0]
	}
	return strings.Join(parts, "; ")
}
