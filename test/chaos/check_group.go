package chaos

import (
	"maps"
	"slices"
)

func (c *checker) checkGroup(g Group) {
	printed := make(map[Place]bool)
	for _, m := range g.Members {
		for _, r := range m.Printed {
			if value, ok := c.values[r.Place]; !ok || value != r.Value {
				c.report(Misprinted, "%s printed %.40q as %v", m.Name, r.Value, r.Place)
			}
			printed[r.Place] = true
		}
		c.checkExit(m.Name, m.Exit, exitCodes[m.Exit.Ending])
	}
	for _, r := range c.log {
		if !printed[r.Place] {
			c.report(Skipped, "group %s never printed %v", g.Name, r.Place)
		}
	}
	c.checkCommits(g)
}

// checkCommits replays the output up to each commit, and demands that every
// offset below it has been printed by then. The log has no gaps to excuse one,
// since it is neither compacted nor transactional.
func (c *checker) checkCommits(g Group) {
	printed := make(map[Place]bool)
	replayed := make([]int, len(g.Members))
	firstUnprinted := make(map[int32]int64)
	for _, commit := range g.Commits {
		for i, count := range commit.Printed {
			for _, r := range g.Members[i].Printed[replayed[i]:count] {
				printed[r.Place] = true
			}
			replayed[i] = count
		}
		for _, partition := range slices.Sorted(maps.Keys(commit.Offsets)) {
			next := Place{partition, firstUnprinted[partition]}
			for printed[next] {
				next.Offset++
			}
			if offset := commit.Offsets[partition]; offset > next.Offset {
				c.report(EarlyCommit, "group %s committed %v before it printed %v", g.Name, Place{partition, offset}, next)
				next.Offset = offset // one report is enough
			}
			firstUnprinted[partition] = next.Offset
		}
	}
}
