package consume

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client/fetch"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// unknownOffset is a position that is not known yet.
var unknownOffset = kgo.EpochOffset{Epoch: -1, Offset: -1}

// cursor is the state of one partition that is, or could be, read.
type cursor struct {
	tp topology.TopicPartition
	// start is where to begin without a commit, or -1 for the log's start.
	start int64
	// pinned is true where start was worked out from a Position.
	pinned bool
	// end is the first offset not to read, and highWatermark is as of when that was fixed.
	end, highWatermark int64
	// seek makes start win over a group's commit, once.
	seek bool
	// unmoved is true until a commit that the user asked to move has been.
	unmoved bool
	owned   bool
	// placed is true once it is known where an owned partition starts.
	placed bool
	// uncommitted is true where the partition was let go with next unsaved.
	uncommitted bool

	// next follows the last record that is safely out.
	next      kgo.EpochOffset
	committed kgo.EpochOffset
	// later is the first record that is too late for the read, once one has been seen.
	later kgo.EpochOffset
	// hold is nil unless an open transaction held the partition at the last tick.
	hold *hold
	// done is true once all before end has been read.
	done bool
}

func at(offset int64) kgo.EpochOffset { return kgo.EpochOffset{Epoch: -1, Offset: offset} }

// reached returns the position to keep, which passes no record that was left out for being too late.
func (cur *cursor) reached() kgo.EpochOffset {
	if cur.later.Offset >= 0 && cur.later.Offset < cur.next.Offset {
		return cur.later
	}
	return cur.next
}

// assignment says what to fetch for a cursor. It needs c.mu.
func (c *Consumer) assignment(cur *cursor, from kgo.EpochOffset) fetch.Assignment {
	return fetch.Assignment{TopicPartition: cur.tp, ID: c.ids[cur.tp.Topic], From: from, End: cur.end}
}

// finish stops the fetching of a partition that has reached its end. It needs c.mu.
func (c *Consumer) finish(cur *cursor) {
	cur.done = true
	c.fetcher.Remove(cur.tp)
}

// Takes reports whether a partition of a topic that is read is among those to read.
func (o *Options) Takes(tp topology.TopicPartition) bool {
	return o.Shard.Takes(tp) && (o.Partitions == nil || slices.Contains(o.Partitions, tp.Partition)) && (o.Only == nil || o.Only(tp))
}

func (c *Consumer) wants(topic string) bool {
	return (len(c.opts.Topics) == 0 || slices.Contains(c.opts.Topics, topic)) && (c.opts.Wants == nil || c.opts.Wants(topic))
}

// see takes the newest snapshot, and reports whether it is new.
func (c *Consumer) see(ctx context.Context) (bool, error) {
	s := c.cluster.Snapshot()
	if s == c.seen {
		return false, nil
	}
	if c.seen = s; c.opts.Admit == nil || c.bounded {
		return true, nil
	}
	return true, c.opts.Admit(ctx, s)
}

// discover makes a cursor for each partition that has none, and returns those.
func (c *Consumer) discover(s *metadata.Snapshot) (added []topology.TopicPartition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range s.Topics {
		if _, known := c.ids[t.Name]; !c.wants(t.Name) || c.bounded && !known {
			continue
		}
		c.ids[t.Name], c.names[t.ID] = t.ID, t.Name
		for _, p := range t.Partitions {
			tp := topology.TopicPartition{Topic: t.Name, Partition: p.ID}
			if c.cursors[tp] == nil && c.opts.Takes(tp) {
				if offset, read := c.droppedOffsets[t.ID][p.ID]; read {
					c.cursor(tp).start = offset
					delete(c.droppedOffsets[t.ID], p.ID)
				} else {
					c.cursor(tp)
				}
				added = append(added, tp)
			}
		}
	}
	return added
}

// cursor returns the cursor of tp, making it where need be. It needs c.mu.
func (c *Consumer) cursor(tp topology.TopicPartition) *cursor {
	cur := c.cursors[tp]
	if cur == nil {
		cur = &cursor{tp: tp, start: -1, end: math.MaxInt64, next: unknownOffset, committed: unknownOffset, later: unknownOffset}
		if c.bounded {
			cur.start, cur.end = 0, 0 // it was not there when the ends were fixed
		}
		c.cursors[tp] = cur
	}
	return cur
}

// subscribe starts to read new partitions, or joins the group that will.
func (c *Consumer) subscribe(partitions []topology.TopicPartition) {
	var assignments []fetch.Assignment
	c.mu.Lock()
	for _, tp := range partitions {
		if cur := c.cursors[tp]; c.group == nil {
			if cur.owned, cur.placed, cur.done = true, true, cur.start >= cur.end; !cur.done {
				assignments = append(assignments, c.assignment(cur, cur.from()))
			}
		}
	}
	c.mu.Unlock()
	if c.kafka == nil {
		c.fetcher.Assign(assignments...)
	} else if len(partitions) > 0 {
		c.kafka.AddConsumeTopics(slices.Collect(maps.Keys(topology.ByTopic(partitions)))...)
	}
}

// follow brings the cursors into line with the newest snapshot.
func (c *Consumer) follow(ctx context.Context) error {
	if isNew, err := c.see(ctx); !isNew || err != nil {
		return err
	}
	s := c.seen
	var replaced, gone []string
	for name, id := range c.ids {
		switch t := s.Topic(name); {
		case t != nil && t.ID.Replaces(id):
			replaced = append(replaced, name)
		case t == nil && len(c.opts.Topics) == 0 && !c.bounded:
			// For a named topic, or a read that has an end to reach, it is a stall.
			gone = append(gone, name)
		}
	}
	if err := c.reportGone(gone, replaced); err != nil {
		return err
	}
	c.drop(append(gone, replaced...))
	added := c.discover(s)
	c.mu.Lock()
	for _, tp := range added {
		// A commit may outlive its topic for a moment.
		if cur := c.cursors[tp]; slices.Contains(replaced, tp.Topic) {
			cur.seek, cur.start = true, 0
		}
	}
	c.mu.Unlock()
	c.subscribe(added)
	return nil
}

// remember keeps how far a partition was read, in case it comes back.
func (c *Consumer) remember(id topology.TopicID, partition int32, offset int64) {
	if id == (topology.TopicID{}) || offset < 0 {
		return
	}
	if c.droppedOffsets[id] == nil {
		c.droppedOffsets[id] = make(map[int32]int64)
	}
	c.droppedOffsets[id][partition] = offset
}

// drop forgets topics. kgo never adopts a topic's new ID otherwise.
func (c *Consumer) drop(topics []string) {
	if len(topics) == 0 {
		return
	}
	if c.kafka != nil {
		c.kafka.PurgeTopicsFromClient(topics...)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for tp, cur := range c.cursors {
		if !slices.Contains(topics, tp.Topic) {
			continue
		}
		c.remember(c.ids[tp.Topic], tp.Partition, cur.next.Offset)
		if delete(c.cursors, tp); c.fetcher != nil {
			c.fetcher.Remove(tp)
		}
	}
	for _, name := range topics {
		delete(c.names, c.ids[name])
		delete(c.ids, name)
	}
}
