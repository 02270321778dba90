package browse

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"ksteady/internal/record"
	"ksteady/internal/schema"
)

func TestReviseKeepsTheBytesOfWhatIsLeftAlone(t *testing.T) {
	original := record.Record{
		Topic: "t", Partition: 3, Offset: 9, Timestamp: time.UnixMilli(5), Key: []byte{0xff, 0}, Value: []byte(`{ "id": 9007199254740993, "s": "a" }`),
		Headers: []record.Header{{Key: "null"}, {Key: "h", Value: []byte("old")}},
	}
	draft, err := Draft(&original)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ from, to, value, header, refusal string }{
		{from: "old", to: "new", value: string(original.Value), header: "new"},
		{from: `"a"`, to: `"b"`, value: `{"id":9007199254740993,"s":"b"}`, header: "old"},
		{from: `"headers"`, to: `"partition": 1, "headers"`, refusal: "keeps its topic and partition"},
		{from: `"value_type": "json"`, to: `"value_schema_id": 4`, refusal: "keeps its schema"},
		{from: `"headers"`, to: `"haeders"`, refusal: "haeders"},
		{from: string(draft), to: "", refusal: "one record"},
		{from: string(draft), to: string(draft) + string(draft), refusal: "one record"},
	} {
		got, err := Revise(t.Context(), schema.Encoder{}, &original, []byte(strings.Replace(string(draft), c.from, c.to, 1)))
		want := record.Record{Topic: "t", Partition: 3, Offset: -1, Key: original.Key, Value: []byte(c.value), Headers: []record.Header{{Key: "null"}, {Key: "h", Value: []byte(c.header)}}}
		if c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) || c.refusal == "" && (err != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("with %s for %s: got %+v, %v", c.to, c.from, got, err)
		}
	}
}
