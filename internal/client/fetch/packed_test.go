package fetch

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/record"
	"ksteady/internal/topology"
)

func TestPackedBatchesHoldTheCommittedRecordsAndDescribeThem(t *testing.T) {
	t.Parallel()
	unpacker := NewUnpacker(0)
	unpack := func(p *record.Packed) (entries []entry) {
		items, err := unpacker.Items(topology.TopicPartition{}, p.Bytes, p.From)
		if err != nil || len(items) != 1 {
			t.Fatal(len(items), err)
		}
		var r record.Record
		if _, err := readEach(items[0], &r, p.To, func(after kgo.EpochOffset) bool {
			entries = append(entries, copyOf(&r, after.Epoch))
			return true
		}); err != nil {
			t.Fatal(err)
		}
		return entries
	}
	for seed := range uint64(60) {
		l, random := generateLog(seed, 40), seeded(seed)
		from := random.Int64N(l.end)
		end := from + 1 + random.Int64N(l.end-from)
		rp := l.answer(from, 1<<30, false)
		batches, err := split(rp.RecordBatches, from, rp.AbortedTransactions)
		if err != nil {
			t.Fatal(err)
		}
		var page Page
		var all []entry
		err = (&Item{from: from, batches: batches, decompressor: &decompressor{limit: 1 << 20}}).ReadPacked(&page, end, func() bool {
			p := page.Packed
			if p == nil {
				return true
			}
			entries := unpack(p)
			outside := func(e entry) bool { return e.millis > p.MaxTime || p.MinTime != nil && e.millis < *p.MinTime }
			if all = append(all, entries...); int64(len(entries)) != p.Records || slices.ContainsFunc(entries, outside) {
				t.Errorf("seed %d: offsets %d to %d are not as described", seed, p.From, p.To)
			}
			return true
		})
		if err != nil {
			t.Fatal(err)
		}
		sameEntries(t, fmt.Sprint("seed ", seed), all, l.visible(from, end, false))
	}
}
