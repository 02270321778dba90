package schema

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// protoCodec is one message of a Protobuf schema.
type protoCodec struct {
	file    *protoFile
	message protoreflect.MessageDescriptor
	indexes []int
}

func (c *protoCodec) decode(dst, data []byte) ([]byte, bool, error) {
	walk := protoWalk{types: c.file.types, budget: newProtoBudget(c.file.types, len(data))}
	m, err := walk.unmarshal(data, c.message, 0)
	if err != nil {
		return nil, false, protoError(err)
	}
	text, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true, Resolver: c.file.types}.Marshal(m)
	if err != nil {
		return nil, false, protoError(err)
	}
	if len(text) > maxDocument {
		return nil, false, errTooLarge
	}
	// protojson varies its white space on purpose.
	text, err = appendCompact(dst, text)
	return text, walk.unknown, err
}

func (c *protoCodec) encode(dst, text []byte) ([]byte, error) {
	if err := checkJSON(text); err != nil {
		return nil, err
	}
	text = bytes.TrimSpace(text)
	m := dynamicpb.NewMessage(c.message)
	if err := (protojson.UnmarshalOptions{Resolver: c.file.types, RecursionLimit: maxDepth}).Unmarshal(text, m); err != nil {
		return nil, placed(text, protoError(err))
	}
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, m)
}

// protoError drops the library's prefix, whose space is not always a plain one.
func protoError(err error) error {
	return errors.New(clip(strings.TrimPrefix(err.Error(), "proto:"), 200))
}

var protoPosition = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^.*?\(line (\d+):(\d+)\): `) })

// placed turns the line and column in an error about text into a field's path.
func placed(text []byte, err error) error {
	found := protoPosition().FindStringSubmatch(err.Error())
	if found == nil {
		return err
	}
	line, _ := strconv.Atoi(found[1])
	column, _ := strconv.Atoi(found[2])
	rest := text
	for range line - 1 {
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
	}
	for range column - 1 {
		_, size := utf8.DecodeRune(rest)
		rest = rest[size:]
	}
	return atOffset(gjson.ParseBytes(text), len(text)-len(rest), errors.New(err.Error()[len(found[0]):]))
}

// A protoWalk looks through a message before it is written as JSON. It opens
// each Any, whose nesting the library does not bound.
type protoWalk struct {
	types   protoTypes
	budget  protoBudget
	unknown bool // some field is not in the schema
}

func (w *protoWalk) unmarshal(data []byte, desc protoreflect.MessageDescriptor, depth int) (*dynamicpb.Message, error) {
	if err := w.budget.spend(data, desc, depth); err != nil {
		return nil, err
	}
	m := dynamicpb.NewMessage(desc)
	if err := (proto.UnmarshalOptions{Resolver: w.types, RecursionLimit: maxDepth}).Unmarshal(data, m); err != nil {
		return nil, err
	}
	return m, w.message(m, depth)
}

func (w *protoWalk) message(m protoreflect.Message, depth int) (err error) {
	fields := m.Descriptor().Fields()
	if depth == maxDepth {
		return errTooDeep
	}
	w.unknown = w.unknown || len(m.GetUnknown()) > 0
	if url, value := fields.ByName("type_url"), fields.ByName("value"); m.Descriptor().FullName() == "google.protobuf.Any" && url != nil && value != nil {
		if inner, unknown := w.types.FindMessageByURL(m.Get(url).String()); unknown == nil && value.Kind() == protoreflect.BytesKind && !value.IsList() {
			_, err = w.unmarshal(m.Get(value).Bytes(), inner.Descriptor(), depth+1)
		}
		return err
	}
	m.Range(func(f protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		err = w.field(f, v, depth+1)
		return err == nil
	})
	return err
}

func (w *protoWalk) field(f protoreflect.FieldDescriptor, v protoreflect.Value, depth int) (err error) {
	switch {
	case f.Message() == nil, f.IsMap() && f.MapValue().Message() == nil:
	case f.IsMap():
		v.Map().Range(func(_ protoreflect.MapKey, item protoreflect.Value) bool {
			err = w.message(item.Message(), depth)
			return err == nil
		})
	case f.IsList():
		for i := 0; i < v.List().Len() && err == nil; i++ {
			err = w.message(v.List().Get(i).Message(), depth)
		}
	default:
		err = w.message(v.Message(), depth)
	}
	return err
}
