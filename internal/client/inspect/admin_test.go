package inspect_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
)

func TestMain(m *testing.M) { clienttest.Main(m) }

// newAdmin returns one for a topic that has a record in its first partition.
func newAdmin(t *testing.T) (*clienttest.Rig, *inspect.Admin) {
	r := clienttest.New(t, sandbox.Options{})
	kafka, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	r.Must(err)
	defer kafka.Close()
	r.Must(kafka.ProduceSync(t.Context(), &kgo.Record{Topic: clienttest.Topic}).FirstErr())
	admin, err := inspect.NewAdmin(r.Connect(clienttest.Topic))
	r.Must(err)
	return r, admin
}

func TestAGroupThatCannotBeDescribedIsNotDead(t *testing.T) {
	r, admin := newAdmin(t)
	r.Must(admin.SetCommits(t.Context(), "g", inspect.Commits{{Topic: clienttest.Topic}: {Offset: 1}}))
	if groups := admin.Describe(t.Context(), []string{"missing", "g"}); groups[0].Exists() || groups[0].Err != nil || groups[1].State != "Empty" {
		t.Errorf("got %+v", groups)
	}
	r.Refuse(kmsg.ShareGroupDescribe, kerr.GroupAuthorizationFailed, -1)
	if g := admin.Describe(t.Context(), []string{"missing"})[0]; g.Err == nil {
		t.Errorf("got %+v", g)
	}
}

func TestCommitsKeepTheirMetadataAndCanBeRemoved(t *testing.T) {
	r, admin := newAdmin(t)
	first, second := topology.TopicPartition{Topic: clienttest.Topic}, topology.TopicPartition{Topic: clienttest.Topic, Partition: 1}
	r.Must(admin.SetCommits(t.Context(), "g", inspect.Commits{first: {Offset: 1, Metadata: "note"}, second: {}}))
	r.Must(admin.SetCommits(t.Context(), "g", inspect.Commits{second: {Offset: -1}}))
	got, err := admin.CommitsWithMetadata(t.Context(), "g")
	if r.Must(err); !maps.Equal(got, inspect.Commits{first: {Offset: 1, Metadata: "note"}}) {
		t.Errorf("got %v", got)
	}
}

func TestWhatAnACLKeepsBackIsBlankOrRefused(t *testing.T) {
	r, admin := newAdmin(t)
	r.Refuse(kmsg.DescribeLogDirs, kerr.ClusterAuthorizationFailed, -1)
	found, err := admin.Inventory(t.Context(), nil)
	r.Must(err)
	if offsets, bytes, _, newest := found.Topics[0].Sum(); offsets != 1 || bytes != -1 || newest <= 0 || len(found.Blank) != 1 {
		t.Errorf("got %+v", found)
	}
	if _, err := admin.Disks(t.Context()); !fault.Permanent(err) || !strings.Contains(hint.Of(err), "DESCRIBE ACL") {
		t.Errorf("the disks fail with %v", err)
	}
}

func TestATopicWithoutALeaderHasNoSums(t *testing.T) {
	r, admin := newAdmin(t)
	r.Must(r.Kill(2))
	found, err := admin.Inventory(t.Context(), nil)
	if offsets, bytes, oldest, newest := found.Topics[0].Sum(); err == nil || max(offsets, bytes, oldest, newest) != -1 {
		t.Errorf("got %+v and %v", found, err)
	}
}
