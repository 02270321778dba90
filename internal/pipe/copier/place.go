package copier

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/topic"
)

// move works out where one group belongs on the target. It starts from a pair of offsets that
// the copy has kept, and goes past that only over records which the group is shown to have read.
type move struct {
	*Groups
	group string
	// from has its commits on the source, and before those on the target.
	from, before inspect.Commits
	// read has how far it has come in each partition that was copied.
	read     map[int32]int64
	places   map[int32]*place
	warnings []event.Event
}

// place is a commit in a partition of the target.
type place struct {
	offset int64
	// repeats is the most records after it that the group has read, and why says how that comes.
	repeats int64
	why     string
}

func (m *move) plan(ctx context.Context) error {
	find := m.follow
	if m.scattered() {
		find = m.scatter
	}
	if err := m.findRead(); err != nil {
		return err
	}
	if err := find(ctx); err != nil {
		return err
	}
	return m.check(ctx)
}

func (m *move) last() topic.Pair {
	return m.copied.Copies[m.Source.Topic].Pairs[len(m.copied.Copies[m.Source.Topic].Pairs)-1]
}

// findRead refuses a group that has yet to read records which the target was never given.
func (m *move) findRead() error {
	m.read = make(map[int32]int64)
	for _, at := range m.copied.Position[m.Source.Topic].Topic.Partitions {
		tp := m.Source.partition(at.Partition)
		commit, has := m.from[tp]
		_, onTarget := m.before[m.Target.partition(at.Partition)]
		undelivered, failed := m.last().Undelivered[at.Partition]
		switch read := max(commit.Offset, m.sources[tp].Start); {
		case !has && !onTarget && !m.scattered():
			continue
		case has && read < at.Start:
			return hint.With(fmt.Errorf("%s has yet to read offsets %d to %d of %s, which the copy left out", m.group, read, at.Start-1, tp),
				"let it read them on the source first, or copy from an earlier start")
		case failed && read <= undelivered:
			return hint.With(fmt.Errorf("%s has yet to read %s offset %d, which is not in the target", m.group, tp, undelivered),
				"let the group read past it on the source first")
		case commit.Offset > at.Offset:
			m.warnings = append(m.warnings, m.warning(tp, commit.Offset-at.Offset, "it has read past the end of the copy"))
		}
		m.read[at.Partition] = min(max(commit.Offset, at.Start), at.Offset)
	}
	return nil
}

// floor returns the offset of a target partition before which no record is left for the group to read.
func (m *move) floor(partition int32) int64 {
	tp := m.Target.partition(partition)
	return max(m.before[tp].Offset, m.targets[tp].Start)
}

// unproved returns the first pair after which other writers' records may lie unnoticed above the floor.
func (m *move) unproved(partition int32) (pair int, found bool) {
	i := slices.IndexFunc(m.copied.Copies[m.Source.Topic].Pairs, func(p topic.Pair) bool { return p.Unproved && p.Target.Of(partition) >= m.floor(partition) })
	return i - 1, i > 0
}

func (m *move) errUnproved(partition int32) error {
	return hint.With(fmt.Errorf("the job cannot tell its own records in %s from those of other writers, so %s might skip some", m.Target.partition(partition), m.group),
		"choose the group's place there with 'ksteady seek %s %s'", m.group, m.Target.Topic)
}

// foreign returns the offsets of a target partition that the copy did not write, in order.
func (m *move) foreign(partition int32) (spans []consume.Span) {
	for _, pair := range m.copied.Copies[m.Source.Topic].Pairs {
		spans = append(spans, pair.Foreign[partition]...)
	}
	return spans
}

// firstOwn returns the first offset from the given one on that the copy may have written.
func (m *move) firstOwn(partition int32, offset int64) int64 {
	for _, span := range m.foreign(partition) {
		if span.Start <= offset && offset < span.End {
			offset = span.End
		}
	}
	return offset
}

