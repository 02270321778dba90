package consume

import (
	"context"
	"fmt"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/fetch"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// markerLag is how long after a commit has been answered its markers may still be on their way.
const markerLag = 500 * time.Millisecond

// hold is an open transaction that keeps the readers of a partition at an offset.
type hold struct {
	offset int64
	since  time.Time
	// blocker names it, once committed records are known to lie behind it.
	blocker error
}

// held returns the trouble of a partition that the same open transaction has held
// since the tick before. Only a read that is to end gives up on it.
func (cur *cursor) held(status fetch.Status) (client.Trouble, bool) {
	switch {
	case status.Held == 0:
		cur.hold = nil
	case cur.hold == nil || cur.hold.offset != status.StableOffset:
		cur.hold = &hold{offset: status.StableOffset, since: time.Now()}
	case cur.hold.blocker != nil:
		return client.Trouble{Err: cur.hold.blocker, Waiting: int(status.Held)}, true
	default:
		err := fault.New(event.HeldByTransaction, "an open transaction holds readers at offset %d", cur.hold.offset)
		return client.Trouble{Err: err, Waiting: int(status.Held), Patient: true}, true
	}
	return client.Trouble{}, false
}

// checkHolds looks behind the open transactions that keep a read from ending, and reports
// whether it has to wait for any. One with no committed record behind it hides nothing.
func (c *Consumer) checkHolds(ctx context.Context, idle bool) (blocked bool, err error) {
	behind, held := make(Spans), make(map[topology.TopicPartition]*hold)
	ends := make(inspect.Offsets)
	c.mu.Lock()
	for tp, cur := range c.cursors {
		switch h := cur.hold; {
		case h == nil || !cur.owned || cur.done:
		case h.blocker != nil:
			blocked = true
		case idle || c.bounded && time.Since(h.since) > markerLag:
			if status := c.source.status(tp); status.Held > 0 {
				behind[tp], held[tp], ends[tp] = Span{status.Offset, status.HighWatermark}, h, cur.end
			}
		}
	}
	c.mu.Unlock()
	if len(behind) == 0 {
		return blocked, nil
	}
	committed, err := c.anyCommitted(ctx, behind, ends)
	if err != nil {
		return false, err
	}
	for tp, h := range held {
		if committed[tp] {
			h.blocker, blocked = c.nameTransaction(ctx, tp, h.offset), true
			continue
		}
		c.mu.Lock()
		if cur := c.cursors[tp]; c.bounded {
			cur.end = behind[tp].Start
			c.finish(cur)
		}
		c.mu.Unlock()
	}
	return blocked, nil
}

// anyCommitted reads the spans uncommitted, and returns those that have a committed record before its end.
func (c *Consumer) anyCommitted(ctx context.Context, spans Spans, ends inspect.Offsets) (map[topology.TopicPartition]bool, error) {
	type writer struct {
		topology.TopicPartition
		producer int64
	}
	committed, open := make(map[topology.TopicPartition]bool), make(map[writer]bool)
	var search *Consumer
	found := func(tp topology.TopicPartition) {
		search.mu.Lock()
		defer search.mu.Unlock()
		committed[tp] = true
		search.finish(search.cursors[tp])
	}
	var w writer
	search, err := c.aside(ctx, Options{Spans: spans, Uncommitted: true, OnBatch: func(tp topology.TopicPartition, t fetch.Transaction) {
		if w = (writer{tp, t.Producer}); t.Marker == fetch.Commit && open[w] {
			found(tp)
		} else if t.Marker != 0 {
			delete(open, w)
		}
	}})
	if err != nil {
		return nil, err
	}
	return committed, search.Run(client.Signals{Stop: ctx, Abort: ctx}, Each(func(r *record.Record) error {
		if r.Offset < ends[w.TopicPartition] {
			if open[w] = true; w.producer == fetch.NoProducer {
				found(w.TopicPartition)
			}
		}
		return nil
	}))
}

func (c *Consumer) nameTransaction(ctx context.Context, tp topology.TopicPartition, offset int64) error {
	ctx, cancel := c.cluster.WithTimeout(ctx, client.StallAfter)
	defer cancel()
	if c.admin == nil {
		c.admin, _ = inspect.NewAdmin(c.cluster) // it cannot fail with options that have served already
	}
	open, name, ends := c.admin.OpenTransaction(ctx, tp, offset), "a transaction", "it ends at the latest with its timeout"
	if open.TransactionalID != "" {
		name, ends = "transaction "+open.TransactionalID, fmt.Sprintf("%s of %s", ends, time.Duration(open.TimeoutMillis)*time.Millisecond)
	} else if open.ProducerID != nil {
		name = fmt.Sprintf("a transaction of producer %d", *open.ProducerID)
	}
	return hint.With(fault.New(event.HeldByTransaction, "%s is open at offset %d, and holds back committed records", name, offset),
		"%s; {retry-timeout} sets how long to wait for it; {read-uncommitted} reads past it", ends)
}
