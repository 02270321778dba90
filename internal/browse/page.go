package browse

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"ksteady/internal/browse/view"
	"ksteady/internal/client/consume"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

const (
	// markerRoom is added to the first offsets read of a partition, for what is no record.
	markerRoom = 8
	// maxRound is about how many offsets are searched before the matches among them are shown.
	maxRound = 1 << 20
)

// direction is the sign of a move through time.
type direction int64

const (
	older direction = -1
	newer direction = 1
)

// candidate is a match that waits for its turn. The lowest rank is next.
type candidate struct {
	view.Row
	rank int64
}

// lane is what a page may take from one partition.
type lane struct {
	topology.TopicPartition
	// queue has the nearest match first, and beyond it lies unread, of about the rank edge.
	queue  []candidate
	unread consume.Span
	edge   int64
}

func (l *lane) starved() bool { return len(l.queue) == 0 && l.unread.Start < l.unread.End }

func (l *lane) rank() int64 {
	if len(l.queue) > 0 {
		return l.queue[0].rank
	}
	return l.edge
}

// Older implements view.Window.
func (w *Window) Older(ctx context.Context) error {
	return w.turn(ctx, func() error { return w.page(ctx, older) })
}

// Newer implements view.Window. At the end, it looks whether that has moved.
func (w *Window) Newer(ctx context.Context) error {
	return w.turn(ctx, func() error {
		if w.State().AtEnd {
			if err := w.measure(ctx); err != nil {
				return err
			}
		}
		return w.page(ctx, newer)
	})
}

// page merges the partitions, and reads ever longer stretches of those that hold it up.
func (w *Window) page(ctx context.Context, d direction) (err error) {
	var lanes []*lane
	for _, tp := range slices.SortedFunc(maps.Keys(w.bounds), topology.TopicPartition.Compare) {
		unread := consume.Span{Start: w.bounds[tp].Start, End: w.held[tp].Start}
		if d == newer {
			unread = consume.Span{Start: w.held[tp].End, End: w.bounds[tp].End}
		}
		lanes = append(lanes, &lane{TopicPartition: tp, unread: unread, edge: math.MinInt64})
	}
	if d == older { // so that a tie is settled alike in both directions
		slices.Reverse(lanes)
	}
	width := int64(min(pageRows, 4*pageRows/max(len(lanes), 1)) + markerRoom)
	for room := pageRows; room > 0 && err == nil; {
		starved := slices.DeleteFunc(slices.Clone(lanes), func(l *lane) bool { return !l.starved() })
		if len(starved) == 0 {
			break
		}
		err = w.feed(ctx, d, starved, width)
		rows := merge(lanes, room, err == nil)
		room, width = room-len(rows), min(8*width, max(maxRound/int64(len(starved)), pageRows))
		w.change(func() {
			for _, l := range lanes {
				w.held[l.TopicPartition] = l.extend(w.held[l.TopicPartition], d)
			}
			w.add(d, rows)
		})
	}
	return err
}

// merge takes up to n rows in turn. With wait, it stops where one that has not been read may be next.
func merge(lanes []*lane, n int, wait bool) (rows []view.Row) {
	for len(rows) < n {
		var next *lane
		for _, l := range lanes {
			if (len(l.queue) > 0 || wait && l.starved()) && (next == nil || l.rank() < next.rank()) {
				next = l
			}
		}
		if next == nil || next.starved() {
			break
		}
		rows, next.queue = append(rows, next.queue[0].Row), next.queue[1:]
	}
	return rows
}

// extend returns held with all that the lane has given up.
func (l *lane) extend(held consume.Span, d direction) consume.Span {
	switch {
	case d == newer && len(l.queue) > 0:
		held.End = l.queue[0].Offset
	case d == newer:
		held.End = l.unread.Start
	case len(l.queue) > 0:
		held.Start = l.queue[0].Offset + 1
	default:
		held.Start = l.unread.End
	}
	return held
}

