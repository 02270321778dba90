package filter

import (
	"regexp"
	"testing"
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
	for _, expr := range []string{"", "abc", "(?i)ABC", "a|bc", "a|", "x(ab)*c", "(ab)+c?", "[ab]c", "b{0,2}c", `\x{fffd}`, "^é$", "(a|b*)c", "ab(?i:C)"} {
		for _, value := range []string{"", "abc", "xc", "c", "é", "\xff", "aBc"} {
			f.Add(expr, []byte(value))
		}
	}
	f.Fuzz(func(t *testing.T, expr string, value []byte) {
		want, wantErr := regexp.Compile(expr)
		got, err := CompilePattern(expr)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("%q: got the error %v, want %v", expr, err, wantErr)
		}
		if err == nil && got.Match(value) != want.Match(value) {
			t.Errorf("%q on %q: got %t", expr, value, got.Match(value))
		}
	})
}
