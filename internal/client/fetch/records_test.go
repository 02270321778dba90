package fetch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/record"
)

func TestGeneratedLogsAreReadAsKgoReadsThem(t *testing.T) {
	t.Parallel()
	// The small arena has room for only some of an item's batches.
	readers := []*reader{newReader(1<<20, 0), newReader(1<<20, 1000), newReader(1<<20, arenaSize)}
	for seed := range uint64(60) {
		l, random := generateLog(seed, 40), seeded(seed)
		for round := range 6 {
			from, end, uncommitted := int64(0), int64(noEnd), round%2 == 0
			if round >= 2 {
				from = random.Int64N(l.end)
				end = from + 1 + random.Int64N(l.end-from)
			}
			what := fmt.Sprintf("seed %d, from %d to %d, uncommitted %t", seed, from, end, uncommitted)
			var all []entry
			for at := from; at < min(end, l.visibleEnd(uncommitted)); {
				rp := l.answer(at, 1+random.IntN(1<<random.IntN(15)), uncommitted)
				if len(rp.RecordBatches) == 0 {
					break // a gap reaches up to the last stable offset
				}
				want, wantNext, kgoErr := readByKgo(rp, at, end)
				got, next, err := readers[random.IntN(len(readers))].read(t, rp, at, end)
				if err != nil || kgoErr != nil || next != wantNext || next <= at {
					t.Fatalf("%s: from %d we reach %d with %v, and kgo %d with %v", what, at, next, err, wantNext, kgoErr)
				}
				sameEntries(t, what+", against kgo", got, want)
				all, at = append(all, got...), next
			}
			sameEntries(t, what+", against what was written", all, l.visible(from, end, uncommitted))
		}
	}
}

func TestAnAnswerMayBeCutOffAtAnyByte(t *testing.T) {
	t.Parallel()
	var whole partitionLog
	r := newReader(1<<20, 0)
	for _, b := range generateLog(1, 8).batches {
		before := whole.answer(0, 1<<20, true).RecordBatches
		for cut := range min(len(b.raw), 2*recordsAt) {
			got, next, err := r.read(t, answerOf(before, b.raw[:cut]), 0, noEnd)
			if err != nil || next != whole.end {
				t.Fatalf("cut %d bytes into a batch: reached %d with %v, want %d", cut, next, err, whole.end)
			}
			sameEntries(t, fmt.Sprint("cut at ", cut), got, whole.visible(0, noEnd, true))
		}
		whole.add(b)
	}
}

// kgo is no guide here: it gives the times that the producer set (KIP-32).
func TestAWrappersLogAppendTimeReplacesItsMessagesTimes(t *testing.T) {
	written := []entry{{offset: 7, millis: 100, epoch: -1}, {offset: 8, millis: 900, epoch: -1}}
	got, _, err := newReader(1<<20, 0).read(t, answerOf(encodeWrapper(1, logAppendTimeBit, gzipped, written)), 0, noEnd)
	if err != nil {
		t.Fatal(err)
	}
	written[0].millis = 900
	sameEntries(t, "records", got, written)
}

// Kafka summed the wrong bytes of an lz4 frame's header until magic 1 (KIP-57).
func TestMagic0MayHaveAWrongLz4HeaderChecksum(t *testing.T) {
	broken := codec{"lz4", kgo.CodecLz4, func(data []byte) []byte {
		frame := streamed(newLz4Writer())(data)
		frame[6] ^= 0x55
		return frame
	}}
	written := []entry{{offset: 7, millis: noTimestamp, value: []byte("old"), epoch: -1}}
	got, _, err := newReader(1<<20, 0).read(t, answerOf(encodeWrapper(0, 0, broken, written)), 0, noEnd)
	if err != nil {
		t.Fatal(err)
	}
	sameEntries(t, "records", got, written)
}

func TestACorruptBatchEndsTheReadAfterThoseBeforeIt(t *testing.T) {
	good := []entry{{offset: 0, value: []byte("good")}}
	two := []entry{{offset: 1, value: []byte("one")}, {offset: 2, value: []byte("two")}}
	batch := func(c codec) []byte {
		return encodeBatch(kmsg.RecordBatch{FirstOffset: 1, LastOffsetDelta: 1}, c, two)
	}
	with := func(raw []byte, at int, value byte) []byte {
		raw[at] = value
		return raw
	}
	wrap := func(set []byte) []byte {
		return encodeMessage(1, int8(kgo.CodecGzip), entry{offset: 2, value: gzipped.compress(set)})
	}
	set := encodeSet(1, two)
	cases := map[string][]byte{
		"checksum":             with(batch(uncompressed), recordsAt+7, 'x'),
		"magic":                with(batch(uncompressed), magicAt, 3),
		"negative length":      with(batch(uncompressed), lengthAt, 0xff),
		"short header":         seal(batch(uncompressed)[:recordsAt-1]),
		"unknown codec":        seal(with(batch(uncompressed), attributesAt+1, 5)),
		"count too high":       seal(with(batch(uncompressed), countAt+3, 3)),
		"count too low":        seal(with(batch(uncompressed), countAt+3, 1)),
		"count of none":        seal(with(batch(uncompressed), countAt+3, 0)),
		"past the last offset": seal(with(batch(uncompressed), lastOffsetDeltaAt+3, 0)),
		"message checksum":     with(encodeMessage(1, 0, two[0]), 20, 'x'),
		"short message":        seal(encodeMessage(0, 0, two[0])[:magicAt+1]),
		"empty wrapper":        wrap(nil),
		"wrapper cut short":    wrap(set[:len(set)-1]),
		"wrapper in a wrapper": wrap(wrap(set)),
	}
	for _, c := range codecs {
		raw := batch(c)
		cases[c.name+" cut short"] = seal(raw[:(recordsAt+len(raw))/2])
	}
	r := newReader(1<<20, 1<<10)
	for name, raw := range cases {
		t.Run(name, func(t *testing.T) {
			got, _, err := r.read(t, answerOf(encodeBatch(kmsg.RecordBatch{}, uncompressed, good), raw), 0, noEnd)
			if err == nil || !fault.Permanent(err) || !strings.Contains(err.Error(), "is corrupt") {
				t.Fatalf("read %d records, and ended with %v", len(got), err)
			}
			sameEntries(t, "the batch before", got[:min(len(got), 1)], good)
		})
	}
}

func TestReadEndsWhereYieldSaysSo(t *testing.T) {
	written := []entry{{offset: 0}, {offset: 1}, {offset: 2}}
	for _, raw := range [][]byte{encodeBatch(kmsg.RecordBatch{LastOffsetDelta: 2}, gzipped, written), encodeWrapper(1, 0, gzipped, written)} {
		it := Item{batches: must(split(raw, 0, nil)), decompressor: &decompressor{limit: 1 << 10}}
		var positions []int64
		reached, err := readEach(&it, new(record.Record), noEnd, func(next kgo.EpochOffset) bool {
			positions = append(positions, next.Offset)
			return len(positions) < 2
		})
		if err != nil || reached != (kgo.EpochOffset{}) || !slices.Equal(positions, []int64{1, 2}) {
			t.Errorf("magic %d: yielded %v, and reached %v with %v", raw[magicAt], positions, reached, err)
		}
	}
}
