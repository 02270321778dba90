package consume

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client/fetch"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

// commitsToRead returns the commits of a group that is not joined.
func (c *Consumer) commitsToRead(ctx context.Context) (_ inspect.Offsets, err error) {
	if !c.opts.Group.NoCommit {
		return nil, nil
	}
	if c.admin, err = inspect.NewAdmin(c.cluster); err != nil {
		return nil, err
	}
	return c.admin.Commits(ctx, c.opts.Group.Name)
}

// placeAll starts to fetch every partition, where a member that was given them all would.
func (c *Consumer) placeAll(commits inspect.Offsets) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for tp, cur := range c.cursors {
		if offset, committed := commits[tp]; committed {
			cur.committed = at(offset)
		}
		cur.owned = true
	}
	return c.place(slices.Collect(maps.Values(c.cursors)))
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
	if g.failure == nil {
		g.failure = c.place(cursors)
	}
	// A partition that comes later has been another member's, and going back
	// on it now would surprise everyone.
	for tp, cur := range c.cursors {
		if commits[tp.Topic] != nil {
			cur.seek = false
		}
	}
	return nil, nil
}

// place starts to fetch for cursors that have their commits. It needs c.mu.
func (c *Consumer) place(cursors []*cursor) error {
	slices.SortFunc(cursors, func(a, b *cursor) int { return a.tp.Compare(b.tp) })
	if err := c.admit(cursors); err != nil {
		return err
	}
	var assignments []fetch.Assignment
	for _, cur := range cursors {
		if from := cur.resume(); !cur.done {
			assignments = append(assignments, c.assignment(cur, from))
		}
	}
	c.fetcher.Assign(assignments...)
	return nil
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
func (c *Consumer) admit(cursors []*cursor) error {
	g := c.opts.Group
	var without []topology.TopicPartition
	var moves []event.Event
	for _, cur := range cursors {
		switch commit := cur.committed.Offset; {
		case commit < 0 && !cur.seek && g.NeedsCommit && cur.next.Offset < 0 && cur.end > 0:
			without = append(without, cur.tp)
		case commit >= 0 && cur.seek && commit != cur.start && g.joins():
			e := event.At(cur.tp, event.CommitMoved, event.Number(commit), event.Number(cur.start))
			e.Group = g.Name
			moves = append(moves, e)
		}
	}
	if len(without) > 0 {
		err := fmt.Errorf("group %s has no commit for %s, and auto.offset.reset allows no other start", g.Name, topology.Name(without))
		return hint.With(err, "say where to start with {offset}, {since} or {from-beginning}")
	}
	c.cluster.Publish(moves...)
	return nil
}
