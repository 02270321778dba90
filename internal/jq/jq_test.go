package jq

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ksteady/internal/record"
)

func runnerOf(t *testing.T, filter string) *Runner {
	t.Helper()
	p, err := Compile(filter)
	if err != nil {
		t.Fatalf("%s: %v", filter, err)
	}
	return p.NewRunner()
}

func TestRewritesValues(t *testing.T) {
	for _, c := range []struct{ filter, value, want string }{
		{`.key = "k"`, `{ "a": 1, "a": 2 }`, `{ "a": 1, "a": 2 }`},
		{`del(.value.absent)`, `{ "b": 1.0, "a": "\u00e9" }`, `{ "b": 1.0, "a": "\u00e9" }`},
		{`.value.a = 2`, `{"z": 1e400, "a": 1, "m": {"y": "\/", "x": 0.10}}`, `{"z":1e400,"a":2,"m":{"y":"\/","x":0.10}}`},
		{`.value.c = 1`, `{"z":"\ud83d","b":18446744073709551617}`, `{"z":"\ud83d","b":18446744073709551617,"c":1}`},
		{`.value |= {b, a}`, `{"a":1,"b":2,"c":3}`, `{"b":2,"a":1}`},
		{`del(.value.u.email)`, `{"u":{"email":"x"},"u":{"email":"y"}}`, `{"u":{}}`},
		{`.value |= ascii_upcase`, `text`, `TEXT`},
		{`.value |= ascii_upcase`, `"text"`, `"TEXT"`},
		{`{value: (.value + "!")}`, `"text"`, `"text!"`},
		{`.`, `null`, `null`},
		{`.value = ""`, `1`, ``},
		{`.value = "gone"`, "\xff", `gone`},
		{`.value_base64 = "/w=="`, `text`, "\xff"},
	} {
		got, err := runnerOf(t, c.filter).Records(t.Context(), &record.Record{Value: []byte(c.value)})
		if err != nil || len(got) != 1 || got[0].Value == nil || string(got[0].Value) != c.want || got[0].Documents != nil {
			t.Errorf("%s of %s gives %+v and %v, want %s", c.filter, c.value, got, err, c.want)
		}
	}
}

func TestBinaryPassesOnlyFiltersThatDoNotLook(t *testing.T) {
	r := &record.Record{Key: []byte("k"), Value: []byte("\x00\x00\x00\x00\x01\x0aa@b.c")}
	for _, filter := range []string{
		`del(.value.email)`, `del(.["value"].email)`, `del(."value".email)`, `del(..|.email?)`, `walk(.)`, `.[] |= .`, `. as $r | $r`, `{value}`,
		`def mask: del(.value.email); mask`, `def select(f): del(.value.email); select(1)`, `delpaths([["value","email"]])`, `. * {value: {email: 1}}`,
		`try del(.value.email) catch .`, `if .key then .value.email = 1 end`, `reduce 1 as $x (.; del(.value.email))`, `.key = "\(.value)"`,
		`.key = @json`, `select(.headers[.value | length] | not)`, `(., .) | (.value // empty) |= .`, `if .value_base64 then .value = null end`,
	} {
		if got, err := runnerOf(t, filter).Records(t.Context(), r); err == nil {
			t.Errorf("%s gives %+v", filter, got)
		}
	}
	for _, filter := range []string{
		`.`, `select(.key == "k" and header("h") == null)`, `.key |= ascii_upcase | del(.headers)`, `if .value_base64 then . else del(.value.email) end`,
	} {
		if got, err := runnerOf(t, filter).Records(t.Context(), r); err != nil || len(got) != 1 || string(got[0].Value) != string(r.Value) {
			t.Errorf("%s gives %+v and %v", filter, got, err)
		}
	}
}

func TestEndlessResultsFail(t *testing.T) {
	out, err := runnerOf(t, `repeat(1)`).Print(t.Context(), nil, new(record.Record), Style{})
	if err == nil || len(out) > 0 {
		t.Errorf("got %d bytes and %v", len(out), err)
	}
}

