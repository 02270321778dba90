package metadata

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"ksteady/internal/topology"
)

// RestoredAfter is how long a cluster must keep to older metadata before it is believed.
const RestoredAfter = 5 * time.Second

// behindError is ErrBehind with the answer that was refused.
type behindError struct{ answer *Snapshot }

func (behindError) Error() string { return ErrBehind.Error() }
func (behindError) Unwrap() error { return ErrBehind }

// restored takes the error of each refresh. It returns an answer that was refused for being old once
// every broker that it lists has been behind for RestoredAfter, as when a cluster is restored
// from a snapshot of its disks. A broker that is merely cut off lists others that do not bear it out.
func (r *Refresher) restored(ctx context.Context, scope Scope, prev *Snapshot, err error) *Snapshot {
	old, ok := errors.AsType[behindError](err)
	if !ok || !r.allBehind(ctx, scope, prev, old.answer.Brokers) {
		r.behindSince = time.Time{}
		return nil
	}
	if r.behindSince.IsZero() {
		r.behindSince = time.Now()
	}
	if time.Since(r.behindSince) < RestoredAfter {
		return nil
	}
	r.behindSince = time.Time{}
	return old.answer
}

func (r *Refresher) allBehind(ctx context.Context, scope Scope, prev *Snapshot, brokers []topology.Broker) bool {
	ctx, cancel := r.opts.Source.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	behind := make([]bool, len(brokers))
	var asking sync.WaitGroup
	for i, b := range brokers {
		asking.Go(func() {
			a := r.ask(ctx, scope, b.Addr())
			behind[i] = a.err == nil && errors.Is(r.admit(prev, a.snapshot), ErrBehind)
		})
	}
	asking.Wait()
	return !slices.Contains(behind, false)
}
