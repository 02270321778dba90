package format

import (
	"encoding/binary"
	"strings"
	"testing"

	"ksteady/internal/record"

	"ksteady/internal/hint"
)

func TestEnvelopeShapes(t *testing.T) {
	for _, tt := range []struct{ name, input, want string }{
		{"only a value", `{"value":"v"}`, `"v"`},
		{"a tombstone", `{"key":"","value":null}`, `""=null`},
		{"JSON text", `{"key": 1.50, "value": { "b": [1e400, 12345678901234567890], "a": " \u00e9 " }}`,
			`"1.50"="{\"b\":[1e400,12345678901234567890],\"a\":\" \\u00e9 \"}"`},
		{"escapes", `{"v\u0061lue":"\ud83d\ude00\u0000\/\n"}`, `"😀\x00/\n"`},
		{"fields that describe the record", `{"metadata":{"value":[{}]},"line":9,"offset":3,"value":"v"}`, `"v"`},
		{"nulls from jq", `{"value":null,"value_base64":"/wCA","key":"k","key_base64":null,"headers":null,"partition":null}`, `"k"="\xff\x00\x80"`},
		{"numbers from jq", `{"value":"","timestamp":1.7e12,"partition":"2"}`, `"" /2 @1700000000000`},
		{"no timestamp", `{"value":"","timestamp":-1}`, `"" @-1`},
		{"a time with a space", `{"value":"","timestamp":"2025-12-25 00:00:02Z"}`, `"" @1766620802000`},
		{"an offset without a colon", `{"value":"","timestamp":"2025-12-25T01:00:02+0100"}`, `"" @1766620802000`},
		{"seconds in quotes", `{"value":"","timestamp":"1766620802"}`, `"" @1766620802000`},
		{"milliseconds in quotes", `{"value":"","timestamp":"1766620802001"}`, `"" @1766620802001`},
		{"a header map", `{"value":"v","headers":{"a":"1","b":null,"a":2}}`, `"v" "a":"1" "b":null "a":"2"`},
		{"kcat", `{"topic":"t","partition":0,"offset":1,"tstype":"create","ts":5,"broker":1,"headers":["a","1","b",null],"key":null,"payload":"` + "\xff" + `\u0000"}`,
			`"\xff\x00" "a":"1" "b":null t/0 @5`},
		{"rpk", "{\n  \"topic\": \"t\",\n  \"value\": \"v\",\n  \"headers\": [\n    {\n      \"key\": \"a\",\n      \"value\": \"1\"\n    }\n  ],\n  \"timestamp\": 5,\n  \"partition\": 0,\n  \"offset\": 1\n}\n",
			`"v" "a":"1" t/0 @5`},
		{"kcl", `{"topic":"t","partition":0,"offset":1,"timestamp":5,"leader_epoch":0,"key":null,"value_base64":"/w==","headers":[{"key":"a","value_base64":"gA=="}]}`,
			`"\xff" "a":"\x80" t/0 @5`},
		{"kaf", `{"headers":[{"Key":"YQ==","Value":"MQ=="}],"key":"k","offset":1,"partition":0,"payload":{"n":1},"timestamp":"1970-01-01T02:00:00.005+02:00"}`,
			`"k"="{\"n\":1}" "a":"1" /0 @5`},
	} {
		t.Run(tt.name, func(t *testing.T) { wantEntries(t, tt.input, envelopes, "1 "+tt.want) })
	}
}

func TestEnvelopeLayouts(t *testing.T) {
	const a, b = `{"value":"a"}`, `{"value":"b"}`
	pretty := "{\n  \"key\": oops,\n  \"headers\": [\n    {\"key\":\"h\",\"value\":\"x\"}\n  ]\n}"
	hanging := "{\"key\": oops,\n \"headers\": [\n  {\"key\":\"h\",\"value\":\"x\"}]}"
	for _, tt := range []struct {
		name, input string
		want        []string
	}{
		{"lines", a + "\r\n\r\n" + b, []string{`1 "a"`, `3 "b"`}},
		{"joined files", utf8BOM + a + "\n" + utf8BOM + b, []string{`1 "a"`, `2 "b"`}},
		{"UTF-16", asUTF16("\ufeff"+a+"\r\n"+b, binary.LittleEndian), []string{`1 "a"`, `2 "b"`}},
		{"an array", "[" + a + "," + b + "]", []string{`1 "a"`, `1 "b"`}},
		{"arrays", "[]\n[\n  " + a + "\n]\n[" + b + "]", []string{`3 "a"`, `5 "b"`}},
		{"bad elements", "[" + a + `,null,"x",{"value":oops},[1],` + b + "]",
			[]string{`1 "a"`, "1 bad null", `1 bad "x"`, `1 bad {"value":oops}`, "1 bad [1]", `1 "b"`}},
		{"a broken element", "[\n {\"value\":\"a},\n " + b + "\n]", []string{`2 bad {"value":"a},`, `3 "b"`}},
		{"a broken pretty envelope", pretty + "\n" + b, []string{"1 bad " + pretty, `7 "b"`}},
		{"a broken hanging envelope", hanging + "\n" + b, []string{"1 bad " + hanging, `4 "b"`}},
		{"stray lines", "[INFO] hi\ntext\n42\n}\n" + a, []string{"1 bad [INFO] hi", "2 bad text", "3 bad 42", "4 bad }", `5 "a"`}},
	} {
		t.Run(tt.name, func(t *testing.T) { wantEntries(t, tt.input, envelopes, tt.want...) })
	}
}

