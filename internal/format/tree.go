package format

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"github.com/itchyny/gojq"
)

// Value is JSON in the Go types that gojq works on. A number that was parsed is a json.Number.
type Value = any

// Object is a Value that has members.
type Object = map[string]Value

const (
	// maxKept bounds the objects that a Tree uses again, and the members of each.
	maxKept = 256
	// maxShapes bounds the objects among which a changed one's original is looked for.
	maxShapes = 64
)

// Tree parses JSON into values, and writes what is made of them. A map forgets its order, so
// the Tree remembers the text of each object. Its values are valid until Reset, and must not be changed.
type Tree struct {
	// Shapes are the orders of members that new objects may have.
	Shapes [][]string

	objects []*node
	used    int
	byMap   map[unsafe.Pointer]*node
	// halves has the text of each string that holds half of a character.
	halves map[string][]byte
	// repeats is true once an object has had a name twice.
	repeats bool
}

// node is an Object with its order. It has no text where it was not parsed.
type node struct {
	members Object
	names   []string
	text    []byte
}

func (o *node) set(name string, v Value) { o.members[name], o.names = v, append(o.names, name) }

func addressOf(o Object) unsafe.Pointer { return reflect.ValueOf(o).UnsafePointer() }

// Reset frees the memory of all values for the next ones.
func (t *Tree) Reset() {
	if t.used > maxKept || slices.ContainsFunc(t.objects[:t.used], func(o *node) bool { return len(o.names) > maxKept }) {
		t.objects, t.byMap = nil, nil
	}
	t.used, t.halves, t.repeats = 0, nil, false
}

func (t *Tree) newObject() *node {
	if t.used == len(t.objects) {
		if t.byMap == nil {
			t.byMap = make(map[unsafe.Pointer]*node)
		}
		o := &node{members: make(Object)}
		t.objects, t.byMap[addressOf(o.members)] = append(t.objects, o), o
	}
	o := t.objects[t.used]
	clear(o.members)
	t.used, o.names, o.text = t.used+1, o.names[:0], nil
	return o
}

// Parse reports false unless text, which must be UTF-8, is one JSON document. Where
// that is an object, and only is not nil, it takes just the members with those names.
func (t *Tree) Parse(text []byte, only []string) (Value, bool) {
	p := parser{cursor{text: text}, t, string(text)}
	v := p.parse(only)
	p.peek()
	return v, p.err == nil && p.pos == len(text)
}

// parser cuts all strings out of one copy of its text.
type parser struct {
	cursor
	tree *Tree
	copy string
}

func (p *parser) parse(only []string) Value {
	first := p.peek()
	start := p.pos
	switch first {
	case '"':
		return p.parseString()
	case '{':
		o := p.tree.newObject()
		for ok := p.enter('}'); ok && p.expectName(); ok = p.more('}') {
			name := p.parseString()
			if p.peek(); !p.accept(':') {
				p.unexpected("a colon")
			}
			if only == nil || slices.Contains(only, name) {
				o.set(name, p.parse(nil))
			} else {
				p.value()
			}
		}
		o.text, p.tree.repeats = p.text[start:p.pos], p.tree.repeats || len(o.names) > len(o.members)
		return o.members
	case '[':
		list := []Value{}
		for ok := p.enter(']'); ok; ok = p.more(']') {
			list = append(list, p.parse(nil))
		}
		return list
	case 't', 'f':
		return p.value() != nil && first == 't'
	case 'n':
		p.value()
		return nil
	}
	p.number()
	return json.Number(p.copy[start:p.pos])
}

func (p *parser) expectName() bool {
	if p.peek() != '"' {
		p.unexpected("a name in double quotes")
	}
	return p.err == nil
}

func (p *parser) parseString() (s string) {
	start := p.pos
	raw, escaped := p.str()
	if !escaped {
		return p.copy[start+1 : start+1+len(raw)]
	}
	text, err := appendUnescaped(nil, raw)
	if s = string(text); err == nil {
		return s
	}
	if p.tree.halves == nil {
		p.tree.halves = make(map[string][]byte)
	}
	p.tree.halves[s] = p.text[start:p.pos]
	return s
}

// Append appends v as JSON on one line.
func (t *Tree) Append(dst []byte, v Value) []byte {
	switch v := v.(type) {
	case json.Number:
		return append(dst, v...)
	case int:
		return strconv.AppendInt(dst, int64(v), 10)
	case string:
		return t.appendString(dst, v)
	case []Value:
		dst = append(dst, '[')
		for i, element := range v {
			dst = t.Append(comma(dst, i), element)
		}
		return append(dst, ']')
	case Object:
		if o := t.byMap[addressOf(v)]; o != nil && o.text != nil && !t.repeats {
			return appendCompact(dst, o.text)
		}
		dst = append(dst, '{')
		for i, name := range t.order(v) {
			dst = t.Append(append(t.appendString(comma(dst, i), name), ':'), v[name])
		}
		return append(dst, '}')
	}
	text, _ := gojq.Marshal(v) // it never fails
	return append(dst, text...)
}

func comma(dst []byte, index int) []byte {
	if index == 0 {
		return dst
	}
	return append(dst, ',')
}

func (t *Tree) appendString(dst []byte, s string) []byte {
	if text, has := t.halves[s]; has {
		return append(dst, text...)
	}
	return appendLabel(dst, s, false)
}

// order returns the names of v in the order of the shape or the parsed object that it is most like.
func (t *Tree) order(v Object) []string {
	if o := t.byMap[addressOf(v)]; o != nil && len(o.names) == len(v) {
		return o.names
	}
	var like []string
	most := 0
	exact := func(names []string) bool {
		shared := 0
		for _, name := range names {
			if _, has := v[name]; has {
				shared++
			}
		}
		if shared > most || shared == most && len(names) < len(like) {
			like, most = names, shared
		}
		return shared == len(v) && shared == len(names) && !t.repeats
	}
	if slices.ContainsFunc(t.Shapes, exact) || slices.ContainsFunc(t.objects[:min(t.used, maxShapes)], func(o *node) bool { return exact(o.names) }) {
		return like
	}
	rank := make(map[string]int, len(like))
	for i, name := range like {
		rank[name] = i - len(like)
	}
	return slices.SortedFunc(maps.Keys(v), func(a, b string) int { return cmp.Or(rank[a]-rank[b], cmp.Compare(a, b)) })
}

// same reports whether a parsed value can stand for another.
func (t *Tree) same(parsed, other Value) bool {
	switch a := parsed.(type) {
	case Object:
		b, ok := other.(Object)
		return ok && (addressOf(a) == addressOf(b) || !t.repeats && maps.EqualFunc(a, b, t.same))
	case []Value:
		b, ok := other.([]Value)
		return ok && slices.EqualFunc(a, b, t.same)
	}
	return parsed == other
}

// IsText reports whether data is UTF-8 without the control characters that only binary data has.
func IsText(data []byte) bool {
	const usual = 1<<'\t' | 1<<'\n' | 1<<'\r' | 1<<0x1b
	for i := plainRun(data, 0, 0); i < len(data); i = plainRun(data, i+1, 0) {
		if data[i] < ' ' && uint32(usual)>>data[i]&1 == 0 {
			return false
		}
	}
	return utf8.Valid(data)
}
