package sandbox_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/sandbox"
)

// parkedReader returns a reader of partition 0 that only a wake-up can serve in
// time, once its first fetch has found nothing.
func (f *fixture) parkedReader(opts ...kgo.Opt) *kgo.Client {
	f.t.Helper()
	fetches := f.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true})
	reader := f.newClient(append(opts, kgo.FetchMaxWait(time.Minute), readPartitionZero())...)
	check(f.t, fetches.Wait(f.ctx, 1))
	return reader
}

func readPartitionZero() kgo.Opt {
	return kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().AtStart()}})
}

func TestParkedFetchFollowsItsLeader(t *testing.T) {
	f := start(t, sandbox.Options{})
	reader := f.parkedReader()
	for n, to := range []int32{2, 3, 1} {
		arrived := f.seen(to, kmsg.Fetch)
		check(t, f.MoveLeader(topic, 0, to))
		f.await("a fetch from the new leader", func() bool { return len(arrived) > 0 })
		f.produce(n, n+1)
		f.consume(reader, n, n+1)
	}
}

func TestParkedFetchWakesForAnUnacknowledgedWrite(t *testing.T) {
	f := start(t, sandbox.Options{})
	reader := f.parkedReader()
	f.send(f.dial(1), produceRequest(0, 0))
	f.consume(reader, 0, 1)
}

func TestTransactionCommitsAcrossACoordinatorFailure(t *testing.T) {
	f := start(t, sandbox.Options{}, kgo.TransactionalID("ledger"))
	failing := f.Coordinator("ledger")
	check(t, f.client.BeginTransaction())
	f.produce(0, 2)
	check(t, f.Stop(failing))
	reader := f.parkedReader(kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	check(t, f.client.EndTransaction(f.ctx, kgo.TryCommit))
	f.consume(reader, 0, 2)
}

func TestEpochEndsAtTheLogEndUntilALaterOneIsWritten(t *testing.T) {
	f := start(t, sandbox.Options{})
	f.produce(0, 3)
	var req kadm.OffsetForLeaderEpochRequest
	req.Add(topic, 0, f.partition(1, 0).LeaderEpoch)
	expectEnd := func(when string) {
		t.Helper()
		ends, err := f.admin.OffsetForLeaderEpoch(f.ctx, req)
		check(t, err)
		check(t, ends[topic][0].Err)
		equal(t, when, ends[topic][0].EndOffset, 3)
	}

	check(t, f.MoveLeader(topic, 0, 2))
	expectEnd("after the move")
	check(t, f.Fake().DeleteRecords(topic, 0, -1))
	expectEnd("with the log emptied")
	f.produce(3, 5)
	expectEnd("after later writes")
}

func TestMinISRRefusesOnlyTheShortPartitionUnderAcksAll(t *testing.T) {
	f := start(t, sandbox.Options{Extra: []kfake.Opt{kfake.BrokerConfigs(map[string]string{"min.insync.replicas": "2"})}})
	check(t, f.DeleteTopic(topic))
	equal(t, "create", f.createAssigned(topic, []int32{1, 2}, []int32{1, 3}, []int32{1}), 0)
	check(t, f.Stop(2))

	codes := f.write(1, produceRequest(-1, 0, 1, 2))
	equal(t, "answers", len(codes), 3)
	equal(t, "short partition", codes[0], kerr.NotEnoughReplicas.Code)
	equal(t, "log ends", [3]int64{f.logEnd(0), f.logEnd(1), f.logEnd(2)}, [3]int64{0, 1, 1})
	equal(t, "acks=1", f.write(1, produceRequest(1, 0))[0], 0)

	_, err := f.admin.AlterTopicConfigs(f.ctx, []kadm.AlterConfig{{Name: "min.insync.replicas", Value: new("1")}}, topic)
	check(t, err)
	equal(t, "with the topic's minimum lowered", f.write(1, produceRequest(-1, 0))[0], 0)
}

func TestDroppedResponseIsAppliedOnce(t *testing.T) {
	f := start(t, sandbox.Options{})
	var attempts atomic.Int32
	cancel := f.Observe(func(_ int32, req kmsg.Request) {
		if req.Key() == kmsg.Produce.Int16() {
			attempts.Add(1)
		}
	})
	check(t, f.DropNextResponse(1, kmsg.Produce))
	f.produce(0, 1)
	cancel()
	f.produce(1, 2)
	equal(t, "observed attempts", attempts.Load(), 2)
	equal(t, "log end", f.logEnd(0), 2)
}

func TestFollowerInTheRackServesUntilItFails(t *testing.T) {
	f := start(t, sandbox.Options{FollowerFetch: true})
	f.produce(0, 2)
	var source batchSource
	reader := f.newClient(readPartitionZero(), kgo.Rack("c"), kgo.WithHooks(&source))
	f.consume(reader, 0, 2)
	equal(t, "source", source.Load(), 3)

	check(t, f.Stop(3))
	f.produce(2, 4)
	f.consume(reader, 2, 4)
	equal(t, "source with the follower gone", source.Load(), 1)
}

// batchSource is the broker that the last batch came from.
type batchSource struct{ atomic.Int32 }

func (s *batchSource) OnFetchBatchRead(b kgo.BrokerMetadata, _ string, _ int32, _ kgo.FetchBatchMetrics) {
	s.Store(b.NodeID)
}

func BenchmarkProduce(b *testing.B) {
	c, err := sandbox.Start(sandbox.Options{Extra: []kfake.Opt{kfake.BlackholeProduce(), kfake.SeedTopics(3, topic)}})
	check(b, err)
	defer c.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...), kgo.ProducerBatchCompression(kgo.NoCompression()))
	check(b, err)
	defer client.Close()

	value := make([]byte, 1000)
	b.SetBytes(int64(len(value)))
	for b.Loop() {
		client.Produce(b.Context(), &kgo.Record{Topic: topic, Value: value}, nil)
	}
	check(b, client.Flush(b.Context()))
}
