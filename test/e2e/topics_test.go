//go:build kafka

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/render"
)

// partitionsOf returns a line for each partition of a topic.
func partitionsOf(t *testing.T, topic string, flags ...string) []render.PartitionLine {
	t.Helper()
	return decode[render.PartitionLine](t, quietly(t, start(t, append([]string{"topics", topic, "-J"}, flags...)...)))
}

func TestTopicsAgreesWithKafka(t *testing.T) {
	topic := newTopic(t, 3, keptForever, "retention.bytes=1000000")
	first, second := dated(records(topic, 0, seq(0, 9)...)), dated(records(topic, 1, kilobytes(2)...))
	write(t, append(first, second...)...)
	deleteBefore(t, topic, 3)
	millis := func(r *kgo.Record) int64 { return r.Timestamp.UnixMilli() }

	starts, err := admin.ListStartOffsets(patiently(t), topic)
	check(t, err)
	ends, err := admin.ListEndOffsets(patiently(t), topic)
	check(t, err)
	dirs, err := admin.DescribeAllLogDirs(patiently(t), kadm.TopicsSet{topic: {0: {}, 1: {}, 2: {}}})
	check(t, err)
	var ours, theirs, times []string
	var bytes int64
	for p, leader := range leadersOf(t, topic) {
		log, _ := dirs[leader].LookupPartition(topic, p)
		theirs, bytes = append(theirs, fmt.Sprint(p, leader, starts[topic][p].Offset, ends[topic][p].Offset, ends[topic][p].Offset, log.Size)), bytes+log.Size
	}
	for _, l := range partitionsOf(t, topic, "--at", strconv.FormatInt(millis(first[5]), 10)) {
		ours = append(ours, fmt.Sprint(l.Partition, " ", figures(l.Leader, l.Start, l.Stable, l.End, l.Bytes)))
		times = append(times, figures(l.Oldest, l.Newest, l.OffsetAt))
	}
	inAnyOrder(t, "partition, leader, start, stable offset, end and size", ours, theirs)
	inOrder(t, "oldest, newest and offset at the time", times, []string{
		fmt.Sprint(millis(first[3]), millis(first[9]), 5), fmt.Sprint(millis(second[0]), millis(second[1]), 0), "- - 0",
	})

	// This weighs the whole cluster, so the test is not parallel.
	var listed []render.TopicLine
	for _, l := range decode[render.TopicLine](t, quietly(t, start(t, "topics", "-J"))) {
		if l.Topic == topic {
			listed = append(listed, l)
		}
	}
	equal(t, "line of the topic", listed, []render.TopicLine{{
		Topic: topic, Partitions: 3, Replicas: replicas, Offsets: new(int64(9)), Bytes: &bytes,
		Oldest: new(millis(first[3])), Newest: new(max(millis(first[9]), millis(second[1]))),
		Cleanup: new("delete"), RetentionMillis: new(int64(-1)), RetentionBytes: new(int64(1_000_000)),
	}})
}

func TestTopicsNamesAnOpenTransaction(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	fill(t, topic, 0, seq(0, 4)...)
	end := transact(t, topic, seq(5, 7)...)
	transact(t, topic, "later")(kgo.TryCommit)

	began := time.Now()
	line := partitionsOf(t, topic)[0]
	equal(t, "start, stable offset and end", figures(line.Start, line.Stable, line.End), "0 5 10")
	if line.Open == nil {
		t.Fatalf("no open transaction in %+v", line)
	}
	producer := read(t, topic, 6)[5].ProducerID
	described, err := admin.DescribeTransactions(patiently(t), line.Open.TransactionalID)
	check(t, err)
	theirs := described[line.Open.TransactionalID]
	equal(t, "the coordinator's state and producer for the ID", fmt.Sprint(theirs.State, " ", theirs.ProducerID), fmt.Sprint("Ongoing ", producer))
	equal(t, "offset, producer and timeout", fmt.Sprint(line.Open.Offset, " ", figures(line.Open.ProducerID), " ", line.Open.TimeoutMillis),
		fmt.Sprint(5, producer, transactionTimeout.Milliseconds()))
	expectAge(t, "the transaction", line.Open.AgeMillis, time.UnixMilli(theirs.StartTimestamp), began)
	if table := start(t, "topics", topic).Expect(0).Out.String(); !strings.Contains(table, theirs.TxnID) {
		t.Errorf("no %s in:\n%s", theirs.TxnID, table)
	}

	end(kgo.TryAbort)
	waitForMarkers(t, topic)
	line = partitionsOf(t, topic)[0]
	equal(t, "stable offset after the abort", figures(line.Stable), "11")
	equal(t, "open transaction after the abort", line.Open, nil)
}

func TestTopicsAndLagWithABrokerStopped(t *testing.T) {
	replicated, single := newTopic(t, replicas), newName(t)
	_, err := admin.CreateTopic(patiently(t), replicas, 1, nil, single)
	check(t, err)
	t.Cleanup(func() { dropTopic(t, single) })
	equal(t, "end of the new topic", logEnd(t, single), 0)
	groups := map[string]string{replicated: newName(t), single: newName(t)}
	for topic, name := range groups {
		spread(t, topic, replicas, seq(1, 30)...)
		commitEach(t, name, topic, 1, 2, 3)
	}
	stopBroker(t, leadersOf(t, single)[0])

	held := func(lines []render.PartitionLine) (rows []string) {
		for _, l := range lines {
			rows = append(rows, fmt.Sprint(figures(l.Start, l.End), " sized=", l.Bytes != nil))
		}
		return rows
	}
	const whole = "0 10 sized=true"
	// A retry may be announced while the leaders and the coordinator move.
	topics, lag := start(t, "topics", replicated, "-J").Expect(0), start(t, "lag", groups[replicated], "-J").Expect(0)
	inOrder(t, "partitions with other replicas", held(decode[render.PartitionLine](t, topics.Out.Lines())), []string{whole, whole, whole})
	inOrder(t, "their lag", places(decode[render.LagLine](t, lag.Out.Lines())), []string{"0 1 10 9", "1 2 10 8", "2 3 10 7"})

	const briefly = "--retry-timeout=3s"
	topics, lag = start(t, "topics", single, "-J", briefly), start(t, "lag", groups[single], "-J", briefly)
	gate := start(t, "lag", groups[single], "--max", "1000", briefly)
	disks := start(t, "topics", replicated, "--by-broker", briefly).Expect(1)
	prints(t, disks, ": it is down")
	equal(t, "disks of the other brokers", strings.Count(disks.Out.String(), " free of "), replicas-1)
	inOrder(t, "partitions without", held(decode[render.PartitionLine](t, topics.Expect(1).Out.Lines())), []string{"- - sized=false", whole, whole})
	inOrder(t, "their lag", places(decode[render.LagLine](t, lag.Expect(1).Out.Lines())), []string{"0 1 - -", "1 2 10 8", "2 3 10 7"})
	for _, p := range []fmt.Stringer{&topics.Err, &lag.Err, &gate.Expect(4).Err} {
		if !strings.Contains(p.String(), single+"/0") {
			t.Errorf("%s/0 is not named in:\n%s", single, p)
		}
	}
}
