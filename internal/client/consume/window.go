package consume

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// window is the timestamps that a read wants, in milliseconds. Those of a partition are
// in no order, so offsets cannot stand for it.
type window struct {
	since, until int64
	// ordered says, of each topic that was asked about, whether its brokers set the timestamps.
	ordered map[string]bool
}

func newWindow(o Options) window {
	w := window{math.MinInt64, math.MaxInt64, make(map[string]bool)}
	if o.Start.Kind == AtTime && !o.startsAtRecord() {
		w.since = o.Start.Time.UnixMilli()
	}
	if o.End.Kind == AtTime {
		w.until = o.End.Time.UnixMilli()
	}
	return w
}

func (w window) bounds() bool { return w.since != math.MinInt64 || w.until != math.MaxInt64 }

// startsAtRecord reports whether the start is only a place, after which every record is read.
func (o Options) startsAtRecord() bool {
	return o.Resume != nil || o.Group.Name != "" || o.Start.Kind == Unset
}

// keepInWindow takes the records out of the page that are not to be written.
func (r *reader) keepInWindow(ctx context.Context, cur *cursor) {
	p, later := &r.page, cur.later
	p.Keep(func(e *record.Entry) bool {
		switch millis := e.Timestamp.UnixMilli(); {
		case millis >= r.window.until:
			if later.Offset < 0 {
				later = kgo.EpochOffset{Epoch: p.Next.Epoch, Offset: e.Offset}
			}
		case millis < r.window.since:
		case later.Offset < 0 || r.opts.Resume == nil:
			return true
		case !r.opts.WaiveLate:
			r.miss(cur.tp, e.Offset, new(e.Offset+1), event.Late)
		}
		return false
	})
	if later == cur.later {
		return
	}
	last := r.opts.WaiveLate || p.AppendTime && r.ordered(ctx, cur.tp.Topic)
	r.mu.Lock()
	defer r.mu.Unlock()
	if cur.later = later; last {
		cur.end = later.Offset
	}
}

func (r *reader) ordered(ctx context.Context, topic string) bool {
	if _, asked := r.window.ordered[topic]; !asked {
		r.window.ordered[topic] = inspect.TopicSetting(ctx, r.cluster, topic, "message.timestamp.type") == "LogAppendTime"
	}
	return r.window.ordered[topic]
}

// FirstAt returns the offset of each partition's first committed record at or after a
// time, or its end where it has none.
func FirstAt(ctx context.Context, cluster *client.Cluster, partitions []topology.TopicPartition, t time.Time) (inspect.Offsets, error) {
	c := newConsumer(cluster, Options{})
	x, err := c.measure(ctx, partitions)
	if err != nil {
		return nil, err
	}
	return c.firstAt(ctx, x, Position{Kind: AtTime, Time: t})
}

// firstAt reads on from the offsets that the brokers give for a time. They may be those
// of markers, which bear the broker's clock and not that of the records around them.
func (c *Consumer) firstAt(ctx context.Context, x extent, pos Position) (inspect.Offsets, error) {
	const peekBytes = 64 << 10
	found, err := c.locate(ctx, x, pos)
	spans := make(Spans)
	for tp, offset := range found {
		if offset < x.end[tp] {
			spans[tp], found[tp] = Span{offset, x.end[tp]}, x.end[tp]
		}
	}
	if err != nil || len(spans) == 0 {
		return found, err
	}
	search, err := c.aside(ctx, Options{Spans: spans, Start: pos, Uncommitted: c.opts.Uncommitted, PartitionBytes: cmp.Or(c.opts.PartitionBytes, peekBytes)})
	if err != nil {
		return nil, err
	}
	return found, search.Run(client.Signals{Stop: ctx, Abort: ctx}, Each(func(r *record.Record) error {
		search.mu.Lock()
		defer search.mu.Unlock()
		if cur := search.cursors[topology.TopicPartition{Topic: r.Topic, Partition: r.Partition}]; !cur.done {
			found[cur.tp] = r.Offset
			search.finish(cur)
		}
		return nil
	}))
}
