package consume

import (
	"context"
	"fmt"
	"slices"

	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
)

// movesCommits reports whether the user has given a start that replaces a group's commits.
func (c *Consumer) movesCommits() bool { return c.group != nil && c.opts.Start.Kind != Unset }

// requireAlone refuses to move commits beside other members, since a member can move only its own.
func (g *group) requireAlone(ctx context.Context) error {
	c := g.consumer
	group, err := inspect.AdminOn(c.cluster, c.kafka).Group(ctx, g.opts.Name)
	if err != nil {
		return err
	}
	self, _ := c.kafka.GroupMetadata()
	for _, m := range group.Members {
		if m.ID != self && (m.Instance == "" || m.Instance != g.opts.InstanceID) {
			err = fmt.Errorf("group %s has other members, such as %q at %s, and this read would move only some of its commits", g.opts.Name, m.Client, m.Address())
			return hint.With(err, "to move the whole group, stop its members and use 'ksteady seek %s'; to only look, leave out {group}; to join them, leave out {offset} and {since}", g.opts.Name)
		}
	}
	return nil
}

// checkWholeMove asks again where an assignment lacks a partition that is still to be
// moved, for a member that has joined at the same time as this one.
func (g *group) checkWholeMove(ctx context.Context, assigned map[string][]int32) error {
	c, partial := g.consumer, false
	c.mu.Lock()
	for tp, cur := range c.cursors {
		partial = partial || cur.unmoved && !cur.owned && !slices.Contains(assigned[tp.Topic], tp.Partition)
	}
	c.mu.Unlock()
	if !partial {
		return nil
	}
	return g.requireAlone(ctx)
}
