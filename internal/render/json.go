package render

import (
	"bytes"
	"encoding/json"

	"ksteady/internal/format"
)

// AppendJSONLine appends an event, or a line of a watch, as one line of JSON.
// What could drive a terminal or reorder its text is always escaped: a parser
// reads the same value, and a saved stream may be shown later.
func AppendJSONLine(dst []byte, line any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(line) // no event can fail
	// DEL is the one control left whose printable form is not a JSON escape.
	return format.AppendPrintable(dst, bytes.ReplaceAll(text.Bytes(), []byte("\x7f"), []byte(`\u007f`)))
}
