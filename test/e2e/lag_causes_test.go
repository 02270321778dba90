//go:build kafka

package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/render"
	"ksteady/internal/topology"
	"ksteady/test/proc"
)

// prints checks for some text on the standard output of a process.
func prints(t *testing.T, p *proc.Process, want string) {
	t.Helper()
	if !strings.Contains(p.Out.String(), want) {
		t.Errorf("%q did not print %q:\n%s", p.Args[1:], want, &p.Out)
	}
}

// meanwhile repeats some work until the test ends.
func meanwhile(t *testing.T, work func(ctx context.Context)) {
	var working sync.WaitGroup
	working.Go(func() {
		for t.Context().Err() == nil {
			work(t.Context())
		}
	})
	t.Cleanup(working.Wait)
}

func TestLagFindsTheReadersOfATopic(t *testing.T) {
	t.Parallel()
	topic, other := newTopic(t, 1), newTopic(t, 1)
	fill(t, topic, 0, seq(1, 5)...)
	fill(t, other, 0, seq(1, 100)...)
	stopped, running := newName(t), group{newName(t), "consumer"}
	commitEach(t, stopped, topic, 2)
	commitEach(t, stopped, other, 0)
	commitEach(t, newName(t), other, 0)
	start(t, running.stuck(topic)...)
	running.waitForMembers(t, 1, 1)

	var readers []string
	for _, g := range decode[render.GroupLine](t, start(t, "lag", "--topic", topic, "-J").Expect(0).Out.Lines()) {
		readers = append(readers, g.Group+" "+figures(g.Lag))
	}
	inAnyOrder(t, "groups and their lag", readers, []string{stopped + " 3", running.name + " 5"})
	prints(t, start(t, "lag", running.name).Expect(0), "127.0.0.1  ksteady")
}

func TestAMemberThatKeepsJoiningIsNamed(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 2)
		spread(t, topic, 2, seq(1, 10)...)
		start(t, g.args(topic, "-X", "heartbeat.interval.ms=200")...)
		g.waitForMembers(t, 1, 2)
		if l := lagOf(t, g.name, "--over", "1s")[0]; l.Status == topology.Rebalancing || l.Rebalances > 0 {
			t.Errorf("a steady group is %+v", l)
		}

		watcher := start(t, "watch-metadata", topic, "-g", g.name, "--interval", "200ms")
		meanwhile(t, func(ctx context.Context) {
			opts := clientOptions(kgo.ClientID("flapper"), kgo.ConsumerGroup(g.name), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.HeartbeatInterval(200*time.Millisecond))
			if g.protocol == "consumer" {
				opts = append(opts, kgo.ServerSideBalancer())
			}
			member, err := kgo.NewClient(opts...)
			if err != nil {
				t.Error(err)
				<-ctx.Done()
				return
			}
			defer member.Close()
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			<-ctx.Done()
		})
		var l render.LagLine
		eventually(t, "lag has seen it join twice", func() bool {
			l = lagOf(t, g.name, "--over", "6s")[0]
			return l.Rejoining != nil
		})
		if l.Status != topology.Rebalancing || l.Rebalances < 3 || l.Rejoining.Client != "flapper" || l.Command != "" {
			t.Errorf("the group is %+v, with %+v", l, l.Rejoining)
		}
		waitFor(t, watcher, "the watch names it", func() bool { return strings.Contains(watcher.Out.String(), "flapper at 127.0.0.1 has joined") })
	})
}

