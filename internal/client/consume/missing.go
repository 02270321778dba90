package consume

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

// ErrRecreated is wrapped by the error of a read whose offsets are those of an
// earlier topic of the same name.
var ErrRecreated = errors.New("was deleted and created again")

func recreated(topic string) error { return fmt.Errorf("topic %q %w", topic, ErrRecreated) }

func (c *Consumer) miss(tp topology.TopicPartition, from int64, to *int64, cause event.Cause) {
	if c.opts.OnMissing != nil {
		c.opts.OnMissing(event.Gap{Topic: tp.Topic, Partition: tp.Partition, From: from, To: to, Cause: cause})
	}
}

// missUpTo tells of the offsets between from and to that the read was to cover. With
// math.MaxInt64, any from there on may have been there.
func (c *Consumer) missUpTo(cur *cursor, from, to int64, cause event.Cause) {
	if to = min(to, cur.end); to == math.MaxInt64 {
		c.miss(cur.tp, from, nil, cause)
	} else if from < to {
		c.miss(cur.tp, from, &to, cause)
	}
}

// reportJump tells that reading goes on somewhere else than it should have, or fails
// where that is not allowed. A log that ends before from has lost whatever followed.
func (c *Consumer) reportJump(tp topology.TopicPartition, from, to int64, why error) error {
	if err := c.announceJump(tp, from, to, why); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch cur := c.cursors[tp]; {
	case to > from:
		c.missUpTo(cur, from, to, fault.CauseOf(why))
	case from < cur.end:
		c.missUpTo(cur, from, math.MaxInt64, fault.CauseOf(why))
	default:
		c.miss(tp, from, nil, fault.CauseOf(why))
	}
	return nil
}

func (c *Consumer) announceJump(tp topology.TopicPartition, from, to int64, why error) error {
	if c.opts.OutOfRange == ResetFail {
		return hint.With(fmt.Errorf("%s: %w", tp, why), "{on-out-of-range} earliest or latest goes on from there")
	}
	e := event.At(tp, event.Truncated, event.Number(from), event.Number(to))
	if e.Cause, e.Err = fault.CauseOf(why), why; e.Cause == event.OutOfRange {
		e.Kind = event.OffsetReset
	}
	c.cluster.Publish(e)
	return nil
}

// reportGone tells what went with topics that have been deleted or replaced. Nobody knows
// how far a replaced one had come. A pattern lets go of a deleted one, unless records were waiting.
func (c *Consumer) reportGone(deleted, replaced []string) error {
	if len(deleted)+len(replaced) == 0 || c.share != nil {
		return nil
	}
	if c.opts.Resume != nil && len(replaced) > 0 {
		return recreated(replaced[0])
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, tp := range slices.SortedFunc(maps.Keys(c.cursors), topology.TopicPartition.Compare) {
		cur := c.cursors[tp]
		status, from := c.fetcher.Status(tp), max(cur.from().Offset, 0)
		switch {
		case !cur.unread() || !cur.owned && cur.next.Offset < 0:
		case slices.Contains(deleted, tp.Topic) && cur.next.Offset >= 0:
			c.missUpTo(cur, from, status.HighWatermark, event.Deleted)
		case !slices.Contains(replaced, tp.Topic):
		case c.opts.OutOfRange == ResetFail:
			return hint.With(recreated(tp.Topic), "{on-out-of-range} earliest goes on without what it held")
		default:
			c.missUpTo(cur, from, math.MaxInt64, event.Recreated)
		}
	}
	return nil
}
