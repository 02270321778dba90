package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"ksteady/internal/client/flow"
	"ksteady/internal/metadata"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ends is a connection through a Network, on synctest's clock, and the
// broker's end of it.
type ends struct {
	t              *testing.T
	network        *Network
	client, broker net.Conn
	suspicions     int
	releases       int
}

const addr = "broker:1"

func connected(t *testing.T, tap Tap, test func(*ends)) {
	synctest.Test(t, func(t *testing.T) {
		e := &ends{t: t}
		e.network = NewNetwork(t.Context(), Config{
			Line: new(flow.Line),
			Dial: func(context.Context, string) (ours net.Conn, _ error) {
				ours, e.broker = net.Pipe()
				return ours, nil
			},
			Probe:    func(ctx context.Context, _ string) error { <-ctx.Done(); return ctx.Err() },
			Suspect:  func() { e.suspicions++ },
			Released: func() { e.releases++ },
		})
		e.network.cfg.Line.Sample(time.Millisecond)
		var err error
		if e.client, err = e.network.Dial(t.Context(), addr, Client{Fenced: true, Tap: tap}); err != nil {
			t.Fatal(err)
		}
		defer e.client.Close()
		test(e)
	})
}

func (e *ends) readFrame(from net.Conn) []byte {
	e.t.Helper()
	frame := make([]byte, sizeLen)
	_, err := io.ReadFull(from, frame)
	if err == nil {
		frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
		_, err = io.ReadFull(from, frame[sizeLen:])
	}
	if err != nil {
		e.t.Fatal(err)
	}
	return frame
}

func write(to net.Conn, frame []byte) {
	go func() { _, _ = to.Write(frame) }() // a failure shows at the reading end
	synctest.Wait()
}

// send writes msg, and returns it as the broker gets it.
func (e *ends) send(msg kmsg.Request) *request {
	msg.SetVersion(msg.MaxVersion())
	write(e.client, kmsg.NewRequestFormatter().AppendRequest(nil, msg, 1))
	req, _ := parseRequest(e.readFrame(e.broker))
	synctest.Wait()
	return &req
}

func TestALocalAnswerWaitsItsTurn(t *testing.T) {
	tap := Tap{Metadata: func(req *kmsg.MetadataRequest) *kmsg.MetadataResponse {
		return &kmsg.MetadataResponse{Version: req.Version}
	}}
	connected(t, tap, func(e *ends) {
		heartbeat := e.send(new(kmsg.HeartbeatRequest))
		write(e.client, kmsg.NewRequestFormatter().AppendRequest(nil, &kmsg.MetadataRequest{Version: 12}, 2))
		write(e.broker, heartbeat.answer(new(kmsg.HeartbeatResponse)))
		for want := uint32(1); want <= 2; want++ {
			if got := binary.BigEndian.Uint32(e.readFrame(e.client)[sizeLen:]); got != want {
				e.t.Errorf("answer %d came in place of %d", got, want)
			}
		}
	})
}

func (e *ends) inspectAfter(d time.Duration, role Role) Health {
	time.Sleep(d)
	e.network.Inspect(map[string]Role{addr: role})
	return e.network.Health(addr)
}

func (e *ends) connections() int {
	h := e.network.host(addr)
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.conns)
}

// answerElsewhere has the broker answer a request on another connection.
func (e *ends) answerElsewhere() {
	other := *e
	var err error
	dial := e.network.cfg.Dial
	e.network.cfg.Dial = func(context.Context, string) (ours net.Conn, _ error) {
		ours, other.broker = net.Pipe()
		return ours, nil
	}
	if other.client, err = e.network.Dial(e.t.Context(), addr, Client{}); err != nil {
		e.t.Fatal(err)
	}
	defer other.client.Close()
	e.network.cfg.Dial = dial
	write(other.broker, other.send(new(kmsg.HeartbeatRequest)).answer(new(kmsg.HeartbeatResponse)))
	other.readFrame(other.client)
}

func TestOnlyASilentBrokerThatNoLongerLeadsIsFenced(t *testing.T) {
	connected(t, Tap{}, func(e *ends) {
		e.send(&kmsg.FetchRequest{MaxWaitMillis: 500})
		if h := e.inspectAfter(500*time.Millisecond, Follower); e.suspicions > 0 || h.Fault != nil {
			e.t.Error("a parked fetch raised suspicion")
		}
		if h := e.inspectAfter(3*time.Second, Leader); h.Fault != nil || len(h.Overdue) != 1 {
			e.t.Error("it counts as silent before it has had time to answer a probe")
		}
		if h := e.inspectAfter(time.Second, Leader); e.suspicions == 0 || h.Fault == nil || e.connections() != 1 {
			e.t.Error("a slow leader should be suspected, and kept")
		}
		e.inspectAfter(0, Follower)
		if _, err := e.network.Dial(e.t.Context(), addr, Client{Fenced: true}); err == nil || e.connections() != 0 {
			e.t.Error("it is still connected, or can be dialled")
		}
	})
}

