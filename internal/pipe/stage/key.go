package stage

import (
	"context"
	"errors"
	"fmt"

	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
)

// KeyFrom takes each key from a field of the JSON value, whose path is name. A string loses its
// quotes. A record that has nothing there keeps its key, and is bad if it has none.
func KeyFrom(field *format.Field, name string) pipe.Stage {
	return Each(func(_ context.Context, e *record.Entry) error {
		switch found, valid := field.In(e.Value); {
		case !valid && e.Value != nil:
			e.Refuse(errors.New("the value is not JSON, so no key can be taken from it"))
		case len(found) > 1:
			e.Refuse(fmt.Errorf("%s leads to %d values, and a record has one key", name, len(found)))
		case len(found) == 1 && string(found[0]) != "null" && string(found[0]) != `""`:
			if found[0][0] != '"' {
				e.Key = format.Compact(found[0])
			} else if key, err := format.UnquoteExactly(found[0]); err == nil {
				e.Key = key
			} else {
				e.Refuse(fmt.Errorf("%s can be no key: %w", name, err))
			}
			if e.Documents != nil {
				e.Documents.Key = record.Document{}
			}
		case e.Key == nil:
			e.Refuse(format.NoKey(name))
		}
		return nil
	})
}
