package copier

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// maxDigests is about how many records of one side are in memory at a time.
var maxDigests = 256 << 10

// minTurn is how many offsets of a partition are worth a fetch. Where there are too
// many partitions to give each so many, some wait until others are done.
const minTurn = 8 << 10

// digest stands for a record in a comparison.
type digest struct {
	offset int64
	content
}

type content struct {
	key, value, headers uint64
	millis              int64
}

var seed = maphash.MakeSeed()

func hashOf(data []byte) uint64 {
	if data == nil {
		return 0
	}
	return maphash.Bytes(seed, data)
}

// digestOf leaves out the timestamp where the copy has replaced it.
func digestOf(r *record.Record, retimed bool) digest {
	d := digest{r.Offset, content{key: hashOf(r.Key), value: hashOf(r.Value), millis: r.Timestamp.UnixMilli()}}
	if retimed {
		d.millis = -1
	}
	for _, h := range r.Headers {
		d.headers = maphash.Comparable(seed, [...]uint64{d.headers, maphash.String(seed, h.Key), hashOf(h.Value)})
	}
	return d
}

// queue gives the records of one partition in turn.
type queue struct {
	// ready has the next ones, and unread the offsets that come after those.
	ready  []digest
	unread consume.Span
	// width is how many offsets to read at a time. It grows where compaction or a
	// filter leaves few records in them.
	width int64
}

// starved reports whether the next record, or that there is none, is not known yet.
func (q *queue) starved() bool { return len(q.ready) == 0 && q.unread.Start < q.unread.End }

func (q *queue) pop() { q.ready = q.ready[1:] }

// scan reads the queues of one side.
type scan struct {
	log     Log
	retimed bool
	queues  map[topology.TopicPartition]*queue
	// queued counts the records.
	queued *atomic.Int64
}

func newScan(log Log, spans consume.Spans, retimed bool) *scan {
	s := &scan{log: log, retimed: retimed, queued: new(atomic.Int64), queues: make(map[topology.TopicPartition]*queue)}
	for tp, span := range spans {
		s.queues[tp] = &queue{unread: span}
	}
	return s
}

// queue returns that of a partition, which is empty where this side lacks it.
func (s *scan) queue(tp topology.TopicPartition) *queue {
	if s.queues[tp] == nil {
		s.queues[tp] = new(queue)
	}
	return s.queues[tp]
}

// turn returns the first of the open partitions, as many as there is memory for.
func turn(open []topology.TopicPartition, size func(topology.TopicPartition) int64) []topology.TopicPartition {
	room := int64(maxDigests)
	for i, tp := range open {
		if room -= min(size(tp), minTurn); room < 0 {
			return open[:max(i, 1)]
		}
	}
	return open
}

// size is the most records that a partition has yet to give.
func (s *scan) size(tp topology.TopicPartition) int64 {
	q := s.queue(tp)
	return int64(len(q.ready)) + max(q.unread.End-q.unread.Start, 0)
}

// refill reads up to limit more records of each partition that is starved.
func (s *scan) refill(ctx context.Context, partitions []topology.TopicPartition, limit int) error {
	spans, overflowed := make(consume.Spans), make(map[*queue]bool)
	for _, tp := range partitions {
		if q := s.queue(tp); q.starved() {
			q.ready, q.width = nil, max(q.width, int64(limit))
			spans[tp] = consume.Span{Start: q.unread.Start, End: min(q.unread.End, q.unread.Start+q.width)}
		}
	}
	err := eachRecord(ctx, s.log, spans, func(r *record.Record) {
		if q := s.queues[partitionOf(r)]; len(q.ready) < limit || q.ready[len(q.ready)-1].offset == r.Offset { // a filter makes several of one
			q.ready = append(q.ready, digestOf(r, s.retimed))
		} else {
			overflowed[q] = true
		}
	})
	for tp, span := range spans {
		q := s.queues[tp]
		s.queued.Add(int64(len(q.ready)))
		if overflowed[q] {
			span.End, q.width = q.ready[len(q.ready)-1].offset+1, q.width/2
		} else if len(q.ready) < limit/2 {
			q.width *= 2
		}
		q.unread.Start = span.End
	}
	return err
}

func partitionOf(r *record.Record) topology.TopicPartition {
	return topology.TopicPartition{Topic: r.Topic, Partition: r.Partition}
}

// firstOffsets returns the offset of the first record in each span that has one.
func firstOffsets(ctx context.Context, log Log, spans consume.Spans) (inspect.Offsets, error) {
	const few = 16
	s, first := newScan(log, spans, false), make(inspect.Offsets)
	for open := slices.Collect(maps.Keys(spans)); len(open) > 0; {
		if err := s.refill(ctx, open, few); err != nil {
			return nil, err
		}
		open = slices.DeleteFunc(open, func(tp topology.TopicPartition) bool {
			q := s.queues[tp]
			if len(q.ready) > 0 {
				first[tp] = q.ready[0].offset
			}
			return !q.starved()
		})
	}
	return first, nil
}

// A comparison takes records from a partition's two queues until one is starved, or it is done.
type comparison interface {
	target() topology.TopicPartition
	advance(source, target *queue) (done bool)
}

// compare feeds the comparison of each partition of the source until it is done.
func compare[C comparison](ctx context.Context, source, target *scan, comparisons map[topology.TopicPartition]C) error {
	for open := slices.SortedFunc(maps.Keys(comparisons), topology.TopicPartition.Compare); len(open) > 0; {
		sources := turn(open, func(tp topology.TopicPartition) int64 {
			return max(source.size(tp), target.size(comparisons[tp].target()))
		})
		var targets []topology.TopicPartition
		for _, tp := range sources {
			targets = append(targets, comparisons[tp].target())
		}
		limit := max(maxDigests/len(sources), min(maxDigests, minTurn))
		reading, ctx := errgroup.WithContext(ctx)
		reading.Go(func() error { return source.refill(ctx, sources, limit) })
		reading.Go(func() error { return target.refill(ctx, targets, limit) })
		if err := reading.Wait(); err != nil {
			return err
		}
		open = slices.DeleteFunc(open, func(tp topology.TopicPartition) bool {
			c := comparisons[tp]
			done := c.advance(source.queue(tp), target.queue(c.target()))
			if done {
				delete(source.queues, tp)
				delete(target.queues, c.target())
			}
			return done
		})
	}
	return nil
}
