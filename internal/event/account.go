package event

// Account is what became of the records and offsets that a run was asked for. It is the
// body of the summary of a command that moves records.
type Account struct {
	Read int64 `json:"read"`
	// Added counts the records that a command printed beyond those that it was given.
	Added    int64 `json:"added,omitempty"`
	Written  int64 `json:"written"`
	Filtered int64 `json:"filtered"`
	// SetAside counts those that were saved, sent to a dead-letter topic, or skipped for a fault.
	SetAside int64 `json:"set_aside"`
	// Unknown counts those that may or may not have been written.
	Unknown int64 `json:"unknown"`
	Missing []Gap `json:"missing"`
}

// Gap is offsets of a partition, or lines of a file, that could not be read. A damaged file
// of an archive is named beside any offsets that it held.
type Gap struct {
	Topic     string `json:"topic,omitempty"`
	Partition int32  `json:"partition"`
	File      string `json:"file,omitempty"`
	From      int64  `json:"from"`
	// To is the first that is not missing. It is nil where that is not known.
	To    *int64 `json:"to"`
	Cause Cause  `json:"cause"`
}
