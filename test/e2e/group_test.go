//go:build kafka

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/event"
	"ksteady/test/kafka"
	"ksteady/test/proc"
)

func TestLimitCommitsOnlyWhatWasPrinted(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 1)
		fill(t, topic, 0, seq(1, 10)...)
		inOrder(t, "first run", consume(t, topic, g.flags("-n", "1")...), seq(1, 1))
		inOrder(t, "second run", consume(t, topic, g.flags("-n", "1")...), seq(2, 2))
		equal(t, "commit", g.committed(t, topic), 2)
	})
}

func TestKafkaSeesNoLagPastMarkers(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 2)
		transact(t, topic, seq(1, 3)...)(kgo.TryCommit)
		transact(t, topic, "aborted")(kgo.TryAbort)
		fill(t, topic, 1, seq(4, 5)...)
		inAnyOrder(t, "records", consume(t, topic, g.flags("-e")...), seq(1, 5))

		var rows []string
		for _, line := range proc.Run(t, java(t, kafka.ConsumerGroups, "--describe", "--group", g.name), "").Out.Lines() {
			if fields := strings.Fields(line); len(fields) > 5 && fields[1] == topic {
				rows = append(rows, strings.Join(fields[2:6], " "))
			}
		}
		inAnyOrder(t, "partition, commit, end and lag", rows, []string{"0 6 6 0", "1 2 2 0"})
	})
}

func TestExplicitOffsetSeeksOnce(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 2)
		spread(t, topic, 2, seq(0, 9)...)
		inAnyOrder(t, "first run", consume(t, topic, g.flags("-e")...), seq(0, 9))
		seeker := start(t, g.args(topic, "-o", "3")...)
		waitForLines(t, seeker, 4)

		// A partition goes to another member, and comes back.
		visitor := start(t, g.args(topic)...)
		g.waitForMembers(t, 2, 1)
		inOrder(t, "records of the visitor", interrupt(visitor), nil)
		g.waitForMembers(t, 1, 2)

		spread(t, topic, 2, seq(10, 11)...)
		waitForLines(t, seeker, 6)
		inAnyOrder(t, "records", interrupt(seeker), seq(6, 11))
	})
}

func TestNoCommitReadsBesideAMember(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 2)
		fill(t, topic, 0, seq(0, 9)...)
		fill(t, topic, 1, seq(10, 11)...)
		g.commit(t, topic, 4)
		member := start(t, append(g.stuck(topic), "--events", "json")...)
		g.waitForMembers(t, 1, 2)
		inAnyOrder(t, "records", consume(t, topic, g.flags("-e", "--no-commit")...), seq(4, 11))

		deleteBefore(t, topic, 6)
		late := start(t, g.args(topic, "-e", "--no-commit")...).Expect(3)
		inAnyOrder(t, "records that are left", late.Out.Lines(), seq(6, 11))
		says(t, late, "missing: "+topic+"/0 offsets 4 to 5")
		equal(t, "commit", g.committed(t, topic), 4)
		equal(t, "revocations", len(events(t, &member.Err, event.Revoked)), 0)
	})
}

func TestStaticMemberComesBackToItsPlace(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 2)
		other := start(t, g.args(topic, "--events", "json")...)
		static := start(t, g.args(topic, "--instance-id", "pet")...)
		members := g.waitForMembers(t, 2, 1)
		if !slices.ContainsFunc(members, func(m member) bool { return m.instanceID != nil && *m.instanceID == "pet" }) {
			t.Errorf("no member has the instance ID: %+v", members)
		}
		spread(t, topic, 2, "old", "old")
		waitForLines(t, static, 1)
		waitForLines(t, other, 1)
		assignments := len(events(t, &other.Err, event.Assigned))

		interrupt(static)
		spread(t, topic, 2, "new", "new")
		inOrder(t, "records after the restart", consume(t, topic, g.flags("--instance-id", "pet", "-n", "1")...), []string{"new"})
		equal(t, "assignments of the other member", len(events(t, &other.Err, event.Assigned)), assignments)
	})
}

func TestCommitOutOfRange(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	fill(t, topic, 0, seq(0, 9)...)
	deleteBefore(t, topic, 5)

	for _, commit := range []int64{2, 100} {
		for policy, to := range map[string]int64{"earliest": 5, "latest": 10} {
			t.Run(fmt.Sprint(commit, " ", policy), func(t *testing.T) {
				inBothProtocols(t, func(t *testing.T, g group) {
					g.commit(t, topic, commit)
					consumer := start(t, g.args(topic, "-e", "--events", "json", "--on-out-of-range", policy)...).Expect(0)
					inOrder(t, "records", consumer.Out.Lines(), seq(int(to), 9))
					var resets []string
					for _, e := range events(t, &consumer.Err, event.OffsetReset) {
						resets = append(resets, fmt.Sprint(e.Topic, *e.Partition, e.From.Int(), e.To.Int()))
					}
					inOrder(t, "resets", resets, []string{fmt.Sprint(topic, 0, commit, to)})
					equal(t, "commit", g.committed(t, topic), 10)
				})
			})
		}
		t.Run(fmt.Sprint(commit, " fail"), func(t *testing.T) {
			inBothProtocols(t, func(t *testing.T, g group) {
				g.commit(t, topic, commit)
				consumer := start(t, g.args(topic, "-e", "--on-out-of-range", "fail")...).Expect(1)
				inOrder(t, "records", consumer.Out.Lines(), nil)
				says(t, consumer, fmt.Sprint("offset ", commit))
				equal(t, "commit", g.committed(t, topic), commit)
			})
		})
	}
}
