package format

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"ksteady/internal/record"
)

// anyJSON reports whether Text is meant to be JSON of any kind, so that a string has its quotes.
func anyJSON(d *record.Document) bool {
	return d.HasSchema() || d.Type == record.JSON || d.Type == record.Coordinator
}

// noDocuments must not be written to.
var noDocuments record.Documents

func documentsOf(r *record.Record) *record.Documents {
	if r.Documents == nil {
		return &noDocuments
	}
	return r.Documents
}

// appendPart is appendField for a key or value, which may be a document.
func appendPart(dst []byte, name string, data []byte, doc *record.Document, terminal bool) []byte {
	switch {
	case !doc.Present():
		return appendField(dst, `"`+name, data, terminal)
	case !anyJSON(doc) && !isJSON(doc.Type, doc.Text):
		dst = appendField(dst, `"`+name, doc.Text, terminal)
	case embeddable(doc.Text):
		dst = appendDocument(append(append(append(dst, '"'), name...), `":`...), doc.Text, terminal)
	default:
		dst = appendField(dst, `"`+name+"_text", append([]byte{}, doc.Text...), terminal)
	}
	return appendDescription(dst, name, doc)
}

// embeddable reports whether an envelope that holds text can be read again.
func embeddable(text []byte) bool {
	c := cursor{text: text, depth: 1}
	if c.peek() != '"' {
		c.value()
	} else if raw, escaped := c.str(); escaped { // the reader unescapes a string
		_, c.err = appendUnescaped(nil, raw)
	}
	c.peek()
	return c.err == nil && c.pos == len(text) && utf8.Valid(text)
}

// appendDocument appends valid JSON on one line.
func appendDocument(dst, text []byte, terminal bool) []byte {
	if !terminal {
		return appendCompact(dst, text)
	}
	// Valid JSON has such characters only in strings, where an escape means the same.
	for _, r := range string(appendCompact(nil, text)) {
		if isControl(r) {
			dst = appendUnicodeEscape(dst, r)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// appendDescription appends the members that follow the document of the part name.
func appendDescription(dst []byte, name string, doc *record.Document) []byte {
	member := func(suffix string) []byte { return append(append(append(dst, `,"`...), name...), suffix...) }
	switch {
	case doc.Type != "":
		dst = appendLabel(member(`_type":`), string(doc.Type), true)
	case doc.SchemaID != 0:
		dst = strconv.AppendInt(member(`_schema_id":`), int64(doc.SchemaID), 10)
	case doc.SchemaGUID != "":
		dst = appendLabel(member(`_schema_guid":`), doc.SchemaGUID, true)
	default:
		dst = appendLabel(member(`_schema_file":`), doc.SchemaFile, true)
	}
	if doc.Message != "" {
		dst = appendLabel(member(`_message":`), doc.Message, true)
	}
	if doc.SingleObject {
		dst = member(`_single_object":true`)
	}
	if doc.Windowed {
		dst = member(`_windowed":true`)
	}
	return dst
}

// documentMember reads the member name where it describes the document of the
// key or value, and reports whether it does.
func (d *envelopeDecoder) documentMember(name []byte, key, value *field) bool {
	part, suffix, _ := bytes.Cut(name, []byte("_"))
	f, doc, what := value, &d.documents.Value, "value"
	if string(part) == "key" {
		f, doc, what = key, &d.documents.Key, "key"
	} else if string(part) != what {
		return false
	}
	switch string(suffix) {
	case "type":
		doc.Type = d.partType(name)
	case "schema_id":
		doc.SchemaID = d.schemaID()
	case "schema_guid":
		doc.SchemaGUID = d.intern(d.data())
	case "single_object":
		doc.SingleObject = string(d.data()) == "true"
	case "windowed":
		doc.Windowed = string(d.data()) == "true"
	case "schema_file":
		doc.SchemaFile = d.intern(d.data())
	case "message":
		doc.Message = d.intern(d.data())
	case "text":
		d.set(f, what, d.data())
	case "text_base64":
		d.set(f, what, d.base64(name))
	default:
		return false
	}
	return true
}

func (d *envelopeDecoder) partType(name []byte) record.Type {
	t := record.Type(d.intern(d.data()))
	if !t.Converts() {
		return ""
	}
	if t != record.Coordinator && !slices.Contains(record.Types, t) {
		d.fail(fmt.Errorf("the %s %.40q is none of %v", name, t, record.Types))
	}
	return t
}

func (d *envelopeDecoder) schemaID() int32 {
	text := d.data()
	if text == nil {
		return 0
	}
	n, ok := wholeNumber(text)
	if !ok || n < 1 || n > math.MaxInt32 {
		d.fail(fmt.Errorf("the schema ID %.40q is not a number above 0", text))
	}
	return int32(n)
}

// attachDocuments makes a document of each part that the envelope gave a schema or a type.
func (d *envelopeDecoder) attachDocuments(r *record.Record, key, value *field) {
	r.Key, r.Value = key.asDocument(&d.documents.Key), value.asDocument(&d.documents.Value)
	r.Documents = new(d.documents)
}

// asDocument returns the part's bytes. In JSON, a string keeps its
// quotes and null is the document null, not a tombstone.
func (f *field) asDocument(doc *record.Document) []byte {
	if doc.HasSchema() {
		doc.Type = ""
	}
	switch {
	case !doc.Present() || !f.present:
		*doc = record.Document{}
		return f.data
	case anyJSON(doc) && f.literal != nil && (f.literal[0] == '"' || f.data == nil):
		doc.Text = f.literal
	case f.data == nil:
		*doc = record.Document{}
	default:
		doc.Text = f.data
	}
	return doc.Text
}
