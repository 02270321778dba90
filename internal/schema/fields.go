package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"google.golang.org/protobuf/reflect/protoreflect"

	"ksteady/internal/cell"
)

// Fields returns the members of the object that s describes, for the columns of a table to fill.
func (s *Schema) Fields() (fields []cell.Field) {
	switch c := s.codec.(type) {
	case *avroType:
		for _, f := range c.fields {
			fields = append(fields, f.typ.cell(f.name))
		}
	case *protoCodec:
		for i, all := 0, c.message.Fields(); i < all.Len(); i++ {
			fields = append(fields, protoCell(string(all.Get(i).Name()), all.Get(i)))
		}
	case *jsonCodec:
		root, _ := c.validator() // CheckEncoding has the error
		properties := make(map[string][]*jsonschema.Schema)
		for _, part := range jsonParts(nil, root) {
			for name, property := range part.Properties {
				properties[name] = jsonParts(properties[name], property)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			fields = append(fields, jsonCell(name, properties[name]))
		}
	}
	return fields
}

func (t *avroType) cell(name string) cell.Field {
	f := cell.Field{Name: name, Kind: cell.Document, Symbols: t.symbols}
	switch c, timed := t.logical.(clock); {
	case t.kind == avroUnion:
		others := slices.DeleteFunc(slices.Clone(t.branches), func(b *avroType) bool { return b.kind == avroNull })
		if len(others) == 1 {
			f = others[0].cell(name)
		} else if slices.ContainsFunc(others, (*avroType).isString) {
			f.Kind = cell.Text
		}
		f.Nullable = t.nullBranch() >= 0
	case timed && c.unit == day:
		f.Kind = cell.Date
	case timed && c.timeOfDay():
		f.Kind = cell.TimeOfDay
	case timed && strings.Contains(c.layout, "Z"):
		f.Kind = cell.Instant
	case timed:
		f.Kind = cell.LocalTime
	case t.isDecimal(), t.isFloat():
		f.Kind, f.Exact = cell.Number, t.isDecimal()
	case t.kind == avroInt, t.kind == avroLong:
		f.Kind = cell.Integer
	case t.kind == avroBoolean:
		f.Kind = cell.Boolean
	case t.kind == avroEnum:
		f.Kind = cell.Enum
	case t.kind == avroString, t.kind == avroBytes, t.kind == avroFixed && t.logical != duration{}:
		f.Kind = cell.Text
	}
	return f
}

func protoCell(name string, d protoreflect.FieldDescriptor) cell.Field {
	f := cell.Field{Name: name, Kind: cell.Integer}
	switch kind, message := d.Kind(), d.Message(); {
	case d.IsList(), d.IsMap():
		f.Kind = cell.Document
	case message != nil && message.FullName() == "google.protobuf.Timestamp":
		f.Kind = cell.Instant
	case message != nil && message.ParentFile().Path() == "google/protobuf/wrappers.proto" && message.Fields().Len() == 1:
		f = protoCell(name, message.Fields().Get(0))
		f.Nullable = true
	case message != nil:
		f.Kind = cell.Document
	case kind == protoreflect.StringKind, kind == protoreflect.BytesKind:
		f.Kind, f.Nullable = cell.Text, d.HasPresence() && d.Cardinality() != protoreflect.Required
	case kind == protoreflect.BoolKind:
		f.Kind = cell.Boolean
	case kind == protoreflect.FloatKind, kind == protoreflect.DoubleKind:
		f.Kind = cell.Number
	case kind == protoreflect.EnumKind:
		f.Kind = cell.Enum
		for i, values := 0, d.Enum().Values(); i < values.Len(); i++ {
			f.Symbols = append(f.Symbols, string(values.Get(i).Name()))
		}
	}
	return f
}

// jsonParts appends s, and all the schemas that describe the same value with it.
func jsonParts(parts []*jsonschema.Schema, s *jsonschema.Schema) []*jsonschema.Schema {
	if s == nil || slices.Contains(parts, s) {
		return parts
	}
	parts = jsonParts(append(parts, s), s.Ref)
	for _, other := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf) {
		parts = jsonParts(parts, other)
	}
	return parts
}

func jsonCell(name string, parts []*jsonschema.Schema) cell.Field {
	f, allows, format := cell.Field{Name: name}, make(map[string]bool), ""
	for _, s := range parts {
		if s.Types != nil {
			for _, t := range s.Types.ToStrings() {
				allows[t] = true
			}
		}
		if s.Format != nil {
			format = s.Format.Name
		}
		if s.Enum != nil {
			for _, value := range s.Enum.Values {
				if symbol, ok := value.(string); ok {
					f.Symbols = append(f.Symbols, symbol)
				} else if value != nil {
					allows["other"] = true
				}
			}
		}
	}
	f.Nullable = allows["null"]
	delete(allows, "null")
	switch text := allows["string"] || len(allows) == 0; {
	case text && len(f.Symbols) > 0:
		f.Kind = cell.Enum
	case text:
		f.Kind = map[string]cell.Kind{"date": cell.Date, "date-time": cell.Instant}[format]
	case allows["number"]:
		f.Kind = cell.Number
	case allows["integer"]:
		f.Kind = cell.Integer
	case allows["boolean"]:
		f.Kind = cell.Boolean
	default:
		f.Kind = cell.Document
	}
	return f
}
