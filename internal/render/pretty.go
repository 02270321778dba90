package render

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"unicode/utf8"

	"ksteady/internal/format"
	"ksteady/internal/record"
)

const (
	// dumpLimit is how much of a binary value is shown.
	dumpLimit = 512
	// maxDepth is the deepest JSON that is indented. Indenting can make a value
	// about that many times larger.
	maxDepth = 32
)

// jsonKey matches the name at the start of a line of indented JSON.
var jsonKey = regexp.MustCompile(`^( *)("(?:[^"\\]|\\.)*"):`)

// Pretty returns the format for people: a heading, the key and headers, and the
// value, indented where it is JSON and as a dump where it is binary.
func (t Theme) Pretty() format.Format {
	return func(dst []byte, r *record.Record) []byte {
		heading := t.Bold.Render(fmt.Sprintf("%s/%d", Safe(r.Topic), r.Partition)) + fmt.Sprintf(" offset %d", r.Offset)
		if r.HasTime() {
			heading += "  " + t.Faint.Render(r.Timestamp.Format(StreamTime))
		}
		dst = append(append(dst, heading...), '\n')
		if r.Key != nil {
			dst = fmt.Appendf(dst, "%s %s\n", t.Faint.Render("key"), t.Warn.Render(Safe(string(r.Key))))
		}
		for _, h := range r.Headers {
			value := Safe(string(h.Value))
			if h.Value == nil {
				value = t.Faint.Render("(null)")
			}
			dst = fmt.Appendf(dst, "%s %s: %s\n", t.Faint.Render("header"), t.Accent.Render(Safe(h.Key)), value)
		}
		// A dump is cut short, so text with control characters, such as a FIX message, is printed with escapes.
		if !format.IsText(r.Value) && utf8.Valid(r.Value) && bytes.IndexByte(r.Value, 0) < 0 {
			return append(format.AppendPrintable(dst, r.Value), "\n\n"...)
		}
		return append(t.AppendValue(dst, r.Value, dumpLimit), '\n')
	}
}

// AppendValue appends the lines of a value. Of one that is binary it dumps at most limit bytes.
func (t Theme) AppendValue(dst, value []byte, limit int) []byte {
	var indented bytes.Buffer
	switch {
	case value == nil:
		dst = append(dst, t.Faint.Render("(tombstone)")...)
	case len(value) == 0:
		dst = append(dst, t.Faint.Render("(empty)")...)
	case !format.IsText(value):
		dst = append(dst, hex.Dump(value[:min(len(value), limit)])...)
		dst = append(dst, t.Faint.Render("("+Count(len(value), "byte")+" of binary)")...)
	case depthOf(value) <= maxDepth && json.Indent(&indented, bytes.TrimSpace(value), "", "  ") == nil:
		for line := range bytes.Lines(format.AppendPrintable(nil, indented.Bytes())) {
			if m := jsonKey.FindSubmatch(line); m != nil {
				dst = append(append(dst, m[1]...), t.Accent.Render(string(m[2]))...)
				line = line[len(m[0])-1:]
			}
			dst = append(dst, line...)
		}
	default:
		dst = format.AppendPrintable(dst, value)
	}
	return append(dst, '\n')
}

// depthOf returns how deeply a JSON text nests.
func depthOf(text []byte) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			quoted = !quoted
		case b == '\\':
			i++
		case quoted:
		case b == '{' || b == '[':
			depth++
			deepest = max(deepest, depth)
		case b == '}' || b == ']':
			depth--
		}
	}
	return deepest
}
