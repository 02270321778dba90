package produce

import (
	"context"

	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
)

// restoreTimeout bounds the wait for a cluster that has gone back to catch up, or to prove restored.
const restoreTimeout = 6 * metadata.RestoredAfter

// These are needed because a broker that has forgotten a producer accepts any sequence number from it.
var (
	errRestored      = lostToRestore("the cluster has been restored")
	errMaybeRestored = lostToRestore("the cluster serves old metadata, as after a restore")
)

func lostToRestore(sign string) error {
	return hint.With(
		&fault.Error{Text: sign + ", and may lack records that this run had delivered", Cause: event.ProducerStateLost, Permanent: true},
		"compare the topic with the input, since the lost records are not saved; a job goes on from the restored checkpoint when it is run again")
}

func (r *Run) checkRestore() {
	if acked := r.firstAck.Load(); acked != nil && r.cluster.Refresher().Latest().RestoredAt.After(*acked) {
		r.fail(errRestored)
	}
}

// ruleOutRestore fails a run that ends while a restore is in question. It asks nothing where the last refresh succeeded.
func (r *Run) ruleOutRestore() {
	if r.firstAck.Load() == nil || r.failure.Load() != nil {
		return
	}
	refresher := r.cluster.Refresher()
	ctx, cancel := context.WithTimeout(r.flushing, restoreTimeout)
	defer cancel()
	// A broker that is back can acknowledge the last records before the refresher has reached it.
	if refresher.Latest().Err != nil && r.stopping.Err() == nil {
		_, _ = refresher.Next(ctx) // a cluster that is merely away takes nothing from the run
	}
	for refresher.Latest().Behind {
		if _, err := refresher.Next(ctx); err != nil && ctx.Err() != nil {
			r.fail(errMaybeRestored)
			return
		}
	}
	r.checkRestore()
}
