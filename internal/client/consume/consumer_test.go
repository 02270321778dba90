package consume_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

func TestMain(m *testing.M) { clienttest.Main(m) }

const topic = clienttest.Topic

func TestAnOffsetOutOfRangeIsNeverSilent(t *testing.T) {
	t.Parallel()
	for policy, to := range map[consume.OutOfRange]int64{consume.ResetEarliest: 3, consume.ResetLatest: 5, consume.ResetFail: -1} {
		t.Run(string(policy), func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			p, group := r.Produce(produce.Options{}), consume.GroupOptions{Name: "g"}
			p.Deliver(0, 0, 0, 0, 0)
			r.Must(r.Consume(consume.Options{Group: group, Limit: 1}).Wait())
			r.Must(r.Fake().DeleteRecords(topic, 0, 3))

			c := r.Consume(consume.Options{Group: group, OutOfRange: policy})
			if policy == consume.ResetFail {
				if err := c.Wait(); err == nil || !strings.Contains(err.Error(), "t/0: offset 1 is outside the log") {
					t.Errorf("ended with %v", err)
				}
				return
			}
			if e := r.Event(event.OffsetReset, ""); e.From.Int() != 1 || e.To.Int() != to {
				t.Errorf("reset from %d to %d", e.From.Int(), e.To.Int())
			}
			p.Deliver(0)
			c.Expect(clienttest.UpTo(6)[to:]...)
			if resets := r.EventsOf(event.OffsetReset); len(resets) != 1 {
				t.Errorf("%d resets", len(resets))
			}
		})
	}
}

func TestATruncationIsNeverSilent(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Config.MaxAge = 200 * time.Millisecond
	p, c := r.Produce(produce.Options{}), r.Consume(consume.Options{})
	p.Deliver(0, 0, 0)
	c.Expect(0, 1, 2)
	r.Fake().ControlKey(int16(kmsg.OffsetForLeaderEpoch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		asked := req.(*kmsg.OffsetForLeaderEpochRequest).Topics[0].Partitions[0]
		resp.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{
			{LeaderEpoch: asked.LeaderEpoch, EndOffset: 1},
		}}}
		return resp, nil, true
	})
	r.Must(r.MoveLeader(topic, 0, 2))
	if e := r.Event(event.Truncated, ""); e.From.Int() != 3 || e.To.Int() != 1 {
		t.Errorf("truncated from %d to %d", e.From.Int(), e.To.Int())
	}
	c.Expect(0, 1, 1, 2, 2)
}

func TestADeadClusterIsNotAQuietTopic(t *testing.T) {
	t.Parallel()
	for name, kill := range map[string]func(*clienttest.Rig, int32) error{"killed": (*clienttest.Rig).Kill, "frozen": (*clienttest.Rig).Freeze} {
		t.Run(name, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			// A stall is told later on a line that seems slow, so that takes a reader with no timeout.
			r.Consume(consume.Options{IdleTimeout: time.Hour})
			r.Config.RetryTimeout = 2 * time.Second
			c := r.Consume(consume.Options{IdleTimeout: time.Hour})
			for _, id := range r.IDs() {
				r.Must(kill(r, id))
			}
			if err := c.Wait(); err == nil || !strings.Contains(err.Error(), "gave up") {
				t.Errorf("ended with %v", err)
			}
			r.Event(event.Stalled, "")
			r.Event(event.GaveUp, "")
		})
	}
}

func TestAPermanentFetchFaultEndsTheRead(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Refuse(kmsg.Fetch, kerr.TopicAuthorizationFailed, -1)
	if err := r.Consume(consume.Options{}).Wait(); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("ended with %v", err)
	}
}

func TestFollowerFetching(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*clienttest.Rig){
		"the replica goes offline": func(r *clienttest.Rig) { r.Must(r.Kill(2)) },
		"the replica freezes":      func(r *clienttest.Rig) { r.Must(r.Freeze(2)) },
		"the preference expires":   func(*clienttest.Rig) {},
		"the replica is out of range": func(r *clienttest.Rig) {
			r.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Nodes: []int32{2}, Err: kerr.OffsetOutOfRange})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{FollowerFetch: true})
			p := r.Produce(produce.Options{})
			if name == "the preference expires" {
				r.Config.MaxIdle = 200 * time.Millisecond
			}
			atFollower := r.Count(kmsg.Fetch, 2)
			c := r.Consume(consume.Options{Rack: "b", Partitions: []int32{0}})
			p.Deliver(0)
			if c.Expect(0); atFollower.Load() == 0 {
				t.Fatal("the follower was not used")
			}
			atLeader := r.Count(kmsg.Fetch, 1)
			fault(r)
			p.Deliver(0)
			c.Expect(0, 1)
			proc.Until(t, "the leader is asked", func() bool { return atLeader.Load() > 0 })
			if resets := r.EventsOf(event.OffsetReset); len(resets) > 0 {
				t.Errorf("reset: %+v", resets)
			}
		})
	}
}

