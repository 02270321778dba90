package fetch

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// Item is what has come for one partition: some batches, or a reason why
// fetching it has stopped.
type Item struct {
	topology.TopicPartition
	// Err is a permanent fault, an OutOfRangeError or a DivergedError.
	Err error

	source  *partition
	from    int64
	batches []batch
	// size is that of the batches, which are known to have been in the log at seenAt.
	size   int
	seenAt time.Time
	// decoded stands for the batches in an item of a merge.
	decoded Page
	// The last item of an answer lets it go: holds bytes of records, in buffer.
	holds  int
	buffer *buffer

	decompressor *decompressor
	// arena has the records that were decompressed ahead, once ahead is closed.
	arena []byte
	ahead chan struct{}
}

// decompressAhead does as much of the item's work as fits into arena.
func (it *Item) decompressAhead() {
	defer close(it.ahead)
	room := it.arena[:0]
	for i := range it.batches {
		if b := &it.batches[i]; b.codec() != kgo.CodecNone {
			records, err := it.decompressor.into(room, b.raw[recordsAt:], b.codec())
			if err != nil {
				return // Read meets it again, in its turn
			}
			b.records, room = records, records[len(records):]
		}
	}
}

// A Page ends after so many records or bytes, so that it stays in the processor's cache.
const pageRecords, pageBytes = 128, 64 << 10

// Page is some records of one of Kafka's batches, which it borrows. It has none for a
// marker, an aborted batch or a gap.
type Page struct {
	record.Batch
	// Next is the position after it.
	Next        kgo.EpochOffset
	Transaction Transaction
	// AppendTime is true where the broker has set the timestamps.
	AppendTime bool
	// Room, unless zero, is the most records that the next page may have.
	Room int
}

// errStopped ends the decoding where yield has said so.
var errStopped = errors.New("stopped")

