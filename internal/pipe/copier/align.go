package copier

import (
	"cmp"
	"math"
	"slices"
)

// placement is one group's commit in one partition, and where it belongs on the target.
type placement struct {
	group  string
	commit int64
	// offset is on the target. Unless exact, the commit belongs there or before, and
	// no earlier than the first record whose time is at least oldest.
	offset int64
	exact  bool
	// oldest is the earliest timestamp that the group has yet to read.
	oldest int64
}

// nothingUnread is the oldest timestamp of a group that is at the end.
const nothingUnread = math.MaxInt64

// alignment finds commits on the target by content, so it needs no record of how the
// copy went. It goes backwards from the two ends, and pairs each record of the source
// with the next one on the target that equals it. A group that starts at the pair of its
// first unread record therefore reads all that it has yet to, in order, whatever markers,
// gaps and other writers' records lie between.
type alignment struct {
	// open has the placements that the walk has yet to pass, highest commit first.
	open []*placement
	// paired is the target's offset of the last pair, or its end. lost is true once a
	// record has been found to have none, as after compaction of the target.
	paired int64
	lost   bool
	oldest int64
}

func newAlignment(placements []*placement, targetEnd int64) *alignment {
	open := slices.SortedFunc(slices.Values(placements), func(a, b *placement) int { return cmp.Compare(b.commit, a.commit) })
	return &alignment{open: open, paired: targetEnd, oldest: nothingUnread}
}

func (a *alignment) advance(source, target *queue) (done bool) {
	for len(a.open) > 0 && !source.starved() {
		if p := a.open[0]; len(source.ready) == 0 || source.ready[0].offset < p.commit {
			p.offset, p.exact, p.oldest, a.open = a.paired, !a.lost, a.oldest, a.open[1:]
			continue
		}
		unread := source.ready[0]
		for len(target.ready) > 0 && target.ready[0].content != unread.content {
			target.pop()
		}
		switch {
		case target.starved():
			return false
		case len(target.ready) == 0:
			a.lost = true
		default:
			a.paired = target.ready[0].offset
			target.pop()
		}
		a.oldest = min(a.oldest, unread.millis)
		source.pop()
	}
	return len(a.open) == 0
}
