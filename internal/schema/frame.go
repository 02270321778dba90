package schema

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"ksteady/internal/record"
)

// A frame names the schema of a key or value. It is one of these bytes, then a
// big-endian ID or a GUID, and for Protobuf the indexes of the message. It stands in a
// header, or else in front of the data.
const (
	magicID   = 0
	magicGUID = 1
)

// ErrNoFrame is wrapped by the error of bytes that name no schema.
var ErrNoFrame = errors.New("it does not start with a schema ID")

var errBadIndexes = errors.New("its Protobuf message index is malformed")

// A schemaID is how a frame names a schema: by a number, which holds only within one
// context of the registry, or else by a GUID. The zero schemaID names none.
type schemaID struct {
	number int32
	guid   [16]byte
}

func (id schemaID) String() string {
	if id.number != 0 {
		return fmt.Sprint(id.number)
	}
	return string(appendUUID(nil, id.guid[:]))
}

// parseGUID returns the zero schemaID unless text is a GUID.
func parseGUID(text string) (id schemaID) {
	if data, err := hex.DecodeString(strings.ReplaceAll(text, "-", "")); err == nil && len(data) == len(id.guid) {
		copy(id.guid[:], data)
	}
	return id
}

// cutID returns the zero schemaID unless data starts with a frame.
func cutID(data []byte) (id schemaID, rest []byte) {
	switch {
	case len(data) > 4 && data[0] == magicID:
		return schemaID{number: max(int32(binary.BigEndian.Uint32(data[1:])), 0)}, data[5:]
	case len(data) > len(id.guid) && data[0] == magicGUID:
		return schemaID{guid: [16]byte(data[1:])}, data[1+len(id.guid):]
	}
	return id, nil
}

func (id schemaID) append(dst []byte) []byte {
	if id.number != 0 {
		return binary.BigEndian.AppendUint32(append(dst, magicID), uint32(id.number))
	}
	return append(append(dst, magicGUID), id.guid[:]...)
}

// likely is false of large IDs and GUIDs in front of a payload, which are more often other binary data.
func (id schemaID) likely(payload []byte) bool {
	return id.number > 0 && id.number < 1<<24 && len(payload) > 0
}

// LooksFramed reports whether the key and the value of r are likely to name a schema.
func LooksFramed(r *record.Record) (key, value bool) {
	looks := func(p part, data []byte) bool {
		id, payload := cutID(data)
		return data != nil && p.frameHeader(r) >= 0 || id.likely(payload)
	}
	return looks(keyPart, r.Key), looks(valuePart, r.Value)
}

// Frame is the schema that a key or value names. The zero Frame is none.
type Frame struct{ id schemaID }

// String returns its ID or GUID.
func (f Frame) String() string { return f.id.String() }

// MayBeFramed is a quick test that is true wherever FramesOf would find something.
func MayBeFramed(r *record.Record) bool {
	return len(r.Headers) > 0 || len(r.Key) > 0 && r.Key[0] == magicID || len(r.Value) > 0 && r.Value[0] == magicID
}

// FramesOf returns the schemas that the key and the value of r are likely to name.
func FramesOf(r *record.Record) (key, value Frame) {
	return keyPart.frame(r, r.Key), valuePart.frame(r, r.Value)
}

func (p part) frame(r *record.Record, data []byte) Frame {
	if len(r.Headers) > 0 && data != nil {
		if id, _ := cutID(headerValue(r, p.headerName())); id != (schemaID{}) {
			return Frame{id}
		}
	}
	if id, payload := cutID(data); id.likely(payload) {
		return Frame{id}
	}
	return Frame{}
}

// appendFrame appends the frame of a record of s, if it has one.
func (s *Schema) appendFrame(dst []byte) []byte {
	if s.local() {
		return dst
	}
	dst = s.id.append(dst)
	if p, ok := s.codec.(*protoCodec); ok {
		dst = appendIndexes(dst, p.indexes)
	}
	return dst
}

// open reads what follows the ID in a frame. It returns the type of the data, which
// for Protobuf is named there, and the bytes after the frame.
func (s *Schema) open(afterID []byte) (Schema, []byte, error) {
	opened := *s
	p, ok := s.codec.(*protoCodec)
	if !ok {
		return opened, afterID, nil
	}
	indexes, rest, err := cutIndexes(afterID)
	if err != nil {
		return Schema{}, nil, err
	}
	message := p.file.at(indexes)
	if message == nil {
		return Schema{}, nil, fmt.Errorf("there is no message at index %v", indexes)
	}
	opened.codec = message
	return opened, rest, nil
}

// cutIndexes reads the path to a Protobuf message: a count and that many
// positions, as zigzag varints. A count of 0 is short for the first message.
func cutIndexes(data []byte) (indexes []int, rest []byte, err error) {
	count, n := binary.Varint(data)
	if n <= 0 || count < 0 || count > maxDepth {
		return nil, nil, errBadIndexes
	}
	if data = data[n:]; count == 0 {
		return []int{0}, data, nil
	}
	for range count {
		index, n := binary.Varint(data)
		if n <= 0 || index < 0 || index > maxDocument {
			return nil, nil, errBadIndexes
		}
		indexes, data = append(indexes, int(index)), data[n:]
	}
	return indexes, data, nil
}

func appendIndexes(dst []byte, indexes []int) []byte {
	if len(indexes) == 1 && indexes[0] == 0 {
		return append(dst, 0)
	}
	dst = binary.AppendVarint(dst, int64(len(indexes)))
	for _, index := range indexes {
		dst = binary.AppendVarint(dst, int64(index))
	}
	return dst
}