// stretch is what one read has found in one partition.
type stretch struct {
	// rows has the page of matches that is nearest to the window, by offset. more is true where there were others.
	rows []view.Row
	more bool
	// farthest is the time of the record at the other end, where read is true.
	farthest int64
	read     bool
}

func (s *stretch) take(d direction, entries []record.Entry) {
	for i := range entries {
		e := &entries[i]
		if d == newer || !s.read {
			s.farthest, s.read = e.Timestamp.UnixMilli(), true
		}
		switch {
		case e.Outcome != 0:
		case len(s.rows) < pageRows:
			s.rows = append(s.rows, rowOf(e))
		case d == older:
			s.rows, s.more = append(s.rows[1:], rowOf(e)), true
		default:
			s.more = true
		}
	}
}

// feed reads the next offsets of some lanes. After an error, nothing has changed.
func (w *Window) feed(ctx context.Context, d direction, lanes []*lane, width int64) error {
	opts, found := w.options(), make(map[int32]*stretch)
	opts.Spans = make(consume.Spans)
	for _, l := range lanes {
		span := consume.Span{Start: max(l.unread.End-width, l.unread.Start), End: l.unread.End}
		if d == newer {
			span = consume.Span{Start: l.unread.Start, End: min(l.unread.Start+width, l.unread.End)}
		}
		opts.Spans[l.TopicPartition], found[l.Partition] = span, new(stretch)
	}
	reader, err := w.Log.Open(ctx, opts)
	if err != nil {
		return err
	}
	w.change(func() { w.paging = reader })
	var tally view.Tally
	err = run(ctx, reader, func(b *record.Batch) error {
		if len(b.Entries) == 0 {
			return nil
		}
		tp := partitionOf(&b.Entries[0].Record)
		err := w.sift(ctx, b, w.searched[tp], &tally)
		found[tp.Partition].take(d, b.Entries)
		return err
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.paging = nil; cmp.Or(err, context.Cause(ctx)) != nil {
		return cmp.Or(err, context.Cause(ctx))
	}
	w.count(tally)
	for _, l := range lanes {
		span, before := opts.Spans[l.TopicPartition], w.searched[l.TopicPartition]
		w.searched[l.TopicPartition] = consume.Span{Start: min(before.Start, span.Start), End: max(before.End, span.End)}
		l.refill(d, span, found[l.Partition])
	}
	return nil
}

// refill queues the matches of a span.
func (l *lane) refill(d direction, span consume.Span, s *stretch) {
	if d == older {
		slices.Reverse(s.rows)
	}
	if s.more {
		last := &s.rows[len(s.rows)-1]
		span, s.farthest = consume.Span{Start: last.Offset, End: last.Offset + 1}, last.Timestamp.UnixMilli()
	}
	if d == older {
		l.unread.End = span.Start
	} else {
		l.unread.Start = span.End
	}
	if s.read {
		l.edge = int64(d) * s.farthest
	}
	l.queue = make([]candidate, len(s.rows))
	for i, row := range s.rows {
		l.queue[i] = candidate{row, int64(d) * row.Timestamp.UnixMilli()}
	}
	rankStrays(l.queue)
}

// rankStrays ranks each record whose timestamp is out of line no later than the next that is in line,
// so that it does not hold back its partition. In line are the most records that are in order.
func rankStrays(queue []candidate) {
	// chain has the length of the longest run in order that starts with each.
	chain, longest := make([]int, len(queue)), 0
	for i := range slices.Backward(queue) {
		chain[i] = 1
		for j := i + 1; j < len(queue); j++ {
			if queue[j].rank >= queue[i].rank {
				chain[i] = max(chain[i], chain[j]+1)
			}
		}
		longest = max(longest, chain[i])
	}
	strays, last := 0, int64(math.MinInt64)
	for i, c := range queue {
		if chain[i] == longest && c.rank >= last {
			for ; strays < i; strays++ {
				queue[strays].rank = min(queue[strays].rank, c.rank)
			}
			strays, last, longest = i+1, c.rank, longest-1
		}
	}
}
