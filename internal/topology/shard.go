package topology

import (
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// Shard is one of Count shares of all partitions, which processes take without asking each
// other. The zero Shard is the whole. Its JSON is stored, and so which partitions it takes must never change.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// WholeTopics keeps the partitions of each topic in one shard.
	WholeTopics bool `json:"whole_topics,omitempty"`
}

// ParseShard reads I/N. It returns the zero Shard for 0/1.
func ParseShard(text string) (Shard, error) {
	i, n, _ := strings.Cut(text, "/")
	index, indexErr := strconv.ParseUint(i, 10, 16)
	count, countErr := strconv.ParseUint(n, 10, 16)
	switch {
	case indexErr != nil || countErr != nil || index >= count:
		return Shard{}, errors.New("write I/N with I from 0 to N-1, as in 0/3")
	case count == 1:
		return Shard{}, nil
	}
	return Shard{Index: int(index), Count: int(count)}, nil
}

// Whole reports whether s takes everything.
func (s Shard) Whole() bool { return s.Count <= 1 }

// Takes reports whether a partition belongs to s. Those of a topic are dealt out in turn,
// from a shard that its name decides, so no new topic or partition moves an old one.
func (s Shard) Takes(tp TopicPartition) bool {
	if s.Whole() {
		return true
	}
	turn := uint64(crc32.ChecksumIEEE([]byte(tp.Topic)))
	if !s.WholeTopics {
		turn += uint64(tp.Partition)
	}
	return turn%uint64(s.Count) == uint64(s.Index)
}

// Fits reports whether s and other are of the same division, and so are equal or have nothing in common.
func (s Shard) Fits(other Shard) bool {
	return s.Whole() && other.Whole() || s.Count == other.Count && s.WholeTopics == other.WholeTopics
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, max(s.Count, 1)) }
