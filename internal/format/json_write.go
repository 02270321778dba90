package format

import (
	"encoding/base64"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
	"unsafe"
)

const hexDigits = "0123456789abcdef"

// asciiPiece bounds the text that appendASCII is given, since it reserves twice that.
const asciiPiece = 4 << 10

// shortEscape maps a byte to the letter of its short JSON escape.
var shortEscape = [utf8.RuneSelf]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// appendEscaped appends text as the inside of a JSON string. It stops at the
// first byte that is not UTF-8, and returns the text from there on.
func appendEscaped(dst, text []byte, terminal bool) (out, rest []byte) {
	for {
		piece, n := text[:min(len(text), asciiPiece)], 0
		if dst, n = appendASCII(dst, piece); n == len(text) {
			return dst, nil
		}
		if text = text[n:]; n < len(piece) {
			break
		}
	}
	done := 0
	for i := plainRun(text, 0, nonASCII); i < len(text); i = plainRun(text, i, nonASCII) {
		r, size := rune(text[i]), 1
		if r >= utf8.RuneSelf {
			if r, size = utf8.DecodeRune(text[i:]); size == 1 {
				return append(dst, text[done:i]...), text[i:]
			}
		}
		if r < del || terminal && isControl(r) {
			dst = append(dst, text[done:i]...)
			if r < del && shortEscape[r] != 0 {
				dst = append(dst, '\\', shortEscape[r])
			} else {
				dst = appendUnicodeEscape(dst, r)
			}
			done = i + size
		}
		i += size
	}
	return append(dst, text[done:]...), nil
}

// appendASCII is appendEscaped for as many words of eight bytes as are printable
// ASCII, and returns how many bytes that was. A value that is itself JSON has a
// quote every few bytes, so this stays with a word for all of its quotes. See
// plainRun for the arithmetic.
func appendASCII(dst, text []byte) (out []byte, done int) {
	const ones, lows = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	if len(text) < 8 {
		return dst, 0
	}
	// Each byte can double, and the last store is a whole word.
	n := len(dst)
	dst = slices.Grow(dst, 2*len(text)+32)
	for ; done < len(text); done += 8 {
		var w uint64
		if left := len(text) - done; left >= 8 {
			w = binary.LittleEndian.Uint64(text[done : done+8])
		} else { // spaces fill the last word up
			w = binary.LittleEndian.Uint64(text[len(text)-8:])>>(64-8*left) | ones*' '<<(8*left)
		}
		if (w|(w+ones)|(w-ones*' '))&nonASCII != 0 {
			return dst[:n], done
		}
		room, added := (*[32]byte)(dst[n:n+32]), 0
		binary.LittleEndian.PutUint64(room[:], w)
		for marks := ^(((w ^ ones*'"') + lows) & ((w ^ ones*'\\') + lows)) & nonASCII; marks != 0; marks &= marks - 1 {
			shift := bits.TrailingZeros64(marks) & 56
			at := (shift>>3 + added) & 15
			room[at] = '\\'
			binary.LittleEndian.PutUint64(room[at+1:], w>>shift)
			added++
		}
		if n += 8 + added; added == 0 && len(text)-done > 2*plainBlock {
			plain := copy(dst[n:cap(dst)], plainBlocks(text[done+8:]))
			n, done = n+plain, done+plain
		}
	}
	spaces := done - len(text)
	return dst[:n-spaces], len(text)
}

// plainBlock is how many bytes plainBlocks judges at once.
const plainBlock = 32

// plainBlocks returns the whole blocks at the start of text that are printable ASCII and need no escape.
func plainBlocks(text []byte) []byte {
	const ones = 0x0101010101010101
	special := func(word []byte) uint64 {
		w := binary.LittleEndian.Uint64(word)
		return w | (w + ones) | (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)
	}
	rest := text
	for len(rest) >= plainBlock && (special(rest)|special(rest[8:])|special(rest[16:])|special(rest[24:]))&nonASCII == 0 {
		rest = rest[plainBlock:]
	}
	return text[:len(text)-len(rest)]
}

func appendUnicodeEscape(dst []byte, r rune) []byte {
	return append(dst, '\\', 'u', hexDigits[r>>12&15], hexDigits[r>>8&15], hexDigits[r>>4&15], hexDigits[r&15])
}

// appendString appends data as a JSON string, or null for nil. Where data is
// not UTF-8 it appends nothing and reports false.
func appendString(dst, data []byte, terminal bool) ([]byte, bool) {
	if data == nil {
		return append(dst, "null"...), true
	}
	out, rest := appendEscaped(append(dst, '"'), data, terminal)
	if len(rest) > 0 {
		return out[:len(dst)], false
	}
	return append(out, '"'), true
}

func appendBase64String(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// appendLabel appends a name or message as a JSON string. It is for people, so
// a byte that is not UTF-8 is spelled out as \xff.
func appendLabel(dst []byte, label string, terminal bool) []byte {
	dst, rest := appendEscaped(append(dst, '"'), bytesOf(label), terminal)
	for len(rest) > 0 {
		dst = appendByteEscape(append(dst, '\\'), rest[0])
		dst, rest = appendEscaped(dst, rest[1:], terminal)
	}
	return append(dst, '"')
}

// bytesOf returns the bytes of s, never nil, without the allocation that a
// conversion can cost. They must only be read.
func bytesOf(s string) []byte {
	if s == "" {
		return []byte{}
	}
	return unsafe.Slice(unsafe.StringData(s), len(s))
}
