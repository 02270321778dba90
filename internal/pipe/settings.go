package pipe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"ksteady/internal/hint"
)

// Settings describes, by their names in plain words, the choices that decide which records
// are written and how. It leaves out those that are at their defaults. A sink that keeps a
// position stores it from the first record on, and nil stands for none.
type Settings map[string]string

// ChangedError names a setting that differs from an earlier run's.
type ChangedError struct{ error }

// Check refuses settings that differ from the stored s.
func (s Settings) Check(now Settings) error {
	for _, name := range slices.Sorted(maps.Keys(s.with(now))) {
		if s != nil && s[name] != now[name] {
			return hint.With(ChangedError{fmt.Errorf("its %s was %s, and would now be %s", name, cmp.Or(s[name], "not set"), cmp.Or(now[name], "not set"))},
				"give the flags of the earlier runs; {waive} changed applies the new ones to the records that are still to come")
		}
	}
	return nil
}

func (s Settings) with(other Settings) Settings {
	both := make(Settings)
	maps.Copy(both, s)
	maps.Copy(both, other)
	return both
}
