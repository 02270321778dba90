package filter

import (
	"slices"
	"testing"

	"ksteady/internal/record"
)

func headers(t *testing.T, texts ...string) (list []Header) {
	t.Helper()
	for _, text := range texts {
		h, err := ParseHeader(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		list = append(list, h)
	}
	return list
}

func TestFilter(t *testing.T) {
	r := record.Record{Value: []byte("paid"), Headers: []record.Header{
		{Key: "h", Value: []byte("1")}, {Key: "h", Value: []byte("2")}, {Key: "n"}, {Key: "trace", Value: []byte("00-7d3fa1-01")}, {Key: "a~b", Value: []byte("c~d=")},
	}}
	for _, tt := range []struct {
		filter Filter
		want   bool
	}{
		{Filter{}, true},
		{Filter{Patterns: []*Pattern{mustCompile(t, "^pa"), mustCompile(t, "a")}}, true},
		{Filter{Patterns: []*Pattern{mustCompile(t, "^a"), mustCompile(t, "a")}}, false},
		{Filter{Keys: [][]byte{{}}}, false},
		{Filter{Headers: headers(t, "h=2", "h=1", "n", "h~^2$", "trace~7d3f", `a\~b=c~d=`, `a\~b~d=$`)}, true},
		{Filter{Headers: headers(t, "h", "x")}, false},
		{Filter{Headers: headers(t, "trace=7d3f")}, false},
		{Filter{Headers: headers(t, "h~7d3f")}, false},
		{Filter{Headers: headers(t, "n=")}, false},
		{Filter{Headers: headers(t, "n~")}, false},
	} {
		if got := tt.filter.Test(&r) == Matches; got != tt.want {
			t.Errorf("%q: got %v", tt.filter.Terms(), got)
		}
	}
	for _, text := range []string{"", "=1", "~1", "h!=1", "h!~1", "h==1", "h=~1", "h~("} {
		if _, err := ParseHeader(text); err == nil {
			t.Errorf("the header %q was accepted", text)
		}
	}
}

func TestTermsDoNotDependOnOrderOrSpelling(t *testing.T) {
	want := []string{
		`grep "^a"`, `header "h"`, `header "h"="1"`, `header "h"~"1"`, `key "\xff"`, `key "k"`,
		`where a="1"`, `where a=1`, `where a\.b>=2`, `where items.0.sku~"^x"`, `where s!="paid"`,
	}
	one := mustParse(t, "a=1", `a="1"`, `a\.b>=2`, "items[0].sku~^x", "s!=paid")
	one.Keys, one.Headers, one.Patterns = [][]byte{[]byte("k"), {0xff}}, headers(t, "h", "h=1", "h~1"), []*Pattern{mustCompile(t, "^a")}
	other := mustParse(t, `s != "paid"`, `$.items.0.sku=~"^x"`, `.a\.b >= 2`, `a=="1"`, "a == 1", "a=1")
	other.Keys, other.Headers, other.Patterns = [][]byte{{0xff}, []byte("k")}, headers(t, "h~1", "h=1", "h"), one.Patterns
	for _, f := range []Filter{one, other} {
		if got := f.Terms(); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	}
}

func TestDoubtsALargeNumberAsAKey(t *testing.T) {
	for key, doubted := range map[string]bool{"\x18\x2b\x9c\x01\x00\x40\x00\x07": true, "order-12": false} {
		f := Filter{Keys: [][]byte{[]byte("7")}}
		if f.Test(&record.Record{Key: []byte(key)}); (f.Doubt() != nil) != doubted {
			t.Errorf("%q gives %v", key, f.Doubt())
		}
	}
}

func TestDoubtsAColonOnlyWhereNoHeaderHasIt(t *testing.T) {
	for name, doubted := range map[string]bool{"trace": true, "trace:7": false} {
		f := Filter{Headers: headers(t, "trace:7")}
		if f.Test(&record.Record{Headers: []record.Header{{Key: name, Value: []byte("7")}}}); (f.Doubt() != nil) != doubted {
			t.Errorf("%q gives %v", name, f.Doubt())
		}
	}
}
