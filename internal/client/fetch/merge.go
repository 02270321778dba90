package fetch

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/record"
)

const (
	// mergeBudget is shared among the lanes. Each is fetched for while it has less than its share.
	mergeBudget = 16 << 20
	// pausedWait is how long a fetch may be held while it leaves out a full lane, which may soon need the connection.
	pausedWait = 50 * time.Millisecond
)

// merge puts the records of all partitions into the order of their timestamps. Only the
// goroutine that calls Next touches it.
type merge struct {
	lanes map[*partition]*lane
	// heads has the lanes that have a page, the earliest first. The partitions of the
	// others had nothing more to read at the time horizon.
	heads   []*lane
	horizon time.Time
	// item is the last one given out, which was from the first of heads.
	item Item
}

// lane is what has come for one partition. Its items have their own memory, since
// one that waits long for its turn would otherwise hold a whole answer.
type lane struct {
	*partition
	items []*Item
	// pull decodes the next page of the first item, and rest is what is left of that page.
	pull  func() (error, bool)
	stop  func()
	page  Page
	rest  Page
	fault error
	ready bool
}

// share is how many bytes a lane may have. It needs f.mu.
func (f *Fetcher) share() int { return mergeBudget / len(f.partitions) }

// nextByTime returns the records that come before those of every other partition, or
// nil where one may yet turn out to have an earlier record.
func (f *Fetcher) nextByTime() *Item {
	m := &f.merge
	if m.item.source != nil {
		f.advance()
	}
	if fresh := f.fillLanes(); fresh || !f.due() {
		if f.rank(); !f.due() {
			return nil
		}
	}
	l, n := m.heads[0], 0
	for n < len(l.rest.Entries) && (len(m.heads) == 1 || l.compare(n, m.heads[1]) < 0) {
		n++
	}
	m.item = Item{TopicPartition: l.TopicPartition, Err: l.fault, source: l.partition, decoded: l.rest.cut(n)}
	signal(f.ready)
	return &m.item
}

// due reports whether the first of heads was in its log before the idle partitions were last seen to be so.
func (f *Fetcher) due() bool {
	if len(f.merge.heads) == 0 {
		return false
	}
	l := f.merge.heads[0]
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.partitions[l.TopicPartition] == l.partition && (l.fault != nil || !l.items[0].seenAt.After(f.merge.horizon))
}

// fillLanes moves the queue into the lanes, and reports whether it had anything.
func (f *Fetcher) fillLanes() (fresh bool) {
	for it := f.nextInQueue(); it != nil; it = f.nextInQueue() {
		for i := range it.batches {
			it.batches[i].raw = bytes.Clone(it.batches[i].raw)
		}
		l := f.merge.lanes[it.source]
		if l == nil {
			l = &lane{partition: it.source}
			f.merge.lanes[it.source] = l
		}
		f.mu.Lock()
		l.items, l.queued, fresh = append(l.items, it), l.queued+1, true
		f.mu.Unlock()
	}
	return fresh
}

// rank works out heads and horizon afresh.
func (f *Fetcher) rank() {
	m := &f.merge
	for _, l := range m.lanes {
		if !l.ready {
			f.turnPage(l)
		}
	}
	m.heads, m.horizon = m.heads[:0], time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	for p, l := range m.lanes {
		if f.partitions[p.TopicPartition] != p {
			l.close()
			delete(m.lanes, p)
		}
	}
	for _, p := range f.partitions {
		if l := m.lanes[p]; l != nil && l.ready {
			m.heads = append(m.heads, l)
		} else {
			m.await(p)
		}
	}
	slices.SortFunc(m.heads, func(a, b *lane) int { return a.compare(0, b) })
}

// await brings the horizon back to the last time at which p had nothing more. An open
// transaction may hide earlier records. It needs f.mu.
func (m *merge) await(p *partition) {
	switch drained := p.queued == 0 && !p.stopped; {
	case drained && p.finished():
	case !drained || !p.caughtUp() || p.From.Offset < p.highWatermark:
		m.horizon = time.Time{}
	case p.emptyAt.Before(m.horizon):
		m.horizon = p.emptyAt
	}
}

