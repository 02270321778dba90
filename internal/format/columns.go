package format

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"ksteady/internal/hint"
	"ksteady/internal/record"
)

// Attribute is a column that is no field of the value.
type Attribute string

// The attributes.
const (
	AtKey       Attribute = "@key"
	AtValue     Attribute = "@value"
	AtHeaders   Attribute = "@headers"
	AtTopic     Attribute = "@topic"
	AtPartition Attribute = "@partition"
	AtOffset    Attribute = "@offset"
	AtTimestamp Attribute = "@timestamp"
)

// Attributes lists them all.
var Attributes = []Attribute{AtKey, AtValue, AtHeaders, AtTopic, AtPartition, AtOffset, AtTimestamp}

// Column is one thing to print of each record. It is for one goroutine at a time.
type Column struct {
	// Name is an Attribute where there is no path.
	Name  string
	path  []pathStep
	found bool
}

// NewColumn returns the Column at a path as NewField takes it, or without one that of an Attribute.
func NewColumn(name string, path ...string) Column {
	return Column{Name: name, path: NewField(path...).path}
}

// Columns print some fields of each record.
type Columns []Column

// Names returns those of all.
func (cs Columns) Names() (names []string) {
	for _, c := range cs {
		names = append(names, c.Name)
	}
	return names
}

// Check returns why r cannot be printed. The formats take only records that pass it.
func (cs Columns) Check(r *record.Record) error {
	for _, c := range cs {
		switch at := Attribute(c.Name); {
		case at == AtKey && !IsText(r.Key):
			return hint.With(errors.New("the key is binary"), "{key-type} long reads a number, and hex any bytes; {decode} key decodes what has a schema")
		case at == AtValue && !IsText(r.Value):
			return hint.With(errors.New("the value is binary"), "{decode} value decodes what has a schema; {value-type} hex shows any bytes")
		}
	}
	if r.Value != nil && slices.ContainsFunc(cs, func(c Column) bool { return c.path != nil }) && !isDocument(r.Value) {
		return hint.With(errors.New("the value is not JSON, so it has no fields"), "{decode} value decodes what has a schema; @value is the value as a whole")
	}
	return nil
}

func isDocument(text []byte) bool {
	c := cursor{text: text}
	c.value()
	c.peek()
	return c.err == nil && c.pos == len(text) && utf8.Valid(text)
}

// Doubt names the fields that no record has had.
func (cs Columns) Doubt() error {
	lacking := slices.DeleteFunc(slices.Clone(cs), func(c Column) bool { return c.found || c.path == nil })
	if len(lacking) == 0 {
		return nil
	}
	return hint.With(fmt.Errorf("no value has the field %s", strings.Join(lacking.Names(), " or ")),
		"a path starts inside the record's value, and its names are case sensitive; the record's own are @key, @topic, @partition, @offset and @timestamp")
}

func (c *Column) appendJSON(dst []byte, r *record.Record) []byte {
	switch docs := documentsOf(r); {
	case c.path != nil && r.Value == nil:
		return append(dst, "null"...)
	case c.path != nil:
		return c.project(dst, &cursor{text: r.Value}, c.path)
	case Attribute(c.Name) == AtKey:
		return appendWhole(dst, r.Key, anyJSON(&docs.Key) || widthOf(docs.Key.Type) > 0)
	case Attribute(c.Name) == AtValue:
		return appendWhole(dst, r.Value, !docs.Value.Present() || anyJSON(&docs.Value) || widthOf(docs.Value.Type) > 0)
	case Attribute(c.Name) == AtHeaders:
		return appendHeaders(dst, r.Headers, false)
	case Attribute(c.Name) == AtTopic:
		return appendLabel(dst, r.Topic, false)
	case Attribute(c.Name) == AtPartition:
		return strconv.AppendInt(dst, int64(r.Partition), 10)
	case Attribute(c.Name) == AtOffset:
		return strconv.AppendInt(dst, r.Offset, 10)
	}
	return strconv.AppendInt(dst, millisOf(r), 10)
}

func appendWhole(dst, text []byte, mayBeDocument bool) []byte {
	if mayBeDocument && mayBeJSON(text) && isDocument(text) {
		return appendCompact(dst, text)
	}
	dst, _ = appendString(dst, text, false) // it has been checked
	return dst
}

