package copier

import (
	"context"
	"slices"

	"ksteady/internal/client/consume"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/topology"
)

// anchor is an offset of a source partition, and its exact place in the target.
type anchor struct{ source, target int64 }

// follow places a group in topics whose records have kept their partitions and their content.
func (r *round) follow(ctx context.Context, moves []*move) error {
	sources, targets, walks := make(consume.Spans), make(consume.Spans), make(map[topology.TopicPartition]*walk)
	for _, m := range moves {
		for p := range m.read {
			walks[m.sourceAt(p)] = m.planWalk(p, sources, targets)
		}
	}
	if err := compare(ctx, newScan(r.Sifted, sources, r.copied.Retimed), newScan(r.targetLog(), targets, r.copied.Retimed), walks); err != nil {
		return err
	}
	for _, m := range moves {
		for p, read := range m.read {
			w := walks[m.sourceAt(p)]
			switch m.places[p] = (&place{offset: w.offset}); {
			case w.whole:
				m.anchors[p] = anchor{read, w.offset}
			case w.needed:
				m.refusal = m.errUnproved(p)
			default:
				m.places[p].repeats, m.places[p].why = w.end-w.offset, "retention or compaction has left the two sides with other records there"
			}
		}
	}
	return nil
}

// planWalk starts at the last pair or anchor before the group's commit, and enters what has to be read from there.
func (m *move) planWalk(p int32, sources, targets consume.Spans) *walk {
	read := m.read[p]
	after := slices.IndexFunc(m.pairs, func(pair topic.Pair) bool { return pair.Source.Of(p) > read })
	from, to := len(m.pairs)-1, m.last()
	if after > 0 {
		from, to = after-1, m.pairs[after]
	}
	w := &walk{at: m.targetAt(p), foreign: m.foreign(p), end: to.Target.Of(p)}
	if unproved, found := m.unproved(p); found && unproved <= from {
		from, w.needed = unproved, true
	}
	start := anchor{m.pairs[from].Source.Of(p), m.pairs[from].Target.Of(p)}
	if known := m.anchors[p]; start.source < known.source && known.source <= read {
		start = known
	}
	source, target := m.sources[m.sourceAt(p)], m.targets[w.at]
	if w.offset, w.whole = start.target, start.source >= min(source.Start, read); start.source == read {
		return w
	}
	// Without the first record after the start, a walk could take later ones that are alike for those read.
	if w.whole = w.whole && m.firstOwn(p, w.offset) >= target.Start; w.whole {
		sources[m.sourceAt(p)] = consume.Span{Start: start.source, End: read}
		targets[w.at] = consume.Span{Start: max(w.offset, target.Start), End: min(w.end+1, target.End)}
	}
	return w
}

// walk passes over the records of the target for as long as they are those that a group has read on the source.
type walk struct {
	at topology.TopicPartition
	// offset follows the last of them, and end is the furthest that it can belong.
	offset, end int64
	foreign     gaps
	// whole stays true where all are found. With needed, nothing less will do.
	whole, needed bool
}

func (w *walk) target() topology.TopicPartition { return w.at }

func (w *walk) advance(source, target *queue) (done bool) {
	for len(source.ready) > 0 && len(target.ready) > 0 {
		written := target.ready[0]
		if !w.foreign.holds(written.offset) {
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
