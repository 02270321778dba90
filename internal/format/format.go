// Package format reads and writes records as lines, envelopes and templates, and reads
// the dumps of other tools. It knows no broker.
package format

import (
	"bytes"
	"encoding/binary"

	"ksteady/internal/record"
)

// A Format appends the output for r to dst. It allocates only to grow dst, and one
// goroutine at a time may use it.
type Format func(dst []byte, r *record.Record) []byte

// An encoder appends some of a record's bytes in one form.
type encoder func(dst, data []byte) []byte

// verbatim returns the encoder that leaves bytes alone wherever that is safe.
func verbatim(terminal bool) encoder {
	if terminal {
		return AppendPrintable
	}
	return func(dst, data []byte) []byte { return append(dst, data...) }
}

// Plain returns the format that writes a value and then delimiter. Where
// keyDelimiter is not nil, the key and keyDelimiter come first. Null is written
// as empty.
func Plain(keyDelimiter, delimiter []byte, terminal bool) Format {
	encode := verbatim(terminal)
	return func(dst []byte, r *record.Record) []byte {
		if keyDelimiter != nil {
			dst = append(encode(dst, r.Key), keyDelimiter...)
		}
		return append(encode(dst, r.Value), delimiter...)
	}
}

// Prefixed returns the format that the LengthPrefixed framing reads: a length,
// -1 for a tombstone, and that many bytes. Its output is not for a terminal.
//
// Where keyDelimiter is not empty the bytes are key, keyDelimiter and value.
// A null key is left out with its delimiter, unless the value holds one and
// would be split in its place.
func Prefixed(keyDelimiter []byte) Format {
	return func(dst []byte, r *record.Record) []byte {
		if len(keyDelimiter) > 0 && (r.Key != nil || bytes.Contains(r.Value, keyDelimiter)) {
			dst = binary.BigEndian.AppendUint32(dst, uint32(len(r.Key)+len(keyDelimiter)+len(r.Value)))
			dst = append(append(dst, r.Key...), keyDelimiter...)
		} else {
			dst = binary.BigEndian.AppendUint32(dst, uint32(length(r.Value)))
		}
		return append(dst, r.Value...)
	}
}

func length(data []byte) int64 {
	if data == nil {
		return nullLength
	}
	return int64(len(data))
}
