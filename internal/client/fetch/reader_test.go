package fetch

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/record"
)

const noEnd = math.MaxInt64

// noTimestamp is the time of a record with magic 0.
const noTimestamp = -1

// reader takes answers through split and Item.Read, with no broker.
type reader struct {
	fetcher Fetcher
	record  record.Record
	// arena, where set, has each item decompressed ahead.
	arena []byte
}

func newReader(maxBatch, arena int) *reader {
	r := &reader{fetcher: Fetcher{decompressor: decompressor{limit: maxBatch}}}
	if arena > 0 {
		r.arena = make([]byte, 0, arena)
	}
	return r
}

// read returns the records of an answer, and the position after them.
func (r *reader) read(t *testing.T, rp kmsg.FetchResponseTopicPartition, from, end int64) (entries []entry, next int64, err error) {
	batches, splitErr := split(rp.RecordBatches, from, rp.AbortedTransactions)
	r.fetcher.queue, next = nil, from
	r.fetcher.enqueue(&partition{Assignment: Assignment{From: kgo.EpochOffset{Offset: from}}}, batches, time.Time{})
	for _, it := range r.fetcher.queue {
		if r.arena != nil {
			it.arena, it.ahead = r.arena, make(chan struct{})
			it.decompressAhead()
		}
		reached, err := readEach(it, &r.record, end, func(after kgo.EpochOffset) bool {
			if at := r.record.Offset; at < next || at >= end || after.Offset != at+1 {
				t.Fatalf("offset %d, then position %d, in a read from %d to %d", at, after.Offset, next, end)
			}
			entries, next = append(entries, copyOf(&r.record, after.Epoch)), after.Offset
			return true
		})
		if err != nil {
			return entries, next, err
		}
		if reached != (kgo.EpochOffset{}) {
			if reached.Offset < next || reached.Offset > end {
				t.Fatalf("reached %d in a read from %d to %d", reached.Offset, next, end)
			}
			next = reached.Offset
		}
	}
	return entries, next, splitErr
}

func copyOf(r *record.Record, epoch int32) entry {
	e := entry{offset: r.Offset, millis: r.Timestamp.UnixMilli(), key: bytes.Clone(r.Key), value: bytes.Clone(r.Value), epoch: epoch}
	for _, h := range r.Headers {
		e.headers = append(e.headers, kmsg.Header{Key: h.Key, Value: bytes.Clone(h.Value)})
	}
	return e
}

var kgoDecompressor = kgo.DefaultDecompressor()

// readByKgo is reader.read by kgo's consumer, with its own decompression.
func readByKgo(rp kmsg.FetchResponseTopicPartition, from, end int64) (entries []entry, next int64, err error) {
	// An answer to a read of uncommitted records lists no aborted transactions.
	opts := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted()}
	fetched, next := kgo.ProcessFetchPartition(opts, &rp, kgoDecompressor, nil)
	for _, r := range fetched.Records {
		e := entry{offset: r.Offset, millis: r.Timestamp.UnixMilli(), key: r.Key, value: r.Value, epoch: r.LeaderEpoch}
		if r.Timestamp.IsZero() { // magic 0
			e.millis = noTimestamp
		}
		for _, h := range r.Headers {
			e.headers = append(e.headers, kmsg.Header{Key: h.Key, Value: h.Value})
		}
		if r.Offset < end {
			entries = append(entries, e)
		}
	}
	return entries, min(next, end), fetched.Err
}

func answerOf(batches ...[]byte) kmsg.FetchResponseTopicPartition {
	return kmsg.FetchResponseTopicPartition{RecordBatches: bytes.Join(batches, nil)}
}

// sameEntries tells null from empty.
func sameEntries(t *testing.T, what string, got, want []entry) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("%s: record %d:\n got %.600s\nwant %.600s", what, i, fmt.Sprintf("%#v", got[i]), fmt.Sprintf("%#v", want[i]))
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: %d records, want %d", what, len(got), len(want))
	}
}
