package filter

import (
	"regexp"
	"testing"

	"ksteady/internal/format"
)

func mustCompile(t *testing.T, expr string) *Pattern {
	t.Helper()
	p, err := CompilePattern(expr)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func FuzzPatternAgreesWithRegexp(f *testing.F) {
	for _, expr := range []string{"", "abc", "(?i)ABC", "a|bc", "a|", "x(ab)*c", "(ab)+c?", "[ab]c", "b{0,2}c", `\x{fffd}`, "^é$", "(a|b*)c", "ab(?i:C)", `a\sc`, "a/c"} {
		for _, value := range []string{"", "abc", "xc", "c", "é", "\xff", "aBc", `"a\nc"`, `"a\/c"`, `"\u0061bc"`} {
			f.Add(expr, []byte(value))
		}
	}
	f.Fuzz(func(t *testing.T, expr string, value []byte) {
		want, wantErr := regexp.Compile(expr)
		got, err := CompilePattern(expr)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("%q: got the error %v, want %v", expr, err, wantErr)
		}
		if err == nil && got.Match(value) != (want.Match(value) || want.Match(format.AppendPlain(nil, value))) {
			t.Errorf("%q on %q: got %t", expr, value, got.Match(value))
		}
	})
}

func TestPatternFindsWhatJSONHasEscaped(t *testing.T) {
	for _, tt := range []struct {
		expr, value string
		want        bool
	}{
		{"大阪", `{"city":"\u5927\u962A"}`, true},
		{"(?i)CAFÉ", `{"caf\u00e9":1}`, true},
		{"😀", `["\ud83d\ude00"]`, true},
		{"a/b", `{"u":"a\/b"}`, true},
		{"<b>", `"\u003cb\u003e"`, true},
		{`say "hi"`, `{"m":"say \"hi\""}`, true},
		{`one\ntwo`, `{"m":"one\ntwo"}`, true},
		{`one\stwo`, `{"m":"one\ttwo"}`, true},
		{`C:\\new`, `{"m":"C:\\new"}`, true},
		{`"city":"é"`, `{"body":"{\"city\":\"\\u00e9\"}"}`, true},
		{"é", "a \" alone\nINFO {\"bad\":\"\\ud83d\",\"m\":\"\\u00e9\"}", true},
		{`\\u00e9`, `"\u00e9"`, true},
		{"é", `{"m":"\\u00e9"}`, false},
		{`\n`, `{"m":"C:\\new"}`, false},
		{`\n`, `C:\new`, false},
		{"é", `"\u00e`, false},
	} {
		if got := mustCompile(t, tt.expr).Match([]byte(tt.value)); got != tt.want {
			t.Errorf("%s in %s: got %t", tt.expr, tt.value, got)
		}
	}
}

func BenchmarkGrep(b *testing.B) {
	p, _ := CompilePattern("disputed")
	value := []byte(`{"id":1234567,"customer":"c-01234","amount":123.45,"currency":"EUR","status":"paid","at":1766620800000}`)
	for b.Loop() {
		p.Match(value)
	}
}
