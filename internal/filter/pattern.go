package filter

import (
	"bytes"
	"cmp"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// Pattern is a regular expression that first looks for the text which every
// match must hold. That is many times quicker where few values match.
type Pattern struct {
	regexp *regexp.Regexp
	// texts has one that each match holds, unless it is empty.
	texts [][]byte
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
	return &Pattern{regexp: compiled, texts: requiredTexts(parsed)}, nil
}

// Match reports whether value holds a match.
func (p *Pattern) Match(value []byte) bool {
	possible := len(p.texts) == 0
	for i := 0; i < len(p.texts) && !possible; i++ {
		possible = bytes.Contains(value, p.texts[i])
	}
	return possible && p.regexp.Match(value)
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
