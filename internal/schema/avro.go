package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/avro"
)

// avroKind is an Avro type. A plain value tries the branches of a union in this
// order, as rank refines it, so that a number goes where it keeps its digits.
type avroKind uint8

const (
	avroNull avroKind = iota
	avroBoolean
	avroInt
	avroLong
	avroDouble
	avroFloat
	avroEnum
	avroString
	avroFixed
	avroBytes
	avroArray
	avroRecord
	avroMap
	avroUnion
)

var avroKinds = [...]string{"null", "boolean", "int", "long", "double", "float", "enum", "string", "fixed", "bytes", "array", "record", "map", "union"}

// avroType is a node of an Avro schema, and as its root a codec.
//
// The library parses schemas, but values are converted here: its JSON has maps
// in random order and loses which branch of a union a value had, so a decoded
// record would not always encode to the same record.
type avroType struct {
	kind avroKind
	name string // in a union's wrapper: the full name, or else the kind

	logical          logicalType
	precision, scale int

	size     int            // of a fixed
	symbols  []string       // of an enum
	element  *avroType      // of an array or map
	fields   []avroField    // of a record
	position map[string]int // of each field or symbol
	branches []*avroType    // of a union
	order    []int          // in which to try the branches
}

type avroField struct {
	name string
	typ  *avroType
	// fallback returns the encoded default. It is nil where there is none.
	fallback func() ([]byte, error)
}

// parseAvro parses text, after the schemas that it refers to.
func parseAvro(text string, imports []source) (*avroType, error) {
	var cache avro.SchemaCache
	named := make(avroNames)
	var root *avroType
	for _, src := range append(slices.Clip(imports), source{text: text}) {
		// Old writers registered names that the specification forbids.
		parsed, err := cache.Parse(src.text, avro.WithLaxNames(nil))
		if err == nil {
			root, err = named.compile(parsed.Root(), "")
		}
		if err != nil && src.name != "" {
			return nil, fmt.Errorf("%s: %w", src.name, err)
		} else if err != nil {
			return nil, err
		}
	}
	return root, nil
}

// avroNames holds the named types that have been defined, by full name.
type avroNames map[string]*avroType

func qualify(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func (named avroNames) compile(n *avro.SchemaNode, namespace string) (t *avroType, err error) {
	word := n.Type
	if word == "error" {
		word = "record"
	}
	kind := slices.Index(avroKinds[:], word)
	if kind < 0 {
		if t = cmp.Or(named[qualify(namespace, word)], named[word]); t == nil {
			return nil, fmt.Errorf("unknown type %q", word)
		}
		return t, nil
	}
	t = &avroType{kind: avroKind(kind), name: word, size: n.Size, symbols: n.Symbols, precision: n.Precision, scale: n.Scale}
	if n.OkLogicalType() && n.Scale <= maxDigits {
		t.logical = logicalTypes[n.LogicalType]
	}
	if t.kind == avroRecord || t.kind == avroEnum || t.kind == avroFixed {
		t.name, t.position = qualify(n.Namespace, n.Name), make(map[string]int)
		named[t.name] = t
	}
	switch t.kind {
	case avroEnum:
		for i, symbol := range t.symbols {
			t.position[symbol] = i
		}
	case avroArray:
		t.element, err = named.compile(n.Items, namespace)
	case avroMap:
		t.element, err = named.compile(n.Values, namespace)
	case avroRecord:
		err = named.compileFields(t, n.Fields)
	case avroUnion:
		err = named.compileBranches(t, n.Branches, namespace)
	}
	return t, err
}

func (named avroNames) compileFields(t *avroType, fields []avro.SchemaField) error {
	namespace := t.name[:max(strings.LastIndexByte(t.name, '.'), 0)]
	for i := range fields {
		f := &fields[i]
		typ, err := named.compile(&f.Type, namespace)
		if err != nil {
			return err
		}
		field := avroField{name: f.Name, typ: typ}
		if f.HasDefault {
			field.fallback = sync.OnceValues(func() ([]byte, error) { return encodeDefault(f) })
		} else if null := typ.nullBranch(); null >= 0 {
			field.fallback = func() ([]byte, error) { return appendLong(nil, null), nil }
		}
		t.fields, t.position[f.Name] = append(t.fields, field), i
	}
	return nil
}

// encodeDefault has the library fill in a record of this field alone, whose
// bytes are those of the default.
func encodeDefault(f *avro.SchemaField) ([]byte, error) {
	holder := avro.SchemaNode{Type: "record", Name: "ksteady.Default", Fields: []avro.SchemaField{*f}}
	s, err := holder.Schema(avro.WithLaxNames(nil))
	if err != nil {
		return nil, fmt.Errorf("its default cannot be used: %w", err)
	}
	return s.Encode(map[string]any{})
}

func (named avroNames) compileBranches(t *avroType, branches []avro.SchemaNode, namespace string) error {
	for i := range branches {
		branch, err := named.compile(&branches[i], namespace)
		if err != nil {
			return err
		}
		t.branches, t.order = append(t.branches, branch), append(t.order, i)
	}
	slices.SortStableFunc(t.order, func(a, b int) int { return cmp.Compare(t.branches[a].rank(), t.branches[b].rank()) })
	return nil
}

// rank is a branch's place in the order of a union. A decimal never rounds, so
// it comes after the integers and before the floats.
func (t *avroType) rank() int {
	if t.isDecimal() {
		return 2*int(avroLong) + 1
	}
	return 2 * int(t.kind)
}

func (t *avroType) isDecimal() bool { return t.logical == decimal{} }
func (t *avroType) isFloat() bool   { return t.kind == avroFloat || t.kind == avroDouble }
func (t *avroType) isString() bool  { return t.kind == avroString }

// nullBranch returns -1 unless t is a union that allows null.
func (t *avroType) nullBranch() int {
	return slices.IndexFunc(t.branches, func(b *avroType) bool { return b.kind == avroNull })
}

// describe says what JSON the type takes.
func (t *avroType) describe() string {
	if t.logical != nil {
		return t.logical.describe(t)
	}
	switch t.kind {
	case avroNull:
		return "null"
	case avroInt, avroArray:
		return "an " + t.name
	case avroEnum:
		return "one of " + clip(strings.Join(t.symbols, ", "), 120)
	case avroFixed:
		return fmt.Sprintf("a string of %d characters up to U+00FF", t.size)
	case avroBytes:
		return "a string of characters up to U+00FF"
	case avroRecord, avroMap:
		return "an object (" + t.name + ")"
	case avroUnion:
		var each []string
		for _, branch := range t.branches {
			each = append(each, branch.describe())
		}
		return strings.Join(each, " or ")
	}
	return "a " + t.name
}
