// Package fetch reads partitions from their brokers, routed by the snapshot.
//
// It holds batches as they came, compressed, within one memory budget. The next
// fetch goes out as soon as the batch headers give the next offset, while other
// cores decompress the batches that are next in turn.
package fetch

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/topology"
)

const (
	// maxBudget bounds the answers that are on their way, or wait to be read.
	maxBudget = 40 << 20
	// itemBytes is how much of an answer makes one item, if its batches are smaller.
	itemBytes = 128 << 10
	// maxAhead bounds how many items are decompressed ahead of their turn.
	maxAhead = 4
)

// OutOfRangeError says that the leader does not have an offset.
type OutOfRangeError struct{ Offset int64 }

func (e OutOfRangeError) Error() string { return fmt.Sprintf("offset %d is not in the log", e.Offset) }

// DivergedError says that a new leader lacks the records from To up to From.
type DivergedError struct {
	From int64
	To   kgo.EpochOffset
}

func (DivergedError) Error() string {
	return "the new leader's log lacks records that were already read"
}

// Options configures a Fetcher.
type Options struct {
	Uncommitted bool
	// Rack lets a leader name a replica to read from, for RackFor at a time.
	Rack    string
	RackFor time.Duration
	// Wait is how long a broker that has nothing new may hold a fetch.
	Wait time.Duration
	// MaxBytes and PartitionBytes, where set, bound one answer and one partition in it.
	MaxBytes, PartitionBytes int32
	// MaxBatch is how large a batch may be once decompressed.
	MaxBatch int
	// ByTime makes Next merge the partitions by timestamp, keeping the order of each.
	// The goroutine that calls Next must then be the one to call Close.
	ByTime bool
	// Packed says that the items will be read with ReadPacked.
	Packed bool
}

// Fetcher fetches the partitions that it is given. One goroutine calls Next, and
// any may call the rest.
type Fetcher struct {
	cluster      *client.Cluster
	opts         Options
	decompressor decompressor
	ctx          context.Context
	cancel       context.CancelFunc
	running      sync.WaitGroup
	wake, ready  chan struct{}
	merge        merge

	mu         sync.Mutex
	partitions map[topology.TopicPartition]*partition
	brokers    map[connection]*broker
	queue      []*Item
	reading    *Item
	arenas     [][]byte // that are free
	// held is the bytes of the answers in the queue, and reserved of those to come.
	held, reserved int
	turn           uint64
	// connections is how many each broker has. It is 0, which stands for one, until that is decided.
	connections int
	// routed counts the partitions that each broker has been given.
	routed map[int32]int
}

// New returns a Fetcher with no partitions.
func New(cluster *client.Cluster, opts Options) *Fetcher {
	f := &Fetcher{
		cluster: cluster, opts: opts, decompressor: decompressor{limit: cmp.Or(opts.MaxBatch, DefaultMaxBatch)},
		wake: make(chan struct{}, 1), ready: make(chan struct{}, 1), merge: merge{lanes: make(map[*partition]*lane)},
		partitions: make(map[topology.TopicPartition]*partition), brokers: make(map[connection]*broker), routed: make(map[int32]int),
	}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	f.running.Go(f.run)
	return f
}

