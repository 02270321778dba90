//go:build kafka

package e2e

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// transactionTimeout outlasts any test.
const transactionTimeout = 5 * time.Minute

// These reach the log without ksteady, so that a fault in its writing cannot
// hide one in its reading.

// records makes each value its own key, as a compacted topic needs one.
func records(topic string, partition int32, values ...string) []*kgo.Record {
	var batch []*kgo.Record
	for _, value := range values {
		batch = append(batch, &kgo.Record{Topic: topic, Partition: partition, Key: []byte(value), Value: []byte(value)})
	}
	return batch
}

// write uses a new client each time, as the topic may have been recreated.
func write(t *testing.T, batch ...*kgo.Record) {
	t.Helper()
	c := newClient(t)
	defer c.Close()
	check(t, c.ProduceSync(patiently(t), batch...).FirstErr())
}

// fill writes values to one partition.
func fill(t *testing.T, topic string, partition int32, values ...string) {
	t.Helper()
	write(t, records(topic, partition, values...)...)
}

// spread deals values out over the first partitions.
func spread(t *testing.T, topic string, partitions int32, values ...string) {
	t.Helper()
	batch := records(topic, 0, values...)
	for i, r := range batch {
		r.Partition = int32(i) % partitions
	}
	write(t, batch...)
}

// read returns the first n records of a topic, committed or not.
func read(t *testing.T, topic string, n int) []*kgo.Record {
	t.Helper()
	c, ctx := newClient(t, kgo.ConsumeTopics(topic)), patiently(t)
	defer c.Close()
	var got []*kgo.Record
	for len(got) < n {
		fetches := c.PollRecords(ctx, n-len(got))
		check(t, fetches.Err())
		got = append(got, fetches.Records()...)
	}
	return got
}

// transact writes values to partition 0 in a transaction that stays open until
// end is called. That returns once the marker is in the log.
func transact(t *testing.T, topic string, values ...string) (end func(kgo.TransactionEndTry)) {
	t.Helper()
	c := newClient(t, kgo.TransactionalID(newName(t)), kgo.TransactionTimeout(transactionTimeout))
	check(t, c.BeginTransaction())
	check(t, c.ProduceSync(patiently(t), records(topic, 0, values...)...).FirstErr())
	return func(how kgo.TransactionEndTry) {
		t.Helper()
		before := logEnd(t, topic)
		check(t, c.EndTransaction(patiently(t), how))
		eventually(t, "the marker is written", func() bool { return logEnd(t, topic) > before })
	}
}

// logEnd returns the sum of the partitions' high watermarks.
func logEnd(t *testing.T, topic string) int64 {
	t.Helper()
	var ends kadm.ListedOffsets
	eventually(t, "the leaders of "+topic+" answer", func() bool {
		var err error
		ends, err = admin.ListEndOffsets(patiently(t), topic)
		return err == nil && ends.Error() == nil
	})
	var sum int64
	ends.Each(func(end kadm.ListedOffset) { sum += end.Offset })
	return sum
}

// waitForMarkers waits until no transaction is open in a topic.
func waitForMarkers(t *testing.T, topic string) {
	t.Helper()
	eventually(t, "the transactions in "+topic+" have ended", func() bool {
		stable, err := admin.ListCommittedOffsets(patiently(t), topic)
		var sum int64
		stable.Each(func(end kadm.ListedOffset) { sum += end.Offset })
		return err == nil && sum == logEnd(t, topic)
	})
}

// deleteBefore moves the start of partition 0.
func deleteBefore(t *testing.T, topic string, offset int64) {
	t.Helper()
	deleted, err := admin.DeleteRecords(patiently(t), kadm.OffsetsList{{Topic: topic, At: offset}}.Offsets())
	check(t, err)
	check(t, deleted.Error())
}
