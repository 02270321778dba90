package filter

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"ksteady/internal/format"
	"ksteady/internal/hint"
)

var (
	conditionText = regexp.MustCompile(`(?s)^\s*((?:[^=!<>~\\]|\\.)*?)\s*(==|!=|<=|>=|=~|=|<|>|~)\s*(.*)$`)
	pathName      = regexp.MustCompile(`(?s)(?:[^.\[\]\\]|\\.)+`)
	pathSyntax    = regexp.MustCompile(`(?s)^(?:\.?(?:[^.\[\]\\]|\\.)+|\.?\[\d+\])+$`)
	looseNumber   = regexp.MustCompile(`^([+-]?)(\d*)\.?(\d*)$`)
	escaped       = regexp.MustCompile(`(?s)\\(.)`)
	needsEscape   = regexp.MustCompile(`[.\[\]\\=!<>~]`)

	// These match what other query languages would give a meaning to. A pattern has its
	// own use for most signs, so less is suspect in it.
	expressionInPath = regexp.MustCompile(`(?i)[()&|*?^"']|(^|\s)(and|or|not)\s|\w\s*[$:+%]$`)
	joinedPattern    = regexp.MustCompile(`(?is)&&|\|\||\s(and|or)\s.*[=<>~]`)
	alternative      = regexp.MustCompile(`(?i)\|\||\sor\s|\|[^)]*[=<>~]`)
	joinedValue      = regexp.MustCompile(`(?s)&&|\|\||[\s,;&|].*[=<>~]`)
)

// ParseCondition reads a path, an operator and a value, as in items[0].price>=10. It
// refuses text that may have been meant as more than that.
func ParseCondition(text string) (*Condition, error) {
	m := conditionText.FindStringSubmatch(text)
	if m == nil {
		return nil, errors.New("write PATH=VALUE, or use != < <= > >= or ~; in a shell, < and > need quotes")
	}
	c := &Condition{operator: cmp.Or(map[string]operator{"==": equals, "=~": contains}[m[2]], operator(m[2]))}
	names, err := parsePath(m[1])
	if err != nil {
		return nil, err
	}
	c.field = format.NewField(names...)
	for i, name := range names {
		names[i] = needsEscape.ReplaceAllString(name, `\$0`)
	}
	c.path = strings.Join(names, ".")
	if c.operand, err = parseOperand(c.operator, m[3]); err != nil {
		return nil, err
	}
	return c, nil
}

func parsePath(path string) ([]string, error) {
	if strings.HasPrefix(path, "$.") {
		path = path[1:]
	}
	if !pathSyntax.MatchString(path) || expressionInPath.MatchString(escaped.ReplaceAllString(path, "_")) {
		return nil, hint.With(errors.New("what comes before the operator is not a path"),
			`write one such as customer.id, items[0].sku, or items.sku for any element, with \ before a dot, sign or space that is part of a name`)
	}
	names := pathName.FindAllString(path, -1)
	for i, name := range names {
		names[i] = escaped.ReplaceAllString(name, "$1")
	}
	return names, nil
}

func parseOperand(op operator, text string) (o operand, err error) {
	if o.text = text; op != contains {
		o.text = strings.TrimSpace(text)
	}
	switch valid := json.Valid([]byte(text)); {
	case valid && text[0] == '"':
		err = json.Unmarshal([]byte(text), &o.text)
	case valid && op != contains:
		o.literal, o.number = true, parseNumber(o.text)
	default:
		err = checkBare(op, o.text)
		if op != contains {
			o.number = parseNumber(o.text)
			o.literal = o.number != nil
		}
	}
	switch {
	case err != nil:
	case op == contains:
		o.pattern, err = CompilePattern(o.text)
	case op.orders() && (text == "" || o.composite()):
		err = errors.New("only a number or a string has an order")
	}
	return o, err
}

// checkBare refuses a value without quotes that looks like more of an expression.
func checkBare(op operator, text string) error {
	const quote = `for just this text, write it as a JSON string: PATH="TEXT"`
	signs, joined := "=<>~!", joinedValue
	if op == contains {
		signs, joined = "=~", joinedPattern
	}
	switch {
	case strings.IndexAny(text, signs) == 0:
		return hint.With(errors.New("the operators are = != < <= > >= and ~"), quote)
	case alternative.MatchString(text) && (joined.MatchString(text) || strings.HasPrefix(text, `"`)):
		return hint.With(errors.New(`a condition has no "or"`),
			"for either of two values write 'PATH~^(a|b)$'; for either of two conditions write {jq} 'select(.value.a == 1 or .value.b == 2)'; "+quote)
	case joined.MatchString(text), op.orders() && strings.ContainsAny(text, "=<>"):
		return hint.With(errors.New("this is more than one condition"), "give each condition a {where} of its own, and all must hold; for either of two values write 'PATH~^(a|b)$'; "+quote)
	case strings.HasPrefix(text, `"`), len(text) > 1 && text[0] == '\'' && text[len(text)-1] == '\'':
		return hint.With(errors.New("the value has quotes, but is not one JSON string"), `leave them out, or write "TEXT" with \" for a quote and \\ for a backslash in it`)
	}
	return nil
}

// parseNumber also takes those that JSON would not write so, such as 007 or .5.
func parseNumber(text string) *decimal {
	if m := looseNumber.FindStringSubmatch(text); m != nil && m[2]+m[3] != "" {
		text = strings.TrimPrefix(m[1], "+") + cmp.Or(strings.TrimLeft(m[2], "0"), "0") + "." + m[3] + "0"
	}
	if number, ok := parseDecimal(text); ok {
		return &number
	}
	return nil
}
