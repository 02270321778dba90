package produce

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/record"
)

// kgo has one size limit for a topic, which it applies before compression both
// to a batch and to a single record. A record that is past that limit, and that
// the topic takes all the same, is therefore encoded here. kgo is given a
// placeholder that fills a batch, and the tap puts the record into that batch
// each time that it is written. Order, sequence numbers, retries and
// transactions stay with kgo.

// largeRecord is the records field of a batch that holds one record.
type largeRecord struct {
	encoded []byte
	codec   kgo.CompressionCodecType
}

func (l *largeRecord) batchSize() int { return batchHeader + len(l.encoded) }

// encodeLarge compresses r where that makes it smaller, or where always is set. It tries
// harder for a batch that would be past maxBytes.
func encodeLarge(r *record.Record, codec Codec, always bool, maxBytes int) *largeRecord {
	k := kmsg.Record{Length: int32(recordLength(r)), Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		k.Headers = append(k.Headers, kmsg.Header{Key: h.Key, Value: h.Value})
	}
	plain := k.AppendTo(make([]byte, 0, framedSize(r)))
	if compressor := compressors()[codec]; compressor != nil {
		out, used := compressor.Compress(new(bytes.Buffer), plain)
		if codec == Zstd && batchHeader+len(out) > maxBytes {
			out = thoroughZstd().EncodeAll(plain, out[:0])
		}
		if out != nil && (always || len(out) < len(plain)) {
			return &largeRecord{bytes.Clone(out), used} // out has the capacity of plain
		}
	}
	return &largeRecord{plain, kgo.CodecNone}
}

// placeholderID numbers a placeholder. Its key is placeholderMark and then this.
type placeholderID uint64

// placeholderMark is random, so that no input holds it.
var placeholderMark = []byte(rand.Text())

var errPlaceholder = fault.New(event.Unreachable, "ksteady could not put a large record into its batch, and did not send it")

// largeRecords holds the records that kgo has placeholders for.
type largeRecords struct {
	last atomic.Uint64
	// live counts them. Without any, no batch needs to be looked into.
	live    atomic.Int64
	records sync.Map // from placeholderID to *largeRecord
}

// add makes k the placeholder of large. It leaves no room for another record
// within kgo's limit of batchBytes.
func (ls *largeRecords) add(large *largeRecord, k *kgo.Record, batchBytes int) placeholderID {
	id := placeholderID(ls.last.Add(1))
	ls.live.Add(1)
	ls.records.Store(id, large)
	filler := record.Record{Key: binary.BigEndian.AppendUint64(bytes.Clone(placeholderMark), uint64(id)), Value: make([]byte, batchBytes)}
	for framedSize(&filler)+lengthPrefix > batchBytes {
		filler.Value = filler.Value[1:]
	}
	k.Key, k.Value, k.Headers = filler.Key, filler.Value, nil
	return id
}

// forget takes placeholders that have their outcome. Unless they were all delivered they
// stay live, since a request that kgo has already built may hold one.
func (ls *largeRecords) forget(ids []placeholderID, delivered bool) {
	for _, id := range ids {
		ls.records.Delete(id)
	}
	if delivered {
		ls.live.Add(-int64(len(ids)))
	}
}

// fillIn replaces each placeholder in a request. Its error keeps back a request
// in which one might remain.
func (ls *largeRecords) fillIn(req *kmsg.ProduceRequest) (changed bool, err error) {
	if ls.live.Load() == 0 {
		return false, nil
	}
	for _, t := range req.Topics {
		for i := range t.Partitions {
			filled, err := ls.fillBatch(t.Partitions[i].Records)
			if err != nil {
				return false, err
			}
			if filled != nil {
				t.Partitions[i].Records, changed = filled, true
			}
		}
	}
	return changed, nil
}

var decompressor = sync.OnceValue(func() kgo.Decompressor { return kgo.DefaultDecompressor() })

// fillBatch returns nil for a batch that holds no placeholder.
func (ls *largeRecords) fillBatch(encoded []byte) ([]byte, error) {
	const (
		codecBits = 0b111
		// The batch's length counts from lengthEnd, and its CRC from crcEnd.
		lengthEnd, crcEnd = 12, 21
	)
	var batch kmsg.RecordBatch
	if batch.ReadFrom(encoded) != nil || batch.Magic != 2 {
		return nil, errPlaceholder
	}
	records, err := decompressor().Decompress(batch.Records, kgo.CompressionCodecType(batch.Attributes&codecBits))
	if err != nil {
		return nil, errPlaceholder
	}
	_, id, marked := bytes.Cut(records, placeholderMark)
	if !marked {
		return nil, nil
	}
	held, ok := ls.records.Load(placeholderID(binary.BigEndian.Uint64(id)))
	if !ok || batch.NumRecords != 1 {
		return nil, errPlaceholder
	}
	large := held.(*largeRecord)
	batch.Records, batch.Length = large.encoded, int32(large.batchSize()-lengthEnd)
	batch.Attributes = batch.Attributes&^codecBits | int16(large.codec)
	filled := batch.AppendTo(make([]byte, 0, large.batchSize()))
	binary.BigEndian.PutUint32(filled[crcEnd-4:], crc32.Checksum(filled[crcEnd:], crc32.MakeTable(crc32.Castagnoli)))
	return filled, nil
}
