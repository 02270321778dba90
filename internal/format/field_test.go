package format

import (
	"encoding/json"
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
	f.Fuzz(func(t *testing.T, document string) {
		path := []pathStep{newPathStep("status")}
		fresh, used := Field{path: path}, Field{path: path}
		used.In([]byte(sampleOrder))
		field, valid := fresh.In([]byte(document))
		if again, same := used.In([]byte(document)); string(again) != string(field) || same != valid {
			t.Fatalf("%q gives %q, and after another document %q", document, field, again)
		}
		if valid != json.Valid([]byte(document)) && len(document) < maxDepth {
			t.Fatalf("valid is %v of %q", valid, document)
		}
		var members map[string]json.RawMessage
		if json.Unmarshal([]byte(document), &members) == nil && (field == nil) != (members["status"] == nil) {
			t.Errorf("found %q in %q", field, document)
		}
	})
}

func TestALayoutDoesNotHideAField(t *testing.T) {
	f := Field{path: []pathStep{newPathStep("a"), newPathStep("b")}}
	f.In([]byte(`{"a":null}`))
	if field, _ := f.In([]byte(`{"a":{"b":7}}`)); string(field) != "7" {
		t.Errorf("found %q", field)
	}
}
