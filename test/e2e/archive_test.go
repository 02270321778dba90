//go:build kafka

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/test/kafka"
	"ksteady/test/proc"
)

func TestKafkasOwnToolsReadAnArchive(t *testing.T) {
	t.Parallel()
	topic, dir := newTopic(t, 1), t.TempDir()
	fill(t, topic, 0, "a", "b")
	transact(t, topic, "aborted")(kgo.TryAbort)
	transact(t, topic, "c")(kgo.TryCommit)
	waitForMarkers(t, topic)
	start(t, "backup", dir, topic).Expect(0)
	long := strings.Repeat("d", 200)
	produce(t, topic, []string{long}, "-z", "lz4")
	start(t, "backup", dir, topic).Expect(0)

	pattern := filepath.Join(dir, "shard-0/topics/*/0/*.log")
	compressed, err := filepath.Glob(pattern + ".zst")
	check(t, err)
	equal(t, "segments that are compressed as a whole", len(compressed), 1)
	proc.Run(t, exec.Command("zstd", "-d", compressed[0]), "")
	segments, err := filepath.Glob(pattern)
	check(t, err)
	dump := proc.Run(t, java(t, kafka.DumpLog, "--print-data-log", "--files", strings.Join(segments, ",")), "").Out.String()
	var found []string
	for _, match := range regexp.MustCompile(`(?m)^\| offset: (\d+) .* payload: (.*)$`).FindAllStringSubmatch(dump, -1) {
		found = append(found, match[1]+" "+match[2])
	}
	inOrder(t, "records", found, []string{"0 a", "1 b", "4 c", "6 " + long})
	equal(t, "valid batches", strings.Count(dump, "isvalid: true"), strings.Count(dump, "baseOffset:"))
}

// A group is put at every offset of the source, which is deleted after the backup.
func TestRestoreBringsBackADeletedTopic(t *testing.T) {
	t.Parallel()
	topic, dir := newTopic(t, 2, "max.message.bytes=2000000"), t.TempDir()
	fill(t, topic, 0, "a", "b")
	transact(t, topic, "aborted")(kgo.TryAbort)
	transact(t, topic, "c", "d")(kgo.TryCommit)
	waitForMarkers(t, topic)
	var groups []group
	for offset := range logEnd(t, topic) + 1 {
		groups = append(groups, group{name: newName(t)})
		groups[offset].commit(t, topic, offset)
	}
	original, whole := listed(t, topic, "%o %k"), listed(t, topic, "%p %T %k %s %h")
	start(t, "backup", dir, topic).Expect(0)
	dropTopic(t, topic)

	start(t, "restore", dir, "--all-groups").Expect(0)
	start(t, "restore", dir, "--verify").Expect(0)
	inOrder(t, "records", listed(t, topic, "%p %T %k %s %h"), whole)
	restored := listed(t, topic, "%o %k")
	for offset, g := range groups {
		equal(t, fmt.Sprint("first record of the group at ", offset), firstFrom(t, restored, g.committed(t, topic)), firstFrom(t, original, int64(offset)))
	}
	equal(t, "partitions", len(leadersOf(t, topic)), 2)
	configs, err := admin.DescribeTopicConfigs(patiently(t), topic)
	check(t, err)
	for _, config := range configs[0].Configs {
		if config.Key == "max.message.bytes" {
			equal(t, config.Key, config.MaybeValue(), "2000000")
		}
	}
}

func TestBackupAndAnOpenTransaction(t *testing.T) {
	t.Parallel()
	topic, other, dir := newTopic(t, 1), newTopic(t, 1), t.TempDir()
	fill(t, topic, 0, "before")
	end := transact(t, topic, "open")
	fill(t, topic, 0, "behind")
	says(t, start(t, "backup", dir, topic, "--retry-timeout", "5s").Expect(1), "holds back committed records")

	follower := start(t, "backup", dir, topic, other, "--follow", "--interval", "200ms", "--retry-timeout", "5s")
	awaitSaved := func(topic, want string) {
		eventually(t, topic+" is saved as "+want, func() bool {
			p := start(t, "consume", topic, "--archive", dir)
			return p.Wait() == 0 && strings.Join(p.Out.Lines(), " ") == want
		})
	}
	awaitSaved(topic, "before")
	fill(t, other, 0, "meanwhile")
	awaitSaved(other, "meanwhile")
	waitFor(t, follower, "it tells of the transaction", func() bool { return strings.Contains(follower.Err.String(), "is saved only up to offset 1") })
	end(kgo.TryCommit)
	awaitSaved(topic, "before open behind")
	interrupt(follower)
}