func TestParsesJustWhatIsJSON(t *testing.T) {
	runner := runnerOf(t, `.value | tojson`)
	token := rapid.SampledFrom([]string{"{", "}", "[", "]", ",", ":", " ", `"a"`, `"b":`, `"\n"`, `"`, `\`, "1", "-", "0.5", "e", "true", "false", "nul", "l"})
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(rapid.SliceOfN(token, 0, 8).Draw(rt, "tokens"), "")
		var want any = text
		if json.Valid([]byte(text)) {
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			want = nil
			_ = decoder.Decode(&want)
		}
		expected, _ := json.Marshal(want)
		if got, err := runner.Print(t.Context(), nil, &record.Record{Value: []byte(text)}, Style{}); err != nil || string(got) != string(expected) {
			rt.Fatalf("%s gives %s and %v, want %s", text, got, err, expected)
		}
	})
}

func BenchmarkPrint(b *testing.B) {
	p, _ := Compile(`.value | select(.amount >= 0 or .status == "paid") | {id, customer, amount}`)
	r := &record.Record{Value: []byte(`{"id":123456,"customer":"c-04242","amount":123.45,"currency":"EUR","status":"paid","at":1766620800000,"note":"abcdefghijklmnopq"}`)}
	runner, out := p.NewRunner(), []byte(nil)
	b.ReportAllocs()
	for b.Loop() {
		out, _ = runner.Print(b.Context(), out[:0], r, Style{})
	}
}

func TestRecordsDoNotAffectEachOther(t *testing.T) {
	runner := runnerOf(t, `def twice: ., .; .value as $v | label $out | (try ($v + 1 | twice) catch error), first(range(9)), break $out, "never"`)
	for _, c := range [][2]string{{"1", "220"}, {"text", ""}, {"2", "330"}, {"3", "440"}} {
		got, err := runner.Print(t.Context(), nil, &record.Record{Value: []byte(c[0])}, Style{})
		if string(got) != c[1] || (err != nil) != (c[1] == "") {
			t.Errorf("%s gives %s and %v, want %s", c[0], got, err, c[1])
		}
	}
}

func TestLeavesOutOnlyWhatIsNotRead(t *testing.T) {
	r := &record.Record{Topic: "t", Key: []byte(`{"a":1,"k":2}`), Value: []byte(`{"a":{"b":1,"c":2},"b":"a","$d":[3],"value":4}`)}
	for _, filter := range []string{
		`.value.a`, `.value.a.b, .key`, `.value.b, .value`, `.value | {a, "$d"}`, `.value | select(.a) | length`, `.value | .[.b]`, `.value[.value.b]`,
		`.value | .value`, `.value.a as $a | .value | $a, .b`, `.value as $v | $v.b, .value.a`, `.value.b = 1 | .value`, `.value | .b = 1`, `[.value.a, (.value | keys)]`,
		`.value | if .a then . else .b end`, `.value | "\(.a) \(.b)"`, `.value.b, {value}`, `.value | (.a, .) | .b`, `.value.b, (.value | 1), .topic`,
	} {
		some, all := runnerOf(t, filter), runnerOf(t, filter)
		all.only = nil
		got, err := some.Print(t.Context(), nil, r, Style{})
		if want, _ := all.Print(t.Context(), nil, r, Style{}); err != nil || string(got) != string(want) {
			t.Errorf("%s gives %s and %v, want %s", filter, got, err, want)
		}
	}
}

func TestOnlyTheEnvelopesBase64LetsBinaryThrough(t *testing.T) {
	r := &record.Record{Value: []byte("\x00\x00\x00\x00\x01\x0aa@b.c")}
	for filter, passes := range map[string]bool{
		`.headers |= map(del(.value_base64)) | del(.value.email)`:    false,
		`select(all(.headers[]; .value_base64)) | del(.value.email)`: false,
		`del(.value.value_base64)`:                                   false,
		`if has("value_base64") then . else del(.value.email) end`:   true,
	} {
		if _, err := runnerOf(t, filter).Records(t.Context(), r); (err == nil) != passes {
			t.Errorf("%s gives %v", filter, err)
		}
	}
	runnerOf(t, `select(any(.value.items[]; .quantity > 1))`)
}

func TestOnlyTheEnvelopesTimeAndPartitionAreDeleted(t *testing.T) {
	r := &record.Record{Topic: "t", Partition: 2, Timestamp: time.UnixMilli(5), Value: []byte(`{"timestamp":1,"partition":1}`)}
	for filter, kept := range map[string]bool{
		`{key, value: (.value | del(.timestamp, .partition))}`: true,
		`.value | del(.timestamp, .partition) | {value: .}`:    true,
		`del(.value.timestamp, .value.partition) | {value}`:    true,
		`del(.timestamp, .partition)`:                          false,
		`walk(.) | del(.timestamp) | del(.partition)`:          false,
	} {
		got, err := runnerOf(t, filter).Records(t.Context(), r)
		if err != nil || got[0].Timestamp.Equal(r.Timestamp) != kept || (got[0].Partition == 2) != kept {
			t.Errorf("%s gives %+v and %v", filter, got, err)
		}
	}
}

func TestTombstonesGetAValueOnlyOnPurpose(t *testing.T) {
	const stays, fails = "", "fails"
	for filter, want := range map[string]string{
		`.value.email = "hidden"`: stays, `.value |= {id}`: stays, `.value += {a: 1}`: stays, `if .value.gone then .value = null else .value.a = 1 end`: stays,
		`.headers += [{key: "h", value: "v"}] | .value.email = "hidden"`: stays,
		`{key, value: (.value | .email = "hidden")}`:                     fails, `.value | {value: {id}}`: fails, `def m: .value.a = 1; m`: fails,
		`.value = "x"`: "x", `select(.value == null) | {value: "x"}`: "x", `.value |= (. // "x")`: "x", `{value: (.value // "x")}`: "x",
		`.value //= {} | .value.a = 1`: `{"a":1}`,
	} {
		got, err := runnerOf(t, filter).Records(t.Context(), &record.Record{Key: []byte("k")})
		if want == fails && !errors.Is(err, errRevived) || want != fails && (err != nil || string(got[0].Value) != want || (got[0].Value == nil) != (want == stays)) {
			t.Errorf("%s gives %+v and %v", filter, got, err)
		}
	}
	if got, err := runnerOf(t, `.value.a = 1`).Print(t.Context(), nil, new(record.Record), Style{}); !strings.Contains(string(got), `"value":null`) {
		t.Errorf("printed %s and %v", got, err)
	}
}

func TestAMaskPrintsNoBrokenJSON(t *testing.T) {
	r := &record.Record{Value: []byte(`{"email":"c@example.org","id`)}
	for filter, prints := range map[string]bool{
		`del(..|.email?)`: false, `.value | del(..|.email?)`: false, `del(..|.email?) | tojson`: false,
		`.value`: true, `select(.value | type == "string")`: true, `del(.value)`: true,
	} {
		if got, err := runnerOf(t, filter).Print(t.Context(), nil, r, Style{Quoted: true}); (err == nil) != prints {
			t.Errorf("%s gives %s and %v", filter, got, err)
		}
	}
}

func TestErrorsOfWrittenRecordsNameOnlyTypes(t *testing.T) {
	for filter, want := range map[string]string{
		`.value.email + 1`:                   "cannot add: string and number",
		`.value.email.x`:                     "expected an object but got: string",
		`.value.email | tonumber`:            "tonumber cannot be applied to its input",
		`.value.email as $e | 1 | split($e)`: "split cannot be applied to: number",
		`.value.email`:                       "the result is not an envelope, but of type string",
		`error("no \"id\"")`:                 `error: no "id"`,
	} {
		_, err := runnerOf(t, filter).Records(t.Context(), &record.Record{Value: []byte(`{"email":"a@example.org"}`)})
		if err == nil || err.Error() != want {
			t.Errorf("%s gives %v", filter, err)
		}
	}
}

func TestAFilterThatHoardsFailsItsRecord(t *testing.T) {
	defer func(was uint64) { maxGrowth = was }(maxGrowth)
	maxGrowth = 8 << 20
	runner := runnerOf(t, `if .value == 1 then [repeat(1)] else .value end`)
	if _, err := runner.Print(t.Context(), nil, &record.Record{Value: []byte("1")}, Style{}); err == nil || !strings.Contains(err.Error(), "8 MiB of memory") {
		t.Errorf("got %v", err)
	}
	if got, err := runner.Print(t.Context(), nil, &record.Record{Value: []byte("2")}, Style{}); string(got) != "2" {
		t.Errorf("the next record gives %s and %v", got, err)
	}
}

func TestMaskFailsWhereARepeatedNameHidesAField(t *testing.T) {
	runner := runnerOf(t, `(.value | .. | objects | select(has("email")) | .email) = "hidden"`)
	if got, err := runner.Records(t.Context(), &record.Record{Value: []byte(`{"u":{"email":"x"},"u":{}}`)}); !errors.Is(err, errRepeats) {
		t.Errorf("got %+v and %v", got, err)
	}
	if _, err := runner.Records(t.Context(), &record.Record{Key: []byte(`{"k":1,"k":2}`), Value: []byte(`{"u":{}}`)}); err != nil {
		t.Error(err)
	}
}

func TestErrorShowsItsOwnRecord(t *testing.T) {
	runner := runnerOf(t, `.value + 1`)
	_, err := runner.Print(t.Context(), nil, &record.Record{Value: []byte(`{"first":1}`)}, Style{})
	_, _ = runner.Print(t.Context(), nil, &record.Record{Value: []byte(`{"second":1}`)}, Style{})
	if err == nil || !strings.Contains(err.Error(), "first") {
		t.Error(err)
	}
}
