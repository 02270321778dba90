package fetch

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/hint"
)

// Where a batch keeps its fields. Every format starts with an offset and a
// length, and has its magic byte in the same place.
const (
	lengthAt = 8
	epochAt  = 12
	magicAt  = 16

	messageCRCAt = 12 // in an old format

	crcAt             = 17
	attributesAt      = 21
	lastOffsetDeltaAt = 23
	baseTimestampAt   = 27
	maxTimestampAt    = 35
	producerAt        = 43
	countAt           = 57
	recordsAt         = 61

	currentMagic = 2

	codecBits        = 0b111
	logAppendTimeBit = 1 << 3
	transactionalBit = 1 << 4
	controlBit       = 1 << 5
	deleteHorizonBit = 1 << 6
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// batch is a record batch as it came, or one message of an old format.
type batch struct {
	raw []byte
	// next follows its last offset, which compaction may have left without a record.
	next kgo.EpochOffset
	// hidden is true of a control batch, and of one that was aborted.
	hidden bool
	// records is set where they have been decompressed ahead of their turn.
	records []byte
}

func int16At(b []byte, at int) int16 { return int16(binary.BigEndian.Uint16(b[at:])) }
func int32At(b []byte, at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }
func int64At(b []byte, at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }

func (b *batch) current() bool { return b.raw[magicAt] == currentMagic }

// codec is CodecNone for an old format, which is never decompressed ahead.
func (b *batch) codec() kgo.CompressionCodecType {
	if !b.current() || b.hidden {
		return kgo.CodecNone
	}
	return kgo.CompressionCodecType(int16At(b.raw, attributesAt) & codecBits)
}

// corrupt returns the error for data that no broker should have sent.
func corrupt(offset int64, format string, args ...any) error {
	text := fmt.Sprintf("the batch at offset %d is corrupt: %s", offset, fmt.Sprintf(format, args...))
	return hint.With(&fault.Error{Text: text, Permanent: true}, "kafka-dump-log on the broker shows whether its disk is at fault; {offset} starts a read past the batch")
}

// split returns the whole batches in an answer that reach the offset from or
// later. It reads only their headers. With an error, those before it are good.
func split(data []byte, from int64, aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction) (batches []batch, err error) {
	transactions := newAborts(aborted)
	for len(data) > magicAt {
		offset, length := int64At(data, 0), int(int32At(data, lengthAt))
		if length > len(data)-epochAt {
			break // an answer may end in part of a batch
		}
		if length <= magicAt-epochAt {
			return batches, corrupt(offset, "its length is %d", length)
		}
		b := batch{raw: data[:epochAt+length], next: kgo.EpochOffset{Epoch: -1, Offset: offset + 1}}
		switch data = data[len(b.raw):]; {
		case b.raw[magicAt] > currentMagic:
			return batches, corrupt(offset, "its format, %d, is not known", b.raw[magicAt])
		case !b.current():
		case len(b.raw) < recordsAt || int32At(b.raw, lastOffsetDeltaAt) < 0:
			return batches, corrupt(offset, "its header is not whole")
		default:
			b.next = kgo.EpochOffset{Epoch: int32At(b.raw, epochAt), Offset: offset + int64(int32At(b.raw, lastOffsetDeltaAt)) + 1}
			b.hidden = transactions.hide(&b)
		}
		if b.next.Offset > from {
			batches, from = append(batches, b), b.next.Offset
		}
	}
	return batches, nil
}

// aborts follows the aborted transactions through one answer.
type aborts struct {
	ahead []kmsg.FetchResponseTopicPartitionAbortedTransaction // by first offset
	open  map[int64]bool                                       // by producer
}

func newAborts(list []kmsg.FetchResponseTopicPartitionAbortedTransaction) aborts {
	if len(list) == 0 {
		return aborts{}
	}
	slices.SortFunc(list, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	return aborts{ahead: list, open: make(map[int64]bool)}
}

// hide takes each batch in order, and reports whether its records are not to be read.
func (a *aborts) hide(b *batch) bool {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset < b.next.Offset {
		a.open[a.ahead[0].ProducerID], a.ahead = true, a.ahead[1:]
	}
	t := b.transaction()
	if t.Marker == Abort {
		delete(a.open, t.Producer)
	}
	return int16At(b.raw, attributesAt)&controlBit != 0 || a.open[t.Producer]
}

// Marker is a control batch that ends a transaction.
type Marker uint8

// The zero Marker is that of any other batch.
const (
	Abort Marker = iota + 1
	Commit
)

// NoProducer is the producer of a batch outside any transaction.
const NoProducer int64 = -1

// Transaction is the part that a batch has in one.
type Transaction struct {
	Producer int64
	Marker   Marker
}

func (b *batch) transaction() Transaction {
	if !b.current() || int16At(b.raw, attributesAt)&transactionalBit == 0 {
		return Transaction{Producer: NoProducer}
	}
	t := Transaction{Producer: int64At(b.raw, producerAt)}
	// A marker's key is a version and a type, which is 0 for an abort and 1 for a commit.
	var marker kmsg.Record
	if int16At(b.raw, attributesAt)&controlBit != 0 && marker.ReadFrom(b.raw[recordsAt:]) == nil && len(marker.Key) >= 4 {
		t.Marker = Abort + Marker(int16At(marker.Key, 2))
	}
	return t
}
