package jq

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"ksteady/internal/record"
)

// expression draws a filter that has a shortcut.
func expression(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{".", ".a", ".b", ".a.b", `."c"`, ".absent", "null", "true", "false", "1", "1.0", "9007199254740993", `"x"`, `""`, "{a, c}", "{}"}).Draw(t, "operand")
	}
	// In the first, .a keeps clear of a fault in gojq, which loses a value where "or" is piped straight into a constant.
	form := rapid.SampledFrom([]string{
		"(%s | {a: .}.a | %s)", "(%s and %s)", "(%s or %s)", "(%s == %s)", "(%s != %s)", "(%s < %s)", "(%s <= %s)", "(%s > %s)", "(%s >= %s)",
		"(select(%s) | %s)", "(%s | select(%s))", `{b: (%s), "a": (%s)}`, "{a: (%s), a: (%s)}.a",
	}).Draw(t, "form")
	return fmt.Sprintf(form, expression(t, rapid.IntRange(0, depth-1).Draw(t, "left")), expression(t, rapid.IntRange(0, depth-1).Draw(t, "right")))
}

func TestAShortcutGivesWhatGojqDoes(t *testing.T) {
	values := []string{`{"a":1,"b":1.0,"c":"x"}`, `{"a":{"b":false},"b":9007199254740992,"c":[1]}`, `{"a":null,"b":{},"c":1e400}`, `{}`, `[1]`, `null`, `text`}
	rapid.Check(t, func(rt *rapid.T) {
		for range 20 {
			filter := ".value | " + expression(rt, 3)
			quick, plain := runnerOf(t, filter), runnerOf(t, filter)
			if plain.shortcut = nil; quick.shortcut == nil {
				rt.Fatalf("%s has no shortcut", filter)
			}
			for _, value := range values {
				r, style := &record.Record{Value: []byte(value)}, Style{Quoted: true, Delimiter: []byte("\n")}
				got, err := quick.Print(t.Context(), nil, r, style)
				if want, wantErr := plain.Print(t.Context(), nil, r, style); string(got) != string(want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
					rt.Fatalf("%s of %s gives %s and %v, want %s and %v", filter, value, got, err, want, wantErr)
				}
			}
		}
	})
}

func TestOtherFiltersHaveNoShortcut(t *testing.T) {
	for _, filter := range []string{`.value[]`, `.value.a?`, `.value[0]`, `.key, .value`, `"\(.key)"`, `@json "\(1)"`, `def select(f): 1; select(.key)`, `{$ENV}`, `{(.key): 1}`, `.key as $k | .value`} {
		if runnerOf(t, filter).shortcut != nil {
			t.Errorf("%s has a shortcut", filter)
		}
	}
}
