package topology

// Difference is how a target's record differs from its source's.
type Difference string

// The names are part of the JSON output.
const (
	Missing        Difference = "missing"
	Extra          Difference = "extra"
	OtherKey       Difference = "key"
	OtherValue     Difference = "value"
	OtherHeaders   Difference = "headers"
	OtherTimestamp Difference = "timestamp"
	// These are of a comparison by key.
	OtherRecords   Difference = "records"
	OtherOrder     Difference = "order"
	OtherPartition Difference = "partition"
)

// Comparison is how one partition of a copy compares with its source.
type Comparison struct {
	// TopicPartition is the source's.
	TopicPartition
	// Same counts the records that are alike, before any difference.
	Same       int64      `json:"same"`
	Difference Difference `json:"difference,omitempty"`
	// The offsets are those of the first difference, on each side that has a record there.
	SourceOffset *int64 `json:"source_offset,omitempty"`
	TargetOffset *int64 `json:"target_offset,omitempty"`
	// ByKey says that the difference is one of a key, whose first records the offsets name.
	ByKey           bool   `json:"-"`
	TargetPartition *int32 `json:"target_partition,omitempty"`
}
