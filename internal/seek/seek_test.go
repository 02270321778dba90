package seek

import (
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
)

func TestMain(m *testing.M) { clienttest.Main(m) }

func TestAMoveKeepsEachCommitsMetadata(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	cluster := r.Connect()
	admin, err := inspect.NewAdmin(cluster)
	r.Must(err)
	first, second := topology.TopicPartition{Topic: clienttest.Topic}, topology.TopicPartition{Topic: clienttest.Topic, Partition: 1}
	r.Must(admin.SetCommits(t.Context(), "g", inspect.Commits{first: {Offset: 5, Metadata: "stream-time"}, second: {Offset: 5}}))
	plan, err := NewPlan(t.Context(), cluster, admin, Options{Group: "g", Partitions: []int32{0, 1}, To: consume.Position{Kind: consume.AtStart}})
	r.Must(err)
	_, err = plan.Apply(client.Signals{Stop: t.Context(), Abort: t.Context()})
	r.Must(err)
	if got, err := admin.CommitsWithMetadata(t.Context(), "g"); !maps.Equal(got, inspect.Commits{first: {Metadata: "stream-time"}, second: {}}) {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestAMoveThatFailsPartWaySaysWhatMoved(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Must(r.CreateTopic("locked", 1, nil))
	r.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Topic: "locked", Err: kerr.TopicAuthorizationFailed, Count: -1})
	cluster := r.Connect()
	admin, err := inspect.NewAdmin(cluster)
	r.Must(err)
	opts := Options{Group: "g", Topics: []string{"locked", clienttest.Topic}, Partitions: []int32{0}, To: consume.Position{Kind: consume.AtEnd}, Create: true}
	plan, err := NewPlan(t.Context(), cluster, admin, opts)
	r.Must(err)
	moved, err := plan.Apply(client.Signals{Stop: t.Context(), Abort: t.Context()})
	want := topology.Move{TopicPartition: topology.TopicPartition{Topic: clienttest.Topic}, From: -1, TopicID: r.Fake().TopicInfo(clienttest.Topic).TopicID}
	if len(moved) != 1 || moved[0] != want || err == nil || !strings.Contains(err.Error(), "only the 1 of 2 partitions") {
		t.Errorf("got %v and %v", moved, err)
	}
}
