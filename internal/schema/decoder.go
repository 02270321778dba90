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
	"check that the schema is as new as the records, and that it is the right message")

// Source says where the schema of a key or value comes from. The zero Source
// leaves the part alone.
type Source struct {
	// Local, where set, is the schema of every record.
	Local *Schema
	// Registry has the schema that a record's frame names.
	Registry *Registry
}

// Decoder turns keys and values into JSON. It is not safe for concurrent use.
type Decoder struct {
	Key, Value Source
	// OnPartial is told of a part whose JSON lacks fields that its schema does not know.
	OnPartial func(*record.Record)
	// Strict makes such a part a DecodeError instead.
	Strict bool

	documents  record.Documents
	key, value []byte
}

// Decode replaces the key and value of r with JSON, which stays valid until the
// next call. A part that is null, or that cannot be decoded, stays as it is.
// Unless the error is an UnavailableError, it is the record's fault.
func (d *Decoder) Decode(ctx context.Context, r *record.Record) error {
	d.documents, r.Documents = record.Documents{}, &d.documents
	keyErr := d.part(ctx, r, d.Key, "key", &r.Key, &d.documents.Key, &d.key)
	if unavailable(keyErr) {
		return keyErr
	}
	valueErr := d.part(ctx, r, d.Value, "value", &r.Value, &d.documents.Value, &d.value)
	return cmp.Or(valueErr, keyErr)
}

// A DecodeError says why a part of a record is not JSON.
type DecodeError struct {
	Part  string // "key" or "value"
	cause error
}

func (e *DecodeError) Error() string { return fmt.Sprintf("cannot decode the %s: %v", e.Part, e.cause) }
func (e *DecodeError) Unwrap() error { return e.cause }

func (d *Decoder) part(ctx context.Context, r *record.Record, from Source, name string, data *[]byte, doc *record.Document, buf *[]byte) error {
	if *data == nil || from == (Source{}) {
		return nil
	}
	s, payload, err := from.open(ctx, *data)
	if unavailable(err) {
		return err
	} else if err != nil {
		return &DecodeError{name, err}
	}
	text, partial, err := s.decode((*buf)[:0], payload)
	if partial && d.Strict && err == nil {
		err = errPartial
	}
	if err != nil {
		return &DecodeError{name, fmt.Errorf("it does not fit %s: %w", new(s), err)}
	}
	if partial && d.OnPartial != nil {
		d.OnPartial(r)
	}
	*buf, *data, *doc = text, text, s.document(text)
	return nil
}

// open returns the type of data, and its bytes without a frame.
func (from Source) open(ctx context.Context, data []byte) (Schema, []byte, error) {
	if from.Local != nil {
		return *from.Local, data, nil
	}
	id, payload, err := cutFrame(data)
	if err != nil {
		return Schema{}, nil, err
	}
	s, err := from.Registry.byID(ctx, id)
	if err != nil {
		return Schema{}, nil, err
	}
	return s.open(payload)
}

func (s *Schema) document(text []byte) record.Document {
	return record.Document{Text: text, SchemaID: s.id, SchemaFile: s.file, Message: s.message()}
}
