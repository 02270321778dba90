package stage

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"ksteady/internal/coordinator"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/schema"
)

// Policy says what becomes of a record that cannot be decoded.
type Policy string

// The policies.
const (
	LeaveRaw Policy = "raw"
	Skip     Policy = "skip"
	Fail     Policy = "fail"
	// SetAside is for a sink that saves failed entries.
	SetAside Policy = "set-aside"
)

// UndecodedError ends a run under the policy Fail.
type UndecodedError struct{ error }

func (e UndecodedError) Unwrap() error { return e.error }

// Decode turns keys and values into text.
type Decode struct {
	// Schemas, where set, decodes the parts that have a schema, and Types the others.
	Schemas *schema.Decoder
	Types   format.Converter
	// ExplainKey and ExplainValue decode the records of Kafka's own topics. Without
	// Schemas, one that cannot be explained is no fault.
	ExplainKey, ExplainValue bool
	Policy                   Policy

	// These hold what the entries of the last batch point to.
	documents []record.Documents
	text      []byte
}

// Apply is a pipe.Stage for borrowed batches.
func (d *Decode) Apply(ctx context.Context, b *record.Batch) error {
	d.documents, d.text = slices.Grow(d.documents[:0], len(b.Entries)), slices.Grow(d.text[:0], 1)
	for i := range b.Entries {
		e := &b.Entries[i]
		key, value := e.Key, e.Value
		bad, err := d.decode(ctx, &e.Record)
		if d.keep(&e.Record, key, value); bad != nil {
			err = d.refuse(b.Origin, e, bad)
		}
		if err != nil {
			b.Entries = b.Entries[:i]
			return err
		}
	}
	return nil
}

// decode returns the record's own fault, or an error that ends the run.
func (d *Decode) decode(ctx context.Context, r *record.Record) (bad, err error) {
	switch {
	case (d.ExplainKey || d.ExplainValue) && coordinator.Owns(r.Topic):
		if bad = coordinator.Decode(r, d.ExplainKey, d.ExplainValue); d.Schemas == nil {
			bad = nil
		}
	case d.Schemas != nil:
		bad = d.Schemas.Decode(ctx, r)
		own, ok := errors.AsType[*schema.DecodeError](bad)
		if bad != nil && !ok {
			return nil, bad
		}
		if errors.Is(bad, schema.ErrNoFrame) {
			bad = hint.With(bad, "{decode} is for what a registry's serializer wrote; other Avro or Protobuf needs {%s-schema} FILE", own.Part)
		}
	}
	return cmp.Or(bad, d.Types.Decode(r)), nil
}

// keep copies what the decoders have made of r, since they use their memory again for the next record.
func (d *Decode) keep(r *record.Record, key, value []byte) {
	if r.Documents == nil {
		return
	}
	d.documents = append(d.documents, *r.Documents)
	r.Documents = &d.documents[len(d.documents)-1]
	d.keepPart(&r.Documents.Key, &r.Key, key)
	d.keepPart(&r.Documents.Value, &r.Value, value)
}

func (d *Decode) keepPart(doc *record.Document, data *[]byte, original []byte) {
	if doc.Present() {
		d.text = append(d.text, doc.Text...)
		doc.Text, doc.Bytes = slices.Clip(d.text[len(d.text)-len(doc.Text):]), original
		*data = doc.Text
	}
}

func (d *Decode) refuse(origin record.Origin, e *record.Entry, bad error) error {
	switch e.Err = bad; d.Policy {
	case Fail:
		return UndecodedError{pipe.FaultOf(origin, e)}
	case SetAside:
		e.Undecode()
		e.Refuse(bad)
	case Skip:
		e.Undecoded, e.Outcome = true, record.Skipped
	default:
		e.Undecoded = true
	}
	return nil
}

// Undecode is a pipe.Stage that puts back the bytes which Decode has replaced.
func Undecode(_ context.Context, b *record.Batch) error {
	for i := range b.Entries {
		b.Entries[i].Undecode()
	}
	return nil
}
