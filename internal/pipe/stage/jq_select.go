package stage

import (
	"context"
	"fmt"

	"ksteady/internal/jq"
	"ksteady/internal/record"
)

// Select is a pipe.Stage for borrowed batches that drops the records which Print would, and leaves the others as they are.
func (j *JQ) Select(ctx context.Context, b *record.Batch) error {
	style := jq.Style{Delimiter: []byte("\n")}
	j.run(ctx, b, func(ctx context.Context, w *jqWorker, r *record.Record) (result jqResult) {
		w.text, result.err = w.Print(ctx, w.text[:0], r, style)
		result.text = w.text // only its length counts
		return result
	})
	for i := range b.Entries {
		switch e, result := &b.Entries[i], &j.results[i]; {
		case e.Outcome != 0:
		case result.stopped:
			b.Entries = b.Entries[:i]
			return context.Cause(ctx)
		case result.err != nil:
			e.Skip(fmt.Errorf("jq: %w", result.err))
		case len(result.text) == 0:
			e.Outcome = record.Filtered
		}
	}
	return nil
}
