package watch

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/inspect"
	"ksteady/internal/metadata"
)

// voterPoll is the time between two questions while a voter's fetch is awaited.
const voterPoll = 100 * time.Millisecond

// describeQuorum asks for the quorum. A voter that has just died looks caught up
// for a while, and one that is no broker cannot be asked itself. To be thorough,
// it goes on asking until each of those has fetched again or has fallen behind.
func describeQuorum(ctx context.Context, via kmsg.Requestor, s *metadata.Snapshot, thorough bool) (metadata.Quorum, error) {
	q, err := inspect.DescribeQuorum(ctx, via)
	began := q.At
	unproven := func(id int32) bool {
		_, listed := s.Broker(id)
		return !listed && id != q.Leader && q.CaughtUpAt[id] < began
	}
	for err == nil && thorough && began > 0 && slices.ContainsFunc(q.CaughtUp, unproven) {
		select {
		case <-ctx.Done():
			return q.Quorum, ctx.Err()
		case <-time.After(voterPoll):
			q, err = inspect.DescribeQuorum(ctx, via)
		}
	}
	return q.Quorum, orTooOld(err, "Kafka 3.3 or later in KRaft mode")
}
