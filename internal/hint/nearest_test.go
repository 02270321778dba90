package hint

import "testing"

func TestOnlyOneKeystrokeIsASureSlip(t *testing.T) {
	for _, c := range []struct {
		typo, name string
		want       bool
	}{
		{"snice", "since", true}, {"sine", "since", true}, {"sincce", "since", true}, {"Sinke", "since", true},
		{"include", "exclude", false}, {"encode", "decode", false}, {"no-proxy", "to-proxy", false},
		{"max-headroom", "min-headroom", false}, {"to-topic", "job-topic", false}, {"read-committed", "read-uncommitted", false},
	} {
		if got := SureSlip(c.typo, c.name); got != c.want {
			t.Errorf("%s for %s: %v", c.typo, c.name, got)
		}
	}
}
