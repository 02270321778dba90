package topology

import (
	"cmp"
	"strings"
)

// Holding is what one partition holds. What is not known, or does not apply, is -1.
// Times are Unix milliseconds, as records have them.
type Holding struct {
	TopicPartition
	Leader int32
	// Stable is the last stable offset, and End the high watermark.
	Start, Stable, End int64
	// Bytes is the size of the leader's replica.
	Bytes int64
	// Oldest is the timestamp of the first record, and Newest the highest.
	Oldest, Newest int64
	// OffsetAt is the first offset at or after the time that was asked about, or else End.
	OffsetAt int64
	// Open is the transaction that holds readers at Stable, where one does.
	Open *OpenTransaction
	// Rate is set where the partition was sampled for a while.
	Rate *Rate
}

// Rate is how much is written in a second. What is not known is -1.
type Rate struct {
	// Records counts offsets, and Bytes what one replica stores of them.
	Records, Bytes float64
}

// Add returns the sum of two rates, of which a nil one was not measured.
func (r *Rate) Add(other *Rate) *Rate {
	if r == nil || other == nil {
		return cmp.Or(r, other)
	}
	return &Rate{addKnown(r.Records, other.Records), addKnown(r.Bytes, other.Bytes)}
}

// Compare orders rates by bytes, and then by records.
func (r *Rate) Compare(other *Rate) int {
	return cmp.Or(cmp.Compare(r.Bytes, other.Bytes), cmp.Compare(r.Records, other.Records))
}

// addKnown returns a sum, or -1 where a part is not known.
func addKnown[N int64 | float64](a, b N) N {
	if a < 0 || b < 0 {
		return -1
	}
	return a + b
}

// OpenTransaction is one that has yet to be committed or aborted. What is not known of it is left out.
type OpenTransaction struct {
	Offset          int64  `json:"offset"`
	ProducerID      *int64 `json:"producer_id,omitempty"`
	TransactionalID string `json:"transactional_id,omitempty"`
	// AgeMillis counts from its beginning, or without a transactional ID from its last record.
	AgeMillis     *int64 `json:"age_ms,omitempty"`
	TimeoutMillis int32  `json:"timeout_ms,omitempty"`
}

// TopicHolding is what a topic holds, and for how long it keeps that.
type TopicHolding struct {
	Name       string
	Replicas   int
	Partitions []Holding
	// Cleanup is empty where the settings are not known. A retention of -1 is no limit.
	Cleanup                         string
	RetentionMillis, RetentionBytes int64
	// Tiered is true where the sizes leave out what only remote storage has.
	Tiered bool
}

// Deletes reports whether the topic is known to apply its retention.
func (t *TopicHolding) Deletes() bool { return strings.Contains(t.Cleanup, "delete") }

// Rate returns that of all partitions, or nil.
func (t *TopicHolding) Rate() (sum *Rate) {
	for _, p := range t.Partitions {
		sum = sum.Add(p.Rate)
	}
	return sum
}

// Sum returns the offsets and bytes of all partitions, and the range of their times. Each is
// -1 where a partition's is not known.
func (t *TopicHolding) Sum() (offsets, bytes, oldest, newest int64) {
	oldest, newest = -1, -1
	newestKnown := true
	for _, p := range t.Partitions {
		if offsets = addKnown(addKnown(offsets, min(p.Start, p.End, 0)), max(p.End-p.Start, 0)); p.Oldest >= 0 && (oldest < 0 || p.Oldest < oldest) {
			oldest = p.Oldest
		}
		bytes, newest, newestKnown = addKnown(bytes, p.Bytes), max(newest, p.Newest), newestKnown && p.Newest >= p.Oldest
	}
	switch {
	case offsets < 0:
		oldest, newest = -1, -1
	case !newestKnown:
		newest = -1
	}
	return offsets, bytes, oldest, newest
}

// Volume is the file system under one of a broker's log directories. Its sizes are -1 before Kafka 3.3.
type Volume struct {
	Path        string
	Total, Free int64
}

// Disk is a log directory, and what it holds.
type Disk struct {
	Broker int32
	Volume
	// Used is the size of all its replicas.
	Used   int64
	Topics []DiskTopic
	// Err is why no more is known of it. Where that is so of a whole broker, it has no Path.
	Err error
}

// DiskTopic is a topic's replicas on one disk.
type DiskTopic struct {
	Name       string
	Partitions []int32
	Bytes      int64
	// Rate is set where the topic was sampled for a while.
	Rate *Rate
}
