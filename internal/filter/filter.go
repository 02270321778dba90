// Package filter chooses records by their keys, headers, text and JSON fields.
package filter

import (
	"bytes"
	"slices"

	"ksteady/internal/record"
)

// Filter chooses records. The zero Filter matches them all.
type Filter struct {
	Patterns []*Pattern      // must all match in the value; a tombstone counts as empty
	Keys     [][]byte        // one must equal the key, if there are any; a null key equals nothing
	Headers  []record.Header // must all be present; a nil Value matches any value
	Fields   []*Condition    // must all hold in the value, which must be JSON
}

// Result is how a record stands to a Filter.
type Result uint8

// The results. A record is Untested where it meets all but Fields, and its value is
// neither JSON nor a tombstone.
const (
	Differs Result = iota
	Matches
	Untested
)

// Test reports whether r meets every condition of f.
func (f *Filter) Test(r *record.Record) Result {
	if len(f.Keys) > 0 && !slices.ContainsFunc(f.Keys, func(key []byte) bool { return equal(r.Key, key) }) {
		return Differs
	}
	for _, want := range f.Headers {
		if !slices.ContainsFunc(r.Headers, func(got record.Header) bool {
			return got.Key == want.Key && (want.Value == nil || equal(got.Value, want.Value))
		}) {
			return Differs
		}
	}
	if slices.ContainsFunc(f.Patterns, func(p *Pattern) bool { return !p.Match(r.Value) }) || len(f.Fields) > 0 && r.Value == nil {
		return Differs
	}
	for _, c := range f.Fields {
		if m := c.test(r.Value); m == notJSON {
			return Untested
		} else if m != holds {
			return Differs
		}
	}
	return Matches
}

// Empty reports whether f matches every record.
func (f *Filter) Empty() bool { return len(f.Patterns)+len(f.Keys)+len(f.Headers)+len(f.Fields) == 0 }

func equal(got, want []byte) bool {
	return got != nil && bytes.Equal(got, want)
}
