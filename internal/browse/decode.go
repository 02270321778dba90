package browse

import (
	"context"
	"errors"
	"sync/atomic"

	"ksteady/internal/coordinator"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/schema"
)

var errNoRegistry = hint.With(errors.New("these records seem to have a schema"), "{registry} URL decodes them")

// decoded is what a Window has seen of schemas.
type decoded struct {
	keys, values atomic.Bool
	// framed is true once a record has seemed to need a registry.
	framed atomic.Bool
}

// DecodeWith sets Decode to a stage, and has the window note what that decodes and what it lacks a registry for.
func (w *Window) DecodeWith(decode pipe.Stage, hasRegistry bool) {
	w.Decode = func(ctx context.Context, b *record.Batch) error {
		err := decode(ctx, b)
		for i := range b.Entries {
			w.decoded.note(&b.Entries[i].Record, hasRegistry)
		}
		return err
	}
}

// Decoded reports which parts have been decoded without being asked for.
func (w *Window) Decoded() (keys, values bool) { return w.decoded.keys.Load(), w.decoded.values.Load() }

func (d *decoded) note(r *record.Record, hasRegistry bool) {
	named := func(doc *record.Document) bool { return doc.SchemaID != 0 || doc.SchemaGUID != "" }
	if coordinator.Owns(r.Topic) {
		d.keys.Store(true)
		d.values.Store(true)
	} else if key, value := schema.LooksFramed(r); !hasRegistry && (key || value) {
		d.framed.Store(true)
	} else if docs := r.Documents; docs != nil {
		d.keys.CompareAndSwap(false, named(&docs.Key))
		d.values.CompareAndSwap(false, named(&docs.Value))
	}
}
