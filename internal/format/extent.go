package format

import (
	"bytes"
	"errors"
)

// An extent finds where an envelope ends, in input that may arrive in pieces.
//
// It first follows brackets and strings. Where those turn out not to be JSON it
// goes back and follows the layout instead: a broken envelope is its first
// line, together with the lines that visibly continue it. That keeps the good
// lines after a broken one, and keeps the header objects inside a broken
// pretty-printed envelope from being taken for records.
type extent struct {
	end       int  // bytes known to belong to the entry
	indent    int  // of its first line
	bracketed bool // it starts with a bracket
	inArray   bool
	partial   bool // its start has left memory, so there is no going back
	broken    bool // the layout is being followed

	// While following brackets.
	depth             int
	inString, escaped bool
	pastFirstLine     bool

	last byte // the latest byte that is not white space, nor inside a string

	// While following the layout.
	continues   bool // the entry may go on past its first line
	atLineStart bool // only white space has been seen of this line
	column      int  // how much of it
}

func newExtent(bracketed bool, indent int, inArray bool) *extent {
	return &extent{indent: indent, bracketed: bracketed, inArray: inArray, broken: !bracketed && !inArray}
}

// find looks on through text, which starts with the entry, and reports whether
// x.end is the entry's end. If it is not, x.end is the end of text. Final says
// that no more text will come.
func (x *extent) find(text []byte, final bool) bool {
	if !x.broken {
		if x.followBrackets(text) {
			return true
		}
		if !x.broken && !final {
			return false
		}
		x.broken, x.continues = true, x.pastFirstLine
		if !x.partial {
			x.end = 0
		}
	}
	return x.followLayout(text)
}

// spilled notes that all the bytes up to x.end have left the text.
func (x *extent) spilled() {
	x.end, x.partial = 0, true
}

// followBrackets reports whether it reached the entry's end. Otherwise it has
// run out of text, or has set x.broken.
func (x *extent) followBrackets(text []byte) bool {
	for ; x.end < len(text) && !x.broken; x.end++ {
		c := text[x.end]
		if x.inString {
			if c == '\n' {
				x.broken = true
				return false
			}
			x.inString = x.escaped || c != '"'
			x.escaped = !x.escaped && c == '\\'
			continue
		}
		if x.depth == 0 && x.last != 0 && (c == ',' || c == ']' || c == '\n') {
			return true // an array element that is no object
		}
		switch c {
		case '\n':
			if !x.pastFirstLine && !x.partial {
				if err := checkJSON(text[:x.end]); !errors.Is(err, errUnfinished) {
					x.broken = true
					return false
				}
			}
			x.pastFirstLine = true
			continue
		case ' ', '\t', '\r':
			continue
		case '"':
			x.inString = true
		case '{', '[':
			x.depth++
			x.broken = x.depth > maxDepth || x.depth > 1 && bytes.IndexByte([]byte(":,["), x.last) < 0
		case '}', ']':
			if x.depth--; x.depth <= 0 {
				x.end++
				x.broken = !x.inArray && !x.partial && checkJSON(text[:x.end]) != nil
				return !x.broken
			}
		}
		x.last = c
	}
	return false
}

// followLayout reports whether it reached the end of a broken entry.
func (x *extent) followLayout(text []byte) bool {
	for ; x.end < len(text); x.end++ {
		switch c := text[x.end]; {
		case c == '\n':
			x.continues = x.continues || x.bracketed && (x.last == '{' || x.last == '[' || x.last == ',')
			if !x.continues {
				return true
			}
			x.atLineStart, x.column = true, 0
		case isSpace(c):
			x.column++
		case !x.atLineStart, x.column > x.indent, c == '"', c == ']' && !x.inArray:
			x.atLineStart, x.last = false, c
		case c == '}':
			x.atLineStart = false
			x.end++
			return true
		default:
			return true
		}
	}
	return false
}
