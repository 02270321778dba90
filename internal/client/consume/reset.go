package consume

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client/fault"
	"ksteady/internal/client/fetch"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/topology"
)

// resume decides where partitions go on whose fetching has stopped. It returns
// the faults that end the read.
func (c *Consumer) resume(ctx context.Context, stopped map[topology.TopicPartition]error) error {
	outOfRange := make(inspect.Offsets)
	for _, tp := range slices.SortedFunc(maps.Keys(stopped), topology.TopicPartition.Compare) {
		if e, ok := errors.AsType[fetch.OutOfRangeError](stopped[tp]); ok {
			outOfRange[tp] = e.Offset
			continue
		}
		e, ok := errors.AsType[fetch.DivergedError](stopped[tp])
		if !ok {
			return cannotRead(tp, stopped[tp])
		}
		if err := c.reportJump(tp, e.From, e.To.Offset, fault.New(event.LogDiverged, "%v", e)); err != nil {
			return err
		}
		c.move(tp, e.From, e.To)
	}
	if len(outOfRange) == 0 {
		return nil
	}
	return c.reset(ctx, outOfRange)
}

// move has a partition go on somewhere else, unless it has changed hands since
// it stopped at from.
func (c *Consumer) move(tp topology.TopicPartition, from int64, to kgo.EpochOffset) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cur, status := c.cursors[tp], c.fetcher.Status(tp); cur != nil && status.Assigned && status.Offset == from {
		if to.Offset != from {
			cur.next = to
		}
		c.fetcher.Assign(c.assignment(cur, to))
	}
}

// reset answers leaders that do not have the offsets asked for.
func (c *Consumer) reset(ctx context.Context, from inspect.Offsets) error {
	// A recreated topic looks the same to a fetch by name.
	if _, err := c.cluster.Refresher().Next(ctx); ctx.Err() != nil {
		return err
	}
	s := c.cluster.Snapshot()
	var partitions []topology.TopicPartition
	for tp, offset := range from {
		if t := s.Topic(tp.Topic); t != nil && t.ID == c.ids[tp.Topic] {
			partitions = append(partitions, tp)
		} else {
			c.move(tp, offset, at(offset))
		}
	}
	slices.SortFunc(partitions, topology.TopicPartition.Compare)
	x, err := c.measureFor(ctx, partitions, from)
	if err != nil {
		return err
	}
	for _, tp := range partitions {
		to := from[tp]
		// Otherwise the refusal was one of a new leader that had yet to catch up.
		if !x.holds(tp, to) {
			if to = x.start[tp]; c.opts.OutOfRange == ResetLatest {
				to = x.end[tp]
			}
			if err := c.reportJump(tp, from[tp], to, x.outside(tp, from[tp])); err != nil {
				return err
			}
		}
		c.move(tp, from[tp], at(to))
	}
	return nil
}
