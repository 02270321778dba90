package topology

// CopyPlan is what a copy would do with one topic that its pattern matches.
type CopyPlan struct {
	Topic string `json:"topic"`
	// LeftOut, where set, says why it is not copied.
	LeftOut string `json:"left_out,omitempty"`
	// Partitions counts those that are read.
	Partitions int `json:"partitions"`
	// Target is empty where each record names its own.
	Target           string   `json:"target,omitempty"`
	TargetPartitions int      `json:"target_partitions,omitempty"`
	Create           bool     `json:"create,omitempty"`
	Groups           []string `json:"groups,omitempty"`
}
