package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"ksteady/internal/hint"
)

// Part is the key or the value of a record.
type Part string

// The parts, as properties and flags spell them.
const (
	Key   Part = "key"
	Value Part = "value"
)

// serializerKeys and deserializerKeys return the properties that may name a class
// for the part, the most specific first. Kafka Streams has serdes, and Spring wraps a delegate.
func (p Part) serializerKeys() []string {
	return []string{string(p) + ".serializer", "default." + string(p) + ".serde"}
}

func (p Part) deserializerKeys() []string {
	return []string{"spring.deserializer." + string(p) + ".delegate.class", string(p) + ".deserializer", "default." + string(p) + ".serde"}
}

func serializerRows() []row {
	keys := slices.Concat(Key.serializerKeys(), Key.deserializerKeys(), Value.serializerKeys(), Value.deserializerKeys())
	slices.Sort(keys)
	return classRows(slices.Compact(keys)...)
}

// Serializer returns an error where a property names a class that writes the part
// otherwise than as the text that is given, or else nil.
func (s *Settings) Serializer(p Part) error {
	return s.unusedClass(p, p.serializerKeys(), "would be written as given", "add {"+string(p)+"-schema} latest")
}

// Deserializer is Serializer for reading. JSON and UUIDs are stored as the text that they stand for.
func (s *Settings) Deserializer(p Part) error {
	return s.unusedClass(p, p.deserializerKeys(), "are read as they are stored", "add {decode} "+string(p), "json", "uuid")
}

func (s *Settings) unusedClass(p Part, keys []string, outcome, schemaFix string, asText ...string) error {
	i := slices.IndexFunc(keys, func(key string) bool { return s.classes[key] != "" })
	if i < 0 {
		return nil
	}
	err := s.winner(keys[i]).blame(errors.New("ksteady runs no Java classes, so " + string(p) + "s " + outcome))
	// Both LongSerializer and Serdes$LongSerde give long.
	kind := regexp.MustCompile(`^.*[.$]|kafka|(de)?serializer$|serde$`).ReplaceAllString(strings.ToLower(s.classes[keys[i]]), "")
	switch kind {
	case "string", "bytearray", "bytes", "bytebuffer", "void":
		return nil
	case "integer":
		kind = "int"
	case "jacksonjson":
		kind = "json"
	}
	const asIs = "{%[1]s-type} string takes them as they are"
	switch {
	case slices.Contains(asText, kind):
		return nil
	case slices.Contains([]string{"int", "long", "short", "float", "double", "uuid", "json"}, kind):
		return hint.With(err, "add {%[1]s-type} %[2]s; "+asIs, p, kind)
	case regexp.MustCompile(`avro|protobuf|jsonschema`).MatchString(kind):
		return hint.With(err, "%[2]s; "+asIs, p, schemaFix)
	default:
		return hint.With(err, "add {%[1]s-type} hex or base64 for any bytes, or {%[1]s-type} string if they are text", p)
	}
}
