package fetch

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// showBacklog has the Fetcher act as on a large answer that came quickly.
func (r *rig) showBacklog() {
	r.mu.Lock()
	defer r.mu.Unlock()
	var b broker
	b.window.Observe(minBudget, time.Millisecond, time.Millisecond, fetchTrips)
	r.spreadIfBulk(&b, bulkBytes)
}

func (r *rig) partitionsInLastFetch() int {
	sent := r.sent()
	return len(sent[len(sent)-1].Topics[0].Partitions)
}

func TestABacklogSpreadsThePartitionsOverConnectionsAndLosesNothing(t *testing.T) {
	t.Parallel()
	const partitions = 6
	var logs []*partitionLog
	for p := range uint64(partitions) {
		logs = append(logs, generateLog(p, 200))
	}
	r := newRig(t, partitions, Options{MaxBytes: 2000}, serve(logs...))
	r.assign(0, upTo(partitions)...)
	r.readUntil("a record is read", func() bool { return len(r.got) > 0 })
	r.showBacklog()
	r.readUntil("a fetch has only some partitions", func() bool { return r.partitionsInLastFetch() <= partitions/2 })
	for p, l := range logs {
		r.readUntil("the log is read", func() bool {
			s := r.Status(numbered(int32(p)))
			return s.Reached && s.Offset == l.lastBelow(l.visibleEnd(false))+1
		})
		sameEntries(t, "a partition", r.got[int32(p)], l.visible(0, noEnd, false))
	}
}

func TestAQuotaKeepsABrokerToOneConnection(t *testing.T) {
	t.Parallel()
	answer := serve(generateLog(1, 5), generateLog(2, 5))
	r := newRig(t, 2, Options{}, func(req *kmsg.FetchRequest) *kmsg.FetchResponse {
		resp := answer(req)
		resp.ThrottleMillis = 1
		return resp
	})
	r.assign(0, 0, 1)
	r.readUntil("a record is read", func() bool { return len(r.got) > 0 })
	r.showBacklog()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.connections != 1 {
		t.Errorf("%d connections", r.connections)
	}
}
