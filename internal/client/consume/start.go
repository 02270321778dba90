package consume

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client/fetch"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

// movesCommits reports whether the user has given a start that replaces a group's commits.
func (c *Consumer) movesCommits() bool {
	return c.group != nil && c.opts.Start.Kind != Unset && !c.opts.Group.NoCommit
}

// checkMove looks for other members before a start is put in place of the group's
// commits. A member can move only its own partitions, and one that soon leaves
// hands them back, moved, to members that never asked for it.
func (c *Consumer) checkMove(ctx context.Context) error {
	if !c.movesCommits() {
		return nil
	}
	o := c.opts
	group, err := inspect.AdminOn(c.cluster, c.kafka).Group(ctx, o.Group.Name)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(group.Members, func(m topology.Member) bool { return m.Instance != "" && m.Instance == o.Group.InstanceID })
	if len(others) == 0 {
		return nil
	}
	if o.End.Kind == Unset && o.Limit == 0 && o.IdleTimeout == 0 {
		c.cluster.Publish(event.Event{Kind: event.Warning, Group: o.Group.Name, Cause: event.OtherMembers})
		return nil
	}
	err = fmt.Errorf("group %s has other members, such as %q at %s, and this read would move only some of its commits", o.Group.Name, others[0].Client, others[0].Address())
	return hint.With(err, "to move the whole group, stop its members and use 'ksteady seek %s'; to only look, leave out {group}", o.Group.Name)
}

// checkMoved fails a read that has reached its end with some commits left as they were.
func (c *Consumer) checkMoved() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var unmoved []topology.TopicPartition
	for tp, cur := range c.cursors {
		if cur.unmoved && c.bounded && c.group.settled {
			unmoved = append(unmoved, tp)
		}
	}
	if len(unmoved) == 0 {
		return nil
	}
	slices.SortFunc(unmoved, topology.TopicPartition.Compare)
	err := fmt.Errorf("another member joined group %s, so the commits of %s were not moved", c.opts.Group.Name, topology.Name(unmoved))
	return hint.With(err, "stop it, and run this again")
}

// adjust starts to fetch each newly assigned partition. kgo passes the commits,
// with a negative offset where there is none, and is left nothing to fetch itself.
func (g *group) adjust(_ context.Context, commits map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	c := g.consumer
	c.mu.Lock()
	defer c.mu.Unlock()
	var cursors []*cursor
	for topic, partitions := range commits {
		for partition, commit := range partitions {
			if cur := c.cursors[topology.TopicPartition{Topic: topic, Partition: partition}]; cur != nil && cur.owned {
				cur.committed, cursors = commit.EpochOffset(), append(cursors, cur)
			}
		}
	}
	slices.SortFunc(cursors, func(a, b *cursor) int { return a.tp.Compare(b.tp) })
	if g.failure = cmp.Or(g.failure, g.admit(cursors)); g.failure != nil {
		return nil, nil
	}
	var assignments []fetch.Assignment
	for _, cur := range cursors {
		if from := cur.resume(); !cur.done {
			assignments = append(assignments, c.assignment(cur, from))
		}
	}
	// A partition that comes later has been another member's, and going back
	// on it now would surprise everyone.
	for tp, cur := range c.cursors {
		if commits[tp.Topic] != nil {
			cur.seek = false
		}
	}
	c.fetcher.Assign(assignments...)
	return nil, nil
}

// resume returns where to read from, given the group's commit.
func (cur *cursor) resume() kgo.EpochOffset {
	from, commit := cur.committed, cur.committed
	switch {
	case cur.seek:
		from = at(cur.start)
		cur.next, cur.unmoved = from, false
	case cur.next.Offset > max(commit.Offset, 0) && cur.uncommitted:
		// We printed these, and lost the partition before we could say so.
		from = cur.next
	case commit.Offset < 0:
		// Committing a start that was pinned keeps a later member from pinning
		// a later one, and skipping what came between.
		if from, cur.next = at(cur.start), unknownOffset; cur.pinned {
			cur.next = from
		}
	default:
		cur.next, cur.later = commit, unknownOffset
	}
	// Past the end, the fetch decides: the commit may be out of range.
	cur.placed, cur.done = true, from.Offset == cur.end
	return from
}

// admit announces the commits that are about to be replaced, and refuses a
// partition that has none where one is needed. It needs c.mu.
func (g *group) admit(cursors []*cursor) error {
	var without []topology.TopicPartition
	var moves []event.Event
	for _, cur := range cursors {
		switch commit := cur.committed.Offset; {
		case commit < 0 && !cur.seek && g.opts.NeedsCommit && cur.next.Offset < 0 && cur.end > 0:
			without = append(without, cur.tp)
		case commit >= 0 && cur.seek && commit != cur.start && !g.opts.NoCommit:
			e := event.At(cur.tp, event.CommitMoved, event.Number(commit), event.Number(cur.start))
			e.Group = g.opts.Name
			moves = append(moves, e)
		}
	}
	if len(without) > 0 {
		err := fmt.Errorf("group %s has no commit for %s, and auto.offset.reset allows no other start", g.opts.Name, topology.Name(without))
		return hint.With(err, "say where to start with {offset}, {since} or {from-beginning}")
	}
	g.consumer.cluster.Publish(moves...)
	return nil
}
