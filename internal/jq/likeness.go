package jq

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"ksteady/internal/hint"
)

// likeness is how probably a name in a filter was meant as that of a field. More is likelier.
type likeness uint8

const (
	unlike likeness = iota
	// partOfName is as email is to customer_email.
	partOfName
	// sameName is that of a field in another place.
	sameName
	// misspelt differs in case, in what divides its words, or by one keystroke.
	misspelt
)

// word matches one in snake_case, kebab-case or camelCase.
var word = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+|\p{L}+|\p{N}+`)

func likenessOf(name, field string) likeness {
	named, words := word.FindAllString(name, -1), word.FindAllString(field, -1)
	a, b := strings.ToLower(strings.Join(named, "")), strings.ToLower(strings.Join(words, ""))
	switch {
	case name == field:
		return sameName
	case a == b:
		return misspelt
	case strings.TrimFunc(a, unicode.IsDigit) == strings.TrimFunc(b, unicode.IsDigit): // line1 and line2 are two fields
		return unlike
	case hint.OneKeystroke(a, b):
		return misspelt
	case len(a) > 2 && slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, a) }), len(named) > 1 && strings.Contains(b, a):
		return partOfName
	}
	return unlike
}
