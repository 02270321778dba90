package format

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestEscapingAtTheEdgesOfWordsAndPieces(t *testing.T) {
	for _, start := range []int{0, asciiPiece - 10} {
		for before := start; before < start+20; before++ {
			for after := range 10 {
				for _, special := range []string{"", `"`, `\`, `"""""""""`, "\n", "é"} {
					text := strings.Repeat("a", before) + special + strings.Repeat("z", after)
					want, _ := json.Marshal(text)
					if got, _ := appendString(nil, []byte(text), false); string(got) != string(want) {
						t.Fatalf("%q after %d bytes and before %d is %s", special, before, after, got)
					}
				}
			}
		}
	}
}

func TestEscapingAnywhereInALongPlainRun(t *testing.T) {
	const length = 5 * plainBlock
	for before := range length {
		for _, special := range []string{`"`, `\`, "\x00", "\x1f", "\n", "é"} {
			text := strings.Repeat("a", before) + special + strings.Repeat("z", length-before)
			want, _ := json.Marshal(text)
			if got, _ := appendString(nil, []byte(text), false); string(got) != string(want) {
				t.Fatalf("%q after %d bytes is %s", special, before, got)
			}
		}
	}
}
