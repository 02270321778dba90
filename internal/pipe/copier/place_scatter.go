package copier

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// scatter places the group where a record may have gone to any partition. It starts at the last pair that has
// nothing unread before it, and goes further as far as a census, or else the timestamps, show that to be safe.
func (m *move) scatter(ctx context.Context) error {
	unread, firstUnread, whole := make(consume.Spans), maps.Clone(m.read), true
	for p, read := range m.read {
		if read < m.sources[m.sourceAt(p)].Start {
			whole = false
		} else {
			unread[m.sourceAt(p)], firstUnread[p] = consume.Span{Start: read, End: m.last().Source.Of(p)}, m.last().Source.Of(p)
		}
	}
	log := m.Sifted
	if m.copied.Transformed { // with other settings, earlier runs may have taken what these do not
		log, whole = m.Source, false
	}
	first, err := firstOffsets(ctx, log, unread)
	if err != nil {
		return err
	}
	for tp, offset := range first {
		firstUnread[tp.Partition] = offset
	}
	pair := m.pairs[0]
	for _, later := range m.pairs {
		if !anyOf(firstUnread, func(p int32, offset int64) bool { return later.Source.Of(p) > offset }) {
			pair = later
		}
	}
	for p := int32(0); ; p++ {
		if _, exists := m.targets[m.targetAt(p)]; !exists {
			break
		}
		m.places[p] = &place{offset: pair.Target.Of(p)}
	}
	if anyOf(m.read, func(p int32, read int64) bool { return read > pair.Source.Of(p) }) {
		if err := m.passRead(ctx, pair, whole); err != nil {
			return err
		}
	}
	for p, place := range m.places {
		if from, found := m.unproved(p); found && place.offset > max(m.pairs[from].Target.Of(p), m.floor(p)) {
			m.refusal = m.errUnproved(p)
		}
	}
	return nil
}

func anyOf(offsets map[int32]int64, test func(partition int32, offset int64) bool) bool {
	for p, offset := range offsets {
		if test(p, offset) {
			return true
		}
	}
	return false
}

// passRead moves the places on from a pair after which the group has read some records. whole says that
// the source still shows all that it has not, as they were copied.
func (m *move) passRead(ctx context.Context, pair topic.Pair, whole bool) (err error) {
	c := &census{oldest: math.MaxInt64}
	if whole {
		if c, err = m.count(ctx, pair); err != nil {
			return err
		}
	}
	if whole && c.proved() {
		for p, offset := range c.places {
			m.places[p].offset = offset
		}
		if c.repeats > 0 {
			m.warnings = append(m.warnings, event.Event{
				Kind: event.Warning, Topic: m.target, Group: m.group, Cause: event.InexactCommit, Count: int(c.repeats),
				Err: fmt.Errorf("%d records will repeat, because they follow unread ones from other partitions of the source", c.repeats),
			})
		}
		return nil
	}
	var byTime inspect.Offsets
	if whole && !m.copied.Retimed && c.oldest >= 0 && c.oldest < math.MaxInt64 {
		partitions := slices.DeleteFunc(slices.Collect(maps.Keys(m.targets)), func(tp topology.TopicPartition) bool { return tp.Topic != m.target })
		if byTime, err = consume.FirstAt(ctx, m.Target, partitions, time.UnixMilli(c.oldest)); err != nil {
			return m.Target.Config().Blame(err)
		}
	}
	for p, place := range m.places {
		end := m.last().Target.Of(p)
		place.offset, place.why = min(max(place.offset, byTime[m.targetAt(p)]), end), "the records have changed partitions"
		if place.repeats = end - place.offset; m.copied.Transformed {
			place.why = "a command or other settings may have changed the records"
		}
	}
	return nil
}

// census is what both sides hold from a pair on. A copy keeps the order of each source partition, so in a partition
// of the target a group has read all that comes before the first unread record from any of them.
type census struct {
	// stops has those first records, and each unread one whose key does not say where it went.
	stops    map[content]bool
	overflow bool
	// records and sum are those of the source less those of the target.
	records int64
	sum     uint64
	// places has the first stop in each partition, repeats counts the read records after
	// those, and oldest is the lowest timestamp of an unread one.
	places          map[int32]int64
	repeats, oldest int64
}

// proved reports whether the target has the same records as the source, each where its key belongs.
func (c *census) proved() bool { return !c.overflow && c.records == 0 && c.sum == 0 }

func (m *move) count(ctx context.Context, pair topic.Pair) (*census, error) {
	c := &census{stops: make(map[content]bool), places: make(map[int32]int64), oldest: math.MaxInt64}
	type placed struct {
		content
		partition int32
	}
	sources, begun := make(consume.Spans), make(map[[2]int32]bool)
	for p := range m.read {
		sources[m.sourceAt(p)] = consume.Span{Start: max(pair.Source.Of(p), m.sources[m.sourceAt(p)].Start), End: m.last().Source.Of(p)}
	}
	err := eachRecord(ctx, m.Sifted, sources, func(r *record.Record) {
		d, home := digestOf(r, m.copied.Retimed), m.Partitioner.Of(r.Key, len(m.places))
		c.records, c.sum = c.records+1, c.sum+maphash.Comparable(seed, placed{d.content, home})
		if r.Offset < m.read[r.Partition] {
			c.repeats++
			return
		}
		c.oldest = min(c.oldest, d.millis)
		if route := [2]int32{r.Partition, home}; home == record.AnyPartition || !begun[route] {
			if c.overflow = c.overflow || len(c.stops) > maxDigests+len(begun); !c.overflow {
				c.stops[d.content], begun[route] = true, true
			}
		}
	})
	if err != nil || c.overflow {
		return c, err
	}
	targets, foreign, stopped := make(consume.Spans), make([]gaps, len(m.places)), make([]bool, len(m.places))
	for p := range m.places {
		targets[m.targetAt(p)] = consume.Span{Start: max(pair.Target.Of(p), m.targets[m.targetAt(p)].Start), End: m.last().Target.Of(p)}
		foreign[p] = m.foreign(p)
	}
	return c, eachRecord(ctx, m.targetLog(), targets, func(r *record.Record) {
		if foreign[r.Partition].holds(r.Offset) {
			return
		}
		d, home := digestOf(r, m.copied.Retimed), r.Partition
		if m.Partitioner.Of(r.Key, len(m.places)) == record.AnyPartition {
			home = record.AnyPartition
		}
		c.records, c.sum = c.records-1, c.sum-maphash.Comparable(seed, placed{d.content, home})
		if stopped[r.Partition] = stopped[r.Partition] || c.stops[d.content]; !stopped[r.Partition] {
			c.places[r.Partition], c.repeats = r.Offset+1, c.repeats-1
		}
	})
}