// Close ends every fetch, without waiting for any broker.
func (f *Fetcher) Close() {
	f.cancel()
	f.running.Wait()
	for _, l := range f.merge.lanes {
		l.close()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, b := range f.brokers {
		b.disconnect()
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Assignment says what to fetch of a partition.
type Assignment struct {
	topology.TopicPartition
	ID topology.TopicID
	// From has the leader epoch of the record before it, or -1. An offset of -1
	// is the start of the log.
	From kgo.EpochOffset
	// End is an offset that need not be fetched.
	End int64
}

// Assign starts to fetch partitions, and drops whatever had come for them before.
func (f *Fetcher) Assign(assignments ...Assignment) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range assignments {
		f.remove(a.TopicPartition)
		f.turn++
		f.partitions[a.TopicPartition] = &partition{Assignment: a, turn: f.turn, preferred: topology.None, checkedEpoch: -1}
	}
	signal(f.wake)
}

// Remove stops fetching partitions, and drops what has come for them.
func (f *Fetcher) Remove(partitions ...topology.TopicPartition) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, tp := range partitions {
		// One that has been fetched to its end leaves nothing to schedule, but for its share of a merge.
		if p := f.partitions[tp]; p != nil && (!p.finished() || f.opts.ByTime) {
			signal(f.wake)
		}
		f.remove(tp)
	}
}

func (f *Fetcher) remove(tp topology.TopicPartition) {
	if p := f.partitions[tp]; p != nil {
		p.release()
		delete(f.partitions, tp)
	}
}

// Ready receives a value after every answer, and while Next has more.
func (f *Fetcher) Ready() <-chan struct{} { return f.ready }

// Next returns the item whose turn it is, or nil. The one before must no longer be used.
func (f *Fetcher) Next() *Item {
	if f.opts.ByTime {
		return f.nextByTime()
	}
	return f.nextInQueue()
}

func (f *Fetcher) nextInQueue() *Item {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.finishItem(); len(f.queue) > 0; f.finishItem() {
		f.reading, f.queue[0], f.queue = f.queue[0], nil, f.queue[1:]
		if f.partitions[f.reading.TopicPartition] == f.reading.source {
			f.decompressAhead()
			signal(f.ready)
			return f.reading
		}
	}
	return nil
}

func (f *Fetcher) finishItem() {
	it := f.reading
	if it == nil {
		return
	}
	it.source.queued--
	if f.reading, f.held = nil, f.held-it.holds; it.holds > 0 {
		signal(f.wake)
	}
	if it.ahead != nil {
		<-it.ahead // an item that was passed over may still be reading its answer
		f.arenas = append(f.arenas, it.arena)
	}
	it.buffer.release()
}

func (f *Fetcher) decompressAhead() {
	for _, it := range f.queue[:min(len(f.queue), runtime.GOMAXPROCS(0), maxAhead)] {
		if it.ahead != nil || f.opts.ByTime || f.opts.Packed || !slices.ContainsFunc(it.batches, func(b batch) bool { return b.codec() != kgo.CodecNone }) {
			continue
		}
		if last := len(f.arenas) - 1; last >= 0 {
			it.arena, f.arenas = f.arenas[last], f.arenas[:last]
		} else {
			it.arena = make([]byte, 0, arenaSize)
		}
		it.ahead = make(chan struct{})
		f.running.Go(it.decompressAhead)
	}
}

// enqueue cuts a partition's batches into items.
func (f *Fetcher) enqueue(p *partition, batches []batch, lookedAt time.Time) {
	for len(batches) > 0 {
		n, size := fitting(batches)
		if batches[n-1].next.Offset > p.seenEnd {
			p.seenEnd, p.seenAt = p.visibleEnd, lookedAt
		}
		f.push(p, &Item{from: p.From.Offset, batches: batches[:n], size: size, seenAt: p.seenAt})
		p.From, batches = batches[n-1].next, batches[n:]
	}
}

// fitting returns how many of the batches make the next item, and their size.
func fitting(batches []batch) (n, size int) {
	for n, size = 1, len(batches[0].raw); n < len(batches) && size+len(batches[n].raw) <= itemBytes; n++ {
		size += len(batches[n].raw)
	}
	return n, size
}

// stop ends the fetching of a partition. Its reader is told why, in turn.
func (f *Fetcher) stop(p *partition, why error) {
	p.stopped = true
	f.push(p, &Item{Err: why})
}

func (f *Fetcher) push(p *partition, it *Item) {
	it.TopicPartition, it.source, it.decompressor = p.TopicPartition, p, &f.decompressor
	f.queue = append(f.queue, it)
	if p.queued++; f.opts.ByTime {
		p.kept += it.size
	}
}

// Status is how a partition stands.
type Status struct {
	Assigned bool
	// Offset is the next to fetch. Reached is true where a broker has accepted
	// it, and all before it has been read.
	Offset  int64
	Reached bool
	// EmptyAt is the last time at which a broker is known to have had nothing
	// more. It is zero unless Reached.
	EmptyAt time.Time
	// Held counts the offsets to read that an open transaction keeps back, which
	// it does from StableOffset on. Both are zero unless EmptyAt is set.
	Held, StableOffset int64
	// HighWatermark is as of the last answer.
	HighWatermark int64
	// Err is why it is held up. Only a good answer clears it.
	Err error
}

// Status returns how a partition stands, or the zero Status for one that is not assigned.
func (f *Fetcher) Status(tp topology.TopicPartition) (s Status) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p := f.partitions[tp]; p != nil {
		s = Status{Assigned: true, Offset: p.From.Offset, Reached: p.answered && p.queued == 0 && !p.stopped, HighWatermark: p.highWatermark, Err: p.err}
		if s.Reached && p.caughtUp() {
			s.EmptyAt, s.StableOffset = p.emptyAt, p.visibleEnd
			s.Held = max(min(p.highWatermark, p.End)-p.From.Offset, 0)
		}
	}
	return s
}