func TestAGroupBehindATransactionIsBlockedAndNoRecordIsBlamed(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	transact(t, topic, "read")(kgo.TryCommit)
	end := transact(t, topic, "open")
	fill(t, topic, 0, "good")
	open := partitionsOf(t, topic)[0].Open

	// The log is: read, a marker, open, good.
	for commit, want := range map[int64]topology.LagStatus{0: topology.Stuck, 1: topology.Blocked, 2: topology.Blocked, 3: topology.Stuck} {
		g := group{newName(t), "classic"}
		g.commit(t, topic, commit)
		start(t, g.stuck(topic)...)
		g.waitForMembers(t, 1, 1)
		var l render.LagLine
		eventually(t, "the commit stands still", func() bool { // the member may pass the marker
			l = lagOf(t, g.name, "--over", "1s")[0]
			return l.Status != topology.CatchingUp
		})
		equal(t, fmt.Sprint("status at ", commit), l.Status, want)
		equal(t, "that a record is blamed", l.Command != "", want == topology.Stuck)
		equal(t, "that the transaction is named", l.Open != nil && l.Open.TransactionalID == open.TransactionalID, want == topology.Blocked)
	}

	g := group{newName(t), "classic"}
	g.commit(t, topic, 2)
	reader := start(t, g.args(topic)...)
	g.waitForMembers(t, 1, 1)
	table := start(t, "lag", g.name, "--over", "1s").Expect(0)
	prints(t, table, g.name+" is blocked: the transaction of "+open.TransactionalID)
	feed(t, table.Out.Lines(), "seek", g.name, "--from-file", "-", "--dry-run").Expect(0)
	watcher := start(t, "watch-metadata", topic, "-g", g.name)
	waitFor(t, watcher, "the watch names it", func() bool {
		return strings.Contains(watcher.Out.String(), "blocked by the transaction of "+open.TransactionalID)
	})
	end(kgo.TryCommit)
	waitForLines(t, reader, 2)
	equal(t, "transaction after its commit", lagOf(t, g.name)[0].Open, nil)
}

func TestLagSaysWhenRetentionCanTakeTheNextRecord(t *testing.T) {
	t.Parallel()
	topic, name := newTopic(t, 1, "retention.ms=12600000"), newName(t) // three and a half hours
	batch := dated(records(topic, 0, seq(1, 3)...))
	write(t, batch...)
	commitEach(t, name, topic, 1)
	began := time.Now()
	left := lagOf(t, name, "--min-headroom", "80m")[0].ExpiresMillis
	expectAge(t, "the retention less the time left", new(12_600_000-*left), batch[1].Timestamp, began)
	says(t, start(t, "lag", name, "--min-headroom", "90m").Expect(4), "retention can take what group "+name+" has not read of "+topic+"/0 in 1h")

	setTopicConfig(t, topic, "retention.ms", "1000")
	eventually(t, "retention has taken them", func() bool { return lagOf(t, name)[0].Lost == 2 })
	says(t, start(t, "lag", name, "--min-headroom", "1s").Expect(4), "retention has passed")
}

func TestHeadroomAllowsForRetentionBySize(t *testing.T) {
	t.Parallel()
	topic, name := newTopic(t, 1, keptForever, "retention.bytes=200000"), newName(t)
	old := records(topic, 0, kilobytes(10)...)
	for _, r := range old {
		r.Timestamp = time.Now().Add(-48 * time.Hour)
	}
	write(t, old...)
	commitEach(t, name, topic, 0)
	lagOf(t, name, "--min-headroom", "1h")
	fill(t, topic, 0, kilobytes(40)...)
	start(t, "lag", name, "--min-headroom", "1h").Expect(4)
	commitEach(t, name, topic, 49)
	lagOf(t, name, "--min-headroom", "90s")
	commitEach(t, name, topic, 0)
	fill(t, topic, 0, kilobytes(110)...)
	equal(t, "time left with more unread than is kept", figures(lagOf(t, name)[0].ExpiresMillis), "0")
}

func TestAStampAheadOfTheClockMeetsNoLimitInTime(t *testing.T) {
	t.Parallel()
	topic, name := newTopic(t, 1), newName(t)
	batch := records(topic, 0, "ahead", "old")
	batch[0].Timestamp, batch[1].Timestamp = time.Now().Add(50*time.Minute), time.Now().Add(-2*time.Hour)
	write(t, batch...)
	commitEach(t, name, topic, 0)
	says(t, start(t, "lag", name, "--max", "1m").Expect(4), "stamped ahead of this clock")
}
