package filter

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unsafe"

	"ksteady/internal/format"
	"ksteady/internal/hint"
)

// Condition is a test of one field of a JSON document.
type Condition struct {
	// path is in one spelling, whichever was given.
	path     string
	field    *format.Field
	operator operator
	operand

	elements [][]byte
	// nearest is the closest that any document has come to meeting the condition.
	nearest meeting
	// unlike names the last kind of field that could not be compared.
	unlike string
	// respelt is a string that held the operand's number in other digits.
	respelt string
}

type operator string

const (
	equals   operator = "="
	notEqual operator = "!="
	less     operator = "<"
	atMost   operator = "<="
	greater  operator = ">"
	atLeast  operator = ">="
	contains operator = "~"
)

func (o operator) orders() bool { return o[0] == '<' || o[0] == '>' }

// accepts takes the field's order against the operand. For != it looks for an equal, like =.
func (o operator) accepts(order int) bool {
	switch {
	case order < 0:
		return o[0] == '<'
	case order > 0:
		return o[0] == '>'
	}
	return o[len(o)-1] == '='
}

// operand is what a field is compared with. Any of them can equal a string that has its text.
type operand struct {
	text string
	// literal is true where it is also a number, true, false, null, an array or an object.
	literal bool
	number  *decimal
	pattern *Pattern
}

// composite reports whether o is an array or an object.
func (o *operand) composite() bool { return o.literal && (o.text[0] == '[' || o.text[0] == '{') }

// meeting is how a value stands to a condition. The later, the closer.
type meeting uint8

const (
	notJSON meeting = iota
	lacksField
	incomparable
	differs
	holds
)

func holdsIf(is bool) meeting {
	if is {
		return holds
	}
	return differs
}

// String is the same for all spellings of a condition.
func (c *Condition) String() string {
	if c.literal {
		return c.path + string(c.operator) + c.text
	}
	return fmt.Sprintf("%s%s%q", c.path, c.operator, c.text)
}

// test never says that it holds of a document that lacks the field, whatever the operator.
// Of several values, one that meets the condition is enough, and != is the opposite of =.
func (c *Condition) test(document []byte) (m meeting) {
	switch found, valid := c.field.In(document); {
	case !valid:
		m = notJSON
	case len(found) == 0:
		m = lacksField
	default:
		if m = c.testAny(found); c.operator == notEqual && m != incomparable {
			m = holdsIf(m == differs)
		}
	}
	c.nearest = max(c.nearest, m)
	return m
}

func (c *Condition) testAny(fields [][]byte) meeting {
	result := differs
	for _, field := range fields {
		var m meeting
		if field[0] == '[' && !c.composite() {
			c.elements = format.AppendElements(c.elements[:0], field)
			m = c.testAny(c.elements)
		} else {
			m = c.testOne(field)
		}
		if m == holds {
			return holds
		}
		result = min(result, m)
	}
	return result
}

func (c *Condition) testOne(field []byte) meeting {
	switch first := field[0]; {
	case first == '"':
		return holdsIf(c.holdsOfString(format.Unquote(field)))
	case c.pattern != nil:
		return holdsIf(c.pattern.Match(field))
	case first == 'n':
		return holdsIf(!c.operator.orders() && c.literal && c.text == "null")
	case first == '{' || first == '[':
		if c.composite() {
			return holdsIf(bytes.Equal(format.Compact(field), format.Compact([]byte(c.text))))
		} else if c.literal && c.text == "null" {
			return differs
		}
		c.unlike = "an object"
	case first == 't' || first == 'f':
		if !c.operator.orders() {
			return holdsIf(c.literal && string(field) == c.text)
		}
		c.unlike = "true or false"
	default:
		if order, ok := c.compareNumber(borrow(field)); ok {
			return holdsIf(c.operator.accepts(order))
		} else if !c.operator.orders() {
			return differs
		}
		c.unlike = "a number"
	}
	return incomparable
}

// holdsOfString orders numbers inside strings by size, since Protobuf's long integers and
// Avro's decimals are such. Only the same text is equal, since a version looks like one too.
func (c *Condition) holdsOfString(content []byte) bool {
	if c.pattern != nil {
		return c.pattern.matchAsWritten(content)
	}
	text := borrow(content)
	order, numeric := c.compareNumber(text)
	if numeric && c.operator.orders() {
		return c.operator.accepts(order)
	}
	if numeric && order == 0 && text != c.text && c.respelt == "" {
		c.respelt = string(content)
	}
	return c.operator.accepts(strings.Compare(text, c.text))
}

func (o *operand) compareNumber(text string) (order int, ok bool) {
	if o.number == nil {
		return 0, false
	}
	number, ok := parseDecimal(text)
	return number.compare(*o.number), ok
}

// borrow returns a string that must not be kept.
func borrow(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

var listed = regexp.MustCompile(`(?i) or |[,|*]`)

// Doubt says why the condition may be a mistake, where it has held of no document.
func (c *Condition) Doubt() error {
	switch {
	case c.nearest == notJSON || c.nearest == holds:
	case c.nearest == lacksField:
		return hint.With(fmt.Errorf("no value has the field %s", c.path), "a path starts inside the record's value, and its names are case sensitive")
	case c.unlike != "":
		return hint.With(fmt.Errorf("%s cannot be tested where %s is %s", c, c.path, c.unlike), "compare a number with a number, and name a field inside an object")
	case c.operator != equals:
	case c.respelt != "":
		return hint.With(fmt.Errorf("no %s is %s, but one is the string %q", c.path, c.text, c.respelt), "a string equals only the same text; >= and <= compare its number")
	case !c.literal && listed.MatchString(c.text):
		return hint.With(fmt.Errorf("no %s is %q", c.path, c.text), "= takes one whole value; for several or for a part, write a regular expression, as in %s~^(a|b)$", c.path)
	}
	return nil
}
