package filter

import (
	"strings"
	"testing"

	"ksteady/internal/record"
)

func mustParse(t *testing.T, texts ...string) (f Filter) {
	t.Helper()
	for _, text := range texts {
		c, err := ParseCondition(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		f.Fields = append(f.Fields, c)
	}
	return f
}

func TestConditions(t *testing.T) {
	const document = `{"id":9007199254740993,"price":12.50,"long":"42","zip":"007","name":"Z\u00fc","ok":true,"none":null,"zero":-0.0,
		"a.b":1,"a*":2,"day":"2026-01-31","tiny":-1e-400,"ver":"1.1","first name":"Tom and Jerry","code":"a && b>2","who":{"is": "\u00e9"},
		"items":[{"sku":"x=y","n":[1,2]},{"sku":"z","n":[3]},7],"tags":["x", "y"],"grid":[[1],[2,[3]]],"empty":[],"mixed":[{},5]}`
	for want, texts := range map[Result][]string{
		Matches: {
			"id=9007199254740993", "id>9007199254740992", "id=9.007199254740993e15", "price=12.5", "price<=1.25E1", "price>9", "price!=12",
			"zero=0", "price>.5", "price=+012.5", "price<13.", "tiny<0", "tiny>-1e-399", "price=12.5 ",
			"long=42", "long>9", `long="42"`, `long<"9"`, "zip=007", "ver=1.1", "ver!=1.10",
			"name=Zü", "name == Zü", "name!=5", "name~^Z.$", `name~"^Z\\S$"`, "price~50$", "who~é",
			"ok=true", "ok!=false", "none=null", "who!=null", "day>=2026-01-01", "day>=2026", "day<2027",
			`a\.b=1`, `a\*=2`, "first name=Tom and Jerry", `code="a && b>2"`,
			"items[0].sku=x=y", ".items.0.sku=x=y", "items.sku=z", "items.n=3", "items.n>2", "items.sku!=w", "items.n[1]=2",
			"tags=x", "tags=y", "tags!=z", "tags~^y$", `tags=["x","y"]`, "grid=3", "empty!=x", "empty=[]", "tags!=[]", "mixed=5",
		},
		Differs: {
			"id=9007199254740992", "price<12.5", "price>=100", `price="12.50"`, "zip=7", "ver=1.10", "ver!=1.1", "long=42.0",
			"name!=Zü", `ok="true"`, "none>1", "day<2026-01-01", "day<2026", "a.b=1", "missing=1", "missing!=1",
			"$.items[1].sku=x=y", "items.sku!=z", "items.n>3", "items.colour!=red", "tags=z", "tags!=x", "tags~,", "empty=x", "empty.a!=x", "mixed!=5",
		},
		Untested: {"ok>false", "id>2026-01-01", "price<1k", `price>"1"`, "who=x", "who!=x", "who>1", "mixed=6", "mixed!=6"},
	} {
		for _, text := range texts {
			f := mustParse(t, text)
			for _, way := range []string{"parsed", "by its layout"} {
				if got := f.Test(&record.Record{Value: []byte(document)}); got != want {
					t.Errorf("%s, %s: got %d, want %d", text, way, got, want)
				}
			}
		}
	}
}

func TestWhatCouldBeMisreadIsRefused(t *testing.T) {
	for _, text := range []string{
		"id", "=1", "a..b=1", "items[].sku=1", "items[*].sku=1", "items.*.sku=1", "name~(", "a>",
		"price=>5", "price=<5", "id!==42", "id===42", "a<>b", "a<=>b", "a>>1", "a=!1", "a!~x", "a~=x", "a~~x", "a^=x", "a*=x", "a$=x", "a:=1", "a = = 1",
		"a!=1 && b>2", "a=1&&b", "a=1 || 2", "a=1 AND b=2", "a=1 or b<2", "a=1,b=2", "a=1; b=2", "a=1 b=2", "a=1&b=2", "a=1|b~x", "1<a<5", "a>1<5",
		"a~x && b>2", "a~x||y", "a~x and b=2", "a && b>2", "not a=1", "a or b=1", "(a=1)", "len(a)>1", `"a"=1`, ".a|length>1",
		"a='x'", "a!='x'", `a="x`, `a="x" or "y"`, `a="x" && b="y"`, `a~"^\d"`, "a>[1]",
	} {
		if _, err := ParseCondition(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
	mustParse(t, "a=", "a=AT&T", "a=c2ln==", "a=Smith, John", "a=O'Neil", "a=-1", "_id.$oid=1", "@type=x", "ns:a=1", "a~x|y=1", "a~<b>", `a={"b":"c, d=e"}`, "a>2026-01-31 03:00")
}

func TestValuesThatAreNotJSONAreUntested(t *testing.T) {
	f := mustParse(t, "id=1")
	for value, want := range map[string]Result{`{"id":1`: Untested, "text": Untested, "": Untested, "[1]": Differs, `[{"id":1}]`: Matches} {
		if got := f.Test(&record.Record{Value: []byte(value)}); got != want {
			t.Errorf("%q gives %d", value, got)
		}
	}
	if got := f.Test(new(record.Record)); got != Differs {
		t.Errorf("a tombstone gives %d", got)
	}
}

func TestOneConditionThatFailsDecidesInAnyOrder(t *testing.T) {
	r := &record.Record{Value: []byte(`{"a":1,"b":true}`)}
	for _, f := range []Filter{mustParse(t, "a=2", "b>1"), mustParse(t, "b>1", "a=2")} {
		if got := f.Test(r); got != Differs {
			t.Errorf("%q gives %d", f.Terms(), got)
		}
	}
}

func TestDoubt(t *testing.T) {
	for text, want := range map[string]string{
		"x=1": "no value has the field x", "n>2026-01-31": "n is a number", "who=x": "who is an object", "price=12.5": `one is the string "12.50"`,
		"s=paid,new": `no s is "paid,new"`, "s=paid or new": "no s is", "s=new": "", "n=2": "", "n=1": "",
	} {
		f := mustParse(t, text)
		f.Test(&record.Record{Value: []byte(`{"n":1,"s":"paid","price":"12.50","who":{}}`)})
		if err := f.Fields[0].Doubt(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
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
