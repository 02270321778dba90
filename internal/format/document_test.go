package format

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"ksteady/internal/record"
)

func readEnvelope(t *testing.T, text string) record.Entry {
	t.Helper()
	batch, err := NewReader(strings.NewReader(text), "", ReadOptions{Framing: Envelopes}).Next(record.MaxBatch)
	if err != nil || batch.Entries[0].Err != nil {
		t.Fatalf("%s: %v, %+v", text, err, batch)
	}
	return batch.Entries[0]
}

func TestDocumentsInEnvelopes(t *testing.T) {
	document := func(text string) record.Document { return record.Document{Text: []byte(text), SchemaID: 7} }
	for text, want := range map[string]record.Document{
		`{"value":{"a": 1},"value_schema_id":7}`:                  document(`{"a":1}`),
		`{"value_schema_id":7,"value":"a\n"}`:                     document(`"a\n"`),
		`{"value":null,"value_schema_id":7}`:                      document(`null`),
		`{"value":null,"value_text":"{","value_schema_id":7}`:     document(`{`),
		`{"value_text_base64":"/w==","value_schema_id":"7"}`:      document("\xff"),
		`{"value":1,"value_schema_file":"a","value_message":"M"}`: {Text: []byte("1"), SchemaFile: "a", Message: "M"},
		`{"value":"a","value_schema_id":null}`:                    {},
		`{"value":null,"key":"k","key_schema_id":7}`:              {},
	} {
		if e := readEnvelope(t, text); !reflect.DeepEqual(documentsOf(&e.Record).Value, want) {
			t.Errorf("%s gives %+v", text, documentsOf(&e.Record).Value)
		}
	}
}

func TestDocumentOnATerminal(t *testing.T) {
	r := record.Record{Documents: &record.Documents{Value: record.Document{Text: []byte("\"\u009b\u202e\""), SchemaID: 7}}}
	if got := Envelope(true)(nil, &r); !bytes.Contains(got, []byte(`"value":"\u009b\u202e","value_schema_id":7,`)) {
		t.Errorf("got %s", got)
	}
}

// Whatever was offered as a document is saved so that it is offered again.
func FuzzSavedDocument(f *testing.F) {
	for _, seed := range []string{`{"a":[1]}`, `"a"`, "null", "", "{", "1 2", "\xff", `"\ud83d"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		e := record.Entry{Record: record.Record{Partition: record.AnyPartition, Key: []byte("encoded"), Documents: &record.Documents{Key: record.Document{Text: text, SchemaID: 7}}}}
		var line strings.Builder
		if err := WriteFailed(&line, record.Origin{}, &e); err != nil {
			t.Fatal(err)
		}
		if embeddable(text) {
			text = appendDocument(nil, text, true)
		}
		again := readEnvelope(t, line.String())
		if got := documentsOf(&again.Record).Key; got.SchemaID != 7 || !bytes.Equal(got.Text, text) || again.Value != nil {
			t.Fatalf("%s gives %+v", &line, got)
		}
	})
}