// project passes one value, and appends what the path leads to in it: null for
// nothing, and an array where a name is taken in each element of one.
func (c *Column) project(dst []byte, in *cursor, path []pathStep) []byte {
	start := len(dst)
	switch first := in.peek(); {
	case len(path) == 0:
		c.found = true
		return appendCompact(dst, in.value())
	case first == '{':
		for ok := in.enter('}'); ok; ok = in.more('}') {
			name, escaped := in.name()
			if escaped {
				name = unescape(name)
			}
			if string(name) == path[0].name {
				dst = c.project(dst[:start], in, path[1:])
			} else {
				in.value()
			}
		}
	case first == '[' && path[0].index < 0:
		dst = append(dst, '[')
		for i, ok := 0, in.enter(']'); ok; i, ok = i+1, in.more(']') {
			dst = c.project(comma(dst, i), in, path)
		}
		return append(dst, ']')
	case first == '[':
		for i, ok := 0, in.enter(']'); ok; i, ok = i+1, in.more(']') {
			if i == path[0].index {
				dst = c.project(dst, in, path[1:])
			} else {
				in.value()
			}
		}
	default:
		in.value()
	}
	if len(dst) == start {
		return append(dst, "null"...)
	}
	return dst
}

// JSON returns the format that prints an object a line, with a member for each column.
func (cs Columns) JSON(terminal bool) Format {
	return func(dst []byte, r *record.Record) []byte {
		start := len(dst)
		dst = append(dst, '{')
		for i := range cs {
			dst = cs[i].appendJSON(append(appendLabel(comma(dst, i), cs[i].Name, false), ':'), r)
		}
		if dst = append(dst, '}'); terminal {
			dst = appendDocument(dst[:start], bytes.Clone(dst[start:]), true)
		}
		return append(dst, '\n')
	}
}

// CSV returns the header and the format of the rows. With marked, the header has the
// byte order mark without which Excel takes a file for one in the local character set.
func (cs Columns) CSV(separator string, terminal, marked bool) (header []byte, rows Format) {
	var line []byte
	cells, encode := cs.Names(), verbatim(terminal)
	appendRow := func(dst []byte) []byte {
		if len(cells) == 1 && cells[0] == "" { // readers pass over an empty line
			return append(dst, "\"\"\n"...)
		}
		line = line[:0]
		for i, text := range cells {
			if i > 0 {
				line = append(line, separator...)
			}
			line = appendCell(line, text, separator)
		}
		line = append(line, '\n')
		return encode(dst, line)
	}
	for i, name := range cells {
		if bare := strings.TrimPrefix(name, "@"); cs[i].path == nil && !slices.Contains(cs.Names(), bare) {
			name = bare
		}
		cells[i] = textCell(name)
	}
	if marked {
		header = []byte(utf8BOM)
	}
	var field []byte
	return appendRow(header), func(dst []byte, r *record.Record) []byte {
		for i := range cs {
			switch field = cs[i].appendJSON(field[:0], r); {
			case Attribute(cs[i].Name) == AtTimestamp && r.HasTime():
				cells[i] = r.Timestamp.UTC().Format("2006-01-02T15:04:05.000Z")
			case Attribute(cs[i].Name) == AtTimestamp, field[0] == 'n':
				cells[i] = ""
			case field[0] == '"':
				cells[i] = textCell(string(Unquote(field)))
			default:
				cells[i] = string(field)
			}
		}
		return appendRow(dst)
	}
}

// innerFormula matches where a cell may be split, and after that an equals sign, or another sign that leads to a call.
var innerFormula = regexp.MustCompile(`([;\t\r\n])([ "]*(?:[=＝]|[-+@＋－＠][^;\t\r\n]*[(|]))`)

// appendCell also quotes what another separator would split, which encoding/csv cannot. That is not enough for commas:
// a spreadsheet that expects semicolons heeds only the quotes that follow one.
func appendCell(dst []byte, text, separator string) []byte {
	if !strings.ContainsAny(text, ",;\t\r\n\"") && !strings.Contains(text, separator) && !strings.HasPrefix(text, " ") {
		return append(dst, text...)
	}
	if separator == "," && strings.ContainsAny(text, ";\t\r\n") {
		text = innerFormula.ReplaceAllString(text, "$1'$2")
	}
	return append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

// negative matches a number that is in a string, as the decimals of Avro and the longs of Protobuf are.
var negative = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// textCell puts an apostrophe before text that a spreadsheet would take for a formula.
func textCell(text string) string {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(text, " "))
	if strings.ContainsRune("=+-@\t\r\n＝＋－＠", first) && !negative.MatchString(text) {
		return "'" + text
	}
	return text
}