func TestGroupFaultsPass(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]kfake.Fault{
		"a rebalance during the join":  {Keys: []kmsg.Key{kmsg.SyncGroup}, Err: kerr.RebalanceInProgress},
		"an unknown member":            {Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.UnknownMemberID},
		"an unknown member of KIP-848": {Keys: []kmsg.Key{kmsg.ConsumerGroupHeartbeat}, Err: kerr.UnknownMemberID},
		"a moved coordinator":          {Keys: []kmsg.Key{kmsg.JoinGroup, kmsg.OffsetCommit}, Err: kerr.NotCoordinator, Count: 3},
	} {
		t.Run(name, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			group := consume.GroupOptions{Name: "g"}
			if strings.Contains(name, "848") {
				group.Protocol = consume.ServerSide
			}
			hits, p := r.Fake().Fault(fault), r.Produce(produce.Options{})
			p.Deliver(0, 1, 2)
			c := r.Consume(consume.Options{Group: group})
			r.Must(hits.Wait(t.Context(), 1))
			p.Deliver(0, 1, 2)
			c.Expect(clienttest.UpTo(6)...)
			c.Finish()
		})
	}
}

func TestMembersShareWithoutRepeats(t *testing.T) {
	t.Parallel()
	for _, protocol := range []consume.Protocol{consume.Classic, consume.ServerSide} {
		t.Run(string(protocol), func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{Extra: []kfake.Opt{kfake.BrokerConfigs(map[string]string{"group.consumer.heartbeat.interval.ms": "200"})}})
			opts := consume.Options{Group: consume.GroupOptions{Name: "g", Protocol: protocol}}
			p, first := r.Produce(produce.Options{}), r.Consume(opts)
			p.Deliver(0, 1, 2)
			first.Expect(0, 1, 2)
			second := r.Consume(opts)
			proc.Until(t, "both have partitions", func() bool { return len(r.EventsOf(event.Assigned)) == 2 })
			p.Deliver(0, 1, 2)
			proc.Until(t, "all is read", func() bool { return len(first.Read())+len(second.Read()) >= 6 })
			first.Finish()
			second.Finish()
			if a, b := first.Read(), second.Read(); len(a)+len(b) != 6 || len(b) == 0 || b[0] < 3 {
				t.Errorf("read %v and %v", a, b)
			}
		})
	}
}

func TestAMemberThatJoinsMeanwhileStopsAMove(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Produce(produce.Options{}).Deliver(0, 1, 2)
	group := consume.GroupOptions{Name: "g"}
	r.Consume(consume.Options{Group: group}).Expect(0, 1, 2)
	r.Fake().ControlKey(int16(kmsg.DescribeGroups), func(req kmsg.Request) (kmsg.Response, error, bool) {
		resp := req.ResponseKind().(*kmsg.DescribeGroupsResponse)
		resp.Groups = []kmsg.DescribeGroupsResponseGroup{{Group: "g", State: "Empty"}}
		return resp, nil, true
	})
	mover := r.Consume(consume.Options{Group: group, Start: consume.Position{Kind: consume.AtStart}})
	if err := mover.Wait(); err == nil || !strings.Contains(err.Error(), "has other members") || len(mover.Read())+len(r.EventsOf(event.CommitMoved)) > 0 {
		t.Errorf("ended with %v after reading %v", err, mover.Read())
	}
}

func TestAForeignAssignmentIsDroppedWithAWarning(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Must(r.CreateTopic("foreign", 1, nil))
	assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{
		{Topic: topic, Partitions: []int32{0}}, {Topic: "foreign", Partitions: []int32{0}},
	}}
	r.Fake().ControlKey(int16(kmsg.SyncGroup), func(req kmsg.Request) (kmsg.Response, error, bool) {
		req.(*kmsg.SyncGroupRequest).GroupAssignment[0].MemberAssignment = assignment.AppendTo(nil)
		return nil, nil, false
	})
	var fetched atomic.Bool
	foreign := r.Fake().TopicInfo("foreign").TopicID
	r.Observe(func(_ int32, req kmsg.Request) {
		if fetch, ok := req.(*kmsg.FetchRequest); ok && len(fetch.Topics) > 0 && (len(fetch.Topics) > 1 || fetch.Topics[0].TopicID == foreign) {
			fetched.Store(true)
		}
	})
	r.Produce(produce.Options{}).Deliver(0)
	r.Consume(consume.Options{Group: consume.GroupOptions{Name: "g"}}).Expect(0)
	if e := r.Event(event.Warning, "not subscribed"); e.Topic != "foreign" || fetched.Load() {
		t.Errorf("warned of %q; fetched it: %v", e.Topic, fetched.Load())
	}
}

