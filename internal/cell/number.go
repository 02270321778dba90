package cell

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"sync"

	"ksteady/internal/hint"
)

// DecimalMark is what stands before a fraction.
type DecimalMark string

// The marks.
const (
	Point DecimalMark = "point"
	Comma DecimalMark = "comma"
)

// numberText matches a sign, a whole part that may be grouped, a fraction and an exponent.
// Groups of two are Indian.
func numberText(mark, group string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		group := `[` + group + ` '’\x{a0}\x{202f}]`
		return regexp.MustCompile(`^([-+−]?)(\d*|[1-9]\d{0,2}(?:` + group + `\d{2,3})*` + group + `\d{3})(?:[` + mark + `](\d*))?([eE][-+]?\d+)?$`)
	})
}

var withPoint, withComma = numberText(".", ","), numberText(",", ".")

// accounted matches a negative number as accountants write it.
var accounted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:\((.+)\)|(.+)-)$`) })

// readNumber returns text as a JSON number, or "".
func readNumber(syntax *regexp.Regexp, text string) string {
	m := syntax.FindStringSubmatch(text)
	if m == nil || m[2]+m[3] == "" {
		return ""
	}
	number := cmp.Or(strings.TrimLeft(strings.Map(keepDigit, m[2]), "0"), "0")
	if m[1] != "" && m[1] != "+" {
		number = "-" + number
	}
	if m[3] != "" {
		number += "." + m[3]
	}
	return number + m[4]
}

func keepDigit(r rune) rune {
	if r < '0' || r > '9' {
		return -1
	}
	return r
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// ErrDecimalComma is that of a cell which shows PointByDefault to be wrong.
var ErrDecimalComma = errors.New("is written for a decimal comma, unlike the first rows")

func (l *Locale) number(text string, f *Field) (Value, error) {
	if isDigits(text) {
		return Value{Text: cmp.Or(strings.TrimLeft(text, "0"), "0")}, nil
	}
	if f.Kind == Number && (text == "NaN" || strings.TrimPrefix(text, "-") == "Infinity") {
		return Value{text, true}, nil
	}
	if m := accounted().FindStringSubmatch(text); m != nil {
		text = "-" + m[1] + m[2]
	}
	var point, comma string
	if l.Decimal != Comma {
		point = readNumber(withPoint(), text)
	}
	if l.Decimal != Point {
		comma = readNumber(withComma(), text)
	}
	switch number := cmp.Or(point, comma); {
	case number == "" && l.Decimal != "":
		return Value{}, errors.New("is not a number with a decimal " + string(l.Decimal))
	case number == "":
		return Value{}, errors.New("is not a number")
	case point == "" && l.Decimal == "" && l.PointByDefault:
		return Value{}, hint.With(ErrDecimalComma, "say which mark stands before a fraction, with {decimal} point or comma")
	case point != "" && comma != "" && point != comma && (!l.PointByDefault || f.Kind == Integer || point != strings.TrimPrefix(text, "+")):
		return Value{}, ambiguous("could be "+point+" or "+comma, "say which mark stands before a fraction, with {decimal} point or comma")
	case f.Kind == Integer && strings.ContainsAny(number, "eE"), f.Exact && strings.Contains(number, "E+"):
		return Value{}, hint.With(errors.New("may have lost digits"), "a spreadsheet shortens long numbers like this; format the column as text, and save it again")
	default:
		return Value{Text: number}, nil
	}
}
