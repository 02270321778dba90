package topic

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"ksteady/internal/client/consume"
	"ksteady/internal/event"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

const (
	// maxPairs is how many a job keeps. They lie the further apart the older they are.
	maxPairs = 64
	// maxForeign is how many ranges of foreign offsets a pair lists.
	maxForeign = 4096
)

// Pair is how far both sides of a copy had come at one moment. Each record from before
// Source was written before Target, and each other one after it. Its JSON is stored with checkpoints.
type Pair struct {
	// Sequence orders the pairs, and Slot names the record that holds this one.
	Sequence int64 `json:"sequence"`
	Slot     int   `json:"-"`
	// Source and Target have an offset for each partition, by its number.
	Source Offsets `json:"source"`
	Target Offsets `json:"target"`
	// Foreign has, for partitions of the target, the offsets since the pair before that
	// were not written by a committed transaction of ours. Unproved is true where those are not known.
	Foreign  map[int32][]consume.Span `json:"foreign,omitempty"`
	Unproved bool                     `json:"unproved,omitempty"`
	// Undelivered has the last offset of each source partition that has not reached the target.
	Undelivered map[int32]int64 `json:"undelivered,omitempty"`
	// Pinned is true of a pair that was made for a group. The newest such is never thinned out.
	Pinned bool `json:"pinned,omitempty"`
}

// Offsets has one for each partition. It is 0 for those past its end.
type Offsets []int64

// Of returns the offset of a partition.
func (o Offsets) Of(partition int32) int64 {
	if int(partition) < len(o) {
		return o[partition]
	}
	return 0
}

func (o *Offsets) set(partition int32, offset int64) {
	*o = append(*o, make(Offsets, max(int(partition)+1-len(*o), 0))...)
	(*o)[partition] = offset
}

func (o Offsets) sum() (sum float64) {
	for _, offset := range o {
		sum += float64(offset)
	}
	return sum
}

func (p *Pair) addForeign(partition int32, spans ...consume.Span) {
	if p.Foreign == nil {
		p.Foreign = make(map[int32][]consume.Span)
	}
	p.Foreign[partition] = append(slices.Clip(p.Foreign[partition]), spans...)
}

// bound gives up on a list that is too long.
func (p *Pair) bound() {
	listed := 0
	for _, spans := range p.Foreign {
		listed += len(spans)
	}
	if listed > maxForeign {
		p.Foreign, p.Unproved = nil, true
	}
}

// pairing makes the pairs of one topic from the outcomes of its records.
type pairing struct {
	source, target string
	// identity is that of the target once it exists, and stored what a checkpoint has of it.
	identity, stored Identity
	// marked is true where a transaction's marker follows what each pair has written.
	marked bool
	pairs  []Pair
	// written and undelivered are since the last pair.
	written     [][]consume.Span
	undelivered map[int32]int64
}

func newPairing(source, target string, marked bool) *pairing {
	return &pairing{source: source, target: target, marked: marked, undelivered: make(map[int32]int64)}
}

// see takes a batch that has settled.
func (p *pairing) see(batch record.Batch) {
	for i := range batch.Entries {
		e := &batch.Entries[i]
		if e.Outcome != record.Delivered || e.Topic != p.target {
			p.undelivered[e.From] = max(p.undelivered[e.From], e.Line)
			continue
		}
		for int(e.Partition) >= len(p.written) {
			p.written = append(p.written, nil)
		}
		if spans := p.written[e.Partition]; len(spans) > 0 && spans[len(spans)-1].End == e.Offset {
			spans[len(spans)-1].End++
		} else {
			p.written[e.Partition] = append(spans, consume.Span{Start: e.Offset, End: e.Offset + 1})
		}
	}
}

// offsetsOf returns what which gives of each partition of the source.
func offsetsOf(position *pipe.TopicPosition, which func(pipe.PartitionPosition) int64) (offsets Offsets) {
	for _, at := range position.Partitions {
		offsets.set(at.Partition, which(at))
	}
	return offsets
}

