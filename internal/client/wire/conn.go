package wire

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/client/flow"
)

const (
	// maxTapped bounds the answers that are held whole for a Tap.
	maxTapped = 32 << 20
	// recordGap is how much longer the rest of an answer may take than its start.
	// TLS and tunnels pass bytes on in blocks, which are far apart on a thin line.
	recordGap = 3 * time.Second
	// longHeld is far more than a write takes while its replicas follow.
	longHeld = 2 * time.Second
)

// Tap is told of the requests that one client writes. Any field may be nil.
// A request shares memory with the client's buffer, and must not be kept.
type Tap struct {
	// Metadata may answer a request in the broker's place. With nil the
	// request is sent.
	Metadata func(*kmsg.MetadataRequest) *kmsg.MetadataResponse
	// Rewrite may change a request before Produce sees it, and with an error
	// keeps it back.
	Rewrite func(*kmsg.ProduceRequest) (changed bool, err error)
	// Produce is called before a request is sent, and with an error keeps it
	// back. The function that it returns sees the answer before the client does.
	Produce func(*kmsg.ProduceRequest) (func(*kmsg.ProduceResponse), error)
	// Group is called before each request about a group's membership, which kgo
	// tells nobody of. The function that it returns sees the answer.
	Group func(key kmsg.Key, addr string) func(kmsg.Response)
	Fetch *FetchTap
}

// FetchTap takes the answers to Fetch requests in kgo's place, up to a size. kgo
// is handed an answer that has only the throttle time.
type FetchTap struct {
	// Buffer returns the memory to read an answer into.
	Buffer func(size int) []byte
	// Take is given the answer, which points into that memory.
	Take func(*kmsg.FetchResponse)
}

// exchange is a request whose answer the client has yet to read.
type exchange struct {
	key    kmsg.Key
	sent   time.Time
	upload flow.Upload
	// queued is true where it was sent before the answer ahead of it had come, so that its time shows no round trip.
	queued bool
	// hold is how long a broker keeps the request as a matter of course, and
	// mayHold how much longer it can while nothing is wrong with the broker itself.
	hold, mayHold time.Duration
	// rewritten, where set, is sent in place of the request.
	rewritten []byte
	// local is the answer, where the request was never sent.
	local []byte
	// observe is shown the whole answer, and with an error withholds it. It may
	// put another into conn.ready.
	observe func(frame []byte) error
}

// conn follows the requests and answers on one connection. It relies on kgo
// writing one whole request a call, and reading only when an answer is owed.
type conn struct {
	net.Conn
	network *Network
	host    *host
	client  Client

	mu      sync.Mutex
	pending []exchange
	heard   time.Time
	begun   time.Time // of the answer that is arriving
	closed  error     // why, where we closed it

	// Only Write touches these.
	greeted   bool
	rawTokens bool // SASL before Kafka 1.0 is not framed as requests

	// Only Read touches these.
	in        *bufio.Reader
	ready     []byte // to hand over before reading on
	remaining int    // unread bytes of the current answer
}

// Write sends nothing that it cannot follow: a record would otherwise reach the
// log with no account of it.
func (c *conn) Write(frame []byte) (int, error) {
	ex, answered, err := c.parse(frame)
	if err != nil {
		return 0, c.broke(err)
	}
	if c.network.cfg.ReadOnly && !onlyReads(ex.key) {
		return 0, fault.ReadOnly("send " + ex.key.Name())
	}
	given := len(frame)
	if ex.rewritten != nil {
		frame, ex.rewritten = ex.rewritten, nil
	}
	if ex.sent = time.Now(); ex.local == nil {
		ex.upload = c.network.cfg.Line.Send(len(frame))
	}
	c.mu.Lock()
	ex.queued = len(c.pending) > 0
	c.pending = append(c.pending, ex)
	c.mu.Unlock()
	if ex.local != nil {
		return len(frame), nil
	}
	n, err := c.Conn.Write(frame)
	if err != nil || !answered {
		c.forgetNewest()
	}
	if err != nil {
		return min(n, given), c.broke(err)
	}
	return given, nil
}

func (c *conn) parse(frame []byte) (ex exchange, answered bool, err error) {
	req, err := parseRequest(frame)
	if err != nil && c.rawTokens {
		return exchange{key: kmsg.SASLAuthenticate}, true, nil
	} else if err != nil {
		return ex, false, err
	}
	tap, first := c.client.Tap, !c.greeted
	ex.key, answered, c.greeted = req.key, true, true
	switch req.key {
	case kmsg.ApiVersions:
		// kgo asks on every connection, which would cost each a round trip.
		if known := c.host.versions.Load(); known != nil && first {
			resp := *known
			ex.local = req.answer(&resp)
		}
		ex.observe = showing(req, c.host.learnVersions)
	case kmsg.SASLHandshake:
		c.rawTokens = req.version == 0
	case kmsg.SASLAuthenticate:
		ex.observe = showing(req, fault.TooManyConnects)
	case kmsg.Metadata:
		if msg := new(kmsg.MetadataRequest); tap.Metadata != nil && req.decode(msg) == nil {
			if resp := tap.Metadata(msg); resp != nil {
				ex.local = req.answer(resp)
			}
		}
	case kmsg.Produce:
		msg := new(kmsg.ProduceRequest)
		if err = req.decode(msg); err == nil && tap.Rewrite != nil {
			var changed bool
			if changed, err = tap.Rewrite(msg); changed {
				ex.rewritten = req.withBody(frame, msg)
			}
		}
		if err == nil && tap.Produce != nil {
			var see func(*kmsg.ProduceResponse)
			see, err = tap.Produce(msg)
			ex.observe = showing(req, func(resp *kmsg.ProduceResponse) error { see(resp); return nil })
		}
		ex.mayHold, answered = time.Duration(msg.TimeoutMillis)*time.Millisecond, msg.Acks != 0
	case kmsg.Fetch:
		msg := new(kmsg.FetchRequest)
		err = req.decode(msg)
		if ex.hold = time.Duration(msg.MaxWaitMillis) * time.Millisecond; msg.MinBytes == 0 {
			ex.hold = min(ex.hold, readAllowance)
		}
		if tap.Fetch != nil {
			ex.observe = showing(req, func(resp *kmsg.FetchResponse) error {
				tap.Fetch.Take(resp)
				c.ready = req.answer(&kmsg.FetchResponse{ThrottleMillis: resp.ThrottleMillis})
				return nil
			})
		}
	case kmsg.ShareFetch:
		msg := new(kmsg.ShareFetchRequest)
		err = req.decode(msg)
		ex.hold = time.Duration(msg.MaxWaitMillis) * time.Millisecond
	case kmsg.FindCoordinator, kmsg.JoinGroup, kmsg.SyncGroup, kmsg.Heartbeat, kmsg.ConsumerGroupHeartbeat, kmsg.ShareGroupHeartbeat:
		if tap.Group != nil {
			see := tap.Group(req.key, c.host.addr)
			ex.observe = showing(req, func(resp kmsg.Response) error { see(resp); return nil })
		}
	}
	return ex, answered, err
}

