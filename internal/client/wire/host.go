package wire

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// minPatience is how late an answer may be from even the quickest broker.
	minPatience = 120 * time.Millisecond
	// stuckAfter is how much later still a request that carries no records may
	// be before its broker is given up. Handshakes and commits can be slow.
	stuckAfter = 3 * time.Second
)

// host is what is known of one address.
type host struct {
	addr string

	mu      sync.Mutex
	conns   map[*conn]struct{}
	dials   map[*dial]struct{}
	latency time.Duration // a moving average
	// fault is why dials are refused, until a probe clears it.
	fault     error
	probing   chan struct{} // closed when the probe under way ends
	nextProbe time.Time
}

type dial struct {
	began  time.Time
	cancel context.CancelCauseFunc
}

func (h *host) remove(c *conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.conns, c)
}

// answeredIn learns the usual latency, so that a distant or busy broker is not
// always overdue. One long pause moves it little.
func (h *host) answeredIn(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.latency += (min(d, 2*h.patience()) - h.latency) / 8
}

func (h *host) patience() time.Duration { return minPatience + 4*h.latency }

func (h *host) openConns() []*conn {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.conns))
}

// silence is how long an address has kept us waiting.
type silence uint8

const (
	unused    silence = iota // no connection, and no dial
	answering                // nothing is overdue
	overdue
	stuck // records are overdue, or something else is by far
)

func (h *host) silence(now time.Time) silence {
	h.mu.Lock()
	defer h.mu.Unlock()
	worst := unused
	judge := func(late time.Duration, records bool) {
		switch late -= h.patience(); {
		case late <= 0:
			worst = max(worst, answering)
		case records || late > stuckAfter:
			worst = stuck
		default:
			worst = max(worst, overdue)
		}
	}
	for d := range h.dials {
		judge(now.Sub(d.began), false)
	}
	for c := range h.conns {
		if ex, ok := c.oldest(); ok && ex.local == nil {
			judge(now.Sub(ex.sent)-ex.hold, ex.key == kmsg.Produce || ex.key == kmsg.Fetch)
		} else {
			judge(0, false)
		}
	}
	return worst
}

// cut ends every connection and dial, and refuses new ones.
func (h *host) cut(why error) {
	h.mu.Lock()
	h.fault = why
	for d := range h.dials {
		d.cancel(why)
	}
	h.mu.Unlock()
	for _, c := range h.openConns() {
		c.Close()
	}
}

func (h *host) refusal() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.fault
}
