package wire

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/flow"
	"ksteady/internal/metadata"
)

const (
	// minPatience is how late an answer may be from even the quickest broker.
	minPatience = 120 * time.Millisecond
	// readAllowance is how long a broker may take over a fetch that waits for no records.
	readAllowance = 500 * time.Millisecond
	// LostAfter is how long an answer may be overdue before it is taken for lost.
	LostAfter = 5 * time.Second
	// maxDoublings bounds how often that time doubles for a broker that is slow.
	maxDoublings = 3
	// maxQueue is the longest that other downloads are taken to hold up an answer.
	maxQueue = 30 * time.Second
)

// host is what is known of one address.
type host struct {
	addr     string
	line     *flow.Line
	versions atomic.Pointer[kmsg.ApiVersionsResponse]

	mu      sync.Mutex
	conns   map[*conn]struct{}
	dials   map[*dial]struct{}
	latency time.Duration // a moving average
	// heard is the last time that any connection brought a byte.
	heard, throttledUntil time.Time
	// lost counts, for each kind of request, those given up on since one was answered.
	lost map[kmsg.Key]int
	// fault is why fenced clients may not dial, until a probe clears it.
	fault               error
	probing             chan struct{} // closed when the probe under way ends
	probedAt, nextProbe time.Time
}

type dial struct {
	exchange
	fenced bool
	cancel context.CancelCauseFunc
}

func (h *host) remove(c *conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.conns, c)
}

func (h *host) learnVersions(resp *kmsg.ApiVersionsResponse) error {
	if resp.ErrorCode == 0 && len(resp.ApiKeys) > 0 {
		h.versions.Store(resp)
	}
	return nil
}

// answered learns the usual latency, so that a distant or busy broker is not
// always overdue. One long pause moves it little.
func (h *host) answered(ex exchange) {
	took := time.Since(ex.sent)
	if (ex.key == kmsg.ApiVersions || ex.key == kmsg.Metadata) && !ex.queued {
		h.line.Sample(took)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if delete(h.lost, ex.key); ex.hold == 0 && !ex.sent.IsZero() && !waitsForMembers(ex.key) {
		h.latency += (min(took, 2*h.patience()) - h.latency) / 8
	}
}

// heardFrom notes bytes of an answer that began at begun.
func (h *host) heardFrom(begun, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.heard = now; now.Sub(begun) > minPatience {
		h.line.MarkBusy()
	}
}

func (h *host) patience() time.Duration { return minPatience + 4*max(h.latency, h.line.RoundTrip()) }

func waitsForMembers(key kmsg.Key) bool { return key == kmsg.JoinGroup || key == kmsg.SyncGroup }

// status is how an address stands with the requests that it has been sent.
type status struct {
	fault error
	// overdue has the kinds of request whose answers are late, and fenced is true
	// where one of them is a fenced client's. A dial counts as ApiVersions.
	overdue []kmsg.Key
	fenced  bool
	// unheard has the kinds of a fenced client's requests that may be within their
	// allowance, but that no answer of any kind has followed for a while.
	unheard []kmsg.Key
	// silent is how late an answer is that nothing at all has been heard since.
	silent time.Duration
	// lost gives up on each request that is late by far.
	lost []func()
}

func (h *host) status() status {
	now, busyAt := time.Now(), h.line.BusyAt()
	h.mu.Lock()
	defer h.mu.Unlock()
	s, patience := status{fault: h.fault}, h.patience()
	judge := func(ex exchange, fenced bool, giveUp func()) {
		queued := min(max(busyAt.Sub(ex.sent), 0), maxQueue)
		late := now.Sub(flow.Latest(ex.sent.Add(queued), h.throttledUntil)) - ex.upload.Allowance - ex.hold - patience
		if late > ex.mayHold+LostAfter<<min(h.lost[ex.key], maxDoublings) {
			s.lost = append(s.lost, func() { h.giveUp(ex, giveUp) })
		}
		if ex.local != nil || waitsForMembers(ex.key) {
			return
		}
		if fenced && now.Sub(flow.Latest(ex.sent, h.heard, h.throttledUntil)) > ex.hold+patience {
			s.unheard = append(s.unheard, ex.key)
		}
		if late <= 0 {
			return
		}
		if s.overdue, s.fenced = append(s.overdue, ex.key), s.fenced || fenced; !h.heard.After(ex.sent) {
			s.silent = max(s.silent, late)
		}
	}
	for d := range h.dials {
		judge(d.exchange, d.fenced, func() { d.cancel(metadata.ErrNoAnswer) })
	}
	for c := range h.conns {
		if ex, ok := c.oldest(); ok {
			judge(ex, c.client.Fenced, func() { c.closeFor(metadata.ErrNoAnswer) })
		}
	}
	return s
}

// giveUp ends a request so that it is sent again. A broker that has answered
// others meanwhile may merely be slow, and is given twice as long next time.
func (h *host) giveUp(ex exchange, end func()) {
	h.mu.Lock()
	if h.heard.After(ex.sent) || waitsForMembers(ex.key) {
		h.lost[ex.key]++
	}
	h.mu.Unlock()
	end()
}

// fence ends the connections and dials of fenced clients, and refuses new ones.
func (h *host) fence(why error) {
	h.mu.Lock()
	h.fault = why
	for d := range h.dials {
		if d.fenced {
			d.cancel(why)
		}
	}
	conns := slices.Collect(maps.Keys(h.conns))
	h.mu.Unlock()
	for _, c := range conns {
		if c.client.Fenced {
			c.closeFor(why)
		}
	}
}
