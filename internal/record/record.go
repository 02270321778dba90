// Package record holds the record, and the batch in which records travel. It knows
// no broker and no format.
package record

import (
	"bytes"
	"fmt"
	"slices"
	"time"
)

// AnyPartition is the partition of a record whose input names none.
const AnyPartition int32 = -1

// NoTimestamp is Kafka's timestamp, in milliseconds, for a record that has none.
const NoTimestamp = -1

// Record is one Kafka record. A nil Key, Value or header value is null, which
// differs from empty.
type Record struct {
	Topic     string
	Partition int32
	Offset    int64
	Timestamp time.Time // zero where it is left to the time of sending
	Key       []byte
	Value     []byte
	Headers   []Header
	// Documents is nil unless the key or the value has a schema or a type.
	Documents *Documents
}

// Clone returns a copy that shares no memory with r.
func (r *Record) Clone() Record {
	c := *r
	c.Key, c.Value, c.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), slices.Clone(r.Headers)
	for i := range c.Headers {
		c.Headers[i].Value = bytes.Clone(c.Headers[i].Value)
	}
	if r.Documents != nil {
		c.Documents = new(*r.Documents)
		for _, doc := range []*Document{&c.Documents.Key, &c.Documents.Value} {
			doc.Text, doc.Bytes = bytes.Clone(doc.Text), bytes.Clone(doc.Bytes)
		}
	}
	return c
}

// HasTime reports whether the timestamp is neither left open nor NoTimestamp.
func (r *Record) HasTime() bool {
	return !r.Timestamp.IsZero() && r.Timestamp.UnixMilli() != NoTimestamp
}

// Size counts the bytes of the key, the value and the headers.
func (r *Record) Size() int {
	n := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		n += len(h.Key) + len(h.Value)
	}
	return n
}

// Header is a record header. Names may repeat, and order matters.
type Header struct {
	Key   string
	Value []byte
}

// Place names where a record stands in its topic, for a message.
func (r *Record) Place() string {
	return fmt.Sprintf("%s/%d offset %d", r.Topic, r.Partition, r.Offset)
}
