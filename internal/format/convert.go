package format

import (
	"bytes"
	"cmp"
	"fmt"

	"ksteady/internal/record"

	"ksteady/internal/hint"
)

// Converter turns keys and values into the text of their types, and back. It passes
// over a part that has a schema. It is not safe for concurrent use.
type Converter struct {
	Key, Value record.Type

	documents  record.Documents
	key, value []byte
}

// Converts reports whether either part has a type.
func (c *Converter) Converts() bool { return c.Key.Converts() || c.Value.Converts() }

// Decode replaces the key and value of r with text, which stays valid until the next
// call. A part that is null, or that does not fit its type, stays as it is. r.Documents
// must be nil, or describe this very record.
func (c *Converter) Decode(r *record.Record) error {
	if r.Documents == nil {
		c.documents, r.Documents = record.Documents{}, &c.documents
	}
	return cmp.Or(
		decodePart(c.Value, "value", &r.Value, &r.Documents.Value, &c.value),
		decodePart(c.Key, "key", &r.Key, &r.Documents.Key, &c.key),
	)
}

func decodePart(t record.Type, part string, data *[]byte, doc *record.Document, buf *[]byte) error {
	if *data == nil || !t.Converts() || doc.Present() {
		return nil
	}
	if *buf == nil {
		*buf = []byte{} // empty text is not null
	}
	text, err := AppendText(t, (*buf)[:0], *data)
	if err != nil {
		return hint.With(fmt.Errorf("cannot decode the %s: %w", part, err), "{%s-type} hex shows any bytes", part)
	}
	// A UUID in capitals would come back in lower case, so it stays a string.
	if t != record.UUID || !bytes.ContainsAny(text, "ABCDEF") {
		*buf, *data, *doc = text, text, record.Document{Text: text, Type: t}
	}
	return nil
}

// Encode turns each part of e that is not null into the bytes of its type, which the
// envelope or the Converter names. It records the text and the type in e.Documents,
// even after an error and where e has failed already, so that e can be saved and sent again.
func (c *Converter) Encode(e *record.Entry) error {
	if e.Documents == nil {
		if !c.Converts() {
			return nil
		}
		e.Documents = new(record.Documents)
	}
	hasKey, hasValue := e.Holds()
	if hasKey {
		claim(c.Key, &e.Documents.Key, e.Key)
	}
	if hasValue {
		claim(c.Value, &e.Documents.Value, e.Value)
	}
	if e.Outcome != 0 {
		return nil
	}
	return cmp.Or(encodePart(c.Key, "key", &e.Key, &e.Documents.Key), encodePart(c.Value, "value", &e.Value, &e.Documents.Value))
}

func claim(t record.Type, doc *record.Document, text []byte) {
	if t.Converts() && !doc.Present() {
		*doc = record.Document{Text: text, Type: t}
	}
}

func encodePart(t record.Type, part string, data *[]byte, doc *record.Document) error {
	if !doc.Type.Converts() {
		return nil
	}
	if t.Converts() && t != doc.Type {
		return hint.With(fmt.Errorf("the envelope's %s is of the type %s, not %s", part, doc.Type, t), "leave out {%s-type}, or change %[1]s_type in the envelopes", part)
	}
	encoded, err := AppendBytes(doc.Type, make([]byte, 0, max(len(doc.Text), widthOf(doc.Type))), doc.Text)
	if err == nil {
		*data = encoded
		return nil
	}
	if err = fmt.Errorf("cannot encode the %s: %w", part, err); len(doc.Text) == 0 {
		err = hint.With(err, "{tombstones} sends an empty %s as null", part)
	}
	return err
}