// follow places the group where records have kept their partitions and their content.
func (m *move) follow(ctx context.Context) error {
	pairs, sources, targets, walks := m.copied.Copies[m.Source.Topic].Pairs, make(consume.Spans), make(consume.Spans), make(map[int32]*walk)
	for p, read := range m.read {
		after := slices.IndexFunc(pairs, func(pair topic.Pair) bool { return pair.Source.Of(p) > read })
		from, to := len(pairs)-1, m.last()
		if after > 0 {
			from, to = after-1, pairs[after]
		}
		w := &walk{foreign: m.foreign(p)}
		if unproved, found := m.unproved(p); found && unproved <= from {
			from, w.needed = unproved, true
		}
		source, target := m.sources[m.Source.partition(p)], m.targets[m.Target.partition(p)]
		w.offset, w.end, w.whole = pairs[from].Target.Of(p), to.Target.Of(p), pairs[from].Source.Of(p) >= min(source.Start, read)
		if walks[p] = w; pairs[from].Source.Of(p) == read {
			continue
		}
		// Without the first record after the pair, a walk could take later ones that are alike for those read.
		if w.whole = w.whole && m.firstOwn(p, w.offset) >= target.Start; w.whole {
			sources[m.Source.partition(p)] = consume.Span{Start: pairs[from].Source.Of(p), End: read}
			targets[m.Target.partition(p)] = consume.Span{Start: max(w.offset, target.Start), End: min(w.end+1, target.End)}
		}
	}
	if err := compare(ctx, m.newScan(m.Source, sources), m.newScan(m.Target, targets), walks); err != nil {
		return err
	}
	for p, w := range walks {
		if m.places[p] = (&place{offset: w.offset}); !w.whole && w.needed {
			return m.errUnproved(p)
		} else if !w.whole {
			m.places[p].repeats, m.places[p].why = w.end-w.offset, "retention or compaction has left the two sides with other records there"
		}
	}
	return nil
}

// walk passes over the records of the target for as long as they are those that a group has read on the source.
type walk struct {
	// offset follows the last of them, and end is the furthest that it can belong.
	offset, end int64
	foreign     []consume.Span
	// whole stays true where all are found. With needed, nothing less will do.
	whole, needed bool
}

func (w *walk) advance(source, target *queue) (done bool) {
	for len(source.ready) > 0 && len(target.ready) > 0 {
		written := target.ready[0]
		for len(w.foreign) > 0 && w.foreign[0].End <= written.offset {
			w.foreign = w.foreign[1:]
		}
		if len(w.foreign) == 0 || written.offset < w.foreign[0].Start {
			if written.content != source.ready[0].content {
				w.whole = false
				return true
			}
			w.offset = written.offset + 1
			source.pop()
		}
		target.pop()
	}
	if len(source.ready) == 0 || target.starved() {
		return len(source.ready) == 0 && !source.starved()
	}
	w.whole = false
	return true
}

