package cmd

import (
	"testing"

	"ksteady/internal/client/consume"
)

// FuzzParseOffset checks that no text gives a negative or backward range.
func FuzzParseOffset(f *testing.F) {
	for _, seed := range []string{"start", "-5", "3:9", ":4", "s@17", "e@", "--1", "9:3", "+4", "1:2:3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var start, end consume.Position
		if parseOffset(text, &start, &end) != nil {
			return
		}
		if start.N < 0 || end.N < 0 || start.Kind == consume.AtOffset && end.Kind == consume.AtOffset && end.N < start.N {
			t.Errorf("%q gives %+v to %+v", text, start, end)
		}
	})
}
