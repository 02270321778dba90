package record

import (
	"reflect"
	"strings"
	"testing"
)

func TestBuilderCopiesRecords(t *testing.T) {
	var b Builder
	var want, got []Record
	for _, size := range []int{0, 1, BlockSize - 3, 5, BlockSize + 1, 0} {
		e := Entry{Record: Record{Key: []byte{}, Value: []byte(strings.Repeat("v", size)), Headers: []Header{{"null", nil}, {"h", []byte("x")}}}}
		b.Add(Origin{}, &e)
		want = append(want, e.Clone())
		clear(e.Value)
		clear(e.Headers[1].Value)
	}
	for _, batch := range b.Take() {
		for _, e := range batch.Entries {
			got = append(got, e.Record)
		}
	}
	if !reflect.DeepEqual(got, want) { // which tells null from empty
		t.Errorf("got %.20v", got)
	}
}
