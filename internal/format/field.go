package format

import "strconv"

// pathStep names a member of an object or, where index is not -1, an element of an array too.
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
	// layout has the text before each value, and tail that after the last.
	layout []string
	tail   string
	// fieldAt is which of the values is the field, or -1.
	fieldAt int
	misses  int
	// values has the start and end of each value in the last document that was parsed.
	values [][2]int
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

// In returns the text of the field, or nil, and whether the document is JSON.
func (f *Field) In(document []byte) (field []byte, valid bool) {
	if field, same := f.byLayout(document); same {
		return field, true
	}
	c := cursor{text: document}
	f.values = f.values[:0]
	at := f.find(&c, f.path)
	if c.peek(); c.err != nil || c.pos < len(document) {
		return nil, false
	}
	if f.misses++; f.misses%relearnEvery == 1 {
		f.learn(document, at)
	}
	if at < 0 {
		return nil, true
	}
	return document[f.values[at][0]:f.values[at][1]], true
}

// find passes one value, and returns which of f.values is the field, or -1. Of members
// with the same name, it takes the first that has the field.
func (f *Field) find(c *cursor, path []pathStep) (at int) {
	if len(path) == 0 {
		size := len(c.value())
		f.values = append(f.values, [2]int{c.pos - size, c.pos})
		return len(f.values) - 1
	}
	at = -1
	visit := func(wanted bool) {
		if wanted && at < 0 {
			at = f.find(c, path[1:])
		} else {
			f.find(c, nil)
		}
	}
	switch c.peek() {
	case '{':
		for ok := c.enter('}'); ok; ok = c.more('}') {
			name, escaped := c.name()
			if escaped {
				name = unescape(name)
			}
			visit(string(name) == path[0].name)
		}
	case '[':
		for i, ok := 0, c.enter(']'); ok; i, ok = i+1, c.more(']') {
			visit(i == path[0].index)
		}
	default:
		c.value() // it belongs to the layout, since another value here could hold the field
	}
	return at
}

func (f *Field) learn(document []byte, fieldAt int) {
	f.layout, f.fieldAt = f.layout[:0], fieldAt
	end := 0
	for _, value := range f.values {
		f.layout, end = append(f.layout, string(document[end:value[0]])), value[1]
	}
	f.tail = string(document[end:])
}

func (f *Field) byLayout(document []byte) (field []byte, same bool) {
	end := 0
	for i, before := range f.layout {
		start := end + len(before)
		if start >= len(document) || string(document[end:start]) != before {
			return nil, false
		}
		if end = valueEnd(document, start); end < 0 {
			return nil, false
		}
		if i == f.fieldAt {
			field = document[start:end]
		}
	}
	return field, f.tail != "" && string(document[end:]) == f.tail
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

// unescape leaves a string that holds half of a character as it is written.
func unescape(raw []byte) []byte {
	if text, err := appendUnescaped(nil, raw); err == nil {
		return text
	}
	return raw
}

// Unquote returns the content of a JSON string that In has found.
func Unquote(field []byte) []byte {
	if field = field[1 : len(field)-1]; plainRun(field, 0, 0) < len(field) {
		return unescape(field)
	}
	return field
}
