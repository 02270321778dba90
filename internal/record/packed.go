package record

// Packed is one of Kafka's record batches as it was fetched, in place of its entries.
type Packed struct {
	Partition int32
	Bytes     []byte
	// From and To bound the offsets that were asked for of it. With Cut it has earlier ones too.
	From, To int64
	Cut      bool
	// Records counts those between the bounds.
	Records int64
	// FirstTime and MaxTime are the first and the highest of their timestamps, in milliseconds.
	// MinTime is the lowest, or nil where only decompressing them would tell.
	FirstTime, MaxTime int64
	MinTime            *int64
}
