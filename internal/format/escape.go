package format

import (
	"errors"
	"fmt"
	"math"

	"ksteady/internal/hint"
)

const escapeHint = `use \n, \r, \t, \0, \x and two hex digits, or \\ for a backslash`

var errUnknownEscape = errors.New("unknown escape")

// Unescape returns the bytes that a flag's value stands for, never nil. It
// knows \n, \r, \t, \\, hex as in \x1e, octal as in \0 and \036, and kcat's
// decimal as in \30. A backslash at the very end stands for itself.
func Unescape(s string) ([]byte, error) {
	out := make([]byte, 0, len(s))
	for s != "" {
		b, size := s[0], 1
		if b == '\\' && len(s) > 1 {
			var err error
			if b, size, err = parseEscape(s); err != nil {
				return nil, err
			}
		}
		out, s = append(out, b), s[size:]
	}
	return out, nil
}

// parseEscape reads the escape that starts s, which has at least two bytes.
func parseEscape(s string) (b byte, size int, err error) {
	switch c := s[1]; {
	case c == 'n', c == 'r', c == 't', c == '\\':
		return unescaped[c], 2, nil
	case c == 'x':
		return numericEscape(s, 2, 16)
	case c == '0':
		return numericEscape(s, 1, 8)
	case digitValue(c) < 10:
		return numericEscape(s, 1, 10)
	}
	return 0, 0, hint.With(fmt.Errorf("%w %#.2q", errUnknownEscape, s), escapeHint)
}

// numericEscape reads the digits from s[start]. An escape is at most four bytes
// long, so that text can follow it.
func numericEscape(s string, start, base int) (b byte, size int, err error) {
	n := 0
	for size = start; size < min(len(s), 4) && digitValue(s[size]) < base; size++ {
		n = n*base + digitValue(s[size])
	}
	if size == start || n > math.MaxUint8 {
		return 0, 0, hint.With(fmt.Errorf("the escape %#.4q names no byte", s), escapeHint)
	}
	return byte(n), size, nil
}

// digitValue returns the value of a hex digit, and 16 for any other byte.
func digitValue(b byte) int {
	switch {
	case b >= '0' && b <= '9':
		return int(b - '0')
	case b >= 'a' && b <= 'f':
		return int(b-'a') + 10
	case b >= 'A' && b <= 'F':
		return int(b-'A') + 10
	}
	return 16
}
