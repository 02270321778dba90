package schema

import (
	"encoding/hex"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"ksteady/internal/format"
	"ksteady/internal/record"
)

func unhex(text string) []byte { return must(hex.DecodeString(strings.ReplaceAll(text, " ", ""))) }

const counter = `{"type":"record","name":"A","fields":[{"name":"n","type":"int"}]}`

// framing is a registry in which schema 1 is counter, and schema 2 has two Protobuf
// messages. It returns their GUIDs as hex.
func framing(t *testing.T) (r *Registry, guids [3]string) {
	fake := srfake.NewRegistry()
	fake.SeedSchema("a", 1, 1, sr.Schema{Schema: counter})
	fake.SeedSchema("b", 1, 2, sr.Schema{Type: sr.TypeProtobuf, Schema: proto3 + "message A {} message B { int32 n = 1; }"})
	address, _ := serve(t, fake.Handler())
	r = registryAt(address)
	for i, subject := range []string{"a", "b"} {
		guids[i+1] = strings.ReplaceAll(must(r.version(t.Context(), subject, 1)).GUID, "-", "")
	}
	return r, guids
}

func framedBy(name string, frames ...string) (headers []record.Header) {
	for _, frame := range frames {
		headers = append(headers, record.Header{Key: name, Value: unhex(frame)})
	}
	return headers
}

// throughEnvelope returns r as it is read back from its envelope.
func throughEnvelope(r *record.Record) *record.Entry {
	text := strings.NewReader(string(format.Envelope(false)(nil, r)))
	return &must(format.NewReader(text, "", format.ReadOptions{Framing: format.Envelopes}).Next(1)).Entries[0]
}

func TestFramingsSurviveAnEnvelope(t *testing.T) {
	registry, guids := framing(t)
	remote := Source{Registry: registry}
	local := Source{Local: &Schema{ref: Ref{File: "a.avsc"}, codec: must(parseAvro(counter, nil))}}
	const (
		singleObject = "c301 1742e7ff8aec73f0 "
		start, end   = " 0000018bcfe56800", " 0000018bcfe65260"
		one          = `{"n":1}`
	)
	for _, c := range []struct {
		from    Source
		headers []record.Header
		key     string
		want    string
	}{
		{remote, framedBy("__key_schema_id", "01"+guids[1]), "02", one},
		{remote, framedBy("__key_schema_id", "0000000009", "0000000001"), "02", one},
		{remote, framedBy("__key_schema_id", "01"+guids[2]+"0202"), "0801", one},
		{remote, framedBy("__key_schema_id", "01"+guids[2]+"0202"), "", `{"n":0}`},
		{remote, framedBy("__value_schema_id", "0000000002"), "0000000001 02", one},
		{remote, []record.Header{{Key: "__key_schema_id"}}, "0000000001 02", one},
		{remote, nil, "01" + guids[1] + "02", one},
		{remote, nil, "0000000001 02" + start, `{"key":{"n":1},"window_start":1700000000000}`},
		{remote, nil, "0000000001 02" + start + "00000003", `{"key":{"n":1},"window_start":1700000000000,"sequence":3}`},
		{remote, nil, "0000000002 0202 0801" + end + start, `{"key":{"n":1},"window_end":1700000060000,"window_start":1700000000000}`},
		{local, nil, singleObject + "02", one},
		{local, nil, singleObject + "02" + start, `{"key":{"n":1},"window_start":1700000000000}`},
		{local, nil, "c301" + start, `{"key":{"n":-98},"window_start":1700000000000}`},
	} {
		r := record.Record{Topic: "t", Key: unhex(c.key), Headers: c.headers}
		if err := (&Decoder{Key: c.from}).Decode(t.Context(), &r); err != nil || string(r.Key) != c.want {
			t.Errorf("%s decodes to %s, %v; want %s", c.key, r.Key, err, c.want)
			continue
		}
		e := throughEnvelope(&r)
		err := (&Encoder{Key: c.from.Local, Registry: registry}).Encode(t.Context(), e)
		if err != nil || !reflect.DeepEqual(e.Key, unhex(c.key)) || len(c.headers) > 0 && !reflect.DeepEqual(e.Headers, c.headers) {
			t.Errorf("%s came back as %x with %q, %v", c.key, e.Key, e.Headers, err)
		}
	}
}

func TestFramingFaultsAreTheRecords(t *testing.T) {
	registry, _ := framing(t)
	old, _ := serve(t, answering(http.StatusNotFound, `{"error_code":404}`))
	local := &Schema{ref: Ref{File: "a.avsc"}, codec: must(parseAvro(counter, nil))}
	for _, c := range []struct {
		from    Source
		r       record.Record
		message string
	}{
		{Source{Registry: registry}, record.Record{Value: unhex("02"), Headers: framedBy("__value_schema_id", "37")}, "its header __value_schema_id holds no schema ID"},
		{Source{Registry: registryAt(old)}, record.Record{Value: unhex(strings.Repeat("01", 20))}, "has no schema 01010101-0101-"},
		{Source{Registry: registry}, record.Record{Value: unhex("0000000001 02 0000018bcfe56800")}, "the schema takes 1 of 9"},
		{Source{Registry: registry}, record.Record{Key: unhex("0000000001 02 6162636465666768")}, "the schema takes 1 of 9"},
		{Source{Local: local}, record.Record{Value: unhex("c301 0100000000000000 02")}, "the fingerprint 0000000000000001, not f073ec8affe74217"},
	} {
		err := (&Decoder{Key: c.from, Value: c.from}).Decode(t.Context(), &c.r)
		if wantError(t, err, c.message); unavailable(err) {
			t.Errorf("%v ends the run", err)
		}
	}
}

func TestHeaderOfAnotherSchemaIsRemoved(t *testing.T) {
	registry, guids := framing(t)
	shared := append(framedBy("__value_schema_id", "01"+guids[2]+"00"), record.Header{Key: "h"})
	e := &record.Entry{Record: record.Record{Value: []byte(`{"n":1}`), Headers: shared}}
	err := (&Encoder{Value: must(registry.byID(t.Context(), numbered(1)))}).Encode(t.Context(), e)
	if err != nil || hex.EncodeToString(e.Value) != "000000000102" || len(e.Headers) != 1 || e.Headers[0].Key != "h" || shared[0].Key == "h" {
		t.Errorf("got %x with %q, %v", e.Value, e.Headers, err)
	}
}

func TestWindowsThatCannotBeEncoded(t *testing.T) {
	for text, want := range map[string]string{
		`{"key":1}`:                        `expected {"key":KEY`,
		`{"key":1,"window_start":1,"x":1}`: `expected {"key":KEY`,
		`{"key":1,"window_start":-1}`:      "field window_start: expected a whole number",
		`{"key":"a","window_start":1}`:     "field key: expected an int",
	} {
		_, err := encodeWindowed(must(parseAvro(`"int"`, nil)), nil, []byte(text))
		wantError(t, err, want)
	}
}
