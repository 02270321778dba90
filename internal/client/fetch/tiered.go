package fetch

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// remoteWait is how long a broker may take to read from tiered storage. Before Kafka 3.8 it
	// interrupts that read when the fetch's wait ends, which can break its index cache for every client.
	remoteWait = time.Minute
	// localFor is how long what follows the end of a log is taken to be on the broker's own disk.
	localFor = 5 * time.Second
)

// newFetch returns a request that the broker holds for up to wait while it has no records.
// Only partitions that are atEnd may wait. Without a wait, the broker answers at once
// because no bytes are asked for, yet has the time to finish a remote read.
func newFetch(wait time.Duration) *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	if req.MaxWaitMillis = int32(remoteWait.Milliseconds()); wait > 0 {
		req.MaxWaitMillis, req.MinBytes = int32(wait.Milliseconds()), 1
	}
	return req
}

// atEnd reports whether p had no more records a moment ago.
func (p *partition) atEnd(now time.Time) bool { return p.caughtUp() && now.Sub(p.emptyAt) < localFor }
