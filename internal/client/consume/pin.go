package consume

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/event"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// pin fixes the offsets of the partitions that exist now. Those that appear
// later are read from their beginning, or their first records would be lost.
func (c *Consumer) pin(ctx context.Context) error {
	if _, err := c.see(ctx); err != nil {
		return err
	}
	partitions := c.discover(c.seen)
	if c.opts.Spans != nil {
		c.pinSpans()
		c.subscribe(partitions)
		return nil
	}
	// They come before the ends, which live members would otherwise have passed.
	commits, err := c.commitsToRead(ctx)
	if err != nil {
		return err
	}
	start, end := cmp.Or(c.opts.Start, c.opts.Fallback), c.opts.End
	if c.opts.Resume.resumes() {
		start = Position{}
	}
	if end.Kind == AtTime && end.Time.After(time.Now()) {
		c.endsAt, end = end.Time, Position{}
	}
	// A group commits where it was told to start, so that needs a number.
	if start.Kind > AtStart || start.Kind == AtStart && c.group != nil || end.Kind != Unset || c.opts.Resume != nil {
		x, err := c.measureFor(ctx, partitions, c.opts.Resume.offsets())
		if err == nil && end.Kind != Unset {
			err = c.pinEnds(ctx, x, end)
		}
		if err == nil {
			err = c.pinStarts(ctx, x, start)
		}
		if err == nil && c.opts.Resume.resumes() {
			err = c.pinResumed(x)
		}
		if err != nil {
			return err
		}
	}
	for _, tp := range partitions {
		c.cursors[tp].seek, c.cursors[tp].unmoved = c.opts.Start.Kind != Unset, c.movesCommits()
		if c.opts.Until != nil {
			c.cursors[tp].end = min(c.cursors[tp].end, c.opts.Until[tp])
		}
	}
	if c.opts.Group.NoCommit {
		return c.placeAll(commits)
	}
	c.subscribe(partitions)
	return nil
}

func (c *Consumer) pinStarts(ctx context.Context, x extent, start Position) error {
	locate := c.locate
	if start.Kind == AtTime && c.opts.startsAtRecord() {
		locate = c.firstAt
	}
	found, err := locate(ctx, x, start)
	if err != nil {
		return err
	}
	for _, tp := range x.partitions {
		cur, offset := c.cursors[tp], found[tp]
		if start.Kind == AtOffset && !x.holds(tp, offset) {
			// The nearest offset is what was meant, whichever way resets go.
			nearest := min(max(offset, x.start[tp]), x.highWatermark[tp])
			if err := c.announceJump(tp, offset, nearest, x.outside(tp, offset)); err != nil {
				return err
			}
			c.missUpTo(cur, offset, nearest, event.OutOfRange)
			offset = nearest
		}
		cur.start, cur.pinned = offset, start.Kind > AtStart
	}
	return nil
}

// pinEnds goes by the high watermarks, since committed records may lie behind an open
// transaction. Only a read to there proves that no more records are before a time.
func (c *Consumer) pinEnds(ctx context.Context, x extent, end Position) error {
	stable, locate := x.end, c.locate
	if !c.opts.Stable && (end.Kind != AtTime || !c.opts.WaiveLate) {
		x.end = x.highWatermark
	}
	if end.Kind == AtTime && c.opts.WaiveLate {
		locate = c.firstAt
	} else if end.Kind == AtTime {
		end.Kind = AtEnd
	}
	found, err := locate(ctx, x, end)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bounded, c.pinnedAt = true, time.Now()
	for _, tp := range x.partitions {
		if end.Kind == AtTime && found[tp] == stable[tp] { // the search ended at an open transaction
			found[tp] = x.highWatermark[tp]
		}
		cur := c.cursors[tp]
		cur.highWatermark = x.highWatermark[tp]
		cur.start, cur.end = max(cur.start, x.start[tp]), min(found[tp], x.highWatermark[tp], cur.end)
	}
	return nil
}

// Span is the offsets from Start up to End, which is left out.
type Span struct {
	Start int64 `json:"from"`
	End   int64 `json:"to"`
}

// Spans has a Span for each of some partitions.
type Spans map[topology.TopicPartition]Span

func (s Spans) topics() []string {
	return slices.Collect(maps.Keys(topology.ByTopic(slices.Collect(maps.Keys(s)))))
}

func (c *Consumer) pinSpans() {
	c.bounded = true
	for tp, cur := range c.cursors {
		cur.start, cur.end = c.opts.Spans[tp].Start, c.opts.Spans[tp].End
	}
}

// Measure returns the offsets that a read with these options would cover, if it ended no
// later than at the present end. It waits for the open transactions that such a read would.
func Measure(ctx context.Context, cluster *client.Cluster, opts Options) (Spans, error) {
	c := newConsumer(cluster, opts)
	if err := cmp.Or(cluster.RequireTopics(ctx, opts.Topics), c.requirePartitions()); err != nil {
		return nil, err
	}
	x, err := c.measure(ctx, c.discover(cluster.Snapshot()))
	if err == nil {
		err = c.pinEnds(ctx, x, cmp.Or(opts.End, Position{Kind: AtEnd}))
	}
	if err == nil {
		err = c.pinStarts(ctx, x, opts.Start)
	}
	if err != nil {
		return nil, err
	}
	for _, tp := range x.partitions {
		if opts.Stable && opts.OnHeld != nil && x.end[tp] < x.highWatermark[tp] {
			opts.OnHeld(tp, x.end[tp])
		}
	}
	spans, held := make(Spans, len(c.cursors)), make(Spans)
	for tp, cur := range c.cursors {
		if spans[tp] = (Span{cur.start, max(cur.start, cur.end)}); cur.end > max(cur.start, x.end[tp]) {
			held[tp] = Span{max(cur.start, x.end[tp]), cur.end}
		}
	}
	if len(held) == 0 {
		return spans, nil
	}
	wait, err := c.aside(ctx, Options{Spans: held})
	if err != nil {
		return nil, err
	}
	err = wait.Run(client.Signals{Stop: ctx, Abort: ctx}, Each(func(*record.Record) error { return nil }))
	for _, next := range wait.Position() {
		if _, was := held[next.TopicPartition]; was {
			spans[next.TopicPartition] = Span{spans[next.TopicPartition].Start, next.Offset}
		}
	}
	return spans, err
}
