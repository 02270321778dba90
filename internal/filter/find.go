package filter

import (
	"errors"
	"regexp"
	"slices"

	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/record"
	"ksteady/internal/schema"
)

// ParseText returns a Pattern for plain text.
func ParseText(text string) (*Pattern, error) {
	if text == "" {
		return nil, errors.New("the text is empty, and every record has that")
	}
	return CompilePattern(regexp.QuoteMeta(text))
}

func (p *Pattern) matchAnywhere(r *record.Record) bool {
	return p.Match(r.Value) || p.Match(r.Key) || slices.ContainsFunc(r.Headers, func(h record.Header) bool {
		return p.Match(h.Value) || p.Match([]byte(h.Key))
	})
}

// search is what a Filter has seen, for as long as it has found nothing.
type search struct {
	found, framedKey, framedValue bool
	// number is the type that some key may be of.
	number record.Type
}

func (s *search) see(r *record.Record, result Result) {
	if s.found = s.found || result == Matches; s.found {
		return
	}
	key, value := schema.LooksFramed(r)
	s.framedKey, s.framedValue = s.framedKey || key, s.framedValue || value
	if (len(r.Key) == 4 || len(r.Key) == 8) && !key && !format.IsText(r.Key) {
		if s.number = record.Long; len(r.Key) == 4 {
			s.number = record.Int
		}
	}
}

// Doubt says why f may have missed what was meant, where it has matched no record.
func (f *Filter) Doubt() error {
	const nothing = "nothing was found, but "
	s, inKeys, inValues := &f.search, len(f.Keys)+len(f.Texts) > 0, len(f.Patterns)+len(f.Texts) > 0
	switch {
	case s.found:
	case slices.ContainsFunc(f.Headers, Header.hasColon):
		return hint.With(errors.New(nothing+"a colon was taken as part of a header's name"), "write {header} NAME=VALUE")
	case inValues && s.framedValue:
		return hint.With(errors.New(nothing+"some values seem to have a schema"), "{decode} value searches them as JSON")
	case inKeys && s.framedKey:
		return hint.With(errors.New(nothing+"some keys seem to have a schema"), "{decode} key searches them as JSON; or they are numbers, which {key-type} long reads")
	case inKeys && s.number != "":
		return hint.With(errors.New(nothing+"some keys seem to be binary numbers"), "{key-type} %s searches them as numbers", s.number)
	}
	return nil
}
