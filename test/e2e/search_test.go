//go:build kafka

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestTailCountsRecordsAndNotOffsets(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 2, keptForever)
	old := dated(records(topic, 0, seq(1, 6)...))
	for i, r := range old {
		r.Partition = int32(i % 2)
	}
	write(t, old...)
	transact(t, topic, "7", "8")(kgo.TryCommit)
	transact(t, topic, slices.Repeat([]string{"aborted"}, 50)...)(kgo.TryAbort)
	waitForMarkers(t, topic)

	inOrder(t, "the last", consume(t, topic, "--tail", "1"), []string{"8"})
	inOrder(t, "the last five", consume(t, topic, "--tail", "5"), seq(4, 8))
	inOrder(t, "more than there are", consume(t, topic, "--tail", "100"), seq(1, 8))
}

func TestLatestIsTheLastCommittedRecordOfEachKey(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 2, keptForever)
	keyed := func(partition int32, key string, value []byte) *kgo.Record {
		return &kgo.Record{Topic: topic, Partition: partition, Key: []byte(key), Value: value}
	}
	before, after := []byte("before"), []byte("after")
	write(t, dated([]*kgo.Record{
		keyed(0, "changed", before), keyed(1, "deleted", before), keyed(1, "moved", before), keyed(0, "aborted", before), keyed(0, "committed", before),
		keyed(0, "changed", after), keyed(1, "deleted", nil), keyed(0, "moved", after), {Topic: topic, Value: []byte("no key")},
	})...)
	transact(t, topic, "committed")(kgo.TryCommit)
	transact(t, topic, "aborted")(kgo.TryAbort)
	waitForMarkers(t, topic)

	inAnyOrder(t, "records", consume(t, topic, "--latest", "-f", `%k=%s\n`), []string{"changed=after", "moved=after", "aborted=before", "committed=committed"})
	inOrder(t, "those that a filter lets through", consume(t, topic, "--latest", "--grep", "before", "-f", `%k\n`), []string{"aborted"})
}

func TestADeadLetterLetsTheGroupPass(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic, letters := newTopic(t, 1), newTopic(t, 1)
		fill(t, topic, 0, slices.Concat(seq(0, 5), []string{"poison"}, seq(7, 9))...)
		const handle = `batch=$(cat); case $batch in *poison*) echo cannot book >&2; exit 7;; esac; echo "$batch"`
		start(t, g.args(topic, "-e", "--exec", "false", "--dead-letter", letters)...).Expect(1)
		equal(t, "dead letters of a command that always fails", logEnd(t, letters), 0)
		equal(t, "records that it passed", max(g.committed(t, topic), 0), 0)

		handled := start(t, g.args(topic, "-e", "--exec", handle, "--dead-letter", letters)...).Expect(3)
		inOrder(t, "records", handled.Out.Lines(), append(seq(0, 5), seq(7, 9)...))
		equal(t, "commit", g.committed(t, topic), 10)
		equal(t, "dead letters", logEnd(t, letters), 1)
		letter := read(t, letters, 1)[0]
		equal(t, "key and value", fmt.Sprintf("%s %s", letter.Key, letter.Value), "poison poison")
		headers := make(map[string]string)
		for _, h := range letter.Headers {
			headers[h.Key] = string(h.Value)
		}
		for name, want := range map[string]string{"topic": topic, "partition": "0", "offset": "6", "group": g.name} {
			equal(t, "header "+name, headers["ksteady.dead-letter."+name], want)
		}
	})
}

func TestADumpIsRestoredToItsPartitions(t *testing.T) {
	t.Parallel()
	source, target := newTopic(t, 6), newName(t)
	spread(t, source, 6, seq(1, 60)...)
	dump := newInputFile(t, consume(t, source, "-e", "-J"))
	start(t, "produce", target, "-J", "--create", "--keep-partition", string(dump)).Expect(0)

	placed := func(topic string) (lines []string) {
		for _, r := range read(t, topic, 60) {
			lines = append(lines, fmt.Sprintf("%d@%d %s=%s", r.Partition, r.Offset, r.Key, r.Value))
		}
		return lines
	}
	inAnyOrder(t, "records", placed(target), placed(source))
	equal(t, "partitions", len(leadersOf(t, target)), 6)
	equal(t, "offsets", logEnd(t, target), 60)
}
