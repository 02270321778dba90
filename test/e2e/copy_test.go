//go:build kafka

package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"ksteady/internal/event"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// firstFrom returns the key that a reader of partition 0 gets first from an
// offset, given the lines of listed with "%o %k".
func firstFrom(t *testing.T, lines []string, offset int64) string {
	t.Helper()
	for _, line := range lines {
		at, key, _ := strings.Cut(line, " ")
		n, err := strconv.ParseInt(at, 10, 64)
		if check(t, err); n >= offset {
			return key
		}
	}
	return "the end"
}

// A group is put at every offset of the source.
func TestCopyMovesGroupsThroughMarkersAndGaps(t *testing.T) {
	t.Parallel()
	for name, job := range map[string]bool{"one pass": false, "job in two runs": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, target := newTopic(t, 1, "cleanup.policy=compact", "segment.ms=1", "min.cleanable.dirty.ratio=0"), newTopic(t, 1)
			fill(t, target, 0, "older", "records")
			fill(t, source, 0, "a", "b", "a", "c")
			transact(t, source, "d", "b")(kgo.TryCommit)
			transact(t, source, "aborted", "too")(kgo.TryAbort)
			fill(t, source, 0, "e", "d", "e")
			fill(t, source, 0, "f") // the cleaner never touches the last segment
			eventually(t, "the source is compacted", func() bool { return slices.Equal(listed(t, source, "%k"), strings.Fields("a c b d e f")) })

			args := []string{"copy", source, target, "-e"}
			if job {
				args = append(args, "--job", newName(t))
				start(t, args...).Expect(0)
			}
			transact(t, source, "g", "h")(kgo.TryCommit)
			transact(t, source, "aborted")(kgo.TryAbort)
			fill(t, source, 0, "i")
			transact(t, source, "aborted")(kgo.TryAbort)

			var groups []string
			for offset := range logEnd(t, source) + 1 {
				groups = append(groups, newName(t))
				group{name: groups[offset]}.commit(t, source, offset)
				group{name: groups[offset]}.commit(t, target, 2) // it has read the older records
			}
			equal(t, "warnings", len(events(t, &start(t, append(args, "--events", "json", "--groups", strings.Join(groups, ","))...).Expect(0).Err, event.Warning)), 0)
			inOrder(t, "records", settled(t, target), strings.Fields("older records a c b d e f g h i"))

			original, copied := listed(t, source, "%o %k"), listed(t, target, "%o %k")
			for offset, name := range groups {
				g := group{name: name}
				equal(t, fmt.Sprint("first record of the group at ", offset), firstFrom(t, copied, g.committed(t, target)), firstFrom(t, original, int64(offset)))
				equal(t, "its commit on the source", g.committed(t, source), int64(offset))
			}
		})
	}
}

func TestCopyRefusesToMoveAGroupWithMembers(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		source, target, other := newTopic(t, 1), newTopic(t, 1), newTopic(t, 1)
		fill(t, source, 0, seq(0, 9)...)
		g.commit(t, source, 4)
		member := start(t, g.args(other)...)
		g.waitForMembers(t, 1, 1)

		args := []string{"copy", source, target, "-e", "--job", newName(t), "--groups", g.name}
		refused := start(t, args...).Expect(1)
		says(t, refused, g.name)
		says(t, refused, "member")
		equal(t, "commit after the refusal", g.committed(t, target), -1)

		interrupt(member)
		start(t, args...).Expect(0)
		inOrder(t, "records", settled(t, target), seq(0, 9))
		equal(t, "first record", firstFrom(t, listed(t, target, "%o %k"), g.committed(t, target)), "4")
	})
}

// settingsOf returns those that are set on the topic itself.
func settingsOf(t *testing.T, topic string) (settings []string) {
	t.Helper()
	described, err := admin.DescribeTopicConfigs(patiently(t), topic)
	check(t, err)
	check(t, described[0].Err)
	for _, config := range described[0].Configs {
		if config.Source == kmsg.ConfigSourceDynamicTopicConfig {
			settings = append(settings, config.Key+"="+config.MaybeValue())
		}
	}
	return settings
}

func TestCopyCreatesATopicLikeTheSource(t *testing.T) {
	t.Parallel()
	settings := []string{"cleanup.policy=compact,delete", "retention.ms=123456789", "max.message.bytes=3000000", "min.insync.replicas=2"}
	source, target := newTopic(t, 5, settings...), newName(t)
	spread(t, source, 4, seq(1, 100)...)
	says(t, start(t, "copy", source, target, "-e").Expect(1), "--create")

	start(t, "copy", source, target, "-e", "--create").Expect(0)
	waitForTopic(t, target, func(kmsg.MetadataResponseTopic) bool { return true })
	equal(t, "partitions", len(leadersOf(t, target)), 5)
	// The brokers' limit on what the source keeps is copied too, as another cluster's may differ.
	inAnyOrder(t, "settings", settingsOf(t, target), append(settings, "retention.bytes=-1"))
	const all = "%p %o %T %k %s"
	inAnyOrder(t, "records", listed(t, target, all), listed(t, source, all))

	start(t, "copy", source, target, "--verify").Expect(0)
	fill(t, source, 2, "not copied")
	start(t, "copy", source, target, "--verify").Expect(4)
}

func TestCopyPicksUpAddedPartitions(t *testing.T) {
	t.Parallel()
	source, target := newTopic(t, 1), newTopic(t, 3)
	args := []string{"copy", source, target, "--job", newName(t), "--keep-partition"}
	fill(t, source, 0, seq(1, 10)...)
	p := start(t, args...)
	waitForCommitted(t, p, target, 10)

	growTopic(t, source, 2)
	fill(t, source, 1, seq(11, 20)...)
	waitForCommitted(t, p, target, 20)
	p.Signal(syscall.SIGKILL).Wait()

	growTopic(t, source, 3)
	spread(t, source, 3, seq(21, 50)...)
	resumes(t, append(args, "-e")...)

	// The target has no place for these, and they must wait until it has.
	growTopic(t, source, 4)
	fill(t, source, 3, seq(51, 60)...)
	says(t, start(t, append(args, "-e")...).Expect(1), "partitions")
	growTopic(t, target, 4)
	resumes(t, append(args, "-e")...)

	waitForMarkers(t, target)
	for partition := range 4 {
		only := []string{"-p", fmt.Sprint(partition)}
		inOrder(t, fmt.Sprint("partition ", partition), listed(t, target, "%s", only...), listed(t, source, "%s", only...))
	}
}
