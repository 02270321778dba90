//go:build kafka

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ksteady/internal/event"
	"ksteady/test/proc"
)

func TestAReadWithAPositionLeavesALiveGroupAlone(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 2)
		spread(t, topic, 2, seq(1, 10)...)
		member := start(t, g.args(topic, "--events", "json")...)
		waitForLines(t, member, 10)
		for _, flags := range [][]string{{"-o", "0:0"}, {"-o", "end", "-e"}, {"-o", "-2", "-n", "1"}, {"--since", "1h", "--idle-timeout", "1s"}, {"-o", "3"}, {"--since", "1h"}} {
			says(t, start(t, g.args(topic, flags...)...).Expect(1), "has other members")
		}
		equal(t, "revocations", len(events(t, &member.Err, event.Revoked)), 0)
		inAnyOrder(t, "records", interrupt(member), seq(1, 10))
	})
}

func TestEachMovedCommitIsAnnounced(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 3)
		spread(t, topic, 3, seq(1, 30)...)
		says(t, start(t, g.args(topic, "-e", "-X", "auto.offset.reset=none")...).Expect(1), "has no commit for "+topic+"/0-2")
		start(t, g.args(topic, "-e")...).Expect(0)
		start(t, g.args(topic, "-e", "-X", "auto.offset.reset=none")...).Expect(0)

		moves := events(t, &start(t, g.args(topic, "-o", "-5", "-n", "1", "--events", "json")...).Expect(0).Err, event.CommitMoved)
		equal(t, "moves", len(moves), 3)
		for i, e := range moves {
			equal(t, "move", []int64{int64(*e.Partition), e.From.Int(), e.To.Int()}, []int64{int64(i), 10, 5})
		}
	})
}

func TestALeaderWithAPatternStarvesNoOtherMember(t *testing.T) {
	t.Parallel()
	own, other, name := newTopic(t, 1), newTopic(t, 4), newName(t)
	fill(t, own, 0, "own")
	spread(t, other, 4, seq(1, 400)...)
	leader := start(t, "consume", "-r", own+"x*", "-g", name)
	waitForLines(t, leader, 1)
	inAnyOrder(t, "records", consume(t, other, "-g", name, "-e"), seq(1, 400))
}

func TestATopicDeletedDuringAReadIsNoSuccess(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 3)
		spread(t, topic, 3, kilobytes(10_000)...)
		follower := start(t, "consume", topic, "-g", newName(t), "--group-protocol", "consumer", "--retry-timeout", "8s", "-f", `%o\n`)
		waitForLines(t, follower, 10_000)
		// The first batch waits for the gate, which leaves most of the topic unfetched.
		gate := filepath.Join(t.TempDir(), "gate")
		bounded := start(t, g.args(topic, "-e", "--retry-timeout", "8s", "--exec", "cat >/dev/null; echo; until [ -e "+gate+" ]; do sleep 0.1; done")...)
		waitForLines(t, bounded, 1)
		_, err := admin.DeleteTopic(patiently(t), topic)
		check(t, err)
		waitFor(t, follower, "it is missed", func() bool { return strings.Contains(follower.Err.String(), "does not exist") })
		check(t, os.WriteFile(gate, nil, 0o600))
		for _, p := range []*proc.Process{bounded, follower} {
			if said := p.Expect(1).Err.String(); !strings.Contains(said, "does not exist") && !strings.Contains(said, "has been deleted") || strings.Contains(said, "nothing is lost") {
				t.Errorf("it said: %s", said)
			}
		}
	})
}
