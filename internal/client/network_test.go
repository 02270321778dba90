package client_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/sandbox"
	"ksteady/test/proc"
	"ksteady/test/proxy"
)

func expectNo(r *clienttest.Rig, kinds ...event.Kind) {
	r.T.Helper()
	for _, kind := range kinds {
		if found := r.EventsOf(kind); len(found) > 0 {
			r.T.Errorf("got %+v", found)
		}
	}
}

func expectGaveUp(t *testing.T, job *clienttest.Job, reason string) {
	t.Helper()
	if err := job.Wait(); err == nil || !strings.Contains(err.Error(), "gave up") || !strings.Contains(err.Error(), reason) {
		t.Errorf("ended with %v, want to give up with %q", err, reason)
	}
}

func TestOnlyAGoodAnswerEndsAStall(t *testing.T) {
	t.Parallel()
	for name, silence := range map[string]func(*clienttest.Rig, *proxy.Proxy){
		"every broker is frozen": func(r *clienttest.Rig, _ *proxy.Proxy) {
			for _, id := range r.IDs() {
				r.Must(r.Freeze(id))
			}
		},
		"no records pass": func(_ *clienttest.Rig, line *proxy.Proxy) {
			line.SetRule(func(key kmsg.Key, _ int16) proxy.Fate {
				if key == kmsg.Fetch || key == kmsg.Produce {
					return proxy.LoseAnswer
				}
				return proxy.Pass
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{ElectionDelay: time.Hour})
			line := r.Through(proxy.Line{})
			// That is long enough for a fetch to be given up on, and sent again.
			r.Config.RetryTimeout = 7 * time.Second
			p, c := r.Produce(produce.Options{}), r.Consume(consume.Options{})
			p.Deliver(0, 1, 2)
			c.Expect(0, 1, 2)
			silence(r, line)
			p.Send(0, 1, 2)
			expectGaveUp(t, p.Job, "")
			expectGaveUp(t, c.Job, "no answer")
			expectNo(r, event.Recovered)
		})
	}
}

// slowTo holds up each request of the kinds for four seconds.
func slowTo(r *clienttest.Rig, keys ...kmsg.Key) {
	r.Observe(func(_ int32, req kmsg.Request) {
		if slices.Contains(keys, kmsg.Key(req.Key())) {
			select {
			case <-time.After(4 * time.Second):
			case <-r.T.Context().Done():
			}
		}
	})
}

// ledByAnother returns a partition that the coordinator of key does not lead. It
// moves the one that it does lead elsewhere.
func ledByAnother(r *clienttest.Rig, key string) int32 {
	coordinator := r.Coordinator(key)
	r.Must(r.MoveLeader(topic, coordinator-1, coordinator%3+1))
	return coordinator - 1
}

func TestASlowBrokerThatLeadsNothingIsStillInUse(t *testing.T) {
	t.Parallel()
	t.Run("group coordinator", func(t *testing.T) {
		r := clienttest.New(t, sandbox.Options{})
		r.Produce(produce.Options{}).Deliver(ledByAnother(r, "g"))
		slowTo(r, kmsg.OffsetCommit)
		commits := r.Count(kmsg.OffsetCommit, 0)
		r.Must(r.Consume(consume.Options{Group: consume.GroupOptions{Name: "g"}, Limit: 1}).Wait())
		if n := commits.Load(); n != 1 {
			t.Errorf("it took %d commits", n)
		}
	})
	t.Run("transaction coordinator", func(t *testing.T) {
		r := clienttest.New(t, sandbox.Options{})
		partition := ledByAnother(r, "x")
		slowTo(r, kmsg.EndTxn)
		ends := r.Count(kmsg.EndTxn, 0)
		p := r.Produce(produce.Options{Transaction: true, TransactionID: "x", TransactionTimeout: time.Minute})
		p.Deliver(partition)
		p.Stop()
		if err := p.Wait(); err != nil || ends.Load() != 1 {
			t.Errorf("ended with %v after %d requests to commit", err, ends.Load())
		}
	})
	t.Run("follower in the rack", func(t *testing.T) {
		r := clienttest.New(t, sandbox.Options{FollowerFetch: true})
		r.Must(r.MoveLeader(topic, 1, 3))
		r.Produce(produce.Options{}).Deliver(0)
		r.Observe(func(broker int32, req kmsg.Request) {
			if broker == 2 && req.Key() == int16(kmsg.Fetch) {
				<-time.After(4 * time.Second)
			}
		})
		// A busy machine can make the follower late for a probe too, and it is then rightly left.
		for range 3 {
			atLeader := r.Count(kmsg.Fetch, 1)
			r.Must(r.Consume(consume.Options{Rack: "b", Partitions: []int32{0}, Limit: 1}).Wait())
			if atLeader.Load() == 1 {
				return
			}
		}
		t.Error("each read went back to the leader")
	})
}

