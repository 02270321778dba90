package consume

import (
	"cmp"
	"context"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/topology"
)

// caughtUpAfter is how long nothing has come before a read counts as caught up.
const caughtUpAfter = 500 * time.Millisecond

var errNoCommits = fault.New(event.NoPosition, "cannot find where to start: the coordinator is not ready, or the group's commit is in an open transaction")

// checkStalls reports or gives up on stalls, and ends a read that is idle.
func (c *Consumer) checkStalls(ctx context.Context, out *output) error {
	troubles, emptyAt := c.troubles()
	if err := c.stalls.Observe(troubles); err != nil {
		return err
	}
	// Silence counts only while records could have come, and only up to the
	// time at which every broker has said that it has none.
	if emptyAt.IsZero() {
		out.idleSince = time.Now()
	}
	c.mu.Lock()
	if c.caughtUp = time.Since(out.idleSince) >= caughtUpAfter; !c.bounded && !emptyAt.IsZero() {
		c.emptyAt = emptyAt
	}
	c.mu.Unlock()
	idle := c.opts.IdleTimeout > 0 && emptyAt.Sub(out.idleSince) >= c.opts.IdleTimeout
	if blocked, err := c.checkHolds(ctx, idle); err != nil {
		return err
	} else if idle && !blocked {
		return ErrEnough
	}
	if c.group != nil {
		return c.group.check(ctx, time.Since(out.flushedAt) > client.TickEvery)
	}
	return nil
}

// checkRecoveries tells of the stalls that have ended, as the read does.
func (c *Consumer) checkRecoveries() error {
	troubles, _ := c.troubles()
	for tp := range troubles {
		c.stalls.Forget(tp)
	}
	return c.stalls.Observe(nil)
}

// troubles returns what is in the way, and the last time at which all of our
// partitions were known to have nothing new. That is zero where one may have.
func (c *Consumer) troubles() (troubles map[topology.TopicPartition]client.Trouble, emptyAt time.Time) {
	troubles, emptyAt = make(map[topology.TopicPartition]client.Trouble), time.Now()
	s, placeWithin := c.cluster.Snapshot(), c.cluster.Line().Allow(0)
	var reading, failing bool
	c.mu.Lock()
	defer c.mu.Unlock()
	for tp, cur := range c.cursors {
		if !cur.owned {
			if err := c.troubleElsewhere(s, cur); err != nil {
				troubles[tp], failing = client.Trouble{Err: err}, true
			} else {
				c.stalls.Forget(tp)
			}
		}
		if !cur.owned || cur.done {
			continue
		}
		status := c.source.status(tp)
		if !cur.placed && time.Since(c.group.changed) > placeWithin {
			status.Err = errNoCommits
		}
		if reading = true; status.Err != nil {
			troubles[tp], failing = client.Trouble{Err: status.Err}, true
		} else if trouble, held := cur.held(status); held {
			troubles[tp] = trouble
		}
		if status.EmptyAt.Before(emptyAt) {
			emptyAt = status.EmptyAt
		}
	}
	var general error
	if c.membership != nil {
		general = c.membership.trouble()
	}
	if c.group != nil {
		if general = cmp.Or(general, c.group.trouble, c.group.undescribed); !c.group.joined || !c.accountedFor() {
			emptyAt = time.Time{}
		}
	}
	if !reading || failing || general != nil {
		general = cmp.Or(c.cluster.Unreachable(), general)
	}
	if general != nil {
		troubles[client.NoPartition] = client.Trouble{Err: general}
	}
	if failing || general != nil {
		emptyAt = time.Time{}
	}
	return troubles, emptyAt
}
