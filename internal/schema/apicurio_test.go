package schema

import (
	"net/http"
	"reflect"
	"testing"

	"ksteady/internal/record"
)

// apicurio has the global ID 5, whose content ID is 2, and a Protobuf schema as content 3.
// The compatible API has the first under id.
func apicurio(t *testing.T, id string) *Registry {
	mux := http.NewServeMux()
	mux.Handle("/", answering(http.StatusNotFound, `{"error_code":40403}`))
	for path, body := range map[string]string{
		"/apis/registry/v2/ids/globalIds/5":                     `"int"`,
		"/apis/registry/v2/search/artifacts":                    `{"artifacts":[{"id":"a"}]}`,
		"/apis/registry/v2/groups/default/artifacts/a/versions": `{"versions":[{"globalId":4,"contentId":1},{"globalId":5,"contentId":2}]}`,
		"/apis/ccompat/v7/schemas/ids/{id}":                     `{"schema":"\"string\""}`,
		"/apis/ccompat/v7/schemas/ids/" + id:                    `{"schema":"\"int\""}`,
		"/apis/ccompat/v7/schemas/ids/3":                        `{"schemaType":"PROTOBUF","schema":"message A {} message B { optional int32 n = 1; }"}`,
	} {
		mux.Handle(path, answering(http.StatusOK, body))
	}
	address, _ := serve(t, mux)
	return registryAt(address + "/apis/ccompat/v7")
}

func TestApicurioHeaders(t *testing.T) {
	global := framedBy("apicurio.value.globalId", "0000000000000005")
	message := append(framedBy("apicurio.value.contentId", "0000000000000003"), record.Header{Key: "apicurio.protobuf.type", Value: []byte("B")})
	for _, c := range []struct {
		id, value, want string
		headers         []record.Header
	}{
		{"2", "54", "42", global},
		{"5", "54", "42", global}, // legacy ID mode
		{"2", "0801", `{"n":1}`, message},
	} {
		registry, r := apicurio(t, c.id), record.Record{Value: unhex(c.value), Headers: c.headers}
		if err := (&Decoder{Value: Source{Registry: registry}}).Decode(t.Context(), &r); err != nil || string(r.Value) != c.want {
			t.Fatalf("%s decodes to %s, %v", c.value, r.Value, err)
		}
		e := throughEnvelope(&r)
		err := (&Encoder{Registry: registry}).Encode(t.Context(), e)
		if err != nil || !reflect.DeepEqual(e.Value, unhex(c.value)) || !reflect.DeepEqual(e.Headers, c.headers) {
			t.Errorf("%s came back as %x with %q, %v", c.value, e.Value, e.Headers, err)
		}
	}

	registry := apicurio(t, "2")
	e := &record.Entry{Record: record.Record{Value: []byte(`"a"`), Headers: global}}
	err := (&Encoder{Value: must(registry.byID(t.Context(), numbered(9))), Registry: registry}).Encode(t.Context(), e)
	if err != nil || !reflect.DeepEqual(e.Value, unhex("0000000009 0261")) || len(e.Headers) > 0 {
		t.Errorf("another schema gives %x with %q, %v", e.Value, e.Headers, err)
	}

	bare := record.Record{Value: unhex("0000000002 00"), Headers: global}
	wantError(t, (&Translator{From: registry}).Translate(t.Context(), &bare), "cannot be translated")
	err = (&Translator{From: registry, KeepUntranslated: true}).Translate(t.Context(), &bare)
	if err != nil || !SeemsToHaveID(&record.Record{Headers: global}) || !reflect.DeepEqual(bare.Value, unhex("0000000002 00")) {
		t.Errorf("data that looks framed became %x, %v", bare.Value, err)
	}
}
