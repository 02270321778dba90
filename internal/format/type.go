package format

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"sync"
	"unicode/utf8"

	"ksteady/internal/record"

	"ksteady/internal/hint"
)

// widthOf is the size of a number in bytes, and 0 for any other type.
func widthOf(t record.Type) int {
	switch t {
	case record.Short:
		return 2
	case record.Int, record.Float:
		return 4
	case record.Long, record.Double:
		return 8
	}
	return 0
}

// AppendText appends the text of data.
func AppendText(t record.Type, dst, data []byte) ([]byte, error) {
	if width := widthOf(t); width > 0 && len(data) != width {
		return nil, fmt.Errorf("its length is %d, and the type %s has %d bytes", len(data), t, width)
	}
	switch t {
	case record.Short:
		return strconv.AppendInt(dst, int64(int16(binary.BigEndian.Uint16(data))), 10), nil
	case record.Int:
		return strconv.AppendInt(dst, int64(int32(binary.BigEndian.Uint32(data))), 10), nil
	case record.Long:
		return strconv.AppendInt(dst, int64(binary.BigEndian.Uint64(data)), 10), nil
	case record.Float:
		return appendFloat(dst, float64(math.Float32frombits(binary.BigEndian.Uint32(data))), data), nil
	case record.Double:
		return appendFloat(dst, math.Float64frombits(binary.BigEndian.Uint64(data)), data), nil
	case record.Hex:
		return hex.AppendEncode(dst, data), nil
	case record.Base64:
		return base64.StdEncoding.AppendEncode(dst, data), nil
	case record.JSON:
		return compactDocument(dst, data)
	case record.UUID:
		if !uuidText().Match(data) {
			return nil, errors.New("it is not a UUID as Java writes one, in 36 characters")
		}
	}
	return append(dst, data...), nil
}

// AppendBytes appends the bytes that text stands for.
func AppendBytes(t record.Type, dst, text []byte) ([]byte, error) {
	word := bytes.Trim(text, spaces)
	switch t {
	case record.Short, record.Int, record.Long:
		n, err := strconv.ParseInt(string(word), 10, 8*widthOf(t))
		if errors.Is(err, strconv.ErrRange) {
			return nil, fmt.Errorf("%.40s is out of the range of the type %s", word, t)
		} else if err != nil {
			return nil, fmt.Errorf("%.40q is not a whole number", text)
		}
		return appendBigEndian(dst, uint64(n), widthOf(t)), nil
	case record.Float, record.Double:
		return appendFloatBytes(t, dst, word)
	case record.UUID:
		if !uuidText().Match(word) {
			return nil, fmt.Errorf("%.40q is not a UUID of 36 characters", text)
		}
		return append(dst, bytes.ToLower(word)...), nil
	case record.Hex:
		data, err := hex.AppendDecode(dst, withoutSpaces(bytes.TrimPrefix(word, []byte("0x"))))
		if err != nil {
			return nil, fmt.Errorf("%.40q is not hex, with two digits a byte", text)
		}
		return data, nil
	case record.Base64:
		return appendBase64Bytes(dst, text)
	case record.JSON:
		return compactDocument(dst, text)
	case record.Coordinator:
		return nil, hint.With(errors.New("it only describes a coordinator's record"), "a dump that is made without {decode} has the bytes")
	}
	return append(dst, text...), nil
}

var uuidText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
})

func appendBigEndian(dst []byte, bits uint64, width int) []byte {
	var all [8]byte
	binary.BigEndian.PutUint64(all[:], bits)
	return append(dst, all[len(all)-width:]...)
}

// javaNaN returns the bytes of the NaN that Java writes.
func javaNaN(width int) string {
	if width == 4 {
		return "\x7f\xc0\x00\x00"
	}
	return "\x7f\xf8\x00\x00\x00\x00\x00\x00"
}

// otherNaN comes before the bytes, in hex, of any NaN but Java's.
const otherNaN = "NaN:"

// appendFloat appends the shortest text that gives data, which holds f, again.
func appendFloat(dst []byte, f float64, data []byte) []byte {
	format := byte('f')
	switch size := math.Abs(f); {
	case string(data) == javaNaN(len(data)):
		return append(dst, "NaN"...)
	case math.IsNaN(f):
		return hex.AppendEncode(append(dst, otherNaN...), data)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		format = 'e'
	}
	return strconv.AppendFloat(dst, f, format, -1, 8*len(data))
}

func appendFloatBytes(t record.Type, dst, word []byte) ([]byte, error) {
	width := widthOf(t)
	if digits, ok := bytes.CutPrefix(word, []byte(otherNaN)); ok && len(digits) == 2*width {
		return AppendBytes(record.Hex, dst, digits)
	}
	switch f, err := strconv.ParseFloat(string(word), 8*width); {
	case errors.Is(err, strconv.ErrRange):
		return nil, fmt.Errorf("%.40s is out of the range of the type %s", word, t)
	case err != nil || bytes.ContainsRune(word, '_'):
		return nil, fmt.Errorf("%.40q is not a number", word)
	case math.IsNaN(f):
		return append(dst, javaNaN(width)...), nil
	case t == record.Float:
		return appendBigEndian(dst, uint64(math.Float32bits(float32(f))), width), nil
	default:
		return appendBigEndian(dst, math.Float64bits(f), width), nil
	}
}

// appendBase64Bytes takes either alphabet, with or without padding.
func appendBase64Bytes(dst, text []byte) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	data, err := encoding.AppendDecode(dst, bytes.TrimRight(withoutSpaces(text), "="))
	if err != nil {
		return nil, fmt.Errorf("%.40q is not base64", text)
	}
	return data, nil
}

func withoutSpaces(text []byte) []byte {
	if !bytes.ContainsAny(text, spaces) {
		return text
	}
	return bytes.Join(bytes.Fields(text), nil)
}

// compactDocument appends text, which must be one JSON document, on one line.
func compactDocument(dst, text []byte) ([]byte, error) {
	c := cursor{text: text}
	if c.value(); c.peek() != 0 || c.pos < len(text) {
		c.unexpected("the end")
	}
	if c.err == nil && !utf8.Valid(text) {
		c.err = errors.New("invalid JSON: it is not UTF-8")
	}
	if c.err != nil {
		return nil, c.err
	}
	return appendCompact(dst, text), nil
}

// isJSON reports whether an envelope holds text as it is, and not in a string. A long
// that a double cannot hold goes in a string, since jq and JavaScript would round it.
func isJSON(t record.Type, text []byte) bool {
	if widthOf(t) == 0 {
		return false
	}
	c := cursor{text: text}
	if c.number(); c.err != nil || c.pos < len(text) {
		return false
	}
	n, whole := wholeNumber(text)
	return t != record.Long || whole && -1<<53 <= n && n <= 1<<53
}