// add makes a pair of a position, once all before that has settled or is missing. It returns
// the pairs that have changed.
func (p *pairing) add(position *pipe.TopicPosition, missing ...event.Gap) (changed []Pair) {
	if len(p.pairs) == 0 {
		p.pairs = []Pair{{Source: offsetsOf(position, func(at pipe.PartitionPosition) int64 { return at.Start })}}
		changed = append(changed, p.pairs[0])
	}
	last := p.pairs[len(p.pairs)-1]
	next := Pair{Sequence: last.Sequence + 1, Slot: len(p.pairs), Target: slices.Clone(last.Target), Undelivered: p.undelivered}
	if next.Source = offsetsOf(position, func(at pipe.PartitionPosition) int64 { return at.Offset }); slices.Equal(next.Source, last.Source) {
		return changed
	}
	for partition, offset := range last.Undelivered {
		next.Undelivered[partition] = max(next.Undelivered[partition], offset)
	}
	for _, gap := range missing { // a jump to the end passes records that are still there
		if gap.Topic == p.source && gap.Cause == event.OutOfRange && gap.To != nil {
			next.Undelivered[gap.Partition] = max(next.Undelivered[gap.Partition], *gap.To-1)
		}
	}
	for i, spans := range p.written {
		partition := int32(i)
		slices.SortFunc(spans, func(a, b consume.Span) int { return cmp.Compare(a.Start, b.Start) })
		for i, span := range spans {
			end := next.Target.Of(partition)
			if onlyMarker := p.marked && i == 0 && end > 0 && span.Start == end+1; span.Start > end && !onlyMarker {
				next.addForeign(partition, consume.Span{Start: end, End: span.Start})
			}
			next.Target.set(partition, span.End)
		}
	}
	next.bound()
	if p.pairs, p.written, p.undelivered = append(p.pairs, next), nil, make(map[int32]int64); len(p.pairs) > maxPairs {
		changed = append(changed, p.thin()...)
	}
	return append(changed, p.pairs[len(p.pairs)-1])
}

// thin gives the newest pair the slot of the one whose neighbours are closest for their age.
// It returns any that has taken over a list from that one.
func (p *pairing) thin() (changed []Pair) {
	newest, least, at := len(p.pairs)-1, math.Inf(1), 1
	now := p.pairs[newest].Source.sum()
	pinned := 0
	for i := range p.pairs {
		if p.pairs[i].Pinned {
			pinned = i
		}
	}
	for i := 1; i < newest-1; i++ {
		before, after := p.pairs[i-1].Source.sum(), p.pairs[i+1].Source.sum()
		if loss := (after - before) / (now - after + 1); loss < least && i != pinned {
			least, at = loss, i
		}
	}
	gone, heir := p.pairs[at], &p.pairs[at+1]
	if gone.Unproved || len(gone.Foreign) > 0 {
		later := heir.Foreign
		heir.Foreign, heir.Unproved = maps.Clone(gone.Foreign), heir.Unproved || gone.Unproved
		for partition, spans := range later {
			heir.addForeign(partition, spans...)
		}
		heir.bound()
		changed = append(changed, *heir)
	}
	p.pairs[newest].Slot = gone.Slot
	p.pairs = slices.Delete(p.pairs, at, at+1)
	return changed
}

// pin keeps the newest pair, and returns it.
func (p *pairing) pin() []Pair {
	last := &p.pairs[len(p.pairs)-1]
	last.Pinned = true
	return []Pair{*last}
}

// adopt begins the pairs of a job that kept none so far, given the ends of its target.
func (p *pairing) adopt(position *pipe.TopicPosition, ends map[topology.TopicPartition]int64) []Pair {
	if p.add(position); len(p.pairs) > 1 {
		last := &p.pairs[1]
		for tp, end := range ends {
			last.Target.set(tp.Partition, max(end-1, 0)) // as if before a marker
		}
		last.Unproved = true
	}
	return slices.Clone(p.pairs)
}
