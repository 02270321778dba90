package topology

// TopicStats describes the records that were read of a topic. Its JSON is the output of stats.
type TopicStats struct {
	Topic string `json:"topic"`
	// Complete is false where the read fell short of what was asked for.
	Complete bool `json:"complete"`
	// Estimated has the figures that are not exact.
	Estimated []Figure `json:"estimated"`
	Records   int64    `json:"records"`
	// Bytes counts keys, values and headers, uncompressed.
	Bytes        int64      `json:"bytes"`
	Tombstones   int64      `json:"tombstones"`
	NullKeys     int64      `json:"null_keys"`
	DistinctKeys int64      `json:"distinct_keys"`
	TopKeys      []KeyCount `json:"top_keys"`
	// ValueSize is nil where no record has a value, and Time where none has a timestamp.
	ValueSize *Sizes    `json:"value_size"`
	Time      *Timeline `json:"time"`
	// Formats, KeyFormats and Codecs count records.
	Formats    map[string]int64 `json:"formats"`
	KeyFormats map[string]int64 `json:"key_formats"`
	Codecs     map[string]int64 `json:"codecs"`
	Batches    Batches          `json:"batches"`
	// Partitioner is one that puts every key where it is. PartitionerFit has the share of the
	// keys that each does, and is empty for a topic with one partition or no keys.
	Partitioner    *string            `json:"partitioner"`
	PartitionerFit map[string]float64 `json:"partitioner_fit"`
	// SplitKeys counts the keys that are in more than one partition.
	SplitKeys     int64      `json:"split_keys"`
	SplitExamples []SplitKey `json:"split_key_examples"`
	// Skew is how many times the mean the fullest partition has of the records.
	Skew       float64          `json:"skew"`
	Partitions []PartitionStats `json:"partitions"`
}

// Figure names a member of TopicStats that can be an estimate.
type Figure string

// The figures.
const (
	DistinctKeys   Figure = "distinct_keys"
	TopKeys        Figure = "top_keys"
	ValueSize      Figure = "value_size"
	PartitionerFit Figure = "partitioner_fit"
	SplitKeys      Figure = "split_keys"
)

// KeyLabel is a key as text or, where it is not UTF-8, as bytes. Truncated is true where it is only the beginning.
type KeyLabel struct {
	Key       *string `json:"key,omitempty"`
	Binary    []byte  `json:"key_base64,omitempty"`
	Truncated bool    `json:"truncated,omitempty"`
}

// KeyCount is how many records have a key.
type KeyCount struct {
	KeyLabel
	Count int64 `json:"count"`
}

// SplitKey is a key with two of the partitions that it is in.
type SplitKey struct {
	KeyLabel
	Partitions [2]int32 `json:"partitions"`
}

// Sizes describes the sizes of values. Min, Max and the histogram are always exact.
type Sizes struct {
	Min       int64       `json:"min"`
	P50       int64       `json:"p50"`
	P99       int64       `json:"p99"`
	Max       int64       `json:"max"`
	Histogram []SizeClass `json:"histogram"`
}

// SizeClass counts the values with sizes between two, both included.
type SizeClass struct {
	From  int64 `json:"from"`
	To    int64 `json:"to"`
	Count int64 `json:"count"`
}

// Timeline counts records by their timestamps, in steps from Start on. All times are in milliseconds.
type Timeline struct {
	Oldest int64   `json:"oldest"`
	Newest int64   `json:"newest"`
	Start  int64   `json:"start"`
	Step   int64   `json:"step_ms"`
	Counts []int64 `json:"counts"`
}

// Batches sums up, whole and as they are stored, the batches that the records are in.
type Batches struct {
	Count   int64 `json:"count"`
	Records int64 `json:"records"`
	Bytes   int64 `json:"bytes"`
}

// PartitionStats is the share of one partition.
type PartitionStats struct {
	Partition int32 `json:"partition"`
	Records   int64 `json:"records"`
	Bytes     int64 `json:"bytes"`
}

// ValueCounts counts records by a field.
type ValueCounts struct {
	Records int64
	// Values has the most frequent first. With Estimated it has only those that stand out
	// among about Distinct, and a count may be too low.
	Values    []ValueCount
	Distinct  int64
	Estimated bool
	// Total counts all values, of which a record can have several. Missing counts the records that have none.
	Total, Missing int64
}

// ValueCount is how often a field has a value.
type ValueCount struct {
	// Text is the content of a string where String is true, and otherwise JSON. With Truncated it is only the beginning.
	Text              string
	String, Truncated bool
	Count             int64
}
