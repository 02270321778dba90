// Package cell turns the cells of a spreadsheet into the JSON that a schema's fields take.
// It reads what people write in any locale, and refuses what could mean two things.
package cell

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"ksteady/internal/hint"
)

// Kind is what a field holds.
type Kind uint8

// The kinds.
const (
	Text Kind = iota
	Integer
	Number
	Boolean
	Enum
	Date
	TimeOfDay
	// An Instant has a time zone, and a LocalTime is a date and a time without one.
	Instant
	LocalTime
	// A Document is whatever JSON the cell holds, or else its text.
	Document
)

// Field is a member of the object that a row becomes.
type Field struct {
	Name     string
	Kind     Kind
	Nullable bool
	// Exact is true of a Number that keeps all of its digits.
	Exact bool
	// Symbols are those of an Enum.
	Symbols []string
}

// Locale settles what a cell leaves open. With the zero Locale, such a cell is refused.
type Locale struct {
	Decimal   DecimalMark
	DateOrder DateOrder
	Zone      *time.Location
	// PointByDefault reads 1.234 as a fraction, where Decimal is not set. A decimal comma then gives ErrDecimalComma.
	PointByDefault bool
}

// AmbiguousError is that of a cell which a Locale could settle.
type AmbiguousError struct{ error }

func (e AmbiguousError) Unwrap() error { return e.error }

func ambiguous(what, fix string) error { return AmbiguousError{hint.With(errors.New(what), "%s", fix)} }

// Value is a cell as JSON. The zero Value leaves its field out.
type Value struct {
	Text string
	// String is true where Text is the content of a string, and not JSON itself.
	String bool
}

// Read returns the value of a cell. With an error, that is the cell as a string.
func (l *Locale) Read(f *Field, cell string) (Value, error) {
	if f.Kind == Text && (cell != "" || !f.Nullable) {
		return Value{cell, true}, nil
	}
	v, err := l.read(f, strings.TrimSpace(cell))
	if err != nil {
		return Value{cell, true}, fmt.Errorf("%s: %.40q %w", f.Name, cell, err)
	}
	return v, nil
}

func (l *Locale) read(f *Field, text string) (v Value, err error) {
	switch {
	case text == "" && f.Nullable:
		v.Text = "null"
	case text == "":
	case f.Kind == Integer, f.Kind == Number:
		return l.number(text, f)
	case f.Kind == Boolean:
		v.Text, err = boolean(text)
	case f.Kind == Enum:
		if i := Match(text, f.Symbols); i >= 0 {
			text = f.Symbols[i]
		}
		v = Value{text, true}
	case f.Kind == Document:
		v = Value{text, !json.Valid([]byte(text))}
	default:
		return l.moment(text, f.Kind)
	}
	return v, err
}

// boolean knows the words that spreadsheets write in their commonest languages.
func boolean(text string) (string, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar":
		return "true", nil
	case "false", "f", "no", "n", "0", "falsch", "faux", "falso", "onwaar":
		return "false", nil
	}
	return "", errors.New("is neither true nor false")
}

// Match returns the index of name among names or, failing that, of the only one that differs
// from it in nothing but case, spaces, dashes and underscores. Otherwise it returns -1.
func Match(name string, names []string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	folded := fold(name)
	alike := func(other string) bool { return fold(other) == folded }
	if i := slices.IndexFunc(names, alike); i >= 0 && !slices.ContainsFunc(names[i+1:], alike) {
		return i
	}
	return -1
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
