package stage

import (
	"context"
	"fmt"

	"ksteady/internal/jq"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
)

// Guard returns a stage that ends the run at a batch which g refuses.
func Guard(g *jq.Guard) pipe.Stage {
	return func(_ context.Context, b *record.Batch) error {
		if !g.See(b) {
			return nil
		}
		refusal := record.Refusal{Err: g.Err()}
		if refusal.Err == nil {
			return nil
		} else if b.Borrowed {
			b.Entries = b.Entries[:0]
		}
		for i := range b.Entries {
			if e := &b.Entries[i]; e.Outcome == 0 {
				e.Outcome, e.Err = record.Failed, fmt.Errorf("not sent: %w", refusal)
			}
		}
		return refusal
	}
}
