package lag

import (
	"context"
	"time"

	"ksteady/internal/client/inspect"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// blockedAfter is the age from which a transaction blocks the groups behind it at first sight.
// Younger ones come and go wherever a producer writes in transactions.
const blockedAfter = 10 * time.Second

// addTransactions names the open transaction wherever a group has no record left to read before it.
// A group that has gone past the stable offset reads uncommitted records, and is not held up.
func (r *Reader) addTransactions(ctx context.Context, snapshot *metadata.Snapshot, s *Sample, stable inspect.Offsets) {
	var waiting []*topology.Lag
	held := make(inspect.Offsets)
	for l := range s.behind() {
		if at, listed := stable[l.TopicPartition]; listed && at < l.End && l.Position() <= at && at <= max(l.Position(), l.Next) {
			waiting, held[l.TopicPartition] = append(waiting, l), at
		}
	}
	open := r.OpenTransactions(ctx, snapshot, held)
	for _, l := range waiting {
		if l.Open = open[l.TopicPartition]; l.Open != nil && l.Open.AgeMillis != nil && *l.Open.AgeMillis >= blockedAfter.Milliseconds() {
			l.Status = topology.Blocked
		}
	}
}