// scatter places the group where a record may have gone to any partition: at the last pair
// that has nothing unread before it, or later where timestamps show that to be safe.
func (m *move) scatter(ctx context.Context) error {
	unread, timed, oldest, begun := make(consume.Spans), !m.copied.Transformed && !m.Restamp, int64(math.MaxInt64), false
	firstUnread := maps.Clone(m.read)
	for p, read := range m.read {
		begun = begun || read > m.copied.Copies[m.Source.Topic].Pairs[0].Source.Of(p)
		if read < m.sources[m.Source.partition(p)].Start {
			timed = false
		} else {
			unread[m.Source.partition(p)], firstUnread[p] = consume.Span{Start: read, End: m.last().Source.Of(p)}, m.last().Source.Of(p)
		}
	}
	scan := m.newScan(m.Source, unread)
	scan.copied = timed // with other settings, earlier runs may have taken what these do not
	err := scan.each(ctx, func(p int32, d digest) bool {
		firstUnread[p], oldest = min(firstUnread[p], d.offset), min(oldest, d.millis)
		return timed
	})
	if err != nil {
		return err
	}
	pair := m.copied.Copies[m.Source.Topic].Pairs[0]
	for _, later := range m.copied.Copies[m.Source.Topic].Pairs {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(firstUnread)), func(p int32) bool { return later.Source.Of(p) > firstUnread[p] }) {
			pair = later
		}
	}
	var byTime inspect.Offsets
	if timed && oldest >= 0 && pair.Sequence != m.last().Sequence {
		if byTime, err = consume.FirstAt(ctx, m.Target.Cluster, slices.Collect(maps.Keys(m.targets)), time.UnixMilli(oldest)); err != nil {
			return m.Target.blame(err)
		}
	}
	for tp := range m.targets {
		p, end := tp.Partition, m.last().Target.Of(tp.Partition)
		place := &place{offset: min(max(pair.Target.Of(p), byTime[tp]), end), why: "the records have changed partitions"}
		if m.copied.Transformed {
			place.why = "a command or other settings may have changed the records"
		}
		if m.places[p] = place; begun {
			place.repeats = end - place.offset
		}
		if from, found := m.unproved(p); found && place.offset > max(m.copied.Copies[m.Source.Topic].Pairs[from].Target.Of(p), m.floor(p)) {
			return m.errUnproved(p)
		}
	}
	return nil
}

// check refuses places that pass a record of another writer, or that the group is beyond already.
func (m *move) check(ctx context.Context) error {
	passed, ahead := make(map[int32][]consume.Span), make(map[int32][]consume.Span)
	for p, place := range m.places {
		tp, floor, end := m.Target.partition(p), m.floor(p), m.last().Target.Of(p)
		held, ours := m.targets[tp], m.firstOwn(p, place.offset)
		for _, span := range m.foreign(p) {
			if span.Start < place.offset && span.End > floor {
				passed[p] = append(passed[p], consume.Span{Start: max(span.Start, floor), End: min(span.End, place.offset)})
			}
		}
		switch {
		case floor <= place.offset:
		case ours >= end: // it has read all that was copied, and stays where it is
			if place.offset = floor; floor == m.before[tp].Offset {
				delete(m.places, p)
			}
		case ours < held.Start:
			return hint.With(fmt.Errorf("retention has removed records of %s that %s may have yet to read", tp, m.group), "let it read on the source until it is past them")
		default:
			ahead[p], place.offset = []consume.Span{{Start: ours, End: min(floor, held.End)}}, max(place.offset, min(floor, ours))
		}
	}
	if at, found, err := m.firstRecord(ctx, ahead); found {
		return hint.With(fmt.Errorf("%s has a commit of its own past %s, which it has yet to read on the source", m.group, at),
			"where it has been reading the target, it needs no move; otherwise take it back first with 'ksteady seek %s %s -o start'", m.group, m.Target.Topic)
	} else if err != nil {
		return err
	}
	at, found, err := m.firstRecord(ctx, passed)
	if found {
		return hint.With(fmt.Errorf("%s would skip %s, which this copy did not write", m.group, at),
			"choose the group's place there with 'ksteady seek %s %s'", m.group, m.Target.Topic)
	}
	return err
}

// firstRecord names a record of the target in any of the spans.
func (m *move) firstRecord(ctx context.Context, spans map[int32][]consume.Span) (at string, found bool, err error) {
	for len(spans) > 0 && at == "" && err == nil {
		round := make(consume.Spans)
		for p, list := range spans {
			if round[m.Target.partition(p)], spans[p] = list[0], list[1:]; len(list) == 1 {
				delete(spans, p)
			}
		}
		err = m.newScan(m.Target, round).each(ctx, func(p int32, d digest) bool {
			at = fmt.Sprintf("%s offset %d", m.Target.partition(p), d.offset)
			return false
		})
	}
	return at, at != "", err
}
