package format

import "strconv"

// pathStep names a member of an object or, where index is not -1, an element of an array too.
// Any other step that meets an array is taken in each of its elements.
type pathStep struct {
	name  string
	index int
}

func newPathStep(name string) pathStep {
	if index, err := strconv.ParseUint(name, 10, 31); err == nil {
		return pathStep{name, int(index)}
	}
	return pathStep{name, -1}
}

// Field finds one field in JSON documents, and checks them in the same pass.
//
// The records of a topic mostly differ only in their values. So it keeps the layout of
// one document, and where the next has the same text between its values, reads only those.
type Field struct {
	path []pathStep
	// layout has what comes before each value, and tail the text after the last.
	layout []slot
	tail   string
	misses int
	// values are those of the last document that was parsed.
	values []valueSpan
	found  [][]byte
}

// slot is the place of a value in a layout. wanted is true where the path leads to it.
type slot struct {
	before string
	wanted bool
}

type valueSpan struct {
	start, end int
	wanted     bool
}

// relearnEvery is how many documents must differ from the layout before it is replaced.
const relearnEvery = 16

// NewField returns the Field at a path of names and indexes.
func NewField(path ...string) *Field {
	f := new(Field)
	for _, name := range path {
		f.path = append(f.path, newPathStep(name))
	}
	return f
}

// In returns the text of each value that the path leads to, and whether the document is
// JSON. The slice is valid until the next call.
func (f *Field) In(document []byte) (found [][]byte, valid bool) {
	if f.byLayout(document) {
		return f.found, true
	}
	c := cursor{text: document}
	f.values, f.found = f.values[:0], f.found[:0]
	f.find(&c, f.path)
	if c.peek(); c.err != nil || c.pos < len(document) {
		return nil, false
	}
	if f.misses++; f.misses%relearnEvery == 1 {
		f.learn(document)
	}
	return f.found, true
}

// find passes one value, and takes what the path leads to in it.
func (f *Field) find(c *cursor, path []pathStep) {
	switch first := c.peek(); {
	case len(path) == 0:
		f.found = append(f.found, f.pass(c, true))
	case first == '{':
		for ok := c.enter('}'); ok; ok = c.more('}') {
			name, escaped := c.name()
			if escaped {
				name = unescape(name)
			}
			if string(name) == path[0].name {
				f.find(c, path[1:])
			} else {
				f.pass(c, false)
			}
		}
	case first == '[':
		for i, ok := 0, c.enter(']'); ok; i, ok = i+1, c.more(']') {
			switch path[0].index {
			case -1:
				f.find(c, path)
			case i:
				f.find(c, path[1:])
			default:
				f.pass(c, false)
			}
		}
	default:
		c.value() // it belongs to the layout, since another value here could hold the field
	}
}

func (f *Field) pass(c *cursor, wanted bool) []byte {
	value := c.value()
	f.values = append(f.values, valueSpan{c.pos - len(value), c.pos, wanted})
	return value
}

func (f *Field) learn(document []byte) {
	f.layout = f.layout[:0]
	end := 0
	for _, value := range f.values {
		f.layout, end = append(f.layout, slot{string(document[end:value.start]), value.wanted}), value.end
	}
	f.tail = string(document[end:])
}

// byLayout reports whether the document has the layout, and then has set f.found.
func (f *Field) byLayout(document []byte) bool {
	f.found = f.found[:0]
	end := 0
	for _, slot := range f.layout {
		start := end + len(slot.before)
		if start >= len(document) || string(document[end:start]) != slot.before {
			return false
		}
		if end = valueEnd(document, start); end < 0 {
			return false
		}
		if slot.wanted {
			f.found = append(f.found, document[start:end])
		}
	}
	return f.tail != "" && string(document[end:]) == f.tail
}

// valueEnd returns the index after the value that starts at i, or -1. The commonest
// values need no cursor.
func valueEnd(text []byte, i int) int {
	switch first := text[i]; {
	case first == '"':
		if end := plainRun(text, i+1, 0); end < len(text) && text[end] == '"' {
			return end + 1
		}
	case first-'1' <= 8:
		end := digitRun(text, i)
		if end+1 < len(text) && text[end] == '.' && text[end+1]-'0' <= 9 {
			end = digitRun(text, end+1)
		}
		if end < len(text) && (text[end] == ',' || text[end] == '}') {
			return end
		}
	case isSpace(first):
		return -1
	}
	c := cursor{text: text, pos: i}
	if c.value() == nil {
		return -1
	}
	return c.pos
}

// unescape makes U+FFFD of half a character.
func unescape(raw []byte) []byte {
	text, _ := appendUnescaped(nil, raw)
	return text
}

// UnquoteExactly is Unquote into new memory, and fails where the string holds half of a character.
func UnquoteExactly(field []byte) ([]byte, error) { return appendUnescaped(nil, field[1:len(field)-1]) }

// Unquote returns the content of a JSON string that In has found.
func Unquote(field []byte) []byte {
	if field = field[1 : len(field)-1]; plainRun(field, 0, 0) < len(field) {
		return unescape(field)
	}
	return field
}

// AppendElements appends a value that In has found or, for an array, its elements and theirs.
func AppendElements(dst [][]byte, field []byte) [][]byte {
	c := cursor{text: field}
	return c.appendElements(dst)
}

func (c *cursor) appendElements(dst [][]byte) [][]byte {
	if c.peek() != '[' {
		return append(dst, c.value())
	}
	for ok := c.enter(']'); ok; ok = c.more(']') {
		dst = c.appendElements(dst)
	}
	return dst
}

// Compact returns JSON that is valid without the white space between its tokens.
func Compact(document []byte) []byte { return appendCompact(nil, document) }