// advance gives the lane of the last item its new place.
func (f *Fetcher) advance() {
	m, l := &f.merge, f.merge.heads[0]
	if m.item, m.heads = (Item{}), slices.Delete(m.heads, 0, 1); len(l.rest.Entries) == 0 {
		f.turnPage(l)
	}
	if l.ready {
		i, _ := slices.BinarySearchFunc(m.heads, l, func(a, b *lane) int { return a.compare(0, b) })
		m.heads = slices.Insert(m.heads, i, l)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	m.await(l.partition)
}

// turnPage makes the lane ready with its next page or its fault, if it has one. Nothing follows a fault.
func (f *Fetcher) turnPage(l *lane) {
	for l.ready = false; len(l.items) > 0 && l.fault == nil; {
		it := l.items[0]
		if l.pull == nil {
			l.pull, l.stop = iter.Pull(it.pages(&l.page, l.End))
		}
		if l.fault, l.ready = l.pull(); l.ready {
			l.rest = l.page
			return
		}
		f.mu.Lock()
		l.pull, l.items[0], l.items, l.queued, l.kept = nil, nil, l.items[1:], l.queued-1, l.kept-it.size
		if f.partitions[l.TopicPartition] == l.partition && l.kept < f.share() && l.kept+it.size >= f.share() {
			signal(f.wake)
		}
		f.mu.Unlock()
	}
}

// pages yields nil for each page that it has decoded, and at last any fault. A page stays
// valid while other items are read, so no batch may use the shared buffer.
func (it *Item) pages(page *Page, end int64) iter.Seq[error] {
	return func(yield func(error) bool) {
		err, more := it.Err, true
		for i := 0; i < len(it.batches) && err == nil && more; i++ {
			one := Item{TopicPartition: it.TopicPartition, from: it.from, batches: []batch{it.batches[i]}, decompressor: &decompressor{limit: it.decompressor.limit}}
			if b := &one.batches[0]; b.codec() != kgo.CodecNone {
				if records, err := it.decompressor.Decompress(b.raw[recordsAt:], b.codec()); err == nil { // Read meets an error again
					b.records = bytes.Clone(records)
				}
			}
			err = one.Read(page, end, func() bool {
				more = yield(nil)
				return more
			})
		}
		if page.Entries = page.Entries[:0]; err != nil && more {
			yield(err)
		}
	}
}

func (l *lane) close() {
	if l.stop != nil {
		l.stop()
	}
}

// compare orders the lane's record i and the next of another lane. On a tie the lower partition
// comes first, since added partitions take keys from it more often than the other way round.
func (l *lane) compare(i int, other *lane) int {
	if order := cmp.Compare(l.millis(i), other.millis(0)); order != 0 {
		return order
	}
	return l.Compare(other.TopicPartition)
}

// millis puts first a page that has no records.
func (l *lane) millis(i int) int64 {
	if len(l.rest.Entries) == 0 {
		return math.MinInt64
	}
	return l.rest.Entries[i].Timestamp.UnixMilli()
}

// cut removes the first n entries, and returns them as a page.
func (p *Page) cut(n int) Page {
	first := *p
	if first.Entries, p.Entries = p.Entries[:n:n], p.Entries[n:]; len(p.Entries) > 0 {
		first.Next.Offset = p.Entries[0].Offset
	}
	return first
}

// readDecoded is Read for an item of a merge.
func (it *Item) readDecoded(page *Page, end int64, yield func() bool) {
	rest := &it.decoded
	if i := slices.IndexFunc(rest.Entries, func(e record.Entry) bool { return e.Offset >= end }); i >= 0 {
		rest.Entries = rest.Entries[:i]
	}
	for more := true; more; more = yield() && len(rest.Entries) > 0 {
		rest.Room = page.Room
		*page = rest.cut(min(len(rest.Entries), cmp.Or(page.Room, pageRecords)))
		page.Next.Offset = min(page.Next.Offset, end)
	}
}
