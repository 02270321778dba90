// Package filter chooses records by their keys, headers, text and JSON fields.
package filter

import (
	"bytes"
	"fmt"
	"slices"

	"ksteady/internal/record"
)

// Filter chooses records. The zero Filter matches them all. It is for one goroutine at a time.
type Filter struct {
	Patterns []*Pattern   // must all match in the value; a tombstone counts as empty
	Keys     [][]byte     // one must equal the key, if there are any; a null key equals nothing
	Headers  []Header     // must all be present
	Fields   []*Condition // must all hold in the value, which must be JSON
	Texts    []*Pattern   // must each match in the key, the value, or a header's name or value

	search search
}

// Result is how a record stands to a Filter.
type Result uint8

// The results. A record is Untested where nothing rules it out, and one of Fields cannot
// be tested: its value is not JSON, or the field is of a kind that cannot be so compared.
const (
	Differs Result = iota
	Matches
	Untested
)

// Test reports whether r meets every condition of f.
func (f *Filter) Test(r *record.Record) Result {
	result := f.test(r)
	f.search.see(r, result)
	return result
}

func (f *Filter) test(r *record.Record) Result {
	if len(f.Keys) > 0 && !slices.ContainsFunc(f.Keys, func(key []byte) bool { return equal(r.Key, key) }) {
		return Differs
	}
	for _, want := range f.Headers {
		if !slices.ContainsFunc(r.Headers, want.matches) {
			return Differs
		}
	}
	if slices.ContainsFunc(f.Patterns, func(p *Pattern) bool { return !p.Match(r.Value) }) || len(f.Fields) > 0 && r.Value == nil {
		return Differs
	}
	if slices.ContainsFunc(f.Texts, func(p *Pattern) bool { return !p.matchAnywhere(r) }) {
		return Differs
	}
	result := Matches
	for _, c := range f.Fields {
		switch c.test(r.Value) {
		case notJSON:
			return Untested
		case incomparable:
			result = Untested
		case lacksField, differs:
			return Differs
		}
	}
	return result
}

// Terms describes each condition in one spelling, sorted and without repeats, so that
// filters with the same terms choose the same records. Checkpoints store them, so their
// form must not change.
func (f *Filter) Terms() (terms []string) {
	for _, p := range f.Patterns {
		terms = append(terms, fmt.Sprintf("grep %q", p.regexp))
	}
	for _, p := range f.Texts {
		terms = append(terms, fmt.Sprintf("find %q", p.regexp))
	}
	for _, key := range f.Keys {
		terms = append(terms, fmt.Sprintf("key %q", key))
	}
	for _, h := range f.Headers {
		terms = append(terms, "header "+h.String())
	}
	for _, c := range f.Fields {
		terms = append(terms, "where "+c.String())
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// Empty reports whether f matches every record.
func (f *Filter) Empty() bool {
	return len(f.Patterns)+len(f.Keys)+len(f.Headers)+len(f.Fields)+len(f.Texts) == 0
}

func equal(got, want []byte) bool {
	return got != nil && bytes.Equal(got, want)
}
