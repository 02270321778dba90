package consume

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/topology"
)

// Next is where the reading of a partition goes on.
type Next struct {
	topology.TopicPartition
	ID     topology.TopicID
	Offset int64
	// Epoch is the leader epoch of the record before, or -1.
	Epoch int32
}

// Resume lets a caller store how far a read has come, and go on from there later.
type Resume struct {
	// From replaces Options.Start unless it is empty. A partition that it lacks has
	// been added since, and is read from its beginning.
	From []Next
	// Reached is told of every partition before the first record. After each flush
	// of the sink, and at each tick, it is told of those that have moved, if any.
	// Its error ends the read.
	Reached func([]Next) error
}

func (r *Resume) resumes() bool { return r != nil && len(r.From) > 0 }

func (r *Resume) offsets() inspect.Offsets {
	offsets := make(inspect.Offsets)
	for _, next := range cmp.Or(r, new(Resume)).From {
		offsets[next.TopicPartition] = next.Offset
	}
	return offsets
}

func (c *Consumer) pinResumed(x extent) error {
	from, known := slices.Clone(c.opts.Resume.From), make(map[topology.TopicPartition]bool)
	for _, next := range from {
		known[next.TopicPartition] = true
	}
	for _, tp := range x.partitions {
		if !known[tp] {
			from = append(from, Next{TopicPartition: tp, Epoch: -1})
		}
	}
	for _, next := range from {
		tp := next.TopicPartition
		// Offsets are listed by name, so they may be those of a topic that only a later snapshot has.
		if now := c.cluster.Snapshot().Topic(tp.Topic); c.ids[tp.Topic].Replaces(next.ID) || c.cursors[tp] != nil && now != nil && now.ID.Replaces(next.ID) {
			return recreated(tp.Topic)
		}
		cur := c.cursors[tp]
		if cur == nil { // a lagging broker may have left it out
			c.remember(next.ID, tp.Partition, next.Offset)
			continue
		}
		if cur.next = (kgo.EpochOffset{Epoch: next.Epoch, Offset: next.Offset}); !x.holds(tp, next.Offset) {
			why := fault.New(event.OutOfRange, "retention has passed the checkpoint: offsets %d to %d were removed before they were read", next.Offset, x.start[tp]-1)
			if cur.next = at(x.start[tp]); next.Offset > x.highWatermark[tp] {
				why, cur.next = x.outside(tp, next.Offset), at(x.highWatermark[tp])
			} else if c.opts.OutOfRange == ResetLatest {
				cur.next = at(x.end[tp])
			}
			if err := c.reportJump(tp, next.Offset, cur.next.Offset, why); err != nil {
				return err
			}
		}
		cur.start = cur.next.Offset
	}
	return nil
}

// reportReached tells the caller that keeps the position of the cursors that
// have moved since it was last told.
func (c *Consumer) reportReached() error { return c.reportAmong(maps.Values(c.cursors)) }

// reportAmong is reportReached for some cursors, which it ranges over under c.mu.
func (c *Consumer) reportAmong(cursors iter.Seq[*cursor]) error {
	if c.opts.Resume == nil {
		return nil
	}
	var moved []Next
	c.mu.Lock()
	for cur := range cursors {
		if from := cur.from(); from.Offset >= 0 && from != cur.committed && c.cursors[cur.tp] == cur {
			cur.committed = from
			moved = append(moved, c.nextOf(cur))
		}
	}
	c.mu.Unlock()
	return c.opts.Resume.Reached(moved)
}

// from returns where reading would go on, outside a group.
func (cur *cursor) from() kgo.EpochOffset {
	if cur.next.Offset >= 0 {
		return cur.reached()
	}
	return at(cur.start)
}

// Position returns where the reading of each partition would go on. It may be called at any time.
func (c *Consumer) Position() (all []Next) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cur := range c.cursors {
		if cur.from().Offset >= 0 {
			all = append(all, c.nextOf(cur))
		}
	}
	return all
}

func (c *Consumer) nextOf(cur *cursor) Next {
	return Next{cur.tp, c.ids[cur.tp.Topic], cur.from().Offset, cur.from().Epoch}
}

// CurrentAt returns the last time before which all records that were written are known to
// be behind the Position, or zero.
func (c *Consumer) CurrentAt() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cur := range c.cursors {
		if cur.later.Offset >= 0 {
			return time.Time{}
		} else if !c.bounded || cur.from().Offset < cur.highWatermark {
			return c.emptyAt
		}
	}
	return c.pinnedAt
}
