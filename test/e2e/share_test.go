//go:build kafka

package e2e

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestShareGroupGivesEachRecordOnce(t *testing.T) {
	t.Parallel()
	name := newShareGroup(t)
	topic := newTopic(t, 2)
	spread(t, topic, 2, seq(1, 30)...)

	var got []string
	for _, n := range []string{"1", "9", "20"} {
		got = append(got, consume(t, topic, "--share-group", name, "-n", n)...)
	}
	inAnyOrder(t, "records of all runs", got, seq(1, 30))

	spread(t, topic, 2, seq(31, 32)...)
	inAnyOrder(t, "later records", consume(t, topic, "--share-group", name, "-n", "2"), seq(31, 32))
}

// The cluster decides whether a share group gets aborted records, and by default
// it does. We promise committed records only, so that must not pass in silence.
func TestShareGroupDoesNotPassOffAbortedRecords(t *testing.T) {
	t.Parallel()
	name := newShareGroup(t)
	topic := newTopic(t, 1)
	transact(t, topic, "aborted")(kgo.TryAbort)
	fill(t, topic, 0, "plain")

	consumer := start(t, "consume", topic, "--share-group", name, "-n", "1").Expect(0)
	if !slices.Equal(consumer.Out.Lines(), []string{"plain"}) {
		says(t, consumer, "share.isolation.level")
	}
}

// newShareGroup returns one that begins at the start, which only the cluster's
// settings can ask for. Call it before newTopic: a broker that knows the topic
// has then seen the setting too.
func newShareGroup(t *testing.T) string {
	t.Helper()
	name := newName(t)
	req := kmsg.NewPtrIncrementalAlterConfigsRequest()
	req.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig,
		ResourceName: name,
		Configs:      []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "share.auto.offset.reset", Value: new("earliest")}},
	}}
	resp, err := req.RequestWith(patiently(t), client)
	check(t, err)
	check(t, kerr.ErrorForCode(resp.Resources[0].ErrorCode))
	return name
}
