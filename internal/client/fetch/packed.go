package fetch

import (
	"cmp"
	"hash/crc32"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// ReadPacked is Read for pages that hold a batch unopened, and no entries. It checks each checksum.
func (it *Item) ReadPacked(page *Page, end int64, yield func() bool) error {
	page.Origin, page.Borrowed = record.Origin{Topic: it.Topic}, true
	for i, from := 0, it.from; i < len(it.batches) && from < end; i, from = i+1, page.Next.Offset {
		b := &it.batches[i]
		page.Next = kgo.EpochOffset{Epoch: b.next.Epoch, Offset: min(b.next.Offset, end)}
		packed, err := it.pack(b, from, page.Next.Offset)
		if err != nil {
			return err
		}
		if page.Packed, page.Codec = packed, record.Codec(b.codec()); packed.Records == 0 {
			page.Packed = nil
		}
		if !yield() {
			break
		}
	}
	return nil
}

func (it *Item) pack(b *batch, from, to int64) (*record.Packed, error) {
	base := int64At(b.raw, 0)
	p := &record.Packed{Partition: it.Partition, Bytes: b.raw, From: max(from, base), To: to}
	if !b.current() || base < from || to < b.next.Offset || !b.timesHold() {
		return p, it.survey(b, from, p)
	}
	if err := b.checkSum(); err != nil || b.hidden {
		return p, err
	}
	p.Records, p.FirstTime, p.MaxTime = int64(int32At(b.raw, countAt)), int64At(b.raw, baseTimestampAt), int64At(b.raw, maxTimestampAt)
	switch {
	case p.Records == 1 || int16At(b.raw, attributesAt)&logAppendTimeBit != 0:
		p.FirstTime, p.MinTime = p.MaxTime, new(p.MaxTime)
	case b.codec() == kgo.CodecNone:
		p.MinTime = new(p.FirstTime + lowestDelta(b.raw[recordsAt:]))
	}
	return p, nil
}

// timesHold is false where compaction has put another time in place of the first, or a producer has left out the highest.
func (b *batch) timesHold() bool {
	attributes := int16At(b.raw, attributesAt)
	return attributes&logAppendTimeBit != 0 || attributes&deleteHorizonBit == 0 && int64At(b.raw, maxTimestampAt) >= int64At(b.raw, baseTimestampAt)
}

// survey decodes one of the rare batches whose header does not describe the records that are wanted.
func (it *Item) survey(b *batch, from int64, p *record.Packed) error {
	var page Page
	one := Item{TopicPartition: it.TopicPartition, from: from, batches: []batch{*b}, decompressor: it.decompressor}
	return one.Read(&page, p.To, func() bool {
		for i := range page.Entries {
			e := &page.Entries[i]
			millis := e.Timestamp.UnixMilli()
			if p.Records++; p.Records == 1 {
				p.From, p.FirstTime, p.MinTime, p.MaxTime = e.Offset, millis, new(millis), millis
				p.Cut = int64At(b.raw, 0) < from || !b.current() && e.Offset < int64At(b.raw, 0)
			}
			*p.MinTime, p.MaxTime = min(*p.MinTime, millis), max(p.MaxTime, millis)
		}
		return true
	})
}

// lowestDelta steps from the head of each record to the next.
func lowestDelta(records []byte) int64 {
	lowest := int64(math.MaxInt32)
	for at := 0; at < len(records); {
		size, head := varint(records, at)
		delta, _ := varint(records, head+1)
		lowest, at = min(lowest, delta), head+int(min(max(size, 1), int64(len(records))))
	}
	return lowest
}

func (b *batch) checkSum() error {
	if crc32.Checksum(b.raw[attributesAt:], castagnoli) != uint32(int32At(b.raw, crcAt)) {
		return corrupt(int64At(b.raw, 0), "its checksum is wrong")
	}
	return nil
}

// Unpacker reads batches that were stored as they were fetched. One goroutine uses it and its items.
type Unpacker struct{ decompressor decompressor }

// NewUnpacker takes maxBatch as Options does.
func NewUnpacker(maxBatch int) *Unpacker {
	return &Unpacker{decompressor{limit: cmp.Or(maxBatch, DefaultMaxBatch)}}
}

// Items cuts some batches of a partition into items, which have the records from an offset on.
func (u *Unpacker) Items(tp topology.TopicPartition, data []byte, from int64) (items []*Item, err error) {
	batches, err := split(data, from, nil)
	for len(batches) > 0 {
		n, _ := fitting(batches)
		items = append(items, &Item{TopicPartition: tp, from: from, batches: batches[:n], decompressor: &u.decompressor})
		from, batches = batches[n-1].next.Offset, batches[n:]
	}
	return items, err
}
