package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A frame is a zero byte and a big-endian schema ID.
const frameSize = 5

// ErrNoFrame is wrapped by the error of bytes that name no schema.
var ErrNoFrame = errors.New("it does not start with a schema ID")

var errBadIndexes = errors.New("its Protobuf message index is malformed")

// LooksFramed reports whether data is likely to start with a schema ID. It
// passes over large IDs, which are more often other binary data.
func LooksFramed(data []byte) bool {
	id, payload, err := cutFrame(data)
	return err == nil && id < 1<<24 && len(payload) > 0
}

func cutFrame(data []byte) (id int32, payload []byte, err error) {
	if len(data) >= frameSize && data[0] == 0 {
		if id = int32(binary.BigEndian.Uint32(data[1:])); id > 0 {
			return id, data[frameSize:], nil
		}
	}
	return 0, nil, ErrNoFrame
}

// appendFrame appends what comes before the payload of a record of s.
func (s *Schema) appendFrame(dst []byte) []byte {
	if s.id == 0 {
		return dst
	}
	dst = binary.BigEndian.AppendUint32(append(dst, 0), uint32(s.id))
	if p, ok := s.codec.(*protoCodec); ok {
		dst = appendIndexes(dst, p.indexes)
	}
	return dst
}

// open returns the type that a framed payload has, which for Protobuf it names
// itself, and the bytes of that type.
func (s *Schema) open(payload []byte) (Schema, []byte, error) {
	p, ok := s.codec.(*protoCodec)
	if !ok {
		return *s, payload, nil
	}
	indexes, payload, err := cutIndexes(payload)
	if err != nil {
		return Schema{}, nil, err
	}
	message := p.file.at(indexes)
	if message == nil {
		return Schema{}, nil, fmt.Errorf("there is no message at index %v", indexes)
	}
	return Schema{id: s.id, codec: message}, payload, nil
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
