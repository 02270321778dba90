package browse

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"ksteady/internal/coordinator"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/record"
	"ksteady/internal/schema"
)

// Draft returns the key, value and headers of a decoded record as an indented envelope.
func Draft(r *record.Record) ([]byte, error) {
	if coordinator.Owns(r.Topic) {
		return nil, fmt.Errorf("only the brokers write to %s", r.Topic)
	}
	shown, docs := *r, documentsOf(r)
	shown.Documents = &docs
	if text := bytes.TrimSpace(r.Value); !docs.Value.Present() && bytes.IndexAny(text, "{[") == 0 && json.Valid(text) && utf8.Valid(text) {
		docs.Value = record.Document{Text: text, Type: record.JSON}
	}
	_, rest, _ := bytes.Cut(format.Envelope(true)(nil, &shown), []byte(`,"key`)) // what comes before cannot be changed
	var draft bytes.Buffer
	err := json.Indent(&draft, append([]byte(`{"key`), rest...), "", "  ")
	return draft.Bytes(), err
}

func documentsOf(r *record.Record) record.Documents {
	if r.Documents == nil {
		return record.Documents{}
	}
	return *r.Documents
}

// Revise returns the record of an edited Draft, for the partition of the original and with no time. A key
// or value that was left alone keeps its bytes, and one that was changed keeps its schema.
func Revise(ctx context.Context, schemas schema.Encoder, original *record.Record, edited []byte) (record.Record, error) {
	draft, err := Draft(original)
	if err != nil {
		return record.Record{}, err
	}
	before, err := parseDraft(draft)
	if err != nil {
		return record.Record{}, err
	}
	r, err := parseDraft(edited)
	if err != nil {
		return r, err
	} else if r.Topic != "" || r.Partition != record.AnyPartition || !r.Timestamp.IsZero() {
		return r, hint.With(errors.New("the record keeps its topic and partition, and gets a new time"), "take those fields out")
	}
	raw := *original
	raw.Undecode()
	r.Topic, r.Partition, r.Timestamp = raw.Topic, raw.Partition, time.Time{}
	err = cmp.Or(
		revisePart("key", &r.Key, &r.Documents.Key, before.Key, before.Documents.Key, raw.Key, &schemas.Key),
		revisePart("value", &r.Value, &r.Documents.Value, before.Value, before.Documents.Value, raw.Value, &schemas.Value),
	)
	if err != nil {
		return r, err
	}
	b := record.Batch{Entries: []record.Entry{{Record: r}}}
	err = stage.Encode(&schemas, new(format.Converter))(ctx, &b)
	r = b.Entries[0].Record
	r.Documents = nil
	return r, cmp.Or(err, b.Entries[0].Err)
}

// revisePart puts back the bytes of a part that is as it was. It takes away a local schema that does not apply.
func revisePart(name string, data *[]byte, doc *record.Document, oldData []byte, old record.Document, raw []byte, local **schema.Schema) error {
	sameSchema := doc.SchemaID == old.SchemaID && doc.SchemaGUID == old.SchemaGUID && doc.SchemaFile == old.SchemaFile && doc.Message == old.Message
	switch {
	case *data == nil:
	case !sameSchema:
		return hint.With(fmt.Errorf("the %s keeps its schema", name), "leave the fields that name it as they were")
	case oldData != nil && bytes.Equal(*data, oldData) && doc.Type == old.Type:
		*data, *doc = raw, record.Document{}
	}
	if doc.SchemaFile == "" {
		*local = nil
	}
	return nil
}

// parseDraft returns a record that has Documents.
func parseDraft(text []byte) (record.Record, error) {
	var found []record.Record
	for reader := format.NewReader(bytes.NewReader(text), "", format.ReadOptions{Framing: format.Envelopes}); ; {
		b, err := reader.Next(record.MaxBatch)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return record.Record{}, err
		}
		for i := range b.Entries {
			err, found = cmp.Or(err, b.Entries[i].Err), append(found, b.Entries[i].Clone())
		}
		if b.Recycle(); err != nil {
			return record.Record{}, err
		}
	}
	if len(found) != 1 {
		return record.Record{}, fmt.Errorf("the file must hold one record, and has %d", len(found))
	}
	found[0].Documents = new(documentsOf(&found[0]))
	return found[0], nil
}