func TestABrokerThatAnswersOthersIsSlowAndThenHasLostTheAnswer(t *testing.T) {
	connected(t, Tap{}, func(e *ends) {
		e.send(new(kmsg.OffsetCommitRequest))
		time.Sleep(time.Second)
		e.answerElsewhere()
		if h := e.inspectAfter(3*time.Second, Follower); h.Fault != nil || !slices.Equal(h.Overdue, []kmsg.Key{kmsg.OffsetCommit}) || e.connections() != 1 {
			e.t.Errorf("after 4s: %+v", h)
		}
		e.inspectAfter(2*time.Second, Follower)
		if _, err := e.client.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) || !errors.Is(Cause(err), metadata.ErrNoAnswer) {
			e.t.Errorf("after 6s a read gives %v", err)
		}
		e.client, _ = e.network.Dial(e.t.Context(), addr, Client{Fenced: true})
		defer e.client.Close()
		e.send(new(kmsg.OffsetCommitRequest))
		if e.inspectAfter(9*time.Second, Leader); e.connections() != 1 {
			e.t.Error("it was given no longer the second time")
		}
	})
}

func TestAnAnswerWhoseBytesMoveIsNeverOverdue(t *testing.T) {
	connected(t, Tap{}, func(e *ends) {
		e.send(new(kmsg.FetchRequest))
		go func() { _, _ = io.Copy(io.Discard, e.client) }()
		write(e.broker, []byte{0, 0, 1, 0})
		for range 255 {
			if h := e.inspectAfter(2*time.Second, Leader); h.Fault != nil || len(h.Overdue) > 0 {
				e.t.Fatalf("%+v", h)
			}
			write(e.broker, []byte{0})
		}
	})
}

func TestAThrottledBrokerIsNotOverdue(t *testing.T) {
	connected(t, Tap{}, func(e *ends) {
		e.send(&kmsg.ProduceRequest{Acks: -1})
		e.network.Throttled(addr, time.Now().Add(time.Minute))
		if h := e.inspectAfter(time.Minute, Leader); h.Fault != nil || !h.Throttled {
			e.t.Errorf("%+v", h)
		}
	})
}

func TestARequestThatCannotBeFollowedIsNotSent(t *testing.T) {
	whole := kmsg.NewRequestFormatter().AppendRequest(nil, &kmsg.ProduceRequest{Version: 7, Acks: -1}, 1)
	cut := slices.Clone(whole[:len(whole)-2])
	cut[sizeLen-1] -= 2
	refuse := Tap{Produce: func(*kmsg.ProduceRequest) (func(*kmsg.ProduceResponse), error) { return nil, errors.New("no") }}
	for name, c := range map[string]struct {
		tap   Tap
		frame []byte
	}{"part of a frame": {Tap{}, whole[:9]}, "two frames": {Tap{}, slices.Concat(whole, whole)}, "a short body": {Tap{}, cut}, "the tap says no": {refuse, whole}} {
		connected(t, c.tap, func(e *ends) {
			// Nobody reads at the broker's end, so a write that went out would block.
			if n, err := e.client.Write(c.frame); n != 0 || err == nil || e.network.Health(addr).Fault == nil {
				e.t.Errorf("%s: wrote %d bytes, with %v", name, n, err)
			}
		})
	}
}

func TestATappedFetchLeavesTheClientOnlyItsThrottleTime(t *testing.T) {
	var taken *kmsg.FetchResponse
	tap := Tap{Fetch: &FetchTap{
		Buffer: func(size int) []byte { return make([]byte, size) },
		Take:   func(resp *kmsg.FetchResponse) { taken = resp },
	}}
	connected(t, tap, func(e *ends) {
		fetch := e.send(kmsg.NewPtrFetchRequest())
		write(e.broker, fetch.answer(&kmsg.FetchResponse{ThrottleMillis: 7, SessionID: 9}))
		if got := e.readFrame(e.client); !slices.Equal(got, fetch.answer(&kmsg.FetchResponse{ThrottleMillis: 7})) || taken.SessionID != 9 {
			e.t.Errorf("the client read %x, and the tap took %+v", got, taken)
		}
	})
}

func TestOnlyAWriteThatWasLongHeldCountsAsReleased(t *testing.T) {
	connected(t, Tap{}, func(e *ends) {
		for _, c := range []struct {
			req  kmsg.Request
			held time.Duration
			want int
		}{{&kmsg.ProduceRequest{Acks: -1}, time.Second, 0}, {new(kmsg.JoinGroupRequest), 9 * time.Second, 0}, {&kmsg.ProduceRequest{Acks: -1}, 9 * time.Second, 1}} {
			sent := e.send(c.req)
			time.Sleep(c.held)
			write(e.broker, sent.answer(c.req.ResponseKind()))
			if e.readFrame(e.client); e.releases != c.want {
				e.t.Errorf("%d releases after %T was held for %v", e.releases, c.req, c.held)
			}
		}
	})
}

func TestAnAnswerRightBehindAnotherShowsNoRoundTrip(t *testing.T) {
	connected(t, Tap{}, func(e *ends) {
		first, second := e.send(new(kmsg.MetadataRequest)), e.send(new(kmsg.MetadataRequest))
		time.Sleep(time.Millisecond)
		for _, req := range []*request{first, second} {
			write(e.broker, req.answer(new(kmsg.MetadataResponse)))
			e.readFrame(e.client)
		}
		if got := e.network.cfg.Line.RoundTrip(); got != time.Millisecond {
			e.t.Errorf("the round trip is %v", got)
		}
	})
}