func TestAStartThatIsNeverFoundIsAStall(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		key  kmsg.Key
		err  *kerr.Error
		opts consume.Options
	}{
		"no offsets":     {kmsg.ListOffsets, kerr.NotLeaderForPartition, consume.Options{}},
		"no commits":     {kmsg.OffsetFetch, kerr.UnstableOffsetCommit, consume.Options{Group: consume.GroupOptions{Name: "g"}}},
		"no share group": {kmsg.ShareGroupHeartbeat, kerr.CoordinatorNotAvailable, consume.Options{ShareGroup: "s", Uncommitted: true, WaiveBacklog: true}},
	} {
		t.Run(name, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			r.Config.RetryTimeout, c.opts.IdleTimeout = 1500*time.Millisecond, time.Second
			r.Refuse(c.key, c.err, -1)
			if err := r.Consume(c.opts).Wait(); err == nil || !strings.Contains(err.Error(), "gave up") {
				t.Errorf("ended with %v", err)
			}
		})
	}
}

func TestABoundedReadEndsWhenTheLogHasShrunk(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Produce(produce.Options{}).Deliver(0, 0)
	var ends atomic.Int64
	r.Fake().ControlKey(int16(kmsg.ListOffsets), func(req kmsg.Request) (kmsg.Response, error, bool) {
		// The read begins by asking for the last stable offset and the high watermark.
		if r.Fake().KeepControl(); req.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp != inspect.Latest || ends.Add(1) > 2 {
			return nil, nil, false
		}
		resp := req.ResponseKind().(*kmsg.ListOffsetsResponse)
		resp.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: 8}}}}
		return resp, nil, true
	})
	r.Must(r.Consume(consume.Options{Partitions: []int32{0}, End: consume.Position{Kind: consume.AtEnd}}).Wait())
	r.Event(event.Truncated, "offsets 2 to 7 were gone")
}

func TestLimitedShareReadsSkipNothing(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Fake().SetGroupConfigs("s", map[string]string{"share.auto.offset.reset": "earliest", "share.isolation.level": "read_committed"})
	r.Produce(produce.Options{}).Deliver(0, 0, 0, 0, 0, 0, 0, 0)
	for want := range 8 {
		c := r.Consume(consume.Options{ShareGroup: "s", Limit: 1})
		c.Expect(want)
		r.Must(c.Wait())
	}
}

func TestATopicThatABrokerLeavesOutIsNotReadTwice(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Must(r.DeleteTopic(topic))
	r.Must(r.HoldMetadata(2, true))
	r.Must(r.HoldMetadata(3, true))
	r.Must(r.CreateTopic(topic, 1, nil))
	r.Config.MaxAge, r.Config.Seeds = 100*time.Millisecond, r.Config.Seeds[:1]
	r.Produce(produce.Options{}).Deliver(0, 0)

	cluster, err := client.Connect(t.Context(), r.Config, metadata.Everything())
	r.Must(err)
	t.Cleanup(cluster.Close)
	consumer, err := consume.New(t.Context(), cluster, consume.Options{})
	r.Must(err)
	c := r.RunConsumer(consumer)
	c.Expect(0, 1)
	cluster.Avoid([]string{r.Addr(1)})
	proc.Until(t, "the topic is dropped", func() bool { return consumer.Partitions() == 0 })
	r.Must(r.HoldMetadata(2, false))
	r.Must(r.HoldMetadata(3, false))
	p := r.Produce(produce.Options{})
	p.Sent = 2
	p.Send(0)
	c.Expect(0, 1, 2)
}

func TestWhatAnOldClusterLacksIsRefused(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{Extra: []kfake.Opt{kfake.MaxVersions(kversion.V2_0_0())}})
	c := r.Connect(topic)
	_, zstd := produce.New(t.Context(), c, produce.Options{Codec: produce.Zstd})
	refusals := []error{zstd}
	for _, opts := range []consume.Options{{ShareGroup: "s"}, {Group: consume.GroupOptions{Name: "g", Protocol: consume.ServerSide}}, {Group: consume.GroupOptions{Name: "g", InstanceID: "i"}}} {
		_, err := consume.New(t.Context(), c, opts)
		refusals = append(refusals, err)
	}
	for i, err := range refusals {
		if !strings.Contains(hint.Of(err), "needs Kafka") {
			t.Errorf("feature %d gave %v", i, err)
		}
	}
}
