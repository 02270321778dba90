package record

import (
	"fmt"
	"sync"
)

// MaxBatch is the most entries that a batch is given.
const MaxBatch = 4096

// Origin is where entries were read.
type Origin struct {
	// File is "" for standard input, and for a topic.
	File  string
	Topic string
}

// Place names where an entry was read, for a message.
func (o Origin) Place(e *Entry) string {
	switch {
	case o.Topic != "":
		return fmt.Sprintf("%s/%d offset %d", o.Topic, e.From, e.Line)
	case o.File != "":
		return fmt.Sprintf("%s:%d", o.File, e.Line)
	}
	return fmt.Sprintf("line %d", e.Line)
}

// Codec is a compression codec, by the number that Kafka gives it. Zero is none.
type Codec uint8

// Name returns what Kafka calls the codec.
func (c Codec) Name() string {
	if names := [...]string{"none", "gzip", "snappy", "lz4", "zstd"}; int(c) < len(names) {
		return names[c]
	}
	return fmt.Sprint("codec ", uint8(c))
}

// Stored describes one of Kafka's batches as it lies in the log.
type Stored struct {
	// Next is the offset after it.
	Next           int64
	Records, Bytes int
}

// Batch is the entries that were ready together, in the order in which they were read.
type Batch struct {
	Origin
	Entries []Entry
	// Borrowed is true where the entries and their bytes are valid only during the call
	// that is given the batch. Otherwise they are until it is recycled.
	Borrowed bool
	// Codec is the one that the entries had in the topic that lends them.
	Codec Codec
	// Stored is the batch of that topic which they are from.
	Stored Stored
	// Packed, where a sink has asked for that, stands for the entries.
	Packed *Packed
	// pooled is where Entries goes back to, and block holds their bytes.
	pooled *[]Entry
	block  *Block
}

var entryPool = sync.Pool{New: func() any { return new([]Entry) }}

// NewBatch returns an empty batch that retains block, for entries that point into it.
func NewBatch(origin Origin, block *Block) Batch {
	pooled := entryPool.Get().(*[]Entry)
	return Batch{Origin: origin, Entries: (*pooled)[:0], pooled: pooled, block: block.Retain()}
}

// Recycle lets a later batch use the memory of b.Entries, and of the bytes that
// they point to. Neither must be touched again. Call it at most once.
func (b Batch) Recycle() {
	for i := range b.Entries {
		b.Entries[i].Release()
	}
	if b.pooled != nil {
		clear(b.Entries)
		*b.pooled = b.Entries
		entryPool.Put(b.pooled)
		b.block.Release()
	}
}

// Keep removes the entries that wanted refuses.
func (b *Batch) Keep(wanted func(*Entry) bool) {
	kept := 0
	for i := range b.Entries {
		if !wanted(&b.Entries[i]) {
			continue
		}
		if i > kept { // a swap leaves each entry its own headers, which a reader fills again
			b.Entries[kept], b.Entries[i] = b.Entries[i], b.Entries[kept]
		}
		kept++
	}
	b.Entries = b.Entries[:kept]
}
