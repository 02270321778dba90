package filter

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unsafe"

	"ksteady/internal/format"
	"ksteady/internal/hint"
)

// Condition is a test of one field of a JSON document.
type Condition struct {
	field *format.Field
	// holdsAt says, for less, equal and greater in turn, whether the field may be so.
	holdsAt [3]bool
	pattern *regexp.Regexp
	text    string
	// number is set where the value is one, and quoted where it can only be a string.
	number *decimal
	quoted bool
	// loose is true of a number that JSON would not write so, such as 007 or .5. It is text to a string.
	loose bool

	// written is the path as it was given.
	written string
	// nearest is the closest that any document has come to meeting the condition.
	nearest meeting
}

// meeting is how a value stands to a condition. The later, the closer.
type meeting uint8

const (
	notJSON meeting = iota
	lacksField
	differs
	holds
)

var (
	conditionText = regexp.MustCompile(`(?s)^\s*((?:[^=!<>~\\]|\\.)*?)\s*(==|!=|<=|>=|=~|=|<|>|~)\s*(.*)$`)
	pathName      = regexp.MustCompile(`(?s)(?:[^.\[\]\\]|\\.)+`)
	pathSyntax    = regexp.MustCompile(`(?s)^(?:\.?(?:[^.\[\]\\]|\\.)+|\.?\[\d+\])+$`)
	looseNumber   = regexp.MustCompile(`^([+-]?)(\d*)\.?(\d*)$`)
	escaped       = regexp.MustCompile(`(?s)\\(.)`)

	orders = map[string][3]bool{
		"=": {false, true, false}, "==": {false, true, false}, "!=": {true, false, true},
		"<": {true, false, false}, "<=": {true, true, false}, ">": {false, false, true}, ">=": {false, true, true},
	}
)

// ParseCondition reads a path, an operator and a value, as in items[0].price>=10.
func ParseCondition(text string) (*Condition, error) {
	m := conditionText.FindStringSubmatch(text)
	if m == nil {
		return nil, errors.New("write PATH=VALUE, or use != < <= > >= or ~; in a shell, < and > need quotes")
	}
	path, operator, value := m[1], m[2], m[3]
	if operator == "=" && (strings.HasPrefix(value, ">") || strings.HasPrefix(value, "<")) {
		return nil, errors.New(`write >= or <=; for text that starts with that sign, write PATH="TEXT"`)
	}
	if strings.HasPrefix(path, "$.") {
		path = path[1:]
	}
	if !pathSyntax.MatchString(path) {
		return nil, errors.New(`write a path such as customer.id or items[0].sku, with \ before a dot that is part of a name`)
	}
	c := &Condition{written: m[1], holdsAt: orders[operator], text: value}
	names := pathName.FindAllString(path, -1)
	for i, name := range names {
		names[i] = escaped.ReplaceAllString(name, "$1")
	}
	c.field = format.NewField(names...)
	var err error
	if strings.HasSuffix(operator, "~") {
		c.pattern, err = regexp.Compile(value)
	} else if number, ok := parseDecimal(value); ok {
		c.number = &number
	} else if m := looseNumber.FindStringSubmatch(value); m != nil && strings.ContainsAny(m[2]+m[3], "0123456789") {
		number, _ = parseDecimal(strings.TrimPrefix(m[1], "+") + cmp.Or(strings.TrimLeft(m[2], "0"), "0") + "." + m[3] + "0")
		c.number, c.loose = &number, true
	} else if strings.HasPrefix(value, `"`) {
		c.quoted = json.Unmarshal([]byte(value), &c.text) == nil
	}
	return c, err
}

// test never says that it holds of a document that lacks the field, whatever the operator.
func (c *Condition) test(value []byte) (m meeting) {
	switch field, valid := c.field.In(value); {
	case !valid:
		m = notJSON
	case field == nil:
		m = lacksField
	case c.holdsOf(field):
		m = holds
	default:
		m = differs
	}
	c.nearest = max(c.nearest, m)
	return m
}

var joined = regexp.MustCompile(`(?i)( and | or |&&|\|\||,).*[=<>~]`)

// Doubt says why the condition may be a mistake, where it has held of no document.
func (c *Condition) Doubt() error {
	switch literal := c.pattern == nil && !c.quoted; {
	case c.nearest == notJSON || c.nearest == holds:
	case c.nearest == lacksField:
		return hint.With(fmt.Errorf("no value has the field %s", c.written), "a path starts inside the record's value, and its names are case sensitive")
	case literal && strings.HasPrefix(c.text, "'"):
		return hint.With(fmt.Errorf("no %s is %s, with those quotes", c.written, c.text), "leave them out, or write double ones")
	case literal && joined.MatchString(c.text):
		return hint.With(fmt.Errorf("no %s is %q", c.written, c.text), "give each condition a {where} of its own")
	}
	return nil
}

func (c *Condition) holdsOf(field []byte) bool {
	isString := field[0] == '"'
	if isString {
		field = format.Unquote(field)
	}
	text := unsafe.String(unsafe.SliceData(field), len(field)) // nothing of it is kept
	if c.pattern != nil {
		return c.pattern.MatchString(text)
	}
	// Protobuf's long integers and Avro's decimals are numbers inside strings.
	if c.number != nil && (!c.loose || !isString) {
		if number, ok := parseDecimal(text); ok {
			return c.holdsAt[number.compare(*c.number)+1]
		}
	} else if isString {
		return c.holdsAt[strings.Compare(text, c.text)+1]
	}
	// Other values have no order.
	if equal := !c.quoted && text == c.text; c.holdsAt[0] == c.holdsAt[2] {
		return equal == c.holdsAt[1]
	}
	return false
}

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
