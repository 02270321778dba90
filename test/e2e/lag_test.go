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
	"ksteady/internal/topology"
	"ksteady/test/kafka"
	"ksteady/test/proc"
)

// lagOf returns a line for each partition of the groups that args name.
func lagOf(t *testing.T, args ...string) []render.LagLine {
	t.Helper()
	return decode[render.LagLine](t, quietly(t, start(t, append([]string{"lag", "-J"}, args...)...)))
}

// figures joins numbers, with a dash for one that is not known, as in Kafka's tools.
func figures(numbers ...*int64) string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		if words[i] = "-"; n != nil {
			words[i] = strconv.FormatInt(*n, 10)
		}
	}
	return strings.Join(words, " ")
}

// places gives the partition, commit, end and lag of each line.
func places(lines []render.LagLine) (rows []string) {
	for _, l := range lines {
		rows = append(rows, fmt.Sprint(l.Partition, " ", figures(l.Committed, l.End, l.Lag)))
	}
	return rows
}

// describedRows returns the fields of each row that one of Kafka's group tools prints for a topic.
func describedRows(t *testing.T, tool *proc.Process, topic string) (rows [][]string) {
	t.Helper()
	for _, line := range tool.Expect(0).Out.Lines() {
		if fields := strings.Fields(line); len(fields) > 2 && fields[1] == topic {
			rows = append(rows, fields)
		}
	}
	t.Logf("Kafka's tool printed:\n%s", &tool.Out)
	return rows
}

// commitEach sets the commits of the first partitions.
func commitEach(t *testing.T, group, topic string, offsets ...int64) {
	t.Helper()
	var commits kadm.OffsetsList
	for p, offset := range offsets {
		commits = append(commits, kadm.Offset{Topic: topic, Partition: int32(p), At: offset, LeaderEpoch: -1})
	}
	eventually(t, "the coordinator takes the commits", func() bool {
		return admin.CommitAllOffsets(patiently(t), group, commits.Offsets()) == nil
	})
}

// expectAge checks that an age, which was taken between began and now, counts from a time.
func expectAge(t *testing.T, what string, millis *int64, from, began time.Time) {
	t.Helper()
	least, most := began.Sub(from).Milliseconds()-1, time.Since(from).Milliseconds()+1
	if millis == nil || *millis < least || *millis > most {
		t.Errorf("the age of %s is %s ms, want %d to %d", what, figures(millis), least, most)
	}
}

// dated gives records timestamps that are an hour apart and end an hour ago, so that an age tells them apart.
func dated(batch []*kgo.Record) []*kgo.Record {
	now := time.Now().Truncate(time.Millisecond)
	for i, r := range batch {
		r.Timestamp = now.Add(time.Duration(i-len(batch)) * time.Hour)
	}
	return batch
}

// keptForever stops retention from removing dated records.
const keptForever = "retention.ms=-1"

func TestLagAgreesWithKafkasTool(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 3)
	spread(t, topic, 3, seq(1, 30)...)
	var names []string
	describe := []string{"--describe"}
	for _, protocol := range protocols {
		g := group{newName(t), protocol}
		commitEach(t, g.name, topic, 4, 10)
		start(t, g.stuck(topic)...)
		g.waitForMembers(t, 1, 3)
		names, describe = append(names, g.name), append(describe, "--group", g.name)
	}
	var ours, theirs []string
	for _, row := range describedRows(t, proc.Start(t, java(t, kafka.ConsumerGroups, describe...)), topic) {
		theirs = append(theirs, strings.Replace(strings.Join(row, " "), " /", " ", 1)) // Java puts a slash before a host
	}
	for _, l := range lagOf(t, names...) {
		if l.Member == nil {
			t.Fatalf("no member in %+v", l)
		}
		ours = append(ours, fmt.Sprintf("%s %s %d %s %s %s %s", l.Group, l.Topic, l.Partition, figures(l.Committed, l.End, l.Lag), *l.Member, l.Host, l.Client))
	}
	equal(t, "rows", len(theirs), 6)
	inAnyOrder(t, "rows", ours, theirs)

	for i, name := range names {
		// Partition 2 has no commit, so all of it counts.
		equal(t, "line of the "+protocols[i]+" group", summaryOf(t, name), protocols[i]+" Stable, 1 members, lag 16, 1 without a commit")
	}
}

// summaryOf returns a group's line in the list of all, where other tests' groups may be in trouble.
func summaryOf(t *testing.T, name string, flags ...string) string {
	t.Helper()
	p := start(t, append([]string{"lag", "-J", "--retry-timeout", "2s"}, flags...)...)
	p.Wait()
	for _, g := range decode[render.GroupLine](t, p.Out.Lines()) {
		if g.Group == name {
			return fmt.Sprintf("%s %s, %d members, lag %s, %d without a commit", g.Type, g.State, g.Members, figures(g.Lag), g.NoCommit)
		}
	}
	t.Fatalf("no group %s in:\n%s", name, &p.Out)
	return ""
}