func (c *conn) Read(p []byte) (int, error) {
	if len(c.ready) == 0 && c.remaining == 0 {
		if err := c.nextAnswer(); err != nil {
			return 0, c.broke(err)
		}
	}
	if len(c.ready) > 0 {
		n := copy(p, c.ready)
		c.ready = c.ready[n:]
		return n, nil
	}
	n, err := c.readAnswer(p)
	return n, c.broke(err)
}

// nextAnswer waits for the start of the oldest answer owed.
func (c *conn) nextAnswer() error {
	ex, _ := c.oldest()
	if ex.local != nil {
		c.ready = ex.local
		c.finish()
		return nil
	}
	size, err := c.in.Peek(sizeLen)
	if err != nil {
		return err
	}
	if c.host.answered(ex); ex.key == kmsg.Produce && time.Since(ex.sent) > ex.upload.Allowance+longHeld {
		c.network.cfg.Released()
	}
	c.remaining = sizeLen + int(binary.BigEndian.Uint32(size))
	if ex.observe == nil || c.remaining > maxTapped {
		return nil
	}
	var frame []byte
	if ex.key == kmsg.Fetch {
		frame = c.client.Tap.Fetch.Buffer(c.remaining)
	} else {
		frame = make([]byte, c.remaining)
	}
	for n, more := 0, 0; n < len(frame); n += more {
		if more, err = c.readAnswer(frame[n:]); err != nil {
			return err
		}
	}
	if err = ex.observe(frame); err == nil && len(c.ready) == 0 {
		c.ready = frame
	}
	return err
}

// readAnswer reads no further than the end of the current answer.
func (c *conn) readAnswer(p []byte) (int, error) {
	n, err := c.in.Read(p[:min(len(p), c.remaining)])
	if n == 0 {
		return 0, err
	}
	now := time.Now()
	c.mu.Lock()
	c.heard, c.begun = now, cmp.Or(c.begun, now)
	begun := c.begun
	c.mu.Unlock()
	c.host.heardFrom(begun, now)
	if c.remaining -= n; c.remaining == 0 {
		c.finish()
	}
	return n, err
}

// oldest returns the first exchange pending. Brokers answer in order, so its
// time counts from when anything was last heard, if that is later.
func (c *conn) oldest() (exchange, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) == 0 {
		return exchange{}, false
	}
	ex := c.pending[0]
	if ex.sent = flow.Latest(ex.sent, c.heard); !c.begun.IsZero() {
		ex.hold += recordGap
	}
	return ex, true
}

func (c *conn) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.begun = (time.Time{}); len(c.pending) > 0 {
		c.network.cfg.Line.Done(c.pending[0].upload, c.pending[0].local == nil)
		c.pending = slices.Delete(c.pending, 0, 1)
	}
}

func (c *conn) forgetNewest() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.pending) - 1; last >= 0 {
		c.network.cfg.Line.Done(c.pending[last].upload, false)
		c.pending = c.pending[:last]
	}
}

// broke returns the error for kgo, first reporting it unless our own side
// caused it. kgo cancels a request by moving the deadline.
func (c *conn) broke(err error) error {
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	c.mu.Lock()
	closed := c.closed
	c.mu.Unlock()
	if closed != nil {
		return retriable{closed}
	}
	// The broker may come back as another version.
	if c.host.versions.Store(nil); c.client.Fenced {
		c.network.MarkFailed(c.host.addr, err)
	}
	if _, ours := errors.AsType[*fault.Error](err); ours {
		return retriable{err}
	}
	return err
}

func (c *conn) Close() error {
	c.closeFor(net.ErrClosed)
	return nil
}

func (c *conn) closeFor(why error) {
	c.mu.Lock()
	for _, ex := range c.pending {
		c.network.cfg.Line.Done(ex.upload, false)
	}
	c.closed, c.pending = cmp.Or(c.closed, why), nil
	c.mu.Unlock()
	c.host.remove(c)
	// A TLS goodbye would wait on a broker that has stopped reading.
	if wrapped, ok := c.Conn.(interface{ NetConn() net.Conn }); ok {
		wrapped.NetConn().Close()
	} else {
		c.Conn.Close()
	}
}
