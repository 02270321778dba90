//go:build kafka

package e2e

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/render"
	"ksteady/test/proc"
)

// flood writes to partition 0 until the test ends, so that its last record has mostly yet to be
// replicated. It keeps the timestamp of the last one that was acknowledged.
func flood(t *testing.T, topic string) *atomic.Int64 {
	c, acknowledged := newClient(t, kgo.ProducerLinger(0)), new(atomic.Int64)
	meanwhile(t, func(ctx context.Context) {
		if r, err := c.ProduceSync(ctx, records(topic, 0, strings.Repeat("x", 500))...).First(); err == nil {
			acknowledged.Store(r.Timestamp.UnixMilli())
		}
	})
	proc.Until(t, "records arrive", func() bool { return acknowledged.Load() > 0 })
	return acknowledged
}

func TestABusyPartitionHasItsNewestTimeAndItsRate(t *testing.T) {
	t.Parallel()
	topic, idle := newTopic(t, 2), newTopic(t, 1)
	write(t, dated(records(topic, 1, "old"))...)
	fill(t, idle, 0, "once")
	acknowledged := flood(t, topic)

	for range 10 {
		written := acknowledged.Load()
		if newest := partitionsOf(t, topic)[0].Newest; newest == nil || *newest < written {
			t.Fatalf("the newest time is %s, after a record of %d", figures(newest), written)
		}
	}

	before, began := logEnd(t, topic), time.Now()
	lines := decode[render.PartitionLine](t, quietly(t, start(t, "topics", idle, topic, "--over", "2s", "--sort", "rate", "-J")))
	written, took := float64(logEnd(t, topic)-before), time.Since(began).Seconds()
	equal(t, "the busiest partition", lines[0].String(), topic+"/0")
	// A record has 1,000 bytes with its key. Sizes and offsets are not read at the same instant.
	if records, bytes := *lines[0].RecordsPerSecond, *lines[0].BytesPerSecond; records > written/2 || records < written/took/4 || bytes/records < 600 || bytes/records > 1800 {
		t.Errorf("%g records and %g bytes a second, of %g records in %gs", records, bytes, written, took)
	}
	for _, l := range lines[1:] {
		equal(t, "rates of "+l.String(), []float64{*l.RecordsPerSecond, *l.BytesPerSecond}, []float64{0, 0})
	}
}

func TestTopicsByBrokerAgreesWithKafka(t *testing.T) {
	t.Parallel()
	small, large := newTopic(t, 1), newTopic(t, 2)
	fill(t, small, 0, "little")
	spread(t, large, 2, kilobytes(50)...)
	dirs, err := admin.DescribeAllLogDirs(patiently(t), kadm.TopicsSet{large: {0: {}, 1: {}}})
	check(t, err)

	disks := decode[render.DiskLine](t, quietly(t, start(t, "topics", small, large, "--by-broker", "-J")))
	equal(t, "disks", len(disks), replicas)
	for _, d := range disks {
		theirs := dirs[d.Broker][d.Path].Size()
		equal(t, "largest topic", d.Topics[0], render.DiskTopicLine{Topic: large, Partitions: []int32{0, 1}, Bytes: theirs})
		if len(d.Topics) != 2 || *d.Used <= theirs || *d.Free <= 0 || *d.Free >= *d.Total {
			t.Errorf("broker %d has %d topics, and used, free and total bytes of %s", d.Broker, len(d.Topics), figures(d.Used, d.Free, d.Total))
		}
	}
}
