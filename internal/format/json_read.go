package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	spaces = " \t\r\n"
	// maxDepth bounds the stack that nested input can claim.
	maxDepth = 1000
)

var (
	errUnfinished = errors.New("invalid JSON: it ends too early")
	errTooDeep    = fmt.Errorf("the JSON is nested more than %d deep", maxDepth)
)

// A cursor reads JSON from a slice. It exists because encoding/json is several
// times too slow for envelopes, and replaces bytes that are not UTF-8.
//
// The first fault sticks: after it every method returns at once, with zero
// values, so callers check err only when they are done.
type cursor struct {
	text  []byte
	pos   int
	depth int
	err   error
}

// checkJSON returns the fault in the JSON value that starts text, if any.
func checkJSON(text []byte) error {
	c := cursor{text: text}
	c.value()
	return c.err
}

func isSpace(b byte) bool {
	return b == ' ' || b == '\n' || b == '\t' || b == '\r'
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.pos = len(c.text)
}

func (c *cursor) unexpected(want string) {
	if c.pos >= len(c.text) {
		c.fail(errUnfinished)
		return
	}
	_, size := utf8.DecodeRune(c.text[c.pos:])
	c.fail(fmt.Errorf("invalid JSON: expected %s at byte %d, found %q", want, c.pos+1, string(c.text[c.pos:c.pos+size])))
}

// peek returns the next byte that is not white space, or 0 at the end.
func (c *cursor) peek() byte {
	for ; c.pos < len(c.text); c.pos++ {
		if b := c.text[c.pos]; b > ' ' || !isSpace(b) {
			return b
		}
	}
	return 0
}

// accept passes the very next byte if it is b.
func (c *cursor) accept(b byte) bool {
	if c.pos < len(c.text) && c.text[c.pos] == b {
		c.pos++
		return true
	}
	return false
}

// enter passes the bracket that peek returned, and reports whether an element
// comes before closer. With more, it makes a loop over an object or array.
func (c *cursor) enter(closer byte) bool {
	c.pos++
	if c.depth == maxDepth {
		c.fail(errTooDeep)
		return false
	}
	if c.peek(); c.accept(closer) {
		return false
	}
	c.depth++
	return true
}

// more passes what follows an element, and reports whether another comes.
func (c *cursor) more(closer byte) bool {
	switch c.peek() {
	case ',':
		c.pos++
		return true
	case closer:
		c.pos++
		c.depth--
	default:
		c.unexpected("a comma or " + string(closer))
	}
	return false
}

// name passes a member's name and colon, and returns what str does.
func (c *cursor) name() (raw []byte, escaped bool) {
	if c.peek() != '"' {
		c.unexpected("a name in double quotes")
		return nil, false
	}
	raw, escaped = c.str()
	if c.peek(); !c.accept(':') {
		c.unexpected("a colon")
	}
	return raw, escaped
}

// value passes any value, and returns its text.
func (c *cursor) value() []byte {
	first := c.peek()
	start := c.pos
	switch first {
	case '"':
		c.str()
	case '{':
		for ok := c.enter('}'); ok; ok = c.more('}') {
			c.name()
			c.value()
		}
	case '[':
		for ok := c.enter(']'); ok; ok = c.more(']') {
			c.value()
		}
	case 't':
		c.word("true")
	case 'f':
		c.word("false")
	case 'n':
		c.word("null")
	default:
		c.number()
	}
	if c.err != nil {
		return nil
	}
	return c.text[start:c.pos:c.pos]
}

func (c *cursor) word(word string) {
	for i := range len(word) {
		if !c.accept(word[i]) {
			c.unexpected(word)
			return
		}
	}
}

func (c *cursor) number() {
	want := "a value"
	if c.accept('-') {
		want = "a digit"
	}
	if !c.accept('0') {
		c.digits(want)
	}
	if c.accept('.') {
		c.digits("a digit")
	}
	if c.accept('e') || c.accept('E') {
		_ = c.accept('+') || c.accept('-')
		c.digits("a digit")
	}
}