func TestAMemberThatCannotReachItsCoordinatorGivesUp(t *testing.T) {
	t.Parallel()
	for protocol, key := range map[consume.Protocol]kmsg.Key{consume.Classic: kmsg.Heartbeat, consume.ServerSide: kmsg.ConsumerGroupHeartbeat} {
		t.Run(string(protocol), func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			r.Through(proxy.Line{}).LoseAnswers(key, -1)
			// A stall is told later on a line that seems slow, so that takes a member with no timeout.
			r.Consume(consume.Options{Group: consume.GroupOptions{Name: "patient", Protocol: protocol}})
			r.Config.RetryTimeout = 2 * time.Second
			c := r.Consume(consume.Options{Group: consume.GroupOptions{Name: "g", Protocol: protocol}})
			expectGaveUp(t, c.Job, "coordinator")
			r.Event(event.Stalled, "coordinator")
		})
	}
}

func TestALostAnswerFromTheCoordinatorIsAskedForAgain(t *testing.T) {
	t.Parallel()
	for _, key := range []kmsg.Key{kmsg.FindCoordinator, kmsg.JoinGroup, kmsg.SyncGroup, kmsg.OffsetFetch, kmsg.OffsetCommit} {
		t.Run(key.Name(), func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			p := r.Produce(produce.Options{})
			p.Deliver(0)
			lost := r.Through(proxy.Line{}).LoseAnswers(key, 1)
			// Left to kgo, the wait would be a minute.
			r.Config.RetryTimeout = 30 * time.Second
			opts := consume.Options{Group: consume.GroupOptions{Name: "g", Protocol: consume.Classic}, Limit: 1}
			c := r.Consume(opts)
			r.Must(c.Wait())
			if c.Expect(0); lost.Load() != 1 {
				t.Fatal("no answer was lost")
			}
			p.Deliver(0)
			r.Consume(opts).Expect(1)
		})
	}
}

func TestADistantClusterRaisesNoAlarm(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Through(proxy.Line{RoundTrip: 300 * time.Millisecond, Jitter: 30 * time.Millisecond})
	c := r.Consume(consume.Options{Group: consume.GroupOptions{Name: "g"}})
	r.Produce(produce.Options{}).Deliver(0, 1, 2)
	c.Expect(0, 1, 2)
	c.Finish()
	expectNo(r, event.Stalled, event.Stale, event.Warning)
}

func TestRecordsPassWhereConnectionsAreReset(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	line := r.Through(proxy.Line{RoundTrip: 10 * time.Millisecond})
	p, c := r.Produce(produce.Options{}), r.Consume(consume.Options{})
	for range 10 {
		written := r.Logged()
		p.Send(0, 1, 2)
		proc.Until(t, "a record is in the log", func() bool { return r.Logged() > written })
		line.ResetAll()
	}
	p.Deliver()
	c.Expect(clienttest.UpTo(30)...)
}

// Until a large request has been answered, the line may be so thin that it takes minutes.
func TestALargeRecordHidesNoFault(t *testing.T) {
	t.Parallel()
	for name, frozen := range map[string][]int32{"the leader": {1}, "every broker": {1, 2, 3}} {
		t.Run(name+" freezes", func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			r.Through(proxy.Line{RoundTrip: 80 * time.Millisecond})
			r.Config.RetryTimeout = 5 * time.Second
			p := r.Produce(produce.Options{})
			p.Deliver(0)
			for _, id := range frozen {
				r.Must(r.Freeze(id))
			}
			if p.Padding = 1_000_000; len(frozen) == 1 {
				p.Deliver(0)
			} else {
				p.Send(0)
				expectGaveUp(t, p.Job, "no answer")
			}
		})
	}
}

func TestALargeRecordOnAThinLineRaisesNoAlarm(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Through(proxy.Line{RoundTrip: 50 * time.Millisecond, Bits: 1_000_000})
	p := r.Produce(produce.Options{})
	p.Padding = 900_000
	p.Deliver(0)
	expectNo(r, event.Stalled, event.Stale)
}
