package stats

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"ksteady/internal/client/produce"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

var partitioners = [...]produce.Partitioner{produce.Murmur2, produce.CRC32, produce.FNV1a}

// splitExamples is how many split keys are named.
const splitExamples = 3

// placement is where a key has been seen.
type placement struct {
	// other equals first until the key is seen in a second partition.
	first, other int32
	// fits says which partitioners put it in first.
	fits [len(partitioners)]bool
}

// keys describes the keys of a topic that are not null.
type keys struct {
	*tally
	partitions int
	placers    [len(partitioners)]func(key []byte, partitions int) int32
	// perfect says which partitioners have put every record where it is. Any other is tried only on the sample.
	perfect [len(partitioners)]bool
}

func newKeys(partitions, limit int) *keys {
	k := &keys{tally: newTally(limit), partitions: partitions}
	for i, p := range partitioners {
		k.placers[i], k.perfect[i] = p.Placer(), partitions > 1
	}
	return k
}

func (k *keys) fits(partitioner int, key []byte, partition int32) bool {
	placed := k.placers[partitioner](key, k.partitions)
	return placed == partition || placed == record.AnyPartition
}

// add takes a key as it is on the topic, and as it is to be shown.
func (k *keys) add(key, shown []byte, partition int32) {
	it := k.tally.add(xxhash.Sum64(key), shown)
	switch {
	case it == nil:
	case it.count == 1:
		it.first, it.other = partition, partition
		for i := range it.fits {
			it.fits[i] = k.partitions > 1 && k.fits(i, key, partition)
			k.perfect[i] = k.perfect[i] && it.fits[i]
		}
		return
	case it.first == partition:
		return
	default:
		it.other = partition
	}
	for i, perfect := range k.perfect {
		k.perfect[i] = perfect && k.fits(i, key, partition)
	}
}

func (k *keys) describe(s *topology.TopicStats, top int) {
	// An estimate cannot be more than there were records.
	s.DistinctKeys = min(k.scale(len(k.sample)), s.Records-s.NullKeys)
	ranking := k.ranking()
	for _, c := range ranking[:min(top, len(ranking))] {
		s.TopKeys = append(s.TopKeys, topology.KeyCount{KeyLabel: keyLabel(c.label), Count: c.count})
	}
	var split []*item
	var fitting [len(partitioners)]float64
	for _, it := range k.sample {
		if it.other != it.first {
			split = append(split, it)
			continue
		}
		for i, fits := range it.fits {
			if fits {
				fitting[i]++
			}
		}
	}
	slices.SortFunc(split, func(a, b *item) int { return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.label, b.label)) })
	for _, it := range split[:min(splitExamples, len(split))] {
		s.SplitExamples = append(s.SplitExamples, topology.SplitKey{KeyLabel: keyLabel(it.label), Partitions: [2]int32{min(it.first, it.other), max(it.first, it.other)}})
	}
	s.SplitKeys = min(k.scale(len(split)), s.DistinctKeys)
	for i, p := range partitioners {
		if k.partitions > 1 && len(k.sample) > 0 {
			s.PartitionerFit[string(p)] = math.Floor(fitting[i]/float64(len(k.sample))*1e4) / 1e4
			if k.perfect[i] && s.Partitioner == nil {
				s.Partitioner = new(string(p))
			}
		}
	}
	if k.exact() {
		return
	}
	if s.Estimated = append(s.Estimated, topology.DistinctKeys, topology.TopKeys); k.partitions > 1 {
		s.Estimated = append(s.Estimated, topology.PartitionerFit)
	}
	// No key can be split where one partitioner has placed them all.
	if k.partitions > 1 && s.Partitioner == nil {
		s.Estimated = append(s.Estimated, topology.SplitKeys)
	}
}

// trim takes from a label that was cut its last byte, and any part of a character before that.
func trim(label string) (text string, truncated bool) {
	if len(label) <= labelSize {
		return label, false
	}
	end := labelSize
	for end > labelSize-utf8.UTFMax && !utf8.RuneStart(label[end]) {
		end--
	}
	return label[:end], true
}

func keyLabel(label string) topology.KeyLabel {
	text, truncated := trim(label)
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return topology.KeyLabel{Binary: []byte(text), Truncated: truncated}
	}
	return topology.KeyLabel{Key: &text, Truncated: truncated}
}
