package copier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/topology"
)

// Placer finds where offsets of a source belong on the target. It starts from a pair of offsets that
// the copy has kept, and goes past that only over records which are shown to lie before the offset.
type Placer struct {
	// Source has the records as they are, and Sifted as the copy writes them, but in their own topics and partitions.
	Source, Sifted Log
	Target         *client.Cluster
	// MaxBatch is that of consume.Options, and Partitioner the one that a copy places keys with.
	MaxBatch    int
	Partitioner produce.Partitioner
	// Partial is true where the copy takes only some partitions of a topic.
	Partial bool
}

func (p *Placer) targetLog() Log { return clusterLog{p.Target, consume.Options{MaxBatch: p.MaxBatch}} }

// round is the placing of some groups as of one checkpoint.
type round struct {
	*Placer
	copied topic.Checkpoint
	// sources and targets are the offsets that each side holds.
	sources, targets consume.Spans
}

// move is the placing of one group in one topic.
type move struct {
	*round
	group, source, target string
	pairs                 []topic.Pair
	// partitions counts those of the source that the copy has met.
	partitions int
	// from has its commits on the source, and before those on the target.
	from, before inspect.Commits
	history
	// read has how far it has come in each partition that was copied, and pastEnd says that it is further in some.
	read     map[int32]int64
	pastEnd  bool
	places   map[int32]*place
	warnings []event.Event
	// refusal says why it has no safe place.
	refusal error
}

// history is what the earlier moves of a group in a topic have left.
type history struct {
	anchors map[int32]anchor
	// set has the commits that they made. Where one still stands, it may be taken back.
	set map[int32]int64
}

// place is a commit in a partition of the target.
type place struct {
	offset int64
	// repeats is the most records after it that the group has read, and why says how that comes.
	repeats int64
	why     string
}

// moves returns one for each copied topic in which a group has commits.
func (r *round) moves(group string, from, before inspect.Commits) (moves []*move) {
	befores := byTopic(before)
	for source, commits := range byTopic(from) {
		if copied := r.copied.Copies[source]; len(copied.Pairs) > 0 && copied.Target.Name != "" {
			moves = append(moves, &move{
				round: r, group: group, source: source, target: copied.Target.Name, pairs: copied.Pairs, from: commits, before: befores[copied.Target.Name],
				partitions: len(r.copied.Position[source].Topic.Partitions),
				history:    history{make(map[int32]anchor), make(map[int32]int64)}, read: make(map[int32]int64), places: make(map[int32]*place),
			})
		}
	}
	slices.SortFunc(moves, func(a, b *move) int { return cmp.Compare(a.source, b.source) })
	return moves
}

func byTopic(commits inspect.Commits) map[string]inspect.Commits {
	all := make(map[string]inspect.Commits)
	for tp, commit := range commits {
		if all[tp.Topic] == nil {
			all[tp.Topic] = make(inspect.Commits)
		}
		all[tp.Topic][tp] = commit
	}
	return all
}

// measure finds what the topics of some moves hold.
func (r *round) measure(ctx context.Context, moves []*move) (err error) {
	sources, targets := make(map[string]bool), make(map[string]bool)
	for _, m := range moves {
		sources[m.source], targets[m.target] = true, true
	}
	names := slices.Collect(maps.Keys(targets))
	// A producer takes a topic out of the snapshot once it has been idle.
	if err = cmp.Or(r.Target.LookUp(ctx, names), r.Target.RequireTopics(ctx, names)); err != nil {
		return r.Target.Config().Blame(err)
	}
	if r.sources, err = r.Source.Held(ctx, slices.Collect(maps.Keys(sources))); err == nil {
		r.targets, err = r.targetLog().Held(ctx, names)
	}
	return err
}

// plan gives each move of one group its places, or a refusal.
func (r *round) plan(ctx context.Context, moves []*move) error {
	for _, m := range moves {
		m.refusal = m.findRead()
	}
	if moves = unrefused(moves); !r.scattered() {
		if err := r.follow(ctx, moves); err != nil {
			return err
		}
	}
	for i := 0; r.scattered() && i < len(moves); i++ {
		if err := moves[i].scatter(ctx); err != nil {
			return err
		}
	}
	return r.check(ctx, unrefused(moves))
}

func unrefused(moves []*move) []*move {
	return slices.DeleteFunc(slices.Clone(moves), func(m *move) bool { return m.refusal != nil })
}

// scattered reports whether a record may have gone to another partition than its own.
func (r *round) scattered() bool { return r.copied.Repartitioned || r.copied.Transformed }

func (m *move) sourceAt(p int32) topology.TopicPartition {
	return topology.TopicPartition{Topic: m.source, Partition: p}
}

func (m *move) targetAt(p int32) topology.TopicPartition {
	return topology.TopicPartition{Topic: m.target, Partition: p}
}

func (m *move) last() topic.Pair { return m.pairs[len(m.pairs)-1] }

// findRead refuses a group that has yet to read records which the target was never given.
func (m *move) findRead() error {
	if m.scattered() && m.Partial {
		return errors.New("the job copies only some partitions, and its records may have gone to any")
	}
	for _, at := range m.copied.Position[m.source].Topic.Partitions {
		tp := m.sourceAt(at.Partition)
		commit, has := m.from[tp]
		_, onTarget := m.before[m.targetAt(at.Partition)]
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
		case has && commit.Offset < at.Start:
			e := event.At(tp, event.Warning, event.Value{}, event.Value{})
			e.Cause, e.Err = event.OutOfRange, fmt.Errorf("%s had yet to read offsets %d to %d, which retention has removed", m.group, commit.Offset, at.Start-1)
			m.warnings = append(m.warnings, e)
		case commit.Offset > at.Offset:
			m.pastEnd = true
			m.warnings = append(m.warnings, m.warning(commit.Offset-at.Offset, "it has read past the end of the copy", tp))
		}
		m.read[at.Partition] = min(max(commit.Offset, at.Start), at.Offset)
	}
	return nil
}

