package format

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

const sampleOrder = `{"id":1234567,"customer":"c-01234","amount":123.45,"currency":"EUR","status":"paid","at":1766620800000,"note":"abcdefghijklmnopqrs"}`

func FuzzFieldFinder(f *testing.F) {
	for i := range len(sampleOrder) {
		for _, put := range []string{"", " ", `"`, `\`, "0", ".", ",", ":", "e", "\n"} {
			f.Add(sampleOrder[:i] + put + sampleOrder[i+1:])
		}
	}
	f.Add(`{"st\u0061tus":[1,{"a":null}]} `)
	f.Add(`[{"status":1},2,[{"status":[]}]]`)
	f.Fuzz(func(t *testing.T, document string) {
		path := []pathStep{newPathStep("status")}
		fresh, used := Field{path: path}, Field{path: path}
		used.In([]byte(sampleOrder))
		field, valid := fresh.In([]byte(document))
		if again, same := used.In([]byte(document)); !slices.EqualFunc(again, field, bytes.Equal) || same != valid {
			t.Fatalf("%q gives %q, and after another document %q", document, field, again)
		}
		if again, _ := fresh.In([]byte(document)); valid && len(again) != len(field) {
			t.Fatalf("%q gives %q, and by its own layout %q", document, field, again)
		}
		if plain := AppendPlain(nil, []byte(document)); len(plain) > len(document) {
			t.Fatalf("%q is longer without its escapes: %q", document, plain)
		}
		if valid != json.Valid([]byte(document)) && len(document) < maxDepth {
			t.Fatalf("valid is %v of %q", valid, document)
		}
		var members map[string]json.RawMessage
		if json.Unmarshal([]byte(document), &members) == nil && (len(field) == 0) != (members["status"] == nil) {
			t.Errorf("found %q in %q", field, document)
		}
	})
}

func TestALayoutDoesNotHideAField(t *testing.T) {
	f := Field{path: []pathStep{newPathStep("a"), newPathStep("b")}}
	f.In([]byte(`{"a":null}`))
	if field, _ := f.In([]byte(`{"a":{"b":7}}`)); len(field) != 1 || string(field[0]) != "7" {
		t.Errorf("found %q", field)
	}
}
