package fetch

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// partitionLog is a partition's log, with what a reader must get from it.
type partitionLog struct {
	batches      []logged
	transactions []*transaction
	end          int64
}

type logged struct {
	raw         []byte
	last        int64
	entries     []entry
	transaction *transaction
}

type transaction struct {
	producer, first int64
	// marker is the offset of the control batch, or 0 while the transaction is open.
	marker  int64
	aborted bool
}

func (l *partitionLog) add(b logged) { l.batches, l.end = append(l.batches, b), b.last+1 }

// visibleEnd is the high watermark, or the last stable offset.
func (l *partitionLog) visibleEnd(uncommitted bool) int64 {
	if i := slices.IndexFunc(l.transactions, func(t *transaction) bool { return t.marker == 0 }); i >= 0 && !uncommitted {
		return l.transactions[i].first
	}
	return l.end
}

// lastBelow returns the last offset of the last batch that is below end.
func (l *partitionLog) lastBelow(end int64) (last int64) {
	for _, b := range l.batches {
		if b.last < end {
			last = b.last
		}
	}
	return last
}

// visible returns the records from one offset up to another.
func (l *partitionLog) visible(from, end int64, uncommitted bool) (entries []entry) {
	end = min(end, l.visibleEnd(uncommitted))
	for _, b := range l.batches {
		for _, e := range b.entries {
			if from <= e.offset && e.offset < end && (uncommitted || b.transaction == nil || !b.transaction.aborted) {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

// answer is a broker's: it starts with the whole batch that holds the offset, and
// after that one it is cut off at maxBytes, wherever that falls.
func (l *partitionLog) answer(from int64, maxBytes int, uncommitted bool) kmsg.FetchResponseTopicPartition {
	rp := kmsg.NewFetchResponseTopicPartition()
	rp.HighWatermark, rp.LastStableOffset, rp.LogStartOffset = l.end, l.visibleEnd(false), 0
	last, end := int64(-1), l.visibleEnd(uncommitted)
	for _, b := range l.batches {
		if b.last >= from && b.last < end && len(rp.RecordBatches) < maxBytes {
			if last < 0 {
				maxBytes = max(maxBytes, len(b.raw))
			}
			rp.RecordBatches, last = append(rp.RecordBatches, b.raw...), b.last
		}
	}
	rp.RecordBatches = rp.RecordBatches[:min(len(rp.RecordBatches), maxBytes)]
	// Kafka promises no order for these.
	for _, t := range slices.Backward(l.transactions) {
		if !uncommitted && t.aborted && t.marker >= from && t.first <= last {
			rp.AbortedTransactions = append(rp.AbortedTransactions, kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: t.producer, FirstOffset: t.first})
		}
	}
	return rp
}

// generator writes a log that has been through every format, and through compaction.
type generator struct {
	*rand.Rand
	partitionLog
	epoch int32
	open  [3]*transaction // by producer
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func generateLog(seed uint64, batches int) *partitionLog {
	g := generator{Rand: seeded(seed)}
	for i := range batches {
		if g.oneIn(6) {
			g.end += g.Int64N(50) // whole batches that compaction has removed
		}
		switch producer := g.IntN(2 * len(g.open)); {
		case i < batches/4:
			g.oldFormat(int8(i * 8 / batches))
		case producer >= len(g.open):
			g.batch(nil)
		case g.open[producer] == nil:
			g.open[producer] = &transaction{producer: int64(producer), first: g.end}
			g.transactions = append(g.transactions, g.open[producer])
			fallthrough
		case g.oneIn(3):
			g.batch(g.open[producer])
		default:
			g.marker(g.open[producer])
		}
	}
	return &g.partitionLog
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) millis() int64 { return 1_700_000_000_000 + g.Int64N(1<<33) }

func (g *generator) bytes() []byte {
	switch g.IntN(5) {
	case 0:
		return nil
	case 1:
		return []byte{}
	}
	return bytes.Repeat([]byte{byte(g.Uint32()), byte(g.Uint32())}, 1+g.IntN(1<<g.IntN(8)))
}

// entries returns at least one record from the end of the log on, with gaps.
func (g *generator) entries(epoch int32) (entries []entry) {
	for offset, n := g.end, 1+g.IntN(6); n > 0; offset, n = offset+1, n-1 {
		if g.oneIn(4) {
			offset += g.Int64N(100)
		}
		e := entry{offset: offset, millis: g.millis(), key: g.bytes(), value: g.bytes(), epoch: epoch}
		if len(entries) > 0 && g.oneIn(2) {
			e.millis = entries[g.IntN(len(entries))].millis
		}
		for epoch >= 0 && g.oneIn(2) {
			e.headers = append(e.headers, kmsg.Header{Key: []string{"", "a", "b", "trace"}[g.IntN(4)], Value: g.bytes()})
		}
		entries = append(entries, e)
	}
	return entries
}

func (g *generator) oldFormat(magic int8) {
	entries, c := g.entries(-1), oldCodecs[g.IntN(len(oldCodecs))]
	for i := 0; magic == 0 && i < len(entries); i++ {
		entries[i].millis = noTimestamp
	}
	if c.id != uncompressed.id {
		g.add(logged{raw: encodeWrapper(magic, 0, c, entries), last: entries[len(entries)-1].offset, entries: entries})
		return
	}
	for _, e := range entries {
		g.add(logged{raw: encodeMessage(magic, magic*logAppendTimeBit*int8(g.IntN(2)), e), last: e.offset, entries: []entry{e}})
	}
}

func (g *generator) batch(t *transaction) {
	if g.oneIn(8) {
		g.epoch++
	}
	entries := g.entries(g.epoch)
	last := entries[len(entries)-1].offset + int64(g.IntN(2)*g.IntN(5))
	header := kmsg.RecordBatch{
		FirstOffset: g.end, LastOffsetDelta: int32(last - g.end), PartitionLeaderEpoch: g.epoch,
		FirstTimestamp: entries[0].millis, MaxTimestamp: g.millis(), ProducerID: g.Int64N(4) - 1,
	}
	newest := slices.MaxFunc(entries, func(a, b entry) int { return cmp.Compare(a.millis, b.millis) })
	if t != nil {
		header.ProducerID, header.Attributes = t.producer, transactionalBit
	}
	if g.oneIn(8) {
		entries = nil // compaction keeps the header of a producer's last batch
	}
	appendTime := g.oneIn(4)
	if appendTime {
		header.Attributes |= logAppendTimeBit
	} else {
		header.MaxTimestamp = newest.millis
	}
	raw := encodeBatch(header, codecs[g.IntN(len(codecs))], entries)
	for i := 0; appendTime && i < len(entries); i++ {
		entries[i].millis = header.MaxTimestamp
	}
	g.add(logged{raw: raw, last: last, entries: entries, transaction: t})
}

func (g *generator) marker(t *transaction) {
	t.marker, t.aborted, g.open[t.producer] = g.end, g.oneIn(2), nil
	key := []byte{0, 0, 0, 1}
	if t.aborted {
		key[3] = 0
	}
	header := kmsg.RecordBatch{FirstOffset: g.end, PartitionLeaderEpoch: g.epoch, Attributes: transactionalBit | controlBit, ProducerID: t.producer}
	g.add(logged{raw: encodeBatch(header, uncompressed, []entry{{offset: g.end, key: key, value: make([]byte, 6)}}), last: g.end})
}
