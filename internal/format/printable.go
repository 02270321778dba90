package format

import "unicode/utf8"

const del = 0x7f

// AppendPrintable appends src in a form that a terminal only displays. Control
// bytes and bytes that are not UTF-8 become \x1b and the like; C1 and
// bidirectional controls become \u202e and the like. Newlines and tabs stay.
func AppendPrintable(dst, src []byte) []byte {
	done := 0
	for i := plainRun(src, 0, nonASCII); i < len(src); i = plainRun(src, i, nonASCII) {
		r, size := utf8.DecodeRune(src[i:])
		invalid := r == utf8.RuneError && size == 1
		if invalid || isControl(r) && r != '\n' && r != '\t' {
			dst = append(dst, src[done:i]...)
			if size == 1 {
				dst = appendByteEscape(dst, src[i])
			} else {
				dst = appendUnicodeEscape(dst, r)
			}
			done = i + size
		}
		i += size
	}
	return append(dst, src[done:]...)
}

// isControl reports whether r can drive a terminal or reorder what it shows.
func isControl(r rune) bool {
	return r < ' ' || r >= del && r <= 0x9f ||
		r == 0x061c || r == 0x200e || r == 0x200f ||
		r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}

func appendByteEscape(dst []byte, b byte) []byte {
	return append(dst, '\\', 'x', hexDigits[b>>4], hexDigits[b&15])
}
