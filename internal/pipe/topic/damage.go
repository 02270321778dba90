package topic

import (
	"maps"
	"slices"

	"ksteady/internal/event"
	"ksteady/internal/pipe"
)

// damage is the damaged offsets of an archive that a read has met, and its position has yet to pass.
type damage []event.Gap

// watch tells again of what earlier reads have passed, and returns what to tell in place of tell.
func (d *damage) watch(position pipe.Position, tell func(event.Gap)) func(event.Gap) {
	for _, name := range slices.Sorted(maps.Keys(position)) {
		if t := position[name].Topic; t != nil {
			for _, at := range t.Partitions {
				for _, g := range at.Passed {
					tell(g)
				}
			}
		}
	}
	return func(g event.Gap) {
		if tell(g); g.Cause != event.Damaged || g.To == nil {
			return
		}
		if at := positionOf(position, g); at != nil { // what was read before the damage is not missing
			g.From = max(g.From, at.Offset)
		}
		if g.From < *g.To {
			*d = append(*d, g)
		}
	}
}

// enter puts the gaps that have been passed into the entries that have just moved, so that both are stored together.
func (d *damage) enter(moved pipe.Position) {
	*d = slices.DeleteFunc(*d, func(g event.Gap) bool {
		at := positionOf(moved, g)
		if at == nil || at.Offset <= g.From {
			return false
		}
		at.Passed = slices.Clone(at.Passed)
		if n := len(at.Passed); n > 0 && at.Passed[n-1].From <= g.From && g.From <= *at.Passed[n-1].To { // a run of files goes by the name of its first
			at.Passed[n-1].To = new(max(*at.Passed[n-1].To, *g.To))
		} else {
			at.Passed = append(at.Passed, g)
		}
		return true
	})
}

func positionOf(position pipe.Position, g event.Gap) *pipe.PartitionPosition {
	if t := position[g.Topic].Topic; t != nil {
		if i := slices.IndexFunc(t.Partitions, func(at pipe.PartitionPosition) bool { return at.Partition == g.Partition }); i >= 0 {
			return &t.Partitions[i]
		}
	}
	return nil
}
