package topic

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"ksteady/internal/client/consume"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
)

func TestOldPairsAreThinnedAndKeepWhatIsForeign(t *testing.T) {
	const commits, foreignAt = 100_000, 500
	p, stored := newPairing("s", "t", true), make(map[int]Pair)
	for n, next := int64(0), int64(0); n < commits; n, next = n+1, next+2 { // a record and its marker
		if n == foreignAt {
			next++
		}
		p.see(record.Batch{Entries: []record.Entry{{Record: record.Record{Topic: "t", Offset: next}, Outcome: record.Delivered}}})
		for _, pair := range p.add(&pipe.TopicPosition{Partitions: []pipe.PartitionPosition{{Offset: n + 1}}}) {
			stored[pair.Slot] = pair
		}
	}
	read := slices.SortedFunc(maps.Values(stored), func(a, b Pair) int { return int(a.Sequence - b.Sequence) })
	if len(read) != maxPairs || !reflect.DeepEqual(read, p.pairs) {
		t.Fatalf("%d pairs are stored, and they are not those in memory", len(read))
	}
	var foreign []consume.Span
	for i, pair := range read[1:] {
		foreign = append(foreign, pair.Foreign[0]...)
		if apart, age := pair.Source.Of(0)-read[i].Source.Of(0), commits-pair.Source.Of(0); apart > age+1 {
			t.Errorf("two pairs that are %d records old are %d apart", age, apart)
		}
	}
	if want := []consume.Span{{Start: 2*foreignAt - 1, End: 2*foreignAt + 1}}; !slices.Equal(foreign, want) {
		t.Errorf("foreign are %v, want %v", foreign, want)
	}
}
