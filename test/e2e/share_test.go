//go:build kafka

package e2e

import (
	"strings"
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

func TestShareGroupDoesNotPassOffAbortedRecords(t *testing.T) {
	t.Parallel()
	name := newShareGroup(t)
	topic := newTopic(t, 1)
	transact(t, topic, "aborted")(kgo.TryAbort)
	fill(t, topic, 0, "plain")
	inOrder(t, "records", consume(t, topic, "--share-group", name, "-n", "1"), []string{"plain"})

	unsure := start(t, "consume", topic, "--share-group", newName(t), "--waive", "backlog")
	eventually(t, "it meets a transaction", func() bool {
		transact(t, topic, "aborted")(kgo.TryAbort)
		return strings.Contains(unsure.Err.String(), "cannot tell aborted records from committed ones")
	})
	inOrder(t, "records of a group with Kafka's defaults", unsure.Expect(1).Out.Lines(), nil)
}

func TestShareGroupStartsAtTheEndOnlyWhereThatIsAccepted(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	fill(t, topic, 0, "old")
	args := []string{"consume", topic, "--share-group", newName(t), "--read-uncommitted", "-n", "1"}
	says(t, start(t, args...).Expect(1), "--waive backlog")

	first := start(t, append(args, "--waive", "backlog")...)
	eventually(t, "it has a place, and takes a record", func() bool {
		fill(t, topic, 0, "new")
		return len(first.Out.Lines()) > 0
	})
	inOrder(t, "records", first.Expect(0).Out.Lines(), []string{"new"})
	fill(t, topic, 0, "new")
	inOrder(t, "records once it has a place", start(t, args...).Expect(0).Out.Lines(), []string{"new"})
}

func TestShareGroupNamesTheRecordThatItDrops(t *testing.T) {
	t.Parallel()
	name := newShareGroup(t)
	topic := newTopic(t, 1)
	fill(t, topic, 0, "poison")
	for delivery := 1; delivery <= 5; delivery++ {
		said := start(t, "consume", topic, "--share-group", name, "--exec", "false").Expect(1).Err.String()
		equal(t, "whether it is missing", strings.Contains(said, "missing: "+topic+"/0 offset 0"), delivery == 5)
	}
}

// newShareGroup returns one that reads committed records from the start, which only the
// cluster's settings can ask for. Call it before newTopic: a broker that knows the topic
// has then seen the settings too.
func newShareGroup(t *testing.T) string {
	t.Helper()
	name := newName(t)
	req := kmsg.NewPtrIncrementalAlterConfigsRequest()
	req.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig,
		ResourceName: name,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{
			{Name: "share.auto.offset.reset", Value: new("earliest")}, {Name: "share.isolation.level", Value: new("read_committed")},
		},
	}}
	resp, err := req.RequestWith(patiently(t), client)
	check(t, err)
	check(t, kerr.ErrorForCode(resp.Resources[0].ErrorCode))
	return name
}
