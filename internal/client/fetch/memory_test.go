package fetch

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/record"
	"ksteady/test/proc"
)

// repeat appends copies of a batch of one record. Its CRC does not cover its offset.
func (l *partitionLog) repeat(n int, c codec, value []byte) {
	raw := encodeBatch(kmsg.RecordBatch{}, c, []entry{{value: value}})
	for range n {
		binary.BigEndian.PutUint64(raw, uint64(l.end))
		l.add(logged{raw: slices.Clone(raw), last: l.end})
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	return data
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// The random records widen the window, so that all the rest comes in one answer.
// The test is not parallel, since it measures the whole heap.
func TestBatchesAreNotHeldInflated(t *testing.T) {
	const random, inflating = 30, 200
	var l partitionLog
	l.repeat(random, zstdSized, noise(100_000))
	l.repeat(inflating, zstdSized, make([]byte, 1<<20))
	r := newRig(t, 1, Options{}, serve(&l))
	before, peak, count, size := liveHeap(), 0, 0, 0
	r.assign(0, 0)
	var rec record.Record
	proc.Until(t, "all is read", func() bool {
		for it := r.Next(); it != nil; it = r.Next() {
			must(readEach(it, &rec, noEnd, func(kgo.EpochOffset) bool {
				if count, size = count+1, size+len(rec.Value); count%20 == 0 {
					peak = max(peak, liveHeap()-before)
				}
				return true
			}))
		}
		return count == random+inflating
	})
	// There is an arena for each item ahead, one for the item in turn, and the
	// decompressor's buffer. The rest is for the answers, here and in the broker.
	if allowed := (maxAhead+2)*arenaSize + 16<<20; peak > allowed || size != random*100_000+inflating<<20 {
		t.Errorf("held %d bytes, with %d allowed, to read %d", peak, allowed, size)
	}
}

func TestFetchingStopsAtTheBudgetUntilItemsAreRead(t *testing.T) {
	t.Parallel()
	const batchBytes = 1 << 18
	raw := encodeBatch(kmsg.RecordBatch{}, uncompressed, []entry{{value: make([]byte, batchBytes)}})
	r := newRig(t, 1, Options{}, func(req *kmsg.FetchRequest) *kmsg.FetchResponse {
		l := partitionLog{end: req.Topics[0].Partitions[0].FetchOffset}
		for range int(req.MaxBytes)/len(raw) + 1 {
			l.add(logged{raw: append(binary.BigEndian.AppendUint64(nil, uint64(l.end)), raw[lengthAt:]...), last: l.end})
		}
		l.end = noEnd
		return serve(&l)(req)
	})
	r.assign(0, 0)
	var held int
	proc.Until(t, "fetching stops", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.schedule(r.cluster.Refresher().Latest().Snapshot)
		held = r.held
		return held > maxBudget || held > 0 && r.reserved == 0
	})
	stoppedAt := r.Status(numbered(0)).Offset
	if held > maxBudget || int(stoppedAt)*batchBytes > held {
		t.Fatalf("%d batches of %d bytes are counted as %d, with a budget of %d", stoppedAt, batchBytes, held, maxBudget)
	}
	proc.Until(t, "fetching goes on", func() bool {
		r.Next()
		return r.Status(numbered(0)).Offset > stoppedAt
	})
}

func TestMaxBatchIsExactInEveryCodec(t *testing.T) {
	t.Parallel()
	// The first is decompressed ahead, and the second outgrows the arena and the buffer.
	for _, size := range []int{200_000, arenaSize + 300_000} {
		written := []entry{{millis: noTimestamp, value: append(noise(1000), bytes.Repeat([]byte("kafka"), size/5)...), epoch: -1}}
		check := func(name string, raw []byte, inflated int) {
			t.Run(fmt.Sprint(name, " ", size), func(t *testing.T) {
				got, _, err := newReader(inflated, arenaSize).read(t, answerOf(raw), 0, noEnd)
				if err != nil || len(got) != 1 || !bytes.Equal(got[0].value, written[0].value) {
					t.Errorf("at the limit: %d records, and %v", len(got), err)
				}
				for _, limit := range []int{inflated - 1, 5000} {
					got, _, err = newReader(limit, 1<<18).read(t, answerOf(raw), 0, noEnd)
					if len(got) > 0 || err == nil || !fault.Permanent(err) || !strings.Contains(err.Error(), fmt.Sprintf("more than %d bytes", limit)) {
						t.Errorf("past a limit of %d: %d records, and %v", limit, len(got), err)
					}
				}
			})
		}
		header := kmsg.RecordBatch{PartitionLeaderEpoch: -1}
		for _, c := range codecs[1:] {
			check(c.name, encodeBatch(header, c, written), len(encodeRecords(header, written)))
		}
		if size < arenaSize {
			for _, c := range oldCodecs[1:] {
				check(c.name+" wrapper", encodeWrapper(1, 0, c, written), len(encodeSet(1, written)))
			}
		}
	}
}

func TestABatchLargerThanTheBufferIsReadInEveryCodec(t *testing.T) {
	t.Parallel()
	var text []byte
	for random := seeded(1); len(text) < 3*zstdBlock; {
		text = fmt.Appendf(text, `{"id":%d,"note":"one of many orders, which are much alike"}`, random.Uint32())
	}
	for _, c := range codecs {
		rp := answerOf(encodeBatch(kmsg.RecordBatch{}, c, []entry{{value: text}}))
		// A buffer may end in the first block, at the end of one, or in a later one.
		for _, size := range []int{5000, zstdBlock, zstdBlock * 3 / 2} {
			r := newReader(DefaultMaxBatch, size)
			r.fetcher.decompressor.buffer = make([]byte, 0, size)
			if got, _, err := r.read(t, rp, 0, noEnd); err != nil || len(got) != 1 || !bytes.Equal(got[0].value, text) {
				t.Errorf("%s, with a buffer of %d: %d records, and %v", c.name, size, len(got), err)
			}
		}
	}
}

func TestTheFetcherKeepsToMaxBatch(t *testing.T) {
	t.Parallel()
	var l partitionLog
	l.repeat(1, zstdSized, make([]byte, 900))
	l.repeat(1, zstdSized, make([]byte, 1100))
	r := newRig(t, 1, Options{MaxBatch: 1000}, serve(&l))
	r.assign(0, 0)
	var it *Item
	proc.Until(t, "an item comes", func() bool { it = r.Next(); return it != nil })
	count := 0
	_, err := readEach(it, new(record.Record), noEnd, func(kgo.EpochOffset) bool { count++; return true })
	if count != 1 || err == nil || !strings.Contains(err.Error(), "offset 1 takes more than 1000 bytes") {
		t.Errorf("read %d records, and ended with %v", count, err)
	}
}
