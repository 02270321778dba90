package jq

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"ksteady/internal/format"
	"ksteady/internal/hint"
)

// likeness is how probably a name in a filter was meant as that of a field. More is likelier.
type likeness uint8

const (
	unlike likeness = iota
	// shortSlip is one letter's difference where that is often chance, as with date and data.
	shortSlip
	// partOfField is as email is to billing_email, and sameCore as it is to email_address.
	partOfField
	sameCore
	// sameName is that of a field in another place.
	sameName
	// misspelt differs by one keystroke, and respelt in case or in what divides its words.
	misspelt
	respelt
)

// word matches one in snake_case, kebab-case or camelCase.
var word = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+|\p{L}+|\p{N}+`) })

func wordsOf(name string) []string {
	words := word().FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

// qualifiers are around the core of a name, and do not make it that of another kind of data.
var qualifiers = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:user|customer|contact|primary|home|work|tele)?(.{3,}?)(?:address|addr|number|num|no|text|value)?\d*$`)
})

func likenessOf(name, field string) likeness {
	const shortest, telling = 3, 5 // every table has an id
	slip := func(a, b string) bool {
		return hint.Swapped(a, b) || max(len(a), len(b)) >= telling && hint.OneLetter(a, b)
	}
	named, words := wordsOf(name), wordsOf(field)
	a, b := strings.Join(named, ""), strings.Join(words, "")
	stemA, stemB := strings.TrimRightFunc(a, unicode.IsDigit), strings.TrimRightFunc(b, unicode.IsDigit)
	switch coreA, coreB := qualifiers().ReplaceAllString(a, "$1"), qualifiers().ReplaceAllString(b, "$1"); {
	case name != field && a == b && a != "":
		return respelt
	case min(len(a), len(b)) < shortest:
		return unlike
	case name == field:
		return sameName
	case stemA == stemB && stemA != a: // line2 is a field beside line or line1
		return unlike
	case stemA != stemB && slip(a, b):
		return misspelt
	case coreA == coreB || slip(coreA, coreB):
		return sameCore
	case hasRun(words, named), len(a) >= telling && slices.ContainsFunc(words, func(w string) bool { return slip(a, w) }):
		return partOfField
	case a[0] == b[0] && hint.OneLetter(a, b):
		return shortSlip
	}
	return unlike
}

func hasRun(words, run []string) bool {
	return strings.Contains(" "+strings.Join(words, " ")+" ", " "+strings.Join(run, " ")+" ")
}

// lookAlike is a field that is like a target, and that the filter leaves as it is.
type lookAlike struct {
	target   int
	field    string
	likeness likeness
	// twin is true for the changed target itself in another spelling, which is never a field of its own.
	twin bool
}

// compare puts the likelier first.
func (l lookAlike) compare(other lookAlike) int {
	return cmp.Or(cmp.Compare(other.likeness, l.likeness), cmp.Compare(l.field, other.field), cmp.Compare(l.target, other.target))
}

// matcher finds lookAlikes. It is for one goroutine at a time.
type matcher struct {
	targets []target
	// like has for each name met so far its likeness to each target, or nil where it is like none.
	like  map[string][]likeness
	path  place
	found []lookAlike
}

// lookAlikes returns those of a record, which are valid until the next call.
func (m *matcher) lookAlikes(envelope format.Object) []lookAlike {
	if m.found = m.found[:0]; m.like == nil || len(m.like) > mostNames {
		m.like = make(map[string][]likeness)
	}
	for _, part := range [...]string{"key", "value"} {
		m.path = append(m.path[:0], step{name: part})
		m.walk(envelope[part])
	}
	headers, _ := envelope["headers"].([]format.Value)
	for _, h := range headers {
		m.path = append(m.path[:0], step{kind: toHeader, name: headerName(h)})
		m.match(true)
	}
	return m.found
}

func (m *matcher) walk(v format.Value) {
	depth := len(m.path)
	switch v := v.(type) {
	case format.Object:
		for name, member := range v {
			if m.path = append(m.path[:depth], step{name: name}); member != nil {
				m.match(isScalar(member))
				m.walk(member)
			}
		}
	case []format.Value:
		for _, element := range v {
			m.path = append(m.path[:depth], step{kind: toEach})
			m.walk(element)
		}
	}
}

// match takes the field at m.path.
func (m *matcher) match(scalar bool) {
	field, name := m.path, m.path.last().name
	like, known := m.like[name]
	if !known {
		for _, t := range m.targets {
			like = append(like, likenessOf(t.last().name, name))
		}
		if slices.Max(like) == unlike {
			like = nil
		}
		m.like[strings.Clone(name)] = like
	}
	for i, byName := range like {
		if byName == unlike {
			continue
		}
		t := m.targets[i]
		// A filter that reads two spellings means both.
		meant := func(other target) bool {
			if t.changes() {
				return other.covers(field)
			}
			return (other.use == read || t.use == leadsOn) && other.leadsTo(field) && len(other.place) == len(field)
		}
		if t.leadsTo(field) || slices.ContainsFunc(m.targets, meant) {
			continue
		}
		isSource := func(other target) bool { return other.use == read && slices.Equal(other.place, field) }
		// A new field may well be named after those that it is made of.
		if likeness := t.mayMean(field, byName, scalar); likeness >= misspelt || likeness != unlike && (!t.optional || !slices.ContainsFunc(m.targets, isSource)) {
			twin := likeness == respelt && t.changes() && (t.isUnknown() || len(t.place) == len(field) && t.place[:len(field)-1].leadsTo(field))
			m.found = append(m.found, lookAlike{i, field.String(), likeness, twin})
		}
	}
}
