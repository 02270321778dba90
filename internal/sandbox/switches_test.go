package sandbox_test

import (
	"errors"
	"net"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/sandbox"
)

func TestRollingRestartLosesAndRepeatsNothing(t *testing.T) {
	f := start(t, sandbox.Options{ElectionDelay: soon, CatchUp: soon})
	member := f.newClient(kgo.ConsumeTopics(topic), kgo.ConsumerGroup("readers"))
	n := 0
	exchange := func() {
		f.produce(n, n+5)
		f.consume(member, n, n+5)
		// kgo gives up on a dead coordinator that has not been fenced yet.
		f.await("a commit", func() bool { return member.CommitUncommittedOffsets(f.ctx) == nil })
		n += 5
	}
	exchange()
	for _, takeDown := range []func(int32) error{f.Stop, f.Kill} {
		for _, id := range f.IDs() {
			check(t, takeDown(id))
			exchange()
			check(t, f.Restart(id))
			f.await("a full ISR", func() bool { return len(f.partition(id%3+1, 0).ISR) == 3 })
		}
	}
	equal(t, "log end", f.logEnd(0), int64(n))
}

func TestWritesInFlightAcrossFreezesLandOnce(t *testing.T) {
	const perRound = 200
	f := start(t, sandbox.Options{ElectionDelay: soon, CatchUp: soon})
	n := 0
	for range f.IDs() {
		leader := f.Leader(topic, 0)
		for i := range perRound {
			if i == perRound/2 {
				check(t, f.Freeze(leader))
			}
			f.client.Produce(f.ctx, kgo.StringRecord(strconv.Itoa(n)), nil)
			n++
		}
		f.await("fencing", func() bool { return f.Leader(topic, 0) != leader })
		check(t, f.Thaw(leader))
		check(t, f.client.Flush(f.ctx))
		f.await("a full ISR", func() bool { return len(f.partition(leader, 0).ISR) == 3 })
	}
	equal(t, "log end", f.logEnd(0), int64(n))
	f.consume(f.newClient(readPartitionZero()), 0, n)
}

func TestStopMovesLeadersAndRestartLeavesThem(t *testing.T) {
	f := start(t, sandbox.Options{ElectionDelay: never, CatchUp: soon})
	before := f.partition(2, 0)
	equal(t, "first leader", before.Leader, 1)

	check(t, f.Stop(1))
	p := f.partition(2, 0)
	equal(t, "leader", p.Leader, 2)
	equal(t, "epoch", p.LeaderEpoch, before.LeaderEpoch+1)
	equalIDs(t, "replicas", p.Replicas, 1, 2, 3)
	equalIDs(t, "ISR", p.ISR, 2, 3)
	equalIDs(t, "offline", p.OfflineReplicas, 1)
	equalIDs(t, "brokers", f.listed(2), 2, 3)
	equal(t, "epoch where only the ISR changed", f.partition(2, 1).LeaderEpoch, before.LeaderEpoch)
	f.expectRefused(1)

	check(t, f.Restart(1))
	f.await("a full ISR", func() bool { return len(f.partition(1, 0).ISR) == 3 })
	equal(t, "leader after the restart", f.Leader(topic, 0), 2)
	f.ElectPreferred()
	equal(t, "leader after the election", f.Leader(topic, 0), 1)
}

func TestRestartedBrokerIsListedBeforeItIsInSync(t *testing.T) {
	f := start(t, sandbox.Options{ElectionDelay: never, CatchUp: never})
	check(t, f.Kill(1))
	check(t, f.Restart(1))
	f.ElectPreferred()

	equalIDs(t, "brokers", f.listed(1), 1, 2, 3)
	p := f.partition(1, 0)
	equal(t, "leader", p.Leader, 2)
	equalIDs(t, "ISR", p.ISR, 2, 3)
	equalIDs(t, "offline", p.OfflineReplicas)
}

func TestKilledBrokerResetsAndStillLeads(t *testing.T) {
	f := start(t, sandbox.Options{ElectionDelay: never})
	conn := f.dial(1)
	f.await("the accept", func() bool { return f.Connections(1) == 1 })

	check(t, f.Kill(1))
	_, err := conn.Read(make([]byte, 1))
	expectError(t, err, syscall.ECONNRESET)
	f.expectRefused(1)
	equalIDs(t, "brokers", f.listed(2), 1, 2, 3)
	equal(t, "leader", f.partition(2, 0).Leader, 1)
}