func TestLineCutAnywhereSwallowsNoOther(t *testing.T) {
	const whole = `{"key":"a\"{,","value":{"n":[1,true]},"headers":[{"key":"h","value":"x"},{"key":"i","value":null}]}`
	for n := 1; n < len(whole); n++ {
		cut := whole[:n]
		wantEntries(t, cut+"\n{\"value\":1}\n", envelopes, "1 bad "+cut, `2 "1"`)
		wantEntries(t, cut+"\r\n"+cut+"\n{\"value\":1}\n{\"value\":2}\n", envelopes, "1 bad "+cut, "2 bad "+cut, `3 "1"`, `4 "2"`)
	}
}

func TestBadEnvelopesNameTheCause(t *testing.T) {
	for _, tt := range []struct {
		input, cause string
		hinted       bool
	}{
		{`{"id":1}`, `no "value" field`, true},
		{`{"input":"x","id":1}`, `no "value" field`, true},
		{`{"kye":"k","value":1}`, `means nothing here: "kye"`, true},
		{`{"Timestamp":5,"value":1,"keyEncoding":"hex"}`, `means nothing here: "Timestamp"`, true},
		{`{"value":1,"headers":[{"key":"h","value":null,"vaule":"x"}]}`, `means nothing here: "vaule"`, true},
		{`"text"`, "not an envelope", true},
		{`{"value":"\ud83d"}`, `\ud83d is half`, true},
		{`{"value":"\ude00\ud83d"}`, `\ude00 is half`, true},
		{`{"value":"a","value_base64":"YQ=="}`, "value twice", false},
		{`{"value_base64":"!"}`, `"value_base64" is not base64`, false},
		{`{"value":1,"partition":1.5}`, "not a partition", false},
		{`{"value":1,"partition":4294967296}`, "not a partition", false},
		{`{"value":1,"timestamp":"noon"}`, "not a time", true},
		{`{"value":1,"headers":["a=1","b=2"]}`, `"a=1" holds both a name and a value`, true},
		{`{"value":1,"headers":["a"]}`, `"a" has no value`, true},
		{`{"value":1,"headers":[{"a":"b"}]}`, `no "key"`, true},
		{`{"value":1,"headers":"a=b"}`, "neither a list nor a map", true},
		{`{"payload":null,"payload_error":"no schema"}`, "kcat could not decode", true},
		{`{'value':1}`, "double quotes at byte 2", false},
		{`{"value":"a`, "ends too early", false},
		{`{"value":` + strings.Repeat("[", 5000), "nested", false},
	} {
		wantEntries(t, tt.input+"\n{\"value\":1}", envelopes, "1 bad "+tt.input, `2 "1"`)
		err := mustRead(t, strings.NewReader(tt.input), envelopes)[0].Err
		if !strings.Contains(err.Error(), tt.cause) || (hint.Of(err) != "") != tt.hinted {
			t.Errorf("%.60s: got %q with the hint %q, want %q", tt.input, err, hint.Of(err), tt.cause)
		}
	}
}

func TestEscapesDoNotCountAgainstTheLimit(t *testing.T) {
	const limit = 100_000
	opts := ReadOptions{Framing: Envelopes, MaxSize: limit}
	for size, want := range map[int]record.Outcome{limit: 0, limit + 1: record.Failed} {
		input := `{"value":"` + strings.Repeat(`\u0001`, size) + `"}`
		if e := mustRead(t, strings.NewReader(input), opts)[0]; e.Outcome != want || len(e.Value) != size {
			t.Errorf("%d bytes: got %v with %d bytes: %v", size, e.Outcome, len(e.Value), e.Err)
		}
	}
}
