package copier

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/record"
)

// maxDigests is how many records of one side are in memory at a time.
var maxDigests = 512 << 10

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

func digestOf(r *record.Record) digest {
	d := digest{r.Offset, content{key: hashOf(r.Key), value: hashOf(r.Value), millis: r.Timestamp.UnixMilli()}}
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
	Side
	copier *Copier
	// copied makes it see the records as a copy would write them.
	copied bool
	queues map[int32]*queue

	// window has the times that bound the records.
	window consume.Options

	// limit is how many records a queue may hold in this round.
	limit      int
	overflowed map[int32]bool
}

func (c *Copier) newScan(side Side, spans consume.Spans) *scan {
	s := &scan{Side: side, copier: c, copied: side == c.Source, queues: make(map[int32]*queue)}
	for tp, span := range spans {
		s.queues[tp.Partition] = &queue{unread: span}
	}
	return s
}

// queue returns that of a partition, which is empty where this side lacks it.
func (s *scan) queue(partition int32) *queue {
	if s.queues[partition] == nil {
		s.queues[partition] = new(queue)
	}
	return s.queues[partition]
}

// refill reads some more of each partition that is starved.
func (s *scan) refill(ctx context.Context, partitions []int32) error {
	s.limit, s.overflowed = max(maxDigests/len(partitions), 2), make(map[int32]bool)
	spans := make(consume.Spans)
	for _, p := range partitions {
		if q := s.queue(p); q.starved() {
			span := q.unread
			q.ready, q.width = nil, max(q.width, int64(s.limit))
			span.End = min(span.End, span.Start+q.width)
			spans[s.partition(p)] = span
		}
	}
	if len(spans) == 0 {
		return nil
	}
	opts := consume.Options{Topics: []string{s.Topic}, Spans: spans, Start: s.window.Start, End: s.window.End, MaxBatch: s.copier.Consumer.MaxBatch, OutOfRange: consume.ResetFail}
	consumer, err := consume.New(ctx, s.Cluster, opts)
	if err == nil {
		err = consumer.Run(client.Signals{Stop: ctx, Abort: ctx}, consume.Batches(func(b *record.Batch) (err error) {
			if s.copied {
				err = s.copier.Sift(ctx, b)
			}
			for i := range b.Entries {
				s.add(&b.Entries[i].Record)
			}
			return err
		}))
	}
	if err != nil && fault.CauseOf(err) == event.OutOfRange {
		err = hint.With(err, "retention has removed records meanwhile; run this again")
	}
	if err != nil {
		return s.blame(err)
	}
	for tp, span := range spans {
		q := s.queues[tp.Partition]
		if s.copied {
			s.copier.compared.Add(int64(len(q.ready)))
		}
		if s.overflowed[tp.Partition] {
			span.End, q.width = q.ready[len(q.ready)-1].offset+1, q.width/2
		} else if len(q.ready) < s.limit/2 {
			q.width *= 2
		}
		q.unread.Start = span.End
	}
	return nil
}

// add queues a record. Of too many it keeps the first.
func (s *scan) add(r *record.Record) {
	q := s.queues[r.Partition]
	if len(q.ready) == s.limit {
		s.overflowed[r.Partition] = true
		return
	}
	d := digestOf(r)
	if s.copier.Restamp {
		d.millis = -1
	}
	q.ready = append(q.ready, d)
}

// each gives visit the records of each partition in order, until it has had enough of that.
func (s *scan) each(ctx context.Context, visit func(partition int32, d digest) (more bool)) error {
	for open := slices.Sorted(maps.Keys(s.queues)); len(open) > 0; {
		if err := s.refill(ctx, open); err != nil {
			return err
		}
		open = slices.DeleteFunc(open, func(p int32) bool {
			q := s.queues[p]
			for len(q.ready) > 0 && visit(p, q.ready[0]) {
				q.pop()
			}
			return !q.starved()
		})
	}
	return nil
}

// A comparison takes records from a partition's two queues until one is starved, or it is done.
type comparison interface {
	advance(source, target *queue) (done bool)
}

// compare feeds each comparison until it is done.
func compare[C comparison](ctx context.Context, source, target *scan, comparisons map[int32]C) error {
	for open := slices.Sorted(maps.Keys(comparisons)); len(open) > 0; {
		reading, ctx := errgroup.WithContext(ctx)
		for _, s := range []*scan{source, target} {
			reading.Go(func() error { return s.refill(ctx, open) })
		}
		if err := reading.Wait(); err != nil {
			return err
		}
		open = slices.DeleteFunc(open, func(p int32) bool {
			done := comparisons[p].advance(source.queue(p), target.queue(p))
			if done {
				delete(source.queues, p)
				delete(target.queues, p)
			}
			return done
		})
	}
	return nil
}
