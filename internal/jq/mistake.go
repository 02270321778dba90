package jq

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"ksteady/internal/hint"
)

var quotedNumber = regexp.MustCompile(`"(-?[1-9]\d*)"`)

// Doubt says why the filter may be a mistake, where it has had no result.
func (p *Program) Doubt() error {
	if m := quotedNumber.FindStringSubmatch(p.String()); m != nil && p.reach.members["key"] && p.numberKeys.Load() && !p.found.Load() {
		return hint.With(errors.New("nothing was found, but some keys are numbers, which equal no string"), "write %s without quotes, or compare (.key | tostring)", m[1])
	}
	return nil
}

// check refuses a filter that reads what no envelope has. It would find nothing, and mask nothing.
func (p *Program) check() error {
	for _, member := range slices.Sorted(maps.Keys(p.reach.members)) {
		if !isMember(member) && !p.reach.added[member] {
			return hint.With(fmt.Errorf("the filter reads .%s, which no envelope has", member), "it is given the whole record, so a field of the value is .value.%s", member)
		}
	}
	return nil
}

// isMember reports whether an envelope may have a member of that name.
func isMember(name string) bool {
	part, _, _ := strings.Cut(name, "_")
	return slices.Contains(envelopeMembers, name) || part == "key" || part == "value"
}
