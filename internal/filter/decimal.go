package filter

import (
	"cmp"
	"strconv"
	"strings"
)

// decimal is a number of any size and precision: 0.digits times ten to the exponent.
type decimal struct {
	sign     int
	digits   string // with no zero at either end
	exponent int64
}

// parseDecimal takes what JSON does.
func parseDecimal(text string) (d decimal, ok bool) {
	rest, negative := strings.CutPrefix(text, "-")
	whole, rest := cutDigits(rest)
	if whole == "" || len(whole) > 1 && whole[0] == '0' {
		return d, false
	}
	var fraction string
	if after, has := strings.CutPrefix(rest, "."); has {
		if fraction, rest = cutDigits(after); fraction == "" {
			return d, false
		}
	}
	if rest != "" {
		var err error
		if d.exponent, err = strconv.ParseInt(rest[1:], 10, 48); err != nil || rest[0]|0x20 != 'e' {
			return d, false
		}
	}
	significant := strings.TrimLeft(whole+fraction, "0")
	d.exponent += int64(len(significant) - len(fraction))
	switch d.digits = strings.TrimRight(significant, "0"); {
	case d.digits == "":
		return decimal{}, true
	case negative:
		d.sign = -1
	default:
		d.sign = 1
	}
	return d, true
}

func cutDigits(text string) (digits, rest string) {
	n := 0
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return text[:n], text[n:]
}

func (d decimal) compare(other decimal) int {
	if d.sign != other.sign {
		return cmp.Compare(d.sign, other.sign)
	}
	return d.sign * cmp.Or(cmp.Compare(d.exponent, other.exponent), strings.Compare(d.digits, other.digits))
}
