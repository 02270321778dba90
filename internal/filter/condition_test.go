package filter

import (
	"testing"

	"ksteady/internal/record"
)

func TestConditions(t *testing.T) {
	const document = `{"id":9007199254740993,"price":12.50,"long":"42","zip":"007","name":"Z\u00fc","ok":true,"none":null,"zero":-0.0,
		"a.b":1,"a*":2,"items":[{"sku":"x=y"}],"day":"2026-01-31","tiny":-1e-400}`
	for text, want := range map[string]bool{
		"id=9007199254740993": true, "id=9007199254740992": false, "id>9007199254740992": true, "id=9.007199254740993e15": true,
		"price=12.5": true, "price<=1.25E1": true, "price<12.5": false, "price>9": true, "price>=100": false, "price!=12": true,
		"zero=0": true, "price>.5": true, "price=+012.5": true, "price<13.": true, "tiny<0": true, "tiny>-1e-399": true,
		"long=42": true, "long>9": true, `long="42"`: true, `price="12.50"`: false, "zip=7": false, "zip=007": true,
		"name=Zü": true, "name == Zü": true, "name!=Zü": false, "name>5": false, "name!=5": true, "name~^Z.$": true, "price~50$": true,
		"ok=true": true, "ok!=false": true, "ok>false": false, `ok="true"`: false, "none=null": true,
		"day>=2026-01-01": true, "day<2026-01-01": false,
		`a\.b=1`: true, "a.b=1": false, "a*=2": true, "i*=9007199254740993": false,
		"items[0].sku=x=y": true, ".items.0.sku=x=y": true, "$.items[1].sku=x=y": false,
		"missing=1": false, "missing!=1": false,
	} {
		c, err := ParseCondition(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if f := (Filter{Fields: []*Condition{c}}); (f.Test(&record.Record{Value: []byte(document)}) == Matches) != want {
			t.Errorf("%s is not %v", text, want)
		}
	}
	for _, text := range []string{"id", "=1", "a..b=1", "items[].sku=1", "name~(", "price=>5"} {
		if _, err := ParseCondition(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestValuesThatAreNotJSONAreUntested(t *testing.T) {
	c, _ := ParseCondition("id=1")
	f := Filter{Fields: []*Condition{c}}
	for value, want := range map[string]Result{`{"id":1`: Untested, "text": Untested, "": Untested, "[1]": Differs} {
		if got := f.Test(&record.Record{Value: []byte(value)}); got != want {
			t.Errorf("%q gives %d", value, got)
		}
	}
	if got := f.Test(new(record.Record)); got != Differs {
		t.Errorf("a tombstone gives %d", got)
	}
}

func TestFilter(t *testing.T) {
	r := record.Record{Value: []byte("paid"), Headers: []record.Header{{Key: "h", Value: []byte("1")}, {Key: "h", Value: []byte("2")}, {Key: "n", Value: nil}}}
	for i, tt := range []struct {
		filter Filter
		want   bool
	}{
		{Filter{}, true},
		{Filter{Patterns: []*Pattern{mustCompile(t, "^pa"), mustCompile(t, "a")}}, true},
		{Filter{Patterns: []*Pattern{mustCompile(t, "^a"), mustCompile(t, "a")}}, false},
		{Filter{Keys: [][]byte{{}}}, false},
		{Filter{Headers: []record.Header{{Key: "h", Value: []byte("2")}, {Key: "h", Value: []byte("1")}, {Key: "n", Value: nil}}}, true},
		{Filter{Headers: []record.Header{{Key: "h", Value: nil}, {Key: "x", Value: nil}}}, false},
		{Filter{Headers: []record.Header{{Key: "n", Value: []byte{}}}}, false},
	} {
		if got := tt.filter.Test(&r) == Matches; got != tt.want {
			t.Errorf("filter %d: got %v", i, got)
		}
	}
}

func BenchmarkWhere(b *testing.B) {
	c, _ := ParseCondition("status=disputed")
	f, r := Filter{Fields: []*Condition{c}}, &record.Record{Value: []byte(`{"id":1234567,"customer":"c-01234","amount":123.45,"currency":"EUR","status":"paid","at":1766620800000}`)}
	for b.Loop() {
		f.Test(r)
	}
}
