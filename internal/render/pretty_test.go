package render

import (
	"strings"
	"testing"

	"ksteady/internal/record"
)

func TestPrettyIndentsOnlyToABoundedDepth(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth) }
	for value, indented := range map[string]bool{
		nested(maxDepth):                         true,
		nested(maxDepth + 1):                     false,
		nested(9999):                             false,
		`["\"` + strings.Repeat("[", 100) + `"]`: true,
	} {
		got := string(Theme{}.Pretty()(nil, &record.Record{Value: []byte(value)}))
		if strings.Contains(got, value) == indented {
			t.Errorf("%.50s: got %.200q", value, got)
		}
	}
}

func TestOnlyPrettyPrintsControlCharactersAsText(t *testing.T) {
	value := []byte("\x08\x01\x12\x03abc")
	if got := string(Theme{}.AppendValue(nil, value, dumpLimit)); !strings.Contains(got, "08 01 12 03") {
		t.Errorf("got %q", got)
	}
	if got := string(Theme{}.Pretty()(nil, &record.Record{Value: value})); !strings.HasSuffix(got, `\x03abc`+"\n\n") {
		t.Errorf("got %q", got)
	}
}
