//go:build kafka

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/event"
	"ksteady/test/proc"
)

// unread returns the values that a group would read next in a topic.
func unread(t *testing.T, g group, topic string) []string {
	t.Helper()
	return consume(t, topic, "-g", g.name, "--no-commit", "-e")
}

func TestShardsCopyManyTopicsAndKeepAGroupReadyForTheCutOver(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		prefix, job := newName(t), newName(t)
		first, later := prefix+".a", prefix+".b"
		createTopic(t, first, 2, "retention.ms=123456789")
		transact(t, first, "1", "2")(kgo.TryCommit)
		transact(t, first, "aborted")(kgo.TryAbort)
		fill(t, first, 0, "3", "4")
		fill(t, first, 1, "5")
		args := []string{"copy", "-r", prefix + `\..*`, "$0-copy"}
		shard := func(which string, more ...string) *proc.Process {
			return start(t, slices.Concat(args, []string{"--create", "--job", job, "--all-groups", "--metadata-max-age", "200ms", "--shard", which}, more)...)
		}
		shards := []*proc.Process{shard("0/2"), shard("1/2")}
		keptAt := func(topic string, want ...string) {
			t.Helper()
			waitFor(t, shards[0], "the group is moved", func() bool { return g.committed(t, topic+"-copy") >= 0 })
			eventually(t, fmt.Sprint("the group would read ", want), func() bool {
				return slices.Equal(slices.Sorted(slices.Values(unread(t, g, topic+"-copy"))), want)
			})
		}
		g.commit(t, first, 6)
		keptAt(first, "4", "5")
		says(t, shard("2/3").Expect(1), "would send records twice")

		createTopic(t, later, 1)
		fill(t, later, 0, seq(6, 8)...)
		g.commit(t, later, 1)
		keptAt(later, "7", "8")

		// The group goes on in one target, and no later run takes it back.
		member := start(t, g.args(later+"-copy")...)
		waitForLines(t, member, 2)
		for i, p := range shards {
			p.Signal(syscall.SIGKILL).Wait()
			fill(t, first, int32(i), "last")
		}
		for _, which := range []string{"0/2", "1/2"} {
			says(t, shard(which, "-e").Expect(1), "was left alone")
		}
		inOrder(t, "records after the cut-over", interrupt(member), seq(7, 8))
		start(t, append(args, "--verify")...).Expect(0)
		equal(t, "the setting is copied", slices.Contains(settingsOf(t, first+"-copy"), "retention.ms=123456789"), true)

		translated := feed(t, []string{first + ",0,5"}, append(args, "--job", job, "--translate", "-")...).Expect(0).Out.String()
		other := group{name: newName(t)}
		feed(t, strings.Fields(translated), "seek", other.name, "--from-file", "-", "--create", first+"-copy", "-p", "0").Expect(0)
		equal(t, "first record at the translated offset", firstFrom(t, listed(t, first+"-copy", "%o %k", "-p", "0"), other.committed(t, first+"-copy")), "3")
	})
}

func TestWideningKeepsTheGroupsOnTheirRecords(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ partitions, groups int }{{5, 1}, {6, 3}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			source, target := newTopic(t, 3), newName(t)
			var lines, names []string
			for n := range 300 {
				lines = append(lines, fmt.Sprintf("k%d:%d", n%40, n))
			}
			produce(t, source, lines[:150], "-K:", "--transaction")
			produce(t, source, lines[150:], "-K:")
			for i := range c.groups {
				names = append(names, newName(t))
				consume(t, source, "-g", names[i], "-n", fmt.Sprint(130+50*i))
			}
			args := []string{"copy", source, target, "--repartition"}
			p := start(t, append(args, "--create", "--partitions", fmt.Sprint(c.partitions), "--job", newName(t), "-e", "--events", "json", "--groups", strings.Join(names, ","))...).Expect(0)
			equal(t, "warnings", len(events(t, &p.Err, event.Warning)), 0)
			waitForTopic(t, target, func(seen kmsg.MetadataResponseTopic) bool { return len(seen.Partitions) == c.partitions })
			for _, name := range names {
				inAnyOrder(t, "unread records", unread(t, group{name: name}, target), unread(t, group{name: name}, source))
			}
			start(t, append(args, "--verify")...).Expect(0)
			produce(t, target, []string{"k7:extra"}, "-K:")
			start(t, append(args, "--verify")...).Expect(4)
		})
	}
}
