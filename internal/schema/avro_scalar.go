package schema

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// maxDigits bounds a number's digits and exponent, since the cost of exact
// arithmetic grows faster than the text.
const maxDigits = 1000

// appendQuoted appends valid UTF-8 as a JSON string.
func appendQuoted[T string | []byte](dst []byte, text T) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\t':
			dst = append(dst, `\t`...)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// appendLatin1 appends bytes as Avro's JSON has them: a character for each.
func appendLatin1(dst, data []byte) []byte {
	const digits = "0123456789abcdef"
	dst = append(dst, '"')
	for _, c := range data {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			dst = append(dst, '\\', 'u', '0', '0', digits[c>>4], digits[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

func latin1(v gjson.Result) ([]byte, bool) {
	data := make([]byte, 0, len(v.Str))
	for _, r := range v.Str {
		if r > math.MaxUint8 {
			return nil, false
		}
		data = append(data, byte(r))
	}
	return data, v.Type == gjson.String
}

// hasHalfCharacter reports whether unescaping v replaced a lone surrogate.
func hasHalfCharacter(v gjson.Result) bool {
	const replacement = string(utf8.RuneError)
	n := strings.Count(v.Str, replacement)
	return n > 0 && v.Raw != "" && n > strings.Count(v.Raw, replacement)+strings.Count(strings.ToLower(v.Raw), `\ufffd`)
}

// appendFloat always writes a point or an exponent, which tells the number from
// an integer in a union.
func appendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	out := strconv.AppendFloat(dst, f, 'f', -1, bits)
	if bytes.IndexByte(out[len(dst):], '.') < 0 {
		out = append(out, ".0"...)
	}
	return out
}

func floatNumber(v gjson.Result, bits int) (float64, bool) {
	switch v.Str {
	case "NaN":
		return math.Float64frombits(0x7ff8 << 48), true // Java's, which Go's is not
	case "Infinity":
		return math.Inf(1), true
	case "-Infinity":
		return math.Inf(-1), true
	}
	f, err := strconv.ParseFloat(v.Raw, bits)
	return f, err == nil && v.Type == gjson.Number
}

// rounds reports whether a float of this size has the range for an integer, but
// not all of its digits.
func rounds(integer string, bits int) bool {
	f, err := strconv.ParseFloat(integer, bits)
	return err == nil && strconv.FormatFloat(f, 'f', 0, 64) != integer
}

// wholeNumber reads an integer exactly, also where it is written as 1.7e12.
func wholeNumber(v gjson.Result) (int64, bool) {
	if v.Type != gjson.Number {
		return 0, false
	}
	if n, err := strconv.ParseInt(v.Raw, 10, 64); err == nil {
		return n, true
	}
	r, ok := exactNumber(v.Raw)
	if !ok || !r.IsInt() || !r.Num().IsInt64() {
		return 0, false
	}
	return r.Num().Int64(), true
}

var decimalText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d{1,3})?$`) })

// affordable reports whether text is a number that is small enough for exact arithmetic.
func affordable(text string) bool { return len(text) <= 3*maxDigits && decimalText().MatchString(text) }

func exactNumber(text string) (*big.Rat, bool) {
	if !affordable(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}
