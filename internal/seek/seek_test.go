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

func TestFilesOfOffsets(t *testing.T) {
	want := inspect.Offsets{{Topic: "t", Partition: 0}: 5, {Topic: "t", Partition: 1}: 0}
	for _, text := range []string{
		"t,0,5\nt,1,0\n\n",
		"\ufefftopic;partition;offset\r\n\"t\";0;5;\r\nt; 1 ;0\r\n;;\r\n",
		"g,t,0,5\ng,t,1,0\nother,t,1,9\n",
		`{"group":"other","topic":"t","partition":0,"committed":5,"lag":1}` + "\n" + `{"group":"other","topic":"t","partition":1,"committed":0}{"group":"other","topic":"t","partition":2,"committed":null}`,
		`[{"topic":"t","partition":0,"from":null,"to":5}, {"topic":"t","partition":1,"to":0}]`,
		"GROUP  TOPIC  PARTITION  FROM  TO\r\na b    t   0  -  5\r\na b    t   1  7  0\r\n",
	} {
		if got, err := ReadOffsets(strings.NewReader(text), "g"); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "t,0", "t,0,1.5", "t,0,5\nt,0,6", "a,t,0,1\nb,t,0,1", "t,x,5", "t,0,-7",
		`{"topic":"t","to":5}`, `{"group":"g","lag":5}`, `[{"topic":"t","partition":0,"to":5}`, `{"topic":"t","partition":0,"to":5}{"topic":"t","par`,
	} {
		if got, err := ReadOffsets(strings.NewReader(text), "g"); err == nil {
			t.Errorf("%q gives %v", text, got)
		}
	}
}

func TestAMoveThatFailsPartWaySaysWhatMoved(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Must(r.CreateTopic("locked", 1, nil))
	r.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Topic: "locked", Err: kerr.TopicAuthorizationFailed, Count: -1})
	cluster := r.Connect()
	admin, err := inspect.NewAdmin(cluster)
	r.Must(err)
	opts := Options{Group: "g", Topics: []string{"locked", clienttest.Topic}, Partitions: []int32{0}, To: consume.Position{Kind: consume.AtEnd}, Warn: func(error) {}}
	plan, err := NewPlan(t.Context(), cluster, admin, opts)
	r.Must(err)
	moved, err := plan.Apply(client.Signals{Stop: t.Context(), Abort: t.Context()})
	want := topology.Move{TopicPartition: topology.TopicPartition{Topic: clienttest.Topic}, From: -1}
	if len(moved) != 1 || moved[0] != want || err == nil || !strings.Contains(err.Error(), "only the 1 of 2 partitions") {
		t.Errorf("got %v and %v", moved, err)
	}
}