func TestThawedBrokerRefusesTheWriteItReadsLate(t *testing.T) {
	f := start(t, sandbox.Options{ElectionDelay: soon})
	check(t, f.Advertise(2, "localhost:9"))
	check(t, f.Freeze(1))
	conn := f.dial(1)
	req := produceRequest(-1, 0)
	f.send(conn, req)
	f.await("fencing", func() bool { return f.Leader(topic, 0) == 2 })

	check(t, conn.SetReadDeadline(time.Now().Add(soon)))
	_, err := conn.Read(make([]byte, 1))
	expectError(t, err, os.ErrDeadlineExceeded)

	check(t, f.Thaw(1))
	resp := &kmsg.ProduceResponse{Version: req.Version}
	f.receive(conn, resp)
	answer := resp.Topics[0].Partitions[0]
	equal(t, "error", answer.ErrorCode, kerr.NotLeaderForPartition.Code)
	equal(t, "hinted leader", answer.CurrentLeader.LeaderID, 2)
	equal(t, "hinted epoch", answer.CurrentLeader.LeaderEpoch, f.partition(1, 0).LeaderEpoch)
	equal(t, "hinted brokers", len(resp.Brokers), 1)
	equal(t, "hinted address", resp.Brokers[0].Host+" "+*resp.Brokers[0].Rack, "localhost b")
	equal(t, "log end", f.logEnd(0), 0)
}

func TestShortFreezeChangesNothing(t *testing.T) {
	f := start(t, sandbox.Options{ElectionDelay: never, CatchUp: never})
	check(t, f.Freeze(1))
	check(t, f.Thaw(1))
	equalIDs(t, "ISR", f.partition(1, 0).ISR, 1, 2, 3)
}

func TestOnlyTheLastInSyncReplicaRevivesAPartition(t *testing.T) {
	f := start(t, sandbox.Options{CatchUp: soon})
	for _, id := range f.IDs() {
		check(t, f.Stop(id))
	}
	equal(t, "coordinator", f.Coordinator("readers"), -1)

	check(t, f.Restart(1))
	f.await("broker 1 to catch up", func() bool { return f.Coordinator("readers") == 1 })
	p := f.partition(1, 0)
	equal(t, "leader", p.Leader, -1)
	equal(t, "error", p.ErrorCode, kerr.LeaderNotAvailable.Code)
	equalIDs(t, "ISR", p.ISR, 3)

	check(t, f.Restart(3))
	f.await("a leader", func() bool { return f.Leader(topic, 0) != -1 })
	f.produce(0, 1)
}

func TestLeaderlessPartitionTakesNoWrites(t *testing.T) {
	f := start(t, sandbox.Options{Brokers: 1, CatchUp: never})
	check(t, f.Stop(1))
	check(t, f.Restart(1))
	equal(t, "error", f.write(1, produceRequest(1, 0))[0], kerr.NotLeaderForPartition.Code)
	equal(t, "log end", f.logEnd(0), 0)
}

func TestMisuseIsAnError(t *testing.T) {
	f := start(t, sandbox.Options{})
	check(t, f.Stop(3))
	_, portsErr := sandbox.Start(sandbox.Options{Brokers: 2, Ports: []int{0}})
	_, port, err := net.SplitHostPort(f.Addr(1))
	check(t, err)
	taken, err := net.LookupPort("tcp", port)
	check(t, err)
	_, takenErr := sandbox.Start(sandbox.Options{Ports: []int{0, taken}})

	for what, err := range map[string]error{
		"too few ports":             portsErr,
		"a port in use":             takenErr,
		"an unknown broker":         f.Kill(4),
		"stopping twice":            f.Stop(3),
		"thawing a running broker":  f.Thaw(1),
		"restarting a running one":  f.Restart(1),
		"a leader that is down":     f.MoveLeader(topic, 0, 3),
		"an unknown partition":      f.MoveLeader(topic, 3, 1),
		"a topic that exists":       f.CreateTopic(topic, 1, nil),
		"fewer partitions":          f.AddPartitions(topic, 2),
		"an address with no port":   f.Advertise(1, "localhost"),
		"an address not a loopback": f.Advertise(1, "not a host:9092"),
	} {
		if err == nil {
			t.Errorf("%s: no error", what)
		}
	}

	f.Close()
	expectError(t, f.Restart(3), sandbox.ErrClosed)
	expectError(t, f.AddPartitions(topic, 4), sandbox.ErrClosed)
	equal(t, "leader after Close", f.Leader(topic, 0), -1)
}

func (f *fixture) expectRefused(id int32) {
	f.t.Helper()
	_, err := new(net.Dialer).DialContext(f.ctx, "tcp", f.Addr(id))
	expectError(f.t, err, syscall.ECONNREFUSED)
}

func expectError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}
