package stage

import (
	"context"
	"errors"
	"fmt"

	"ksteady/internal/jq"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
)

// Guard returns a stage that ends the run at a batch which a mask could miss.
func Guard(g *jq.Guard) pipe.Stage {
	return func(_ context.Context, b *record.Batch) error {
		if !g.See(b) || g.Err() == nil {
			return nil
		}
		refusal := record.Refusal{Err: g.Err()}
		if b.Borrowed {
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

// Survey shows g a borrowed batch that is no part of a run, and reports whether it needs more.
func Survey(ctx context.Context, g *jq.Guard, decode []pipe.Stage, b *record.Batch) (more bool, err error) {
	err = pipe.Apply(ctx, decode, b)
	if _, undecoded := errors.AsType[UndecodedError](err); undecoded { // the run may never meet that record
		err = nil
	}
	return g.See(b), err
}
