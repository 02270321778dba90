package filter

import (
	"bytes"
	"cmp"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"ksteady/internal/format"
)

// Pattern is a regular expression that also finds text which JSON has escaped. It first
// looks for the text which every match must hold, which is many times quicker where few
// values match. It is for one goroutine at a time.
type Pattern struct {
	regexp *regexp.Regexp
	// texts has one that each match holds, unless it is empty.
	texts [][]byte
	// onlyByCode is true where nothing but a \u escape can hide one of texts.
	onlyByCode bool
	plain      []byte
}

// CompilePattern takes the syntax of package regexp.
func CompilePattern(expr string) (*Pattern, error) {
	compiled, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	parsed, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	texts := requiredTexts(parsed)
	onlyByCode := texts != nil && !bytes.ContainsAny(bytes.Join(texts, nil), "\"\\/\b\f\n\r\t")
	return &Pattern{regexp: compiled, texts: texts, onlyByCode: onlyByCode}, nil
}

// Match reports whether value holds a match, as it is written or without JSON's escapes.
func (p *Pattern) Match(value []byte) bool {
	possible := p.possible(value)
	if possible && p.regexp.Match(value) {
		return true
	}
	first := bytes.IndexByte(value, '\\')
	if first < 0 || !possible && p.onlyByCode && !bytes.Contains(value[first:], []byte(`\u`)) {
		return false
	}
	p.plain = format.AppendPlain(p.plain[:0], value)
	return p.matchAsWritten(p.plain)
}

func (p *Pattern) matchAsWritten(text []byte) bool { return p.possible(text) && p.regexp.Match(text) }

func (p *Pattern) possible(value []byte) bool {
	for _, text := range p.texts {
		if bytes.Contains(value, text) {
			return true
		}
	}
	return len(p.texts) == 0
}

// requiredTexts returns texts of which every match holds one, or nil.
func requiredTexts(re *syntax.Regexp) (texts [][]byte) {
	switch re.Op {
	case syntax.OpLiteral:
		// The replacement character also matches a byte that is not UTF-8.
		if re.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(string(re.Rune), utf8.RuneError) {
			texts = [][]byte{[]byte(string(re.Rune))}
		}
	case syntax.OpCapture, syntax.OpPlus:
		texts = requiredTexts(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if theirs := requiredTexts(sub); shortest(theirs) > shortest(texts) {
				texts = theirs
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			theirs := requiredTexts(sub)
			if theirs == nil {
				return nil
			}
			texts = append(texts, theirs...)
		}
	}
	return texts
}

func shortest(texts [][]byte) (length int) {
	for _, text := range texts {
		length = min(cmp.Or(length, len(text)), len(text))
	}
	return length
}