// warning says that up to so many records of some partitions will repeat.
func (m *move) warning(most int64, why string, tp topology.TopicPartition) event.Event {
	e := event.At(tp, event.Warning, event.Value{}, event.Value{})
	e.Group, e.Cause, e.Count = m.group, event.InexactCommit, int(most)
	e.Err = fmt.Errorf("up to %d records will repeat, because %s", most, why)
	return e
}

// floor returns the offset of a target partition before which no record is left for the group to read.
func (m *move) floor(partition int32) int64 {
	tp := m.targetAt(partition)
	return max(m.before[tp].Offset, m.targets[tp].Start)
}

// ours reports whether the group's commit in a target partition is one that an earlier move has made.
func (m *move) ours(partition int32) bool {
	set, made := m.set[partition]
	before, had := m.before[m.targetAt(partition)]
	return made && had && set == before.Offset
}

// unproved returns the first pair after which other writers' records may lie unnoticed above the floor.
func (m *move) unproved(partition int32) (pair int, found bool) {
	i := slices.IndexFunc(m.pairs, func(p topic.Pair) bool { return p.Unproved && p.Target.Of(partition) >= m.floor(partition) })
	return i - 1, i > 0
}

func (m *move) errUnproved(partition int32) error {
	return m.advise(fmt.Errorf("the job cannot tell its own records in %s from those of other writers, so %s might skip some", m.targetAt(partition), m.group))
}

func (m *move) advise(err error) error {
	return hint.With(err, "choose the group's place there with 'ksteady seek %s %s'", m.group, m.target)
}

// gaps are offsets of a target partition that the copy did not write, in order.
type gaps []consume.Span

// holds must be asked about offsets in order.
func (g *gaps) holds(offset int64) bool {
	for len(*g) > 0 && (*g)[0].End <= offset {
		*g = (*g)[1:]
	}
	return len(*g) > 0 && (*g)[0].Start <= offset
}

func (m *move) foreign(partition int32) (spans gaps) {
	for _, pair := range m.pairs {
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

// doubts are offsets of the target in which a record would forbid a move.
type doubts map[topology.TopicPartition][]consume.Span

// check refuses places that pass a record of another writer, or that the group is beyond already.
func (r *round) check(ctx context.Context, moves []*move) error {
	passed, ahead := make(doubts), make(doubts)
	for _, m := range moves {
		m.refusal = m.doubt(passed, ahead)
	}
	beyond, err := r.firstRecords(ctx, ahead)
	if err != nil {
		return err
	}
	skipped, err := r.firstRecords(ctx, passed)
	for _, m := range unrefused(moves) {
		if at, found := beyond[m.target]; found {
			m.refusal = hint.With(fmt.Errorf("%s has a commit of its own past %s, which it has yet to read on the source", m.group, at),
				"where it has been reading the target, it needs no move; otherwise take it back first with 'ksteady seek %s %s -o start'", m.group, m.target)
		} else if at, found := skipped[m.target]; found {
			m.refusal = m.advise(fmt.Errorf("%s would skip %s, which this copy did not write", m.group, at))
		}
	}
	return err
}

func (m *move) doubt(passed, ahead doubts) error {
	for p, place := range m.places {
		tp, floor, end := m.targetAt(p), m.floor(p), m.last().Target.Of(p)
		held, ours := m.targets[tp], m.firstOwn(p, place.offset)
		if m.ours(p) {
			floor = max(min(floor, place.offset), held.Start)
		}
		for _, span := range m.foreign(p) {
			if span.Start < place.offset && span.End > floor {
				passed[tp] = append(passed[tp], consume.Span{Start: max(span.Start, floor), End: min(span.End, place.offset)})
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
			ahead[tp], place.offset = []consume.Span{{Start: ours, End: min(floor, held.End)}}, max(place.offset, min(floor, ours))
		}
	}
	return nil
}

// firstRecords names a record of each topic that has any in the spans.
func (r *round) firstRecords(ctx context.Context, open doubts) (map[string]string, error) {
	places := make(map[string]string)
	for len(open) > 0 {
		spans := make(consume.Spans)
		for tp, list := range open {
			if spans[tp], open[tp] = list[0], list[1:]; len(list) == 1 || places[tp.Topic] != "" {
				delete(open, tp)
			}
		}
		first, err := firstOffsets(ctx, r.targetLog(), spans)
		if err != nil {
			return nil, err
		}
		for _, tp := range slices.SortedFunc(maps.Keys(first), topology.TopicPartition.Compare) {
			places[tp.Topic] = cmp.Or(places[tp.Topic], fmt.Sprintf("%s offset %d", tp, first[tp]))
		}
	}
	return places, nil
}

// commits returns those that the move comes to, and what there is to say of it.
func (m *move) commits() (commits inspect.Commits, warnings []event.Event) {
	commits, warnings = make(inspect.Commits), slices.Clone(m.warnings)
	for _, p := range slices.Sorted(maps.Keys(m.places)) {
		tp, place := m.targetAt(p), m.places[p]
		if place.repeats > 0 {
			warnings = append(warnings, m.warning(place.repeats, place.why, tp))
		}
		commit := inspect.Commit{Offset: place.offset, Metadata: m.before[tp].Metadata}
		if from, has := m.from[m.sourceAt(p)]; has && !m.copied.Repartitioned {
			commit.Metadata = from.Metadata
		}
		commits[tp] = commit
	}
	return commits, warnings
}
