package topic

import (
	"cmp"
	"container/heap"
	"errors"
	"unsafe"

	"ksteady/internal/client/consume"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// sortBudget is how many bytes of records a Sorted holds.
const sortBudget = 32 << 20

// Sorted is a pipe.Source that merges by time the records which the stages pass, keeping the order
// of each partition. A merge of all records would let one that is not wanted, and whose time is
// out of order, hold back those behind it. So it merges again, as many as it can hold.
type Sorted struct {
	*Source
	// N, unless zero, is how many to write. No stage may limit them.
	N int64

	flow          *pipe.Flow
	queues        map[topology.TopicPartition]*queue
	heads         heads
	size          int
	held, written int64
}

// Read implements pipe.Source.
func (s *Sorted) Read(f *pipe.Flow) error {
	s.flow, s.queues = f, make(map[topology.TopicPartition]*queue)
	opts := s.options(f)
	opts.Limit, opts.ByTime = 0, s.Archive == nil
	err := s.read(f, opts, consume.Batches(s.take))
	if err == nil {
		err = s.release(0)
	}
	passOver(f, int(s.held))
	return cmp.Or(f.Commit(nil), err)
}

func (s *Sorted) take(b *record.Batch) error {
	if err := s.flow.Sift(b); err != nil {
		return err
	}
	for i := range b.Entries {
		e := &b.Entries[i]
		tp := topology.TopicPartition{Topic: e.Topic, Partition: e.Partition}
		if e.Undecode(); s.queues[tp] == nil {
			s.queues[tp] = new(queue)
		}
		q := s.queues[tp]
		if *q = append(*q, e.Clone()); len(*q) == 1 {
			heap.Push(&s.heads, q)
		}
		s.size, s.held = s.size+memoryOf(&e.Record), s.held+1
	}
	if s.size > sortBudget && s.Archive != nil {
		return hint.With(errors.New("too many records of the archive match to sort them"), "take fewer, with a filter or with {since} and {until}")
	}
	return s.release(sortBudget)
}

func memoryOf(r *record.Record) int { return r.Size() + 2*int(unsafe.Sizeof(*r)) }

// release writes the earliest records, until those that are held fit into size.
func (s *Sorted) release(size int) (err error) {
	for s.size > size && err == nil {
		if s.N > 0 && s.written == s.N {
			return consume.ErrEnough
		}
		q := s.heads[0]
		r := (*q)[0]
		if (*q)[0], *q = (record.Record{}), (*q)[1:]; len(*q) == 0 {
			heap.Pop(&s.heads)
		} else {
			heap.Fix(&s.heads, 0)
		}
		s.size, s.held, s.written = s.size-memoryOf(&r), s.held-1, s.written+1
		if err = s.flow.Write(batchOf(r)); err == nil && s.flow.Room() <= 0 {
			err = s.flow.Commit(nil)
		}
	}
	return err
}

// queue is the records of one partition.
type queue []record.Record

// heads is a heap of the queues that have records, whose first has the earliest.
type heads []*queue

func (h *heads) Len() int           { return len(*h) }
func (h *heads) Less(i, j int) bool { return compareAges(&(*(*h)[i])[0], &(*(*h)[j])[0]) < 0 }
func (h *heads) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *heads) Push(q any)         { *h = append(*h, q.(*queue)) }

func (h *heads) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
