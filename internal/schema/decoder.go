package schema

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"ksteady/internal/hint"
	"ksteady/internal/record"
)

var errPartial = hint.With(errors.New("it has fields that the schema does not know"),
	"check that the schema is as new as the records, and that it is the right message; {waive} unknown-fields decodes it without them")

// Source says where the schema of a key or value comes from. The zero Source
// leaves the part alone.
type Source struct {
	// Local, where set, is the schema of every record.
	Local *Schema
	// Registry has the schema that a record's frame names.
	Registry *Registry
	// Optional leaves alone a part that does not seem to name a schema of the Registry.
	Optional bool
}

// Decoder turns keys and values into JSON. It is not safe for concurrent use.
type Decoder struct {
	Key, Value Source
	// AllowPartial decodes a part with fields that its schema does not know, and leaves those out.
	// Otherwise that is a DecodeError.
	AllowPartial bool

	documents  record.Documents
	key, value []byte
}

// Decode replaces the key and value of r with JSON, which stays valid until the
// next call. A part that is null, or that cannot be decoded, stays as it is.
// Unless the error is an UnavailableError, it is the record's fault.
func (d *Decoder) Decode(ctx context.Context, r *record.Record) error {
	d.documents, r.Documents = record.Documents{}, &d.documents
	keyErr := d.part(ctx, r, d.Key, keyPart, &r.Key, &d.documents.Key, &d.key)
	if unavailable(keyErr) {
		return keyErr
	}
	valueErr := d.part(ctx, r, d.Value, valuePart, &r.Value, &d.documents.Value, &d.value)
	return cmp.Or(valueErr, keyErr)
}

// A DecodeError says why a part of a record is not JSON.
type DecodeError struct {
	Part  string // "key" or "value"
	cause error
}

func (e *DecodeError) Error() string { return fmt.Sprintf("cannot decode the %s: %v", e.Part, e.cause) }
func (e *DecodeError) Unwrap() error { return e.cause }

func (d *Decoder) part(ctx context.Context, r *record.Record, from Source, p part, data *[]byte, doc *record.Document, buf *[]byte) error {
	if *data == nil || from == (Source{}) || from.Optional && !from.isNamed(r, p, *data) {
		return nil
	}
	s, payload, err := from.open(ctx, r, p, *data)
	if unavailable(err) {
		return err
	} else if err != nil {
		return &DecodeError{string(p), err}
	}
	decoded, partial, err := s.read((*buf)[:0], p, payload)
	if partial && !d.AllowPartial && err == nil {
		err = errPartial
	}
	if err != nil {
		if id, _ := cutID(*data); s.local() && id != (schemaID{}) && hint.Of(err) == "" {
			err = hint.With(err, "it may have a schema ID in front, which {decode} %s reads with a registry", p)
		}
		return &DecodeError{string(p), fmt.Errorf("it does not fit %s: %w", new(s), err)}
	}
	*buf, *data, *doc = decoded.Text, decoded.Text, decoded
	return nil
}

func (from Source) isNamed(r *record.Record, p part, data []byte) bool {
	id, payload := cutID(data)
	_, inHeaders := from.Registry.apicurioID(r, p)
	return inHeaders || p.frameHeader(r) >= 0 || id.likely(payload)
}

// open returns the type of data, which is the part p of r, and its bytes without a frame.
func (from Source) open(ctx context.Context, r *record.Record, p part, data []byte) (Schema, []byte, error) {
	if from.Local != nil {
		return *from.Local, data, nil
	}
	frame, header := data, p.frameHeader(r)
	if header >= 0 {
		frame = r.Headers[header].Value
	} else if id, ok := from.Registry.apicurioID(r, p); ok {
		s, err := from.Registry.byApicurioHeaders(ctx, r, p, id)
		if err != nil {
			return Schema{}, nil, err
		}
		return *s, data, nil
	}
	id, rest := cutID(frame)
	switch {
	case id == schemaID{} && header >= 0:
		return Schema{}, nil, fmt.Errorf("its header %s holds no schema ID", r.Headers[header].Key)
	case id == schemaID{}:
		return Schema{}, nil, ErrNoFrame
	}
	s, err := from.Registry.byID(ctx, id.in(r.Topic, p))
	if err != nil {
		return Schema{}, nil, err
	}
	opened, payload, err := s.open(rest)
	if header >= 0 {
		payload = data
	}
	return opened, payload, err
}

// read decodes a payload, which may be a single object of Avro, and a key with a window.
func (s *Schema) read(dst []byte, p part, payload []byte) (doc record.Document, partial bool, err error) {
	doc = s.document(nil)
	t, isAvro := s.codec.(*avroType)
	fingerprint, object, marked := cutSingleObject(payload)
	if marked = marked && isAvro && s.local(); marked && fingerprint == t.fingerprint() {
		doc.SingleObject, payload = true, object
	}
	if doc.Text, partial, err = s.decode(dst, payload); err != nil && p == keyPart {
		if text, lacking, ok := s.decodeWindowed(dst, payload); ok {
			doc.Text, doc.Windowed, partial, err = text, true, lacking, nil
		}
	}
	if err != nil && marked && !doc.SingleObject {
		err = hint.With(fmt.Errorf("it is a single object with the fingerprint %016x, not %016x", fingerprint, t.fingerprint()),
			"give the very version of the schema that the record was written with")
	}
	return doc, partial, err
}

func (s *Schema) document(text []byte) record.Document {
	doc := record.Document{Text: text, SchemaID: s.id.number, SchemaGUID: s.guid, Message: s.message()}
	if s.local() {
		doc.SchemaFile = s.String()
	}
	return doc
}