func TestLagOfAShareGroupAgreesWithKafkasTool(t *testing.T) {
	t.Parallel()
	name := newShareGroup(t)
	topic := newTopic(t, 1, keptForever)
	batch := dated(records(topic, 0, seq(0, 9)...))
	write(t, batch[:4]...)
	inOrder(t, "records", consume(t, topic, "--share-group", name, "-n", "4"), seq(0, 3))
	write(t, batch[4:]...)

	var ours []render.LagLine
	began := time.Now()
	eventually(t, "the share coordinator has the acknowledgements", func() bool {
		ours = lagOf(t, name)
		return len(ours) == 1 && figures(ours[0].End, ours[0].Lag) == "10 6"
	})
	expectAge(t, "offset 4", ours[0].AgeMillis, batch[4].Timestamp, began)
	equal(t, "line of the group", summaryOf(t, name), "share Empty, 0 members, lag 6, 0 without a commit")
	rows := describedRows(t, proc.Start(t, java(t, kafka.ShareGroups, "--describe", "--group", name)), topic)
	equal(t, "Kafka's rows", rows, [][]string{{name, topic, "0", figures(ours[0].Committed), "6"}})
	says(t, start(t, "seek", name, topic, "-o", "start").Expect(1), "share group")

	// Kafka's start offset can still be before these.
	deleteBefore(t, topic, 4)
	equal(t, "loss once the acknowledged records are gone", lagOf(t, name)[0].Lost, 0)
}

func TestATailOfMarkersIsNoLag(t *testing.T) {
	t.Parallel()
	topic, name := newTopic(t, 1), newName(t)
	transact(t, topic, seq(1, 3)...)(kgo.TryCommit)
	transact(t, topic, "aborted")(kgo.TryAbort)
	waitForMarkers(t, topic)
	commitEach(t, name, topic, 3)
	lines := lagOf(t, name, "--max", "0")
	inOrder(t, "before markers and an aborted record", places(lines), []string{"0 3 6 0"})
	equal(t, "age", figures(lines[0].AgeMillis), "-")

	end := transact(t, topic, "open")
	inOrder(t, "before an open transaction", places(lagOf(t, name)), []string{"0 3 7 4"})
	end(kgo.TryCommit)
	inOrder(t, "before a committed record", places(lagOf(t, name)), []string{"0 3 8 5"})
	start(t, "lag", name, "--max", "0").Expect(4)
}

// Partitions share a fetch where a broker leads more than 32 that are behind, and
// Kafka gives a batch that is larger than was asked for only to the first of them.
func TestAgeIsThatOfTheNextUnreadRecord(t *testing.T) {
	t.Parallel()
	const partitions, large, each = replicas * 34, 2 * replicas, 20
	topic, name := newTopic(t, partitions, keptForever), newName(t)
	c := newClient(t, kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ManualFlushing(), kgo.MaxBufferedRecords(partitions*each))
	var commits []int64
	var next []*kgo.Record
	written := kgo.AbortingFirstErrPromise(c)
	for p := range int32(partitions) {
		batch := dated(records(topic, p, seq(1, each)...))
		for _, r := range batch {
			if p < large {
				r.Value = fmt.Appendf(nil, "%x", randomValue(20_000))
			}
			c.Produce(patiently(t), r, written.Promise())
		}
		commits, next = append(commits, int64(p%each)), append(next, batch[p%each])
	}
	check(t, c.Flush(patiently(t)))
	check(t, written.Err())

	for _, behind := range []int{large, partitions} {
		for p := range partitions {
			if commits[p] = each; p < behind {
				commits[p] = next[p].Offset
			}
		}
		commitEach(t, name, topic, commits...)
		began := time.Now()
		lines := lagOf(t, name)
		equal(t, "partitions", len(lines), partitions)
		for _, l := range lines[:behind] {
			expectAge(t, fmt.Sprintf("partition %d of %d that are behind", l.Partition, behind), l.AgeMillis, next[l.Partition].Timestamp, began)
		}
	}
}

func TestACommitThatRetentionHasPassedIsLoss(t *testing.T) {
	t.Parallel()
	topic, name := newTopic(t, 1, keptForever), newName(t)
	batch := dated(records(topic, 0, seq(0, 9)...))
	write(t, batch...)
	commitEach(t, name, topic, 2)
	deleteBefore(t, topic, 7)

	began := time.Now()
	lines := lagOf(t, name)
	inOrder(t, "partition, commit, end and lag", places(lines), []string{"0 2 10 8"})
	equal(t, "lost", lines[0].Lost, 5)
	expectAge(t, "the first record that is left", lines[0].AgeMillis, batch[7].Timestamp, began)
	if table := start(t, "lag", name, "--max", "1000").Expect(4).Out.String(); !strings.Contains(table, "5 lost") {
		t.Errorf("no loss in:\n%s", table)
	}
}

func TestAMemberThatDoesNotCommitIsStuck(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 2)
		fill(t, topic, 0, "read", "poison", "unread")
		commitEach(t, g.name, topic, 1, 0)
		equal(t, "status without members", lagOf(t, g.name, "--over", "1s")[0].Status, topology.NoMembers)

		start(t, g.stuck(topic)...)
		g.waitForMembers(t, 1, 2)
		lines := lagOf(t, g.name, "--over", "2s")
		equal(t, "statuses", []topology.LagStatus{lines[0].Status, lines[1].Status}, []topology.LagStatus{topology.Stuck, topology.Idle})
		shown := start(t, strings.Fields(strings.TrimPrefix(lines[0].Command, "ksteady "))...).Expect(0).Out.String()
		if !strings.Contains(shown, "poison") || strings.Contains(shown, "read") {
			t.Errorf("%s printed:\n%s", lines[0].Command, shown)
		}
	})
}
