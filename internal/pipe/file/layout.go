package file

import (
	"fmt"
	"regexp"
	"strings"

	"ksteady/internal/format"
	"ksteady/internal/record"
)

// Style is a way to print records.
type Style string

// The zero Style prints the value, after any key, and then a delimiter.
const (
	Templated      Style = "template"
	Envelopes      Style = "envelopes"
	Pretty         Style = "pretty"
	LengthPrefixed Style = "length-prefixed"
	CSV            Style = "csv"
)

// Layout is how the records in a file look. Its JSON is stored in position files.
type Layout struct {
	Style    Style  `json:"style,omitempty"`
	Template string `json:"template,omitempty"`
	// Delimiter is nil for a newline, and KeyDelimiter where keys are not printed.
	Delimiter    []byte `json:"delimiter_base64,omitempty"`
	KeyDelimiter []byte `json:"key_delimiter_base64,omitempty"`
	// Fields are the columns, where only some are printed.
	Fields []string `json:"fields,omitempty"`
	// Decoded names the parts that are decoded with a registry.
	Decoded   string      `json:"decoded,omitempty"`
	KeyType   record.Type `json:"key_type,omitempty"`
	ValueType record.Type `json:"value_type,omitempty"`
}

// String has the same words for two layouts exactly where they print alike.
func (l Layout) String() string {
	var parts []string
	add := func(differs bool, words string, value string) {
		if differs {
			parts = append(parts, fmt.Sprintf(words, value))
		}
	}
	add(l.Style == Templated, "by the template %q", l.Template)
	add(l.Style != Templated && l.Style != "", "%s", string(l.Style))
	add(l.Delimiter != nil && string(l.Delimiter) != "\n", "each ended by %q", string(l.Delimiter))
	add(l.KeyDelimiter != nil, "with keys before %q", string(l.KeyDelimiter))
	add(l.Fields != nil, "with the fields %q", strings.Join(l.Fields, ","))
	add(l.Decoded != "", "with %s decoded", l.Decoded)
	add(l.KeyType.Converts(), "with keys as %s", string(l.KeyType))
	add(l.ValueType.Converts(), "with values as %s", string(l.ValueType))
	if len(parts) == 0 {
		return "a value a line"
	}
	return strings.Join(parts, ", ")
}

// flagV1 matches a flag and any value, quoted for a shell, which is how version 1 stored a layout.
var flagV1 = regexp.MustCompile(`-{2}(?:(json|pretty|length-prefixed)(=false)?|([a-z-]+) ((?:'[^']*'|\\'|[^ '])+))`)

func layoutOfV1(flags string) (l Layout, err error) {
	for _, m := range flagV1.FindAllStringSubmatch(flags, -1) {
		value := m[4]
		if strings.HasPrefix(value, "'") {
			value = strings.ReplaceAll(value[1:len(value)-1], `'\''`, "'")
		}
		switch m[1] + m[2] + m[3] {
		case "json":
			l.Style = Envelopes
		case "pretty", "length-prefixed":
			l.Style = Style(m[1])
		case "format":
			l.Style, l.Template = Templated, value
		case "delimiter":
			l.Delimiter, err = format.Unescape(value)
		case "key-delimiter":
			l.KeyDelimiter, err = format.Unescape(value)
		case "decode":
			l.Decoded = value
		case "key-type":
			l.KeyType = record.Type(value)
		case "value-type":
			l.ValueType = record.Type(value)
		}
	}
	return l, err
}