// Read decodes the records below the offset end into page, and calls yield each time that
// it is full and at the end of each batch, until that returns false.
func (it *Item) Read(page *Page, end int64, yield func() bool) error {
	if it.decoded.Borrowed {
		it.readDecoded(page, end, yield)
		return nil
	}
	if it.ahead != nil {
		<-it.ahead
	}
	page.Origin, page.Borrowed, page.Entries = record.Origin{Topic: it.Topic}, true, slices.Grow(page.Entries[:0], pageRecords)
	d := decoder{Item: it, page: page, next: it.from, end: end, yield: yield}
	for i := 0; i < len(it.batches) && d.next < end; i++ {
		b, decode := &it.batches[i], d.current
		if !b.current() {
			decode = d.old
		}
		page.Transaction, page.AppendTime, page.Next.Epoch = b.transaction(), false, b.next.Epoch
		page.Codec = record.Codec(b.codec())
		err := decode(b)
		if err == nil {
			d.next = min(b.next.Offset, end)
		}
		if errors.Is(err, errStopped) || (err == nil || len(page.Entries) > 0) && !d.turn() {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

type decoder struct {
	*Item
	page      *Page
	bytes     int
	next, end int64
	yield     func() bool
}

// blank returns the entry to decode the next record into, which keeps its headers' memory.
func (d *decoder) blank() *record.Entry {
	entries := d.page.Entries
	e := &entries[:len(entries)+1][len(entries)]
	e.Topic, e.Partition, e.Documents, e.From = d.Topic, d.Partition, nil, d.Partition
	e.Outcome, e.Bad, e.Undecoded, e.Untested, e.Added, e.Err, e.Reject = 0, false, false, false, false, nil, nil
	return e
}

// add puts the blank entry on the page, unless it is outside the range asked for.
func (d *decoder) add(e *record.Entry, size int) (full bool) {
	if e.Offset < d.next || e.Offset >= d.end {
		return false
	}
	p := d.page
	e.Line, p.Entries, d.next, d.bytes = e.Offset, p.Entries[:len(p.Entries)+1], e.Offset+1, d.bytes+size
	return len(p.Entries) == pageRecords || len(p.Entries) == p.Room || d.bytes >= pageBytes
}

// turn passes the page on, and begins the next.
func (d *decoder) turn() (more bool) {
	d.page.Next.Offset = d.next
	more = d.yield()
	d.page.Entries, d.bytes = d.page.Entries[:0], 0
	return more
}

// current decodes in place. kgo's decoder would take longer than all else that
// a read does, because it builds a struct of 200 bytes for each record.
func (d *decoder) current(b *batch) error {
	base := int64At(b.raw, 0)
	if err := b.checkSum(); err != nil {
		return err
	}
	count := int32At(b.raw, countAt)
	if b.hidden || count == 0 && len(b.raw) == recordsAt {
		return nil
	}
	d.page.Stored = record.Stored{Next: b.next.Offset, Records: int(count), Bytes: len(b.raw)}
	data := b.raw[recordsAt:]
	switch {
	case b.records != nil:
		data = b.records
	case b.codec() != kgo.CodecNone:
		var err error
		if data, err = d.decompressor.Decompress(data, b.codec()); err != nil {
			return d.decompressor.explain(base, err)
		}
	case len(data) > d.decompressor.limit:
		return TooLarge(base, d.decompressor.limit)
	}
	millis, appendTime := int64At(b.raw, baseTimestampAt), int16At(b.raw, attributesAt)&logAppendTimeBit != 0
	if appendTime {
		millis = int64At(b.raw, maxTimestampAt)
	}
	timestamp, delta := time.UnixMilli(millis), int64(0)
	for d.page.AppendTime = appendTime; count > 0; count-- {
		size, at := varint(data, 0)
		if size < 1 || size > int64(len(data)-at) {
			break
		}
		e := d.blank()
		timeDelta, offsetDelta, ok := parseRecord(data[at:at+int(size)], &e.Record)
		if e.Offset = base + offsetDelta; !ok || offsetDelta < 0 || e.Offset >= b.next.Offset {
			break
		}
		if data = data[at+int(size):]; timeDelta != delta && !appendTime {
			timestamp, delta = time.UnixMilli(millis+timeDelta), timeDelta
		}
		if e.Timestamp = timestamp; d.add(e, int(size)) && count > 1 && !d.turn() {
			return errStopped
		}
	}
	if count != 0 || len(data) > 0 {
		return corrupt(base, "its records do not match their lengths")
	}
	return nil
}

// parseRecord sets the key, value and headers of r, which then point into data.
func parseRecord(data []byte, r *record.Record) (timeDelta, offsetDelta int64, ok bool) {
	timeDelta, at := varint(data, 1) // after the attributes, which are not used
	offsetDelta, at = varint(data, at)
	r.Key, at = field(data, at)
	r.Value, at = field(data, at)
	headers, at := varint(data, at)
	r.Headers = r.Headers[:0]
	for ; headers > 0 && at < len(data); headers-- {
		var name []byte
		name, at = field(data, at)
		r.Headers = slices.Grow(r.Headers, 1)[:len(r.Headers)+1]
		h := &r.Headers[len(r.Headers)-1]
		if h.Key != string(name) { // records mostly have the names of the one before
			h.Key = string(name)
		}
		h.Value, at = field(data, at)
	}
	return timeDelta, offsetDelta, headers == 0 && at == len(data)
}

// varint reads a zigzag number at an index, and returns the index after it.
// Where there is none, that index is past the end of data, and so are all later ones.
func varint(data []byte, at int) (int64, int) {
	var n uint64
	for shift := uint(0); at < len(data) && shift < 64; shift += 7 {
		b := data[at]
		if n, at = n|uint64(b&0x7f)<<shift, at+1; b < 0x80 {
			return int64(n>>1) ^ -int64(n&1), at
		}
	}
	return 0, len(data) + 1
}

// field reads bytes after their length, which is -1 for null.
func field(data []byte, at int) ([]byte, int) {
	size, at := varint(data, at)
	switch {
	case size == -1:
		return nil, at
	case size < 0 || size > int64(len(data)-at):
		return nil, len(data) + 1
	}
	end := at + int(size)
	return data[at:end:end], end
}
