package stats

import (
	"cmp"
	"maps"
	"math"
	"math/bits"
	"slices"
)

const (
	// exactLimit is how many different keys a run counts exactly. Its topics share that, down to minExactLimit each.
	exactLimit, minExactLimit = 1 << 17, 1 << 10
	// labelSize is how much of a key is kept to show it.
	labelSize = 200
)

// tally counts things by their 64-bit hashes, exactly until there are more than limit of them.
//
// From then on it keeps only those whose hashes are below a ceiling, which it halves as needed.
// That is a fair sample in which each has been seen every time, so it tells both how many
// there are and which were in two partitions. A HyperLogLog would tell only the first.
type tally struct {
	limit  int
	sample map[uint64]*item
	// halvings has brought the sample down to one in 2^halvings.
	halvings int
	// hot is nil while the sample has everything.
	hot *frequent
}

// counted is a thing and its count. The label is one byte longer than labelSize where it is cut.
type counted struct {
	label string
	count int64
}

type item struct {
	counted
	placement
}

func newTally(limit int) *tally { return &tally{limit: limit, sample: make(map[uint64]*item)} }

func labelOf(text []byte) string { return string(text[:min(len(text), labelSize+1)]) }

func (t *tally) exact() bool { return t.hot == nil }

func (t *tally) samples(hash uint64) bool { return hash <= math.MaxUint64>>t.halvings }

// add counts one, and returns its item if it is in the sample.
func (t *tally) add(hash uint64, text []byte) *item {
	if t.hot != nil {
		if t.hot.add(hash, text); !t.samples(hash) {
			return nil
		}
	}
	it := t.sample[hash]
	if it == nil {
		it = &item{counted: counted{label: labelOf(text)}}
		t.sample[hash] = it
	}
	if it.count++; len(t.sample) > t.limit {
		t.halve()
	}
	return it
}

func (t *tally) halve() {
	if t.hot == nil {
		t.hot = newFrequent(t.limit/8, t.sample)
	}
	t.halvings++
	maps.DeleteFunc(t.sample, func(hash uint64, _ *item) bool { return !t.samples(hash) })
}

// scale turns a number of items in the sample into one of all.
func (t *tally) scale(n int) int64 { return int64(n) << t.halvings }

// ranking returns the most frequent first. Unless the tally is exact, it has only those that
// stand out, and their counts may be too low.
func (t *tally) ranking() (all []counted) {
	if t.exact() {
		for _, it := range t.sample {
			all = append(all, it.counted)
		}
	} else {
		all = t.hot.outstanding()
	}
	slices.SortFunc(all, func(a, b counted) int { return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.label, b.label)) })
	return all
}

// frequent finds the heavy hitters by the Space-Saving algorithm, run on each of many small
// sets. That needs no heap, and no allocation for a thing that comes once.
type frequent struct {
	sets   [][ways]slot
	labels [][ways]string
}

const ways = 4

// slot has counted hits since it was taken, and took over inherited from the one before.
// The true count is at least hits, and at most their sum.
type slot struct {
	hash            uint64
	hits, inherited int64
}

func (s *slot) most() int64 { return s.hits + s.inherited }

// newFrequent starts from exact counts.
func newFrequent(slots int, exact map[uint64]*item) *frequent {
	sets := 1 << (bits.Len(uint(max(slots/ways, 1))) - 1)
	f := &frequent{make([][ways]slot, sets), make([][ways]string, sets)}
	for hash, it := range exact {
		set := f.setOf(hash)
		if way := f.least(set); it.count > f.sets[set][way].hits {
			f.sets[set][way], f.labels[set][way] = slot{hash: hash, hits: it.count}, it.label
		}
	}
	return f
}

func (f *frequent) setOf(hash uint64) int { return int(hash & uint64(len(f.sets)-1)) }

func (f *frequent) least(set int) (way int) {
	slots := &f.sets[set]
	for i := 1; i < ways; i++ {
		if slots[i].most() < slots[way].most() {
			way = i
		}
	}
	return way
}

func (f *frequent) add(hash uint64, text []byte) {
	set := f.setOf(hash)
	for way := range ways {
		if s := &f.sets[set][way]; s.hash == hash {
			if s.hits++; s.hits == 2 {
				f.labels[set][way] = labelOf(text)
			}
			return
		}
	}
	s := &f.sets[set][f.least(set)]
	*s = slot{hash, 1, s.most()}
}

// outstanding returns those that are certainly more frequent than any which their set has forgotten.
func (f *frequent) outstanding() (all []counted) {
	for set := range f.sets {
		floor := f.sets[set][f.least(set)].most()
		for way, s := range f.sets[set] {
			if s.hits > max(floor, 1) {
				all = append(all, counted{f.labels[set][way], s.hits})
			}
		}
	}
	return all
}