func (c *cursor) digits(want string) {
	i := digitRun(c.text, c.pos)
	if i == c.pos {
		c.unexpected(want)
		return
	}
	c.pos = i
}

// digitRun returns the index, from i on, of the first byte that is no digit, or len(text).
func digitRun(text []byte, i int) int {
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return i
}

// str passes the string whose quote peek returned. It returns the text between
// the quotes, and whether that holds escapes.
func (c *cursor) str() (raw []byte, escaped bool) {
	text, start := c.text, c.pos+1
	for i := start; ; {
		i = plainRun(text, i, 0)
		switch {
		case i < len(text) && text[i] == '"':
			c.pos = i + 1
			return text[start:i:i], escaped
		case i == len(text) || text[i] != '\\':
			c.pos = i
			c.unexpected("a closing quote")
			return nil, false
		case i+1 < len(text) && unescaped[text[i+1]] != 0:
			i += 2
		default:
			c.pos = i + 1
			if c.unicodeEscape(); c.err != nil {
				return nil, false
			}
			i = c.pos
		}
		escaped = true
	}
}

func (c *cursor) unicodeEscape() {
	if !c.accept('u') {
		c.unexpected("an escape")
		return
	}
	for range 4 {
		if c.pos == len(c.text) || digitValue(c.text[c.pos]) >= 16 {
			c.unexpected("a hex digit")
			return
		}
		c.pos++
	}
}

// unescaped maps the letter of a short JSON escape to its byte.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// nonASCII makes plainRun stop at DEL and at every byte above it too.
const nonASCII = 0x8080808080808080

// plainRun returns the index, from i on, of the first quote, backslash or
// control character in text, or len(text). Also is 0 or nonASCII.
//
// Both directions spend most of their time here, so it tests eight bytes at
// once: subtracting from a byte that is too small borrows into its top bit.
// A borrow can also mark a later byte, but never an earlier one.
func plainRun(text []byte, i int, also uint64) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		w := binary.LittleEndian.Uint64(text[i:])
		special := ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones) | (w - ones*' ')
		if marks := special&^w&tops | (w|(w+ones))&also; marks != 0 {
			return i + bits.TrailingZeros64(marks)/8
		}
	}
	for ; i < len(text); i++ {
		if b := text[i]; b < ' ' || b == '"' || b == '\\' || also != 0 && b >= 0x7f {
			break
		}
	}
	return i
}

// appendUnescaped appends the bytes that raw, from str, stands for. They are
// never more than raw's. Bytes that are not UTF-8 pass as they are, which is
// how kcat writes them. Half of a character becomes U+FFFD, and gives an error too.
func appendUnescaped(dst, raw []byte) (_ []byte, err error) {
	for i := 0; ; {
		end := plainRun(raw, i, 0)
		dst = append(dst, raw[i:end]...)
		if i = end; i == len(raw) {
			return dst, err
		}
		if raw[i+1] != 'u' {
			dst = append(dst, unescaped[raw[i+1]])
			i += 2
			continue
		}
		r, size := hexRune(raw[i+2:]), 6
		if utf16.IsSurrogate(r) {
			var low rune
			if len(raw) >= i+12 && raw[i+6] == '\\' && raw[i+7] == 'u' {
				low = hexRune(raw[i+8:])
			}
			if r, size = utf16.DecodeRune(r, low), 12; r == utf8.RuneError {
				if size = 6; err == nil {
					err = fmt.Errorf("the escape %s is half of a character", raw[i:i+6])
				}
			}
		}
		dst = utf8.AppendRune(dst, r)
		i += size
	}
}

func hexRune(digits []byte) (r rune) {
	for _, b := range digits[:4] {
		r = r<<4 | rune(digitValue(b))
	}
	return r
}

// appendCompact appends text, which is valid JSON, without the white space
// between its tokens.
func appendCompact(dst, text []byte) []byte {
	c := cursor{text: text}
	for b := c.peek(); b != 0; b = c.peek() {
		if b == '"' {
			dst = append(dst, c.value()...)
		} else {
			dst = append(dst, b)
			c.pos++
		}
	}
	return dst
}
