package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/schema"
)

// Encode turns text into the bytes of its schema or type. It is not for borrowed batches.
func Encode(schemas *schema.Encoder, types *format.Converter) pipe.Stage {
	return func(ctx context.Context, b *record.Batch) (stop error) {
		for i := range b.Entries {
			e := &b.Entries[i]
			if e.Dropped() {
				continue
			}
			err := cmp.Or(schemas.Encode(ctx, e), types.Encode(e))
			if _, down := errors.AsType[schema.UnavailableError](err); down {
				stop, e.Outcome, e.Err = err, record.Failed, fmt.Errorf("not sent: %w", err)
			} else if err != nil {
				e.Refuse(err)
			}
		}
		return stop
	}
}

// Translate replaces the schema IDs of one registry with those of another.
func Translate(t *schema.Translator) pipe.Stage {
	return Each(func(ctx context.Context, e *record.Entry) error {
		e.Documents = nil // they name the old IDs
		return t.Translate(ctx, &e.Record)
	})
}

// Each makes a stage of a function that is called for each entry which has no outcome yet,
// until it fails. It is for batches that are borrowed, or can be made again.
func Each(do func(context.Context, *record.Entry) error) pipe.Stage {
	return func(ctx context.Context, b *record.Batch) error {
		for i := range b.Entries {
			if e := &b.Entries[i]; e.Outcome == 0 {
				if err := do(ctx, e); err != nil {
					b.Entries = b.Entries[:i]
					return err
				}
			}
		}
		return nil
	}
}
