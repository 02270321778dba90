package topic

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/pipe/file"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/record"
	"ksteady/internal/sandbox"
)

// rig has a file of three lines, the second of which is bad.
type rig struct {
	*clienttest.Rig
	file, failed string
}

func newRig(t *testing.T) rig {
	dir := t.TempDir()
	r := rig{clienttest.New(t, sandbox.Options{}), filepath.Join(dir, "input"), filepath.Join(dir, "failed")}
	r.Must(os.WriteFile(r.file, []byte("a\nbad\nb\n"), 0o600))
	return r
}

func (r rig) run() (pipe.Totals, error) {
	source := &file.Source{Names: []string{r.file}}
	r.Must(source.Check(true))
	route := stage.Each(func(_ context.Context, e *record.Entry) error {
		if e.Topic, e.Partition = clienttest.Topic, 0; string(e.Value) == "bad" {
			e.Refuse(io.ErrUnexpectedEOF)
		}
		return nil
	})
	job := &Job{Name: "j", Topic: DefaultJobTopic, Target: Target{
		Cluster: r.Connect(clienttest.Topic, DefaultJobTopic), Failed: &failed.File{Path: r.failed},
		Producer: produce.Options{Topic: clienttest.Topic, TransactionTimeout: time.Minute, FlushTimeout: time.Hour},
	}}
	defer job.Failed.Close()
	p := &pipe.Pipe{Source: source, Stages: []pipe.Stage{route}, Sink: job, Account: new(pipe.Account)}
	err := r.Run(p.Run).Wait()
	return p.Account.Totals(), err
}

func (r rig) expect(delivered, bad int64) {
	r.T.Helper()
	totals, err := r.run()
	saved, _ := os.ReadFile(r.failed)
	if err != nil || totals.Written != delivered || totals.Read != delivered+bad || totals.Bad != bad || strings.Count(string(saved), "\n") != 1 {
		r.T.Fatalf("got %+v and %v, and saved:\n%s", totals, err, saved)
	}
}

func TestAJobGoesOnAfterItsTransactionFails(t *testing.T) {
	for _, refusal := range []*kerr.Error{kerr.ProducerFenced, kerr.InvalidTxnState, kerr.TransactionAbortable, kerr.InvalidProducerIDMapping} {
		t.Run(refusal.Message, func(t *testing.T) {
			r := newRig(t)
			r.Refuse(kmsg.EndTxn, refusal, 1)
			r.expect(2, 1)
			if resumed := r.EventsOf(event.Resumed); len(resumed) != 1 || resumed[0].Cause != event.TransactionLost {
				t.Errorf("got %+v", resumed)
			}
			r.expect(0, 0)
		})
	}
}

func TestAJobEndsWhereNoTransactionGetsThrough(t *testing.T) {
	r := newRig(t)
	r.Refuse(kmsg.EndTxn, kerr.InvalidTxnState, -1)
	if totals, err := r.run(); err == nil || totals.Read+totals.Written+totals.Failed != 0 {
		t.Errorf("got %+v and %v", totals, err)
	}
}

func TestAnotherOpenTransactionDoesNotHideTheCheckpoint(t *testing.T) {
	r := newRig(t)
	r.Must(r.CreateTopic(DefaultJobTopic, 1, map[string]string{"cleanup.policy": "compact"}))
	other, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...), kgo.TransactionalID("other"), kgo.TransactionTimeout(10*time.Minute))
	r.Must(err)
	defer other.Close()
	r.Must(other.BeginTransaction())
	r.Must(other.ProduceSync(t.Context(), &kgo.Record{Topic: DefaultJobTopic, Key: []byte("other"), Value: []byte("{}")}).FirstErr())
	r.expect(2, 1)
	r.expect(0, 0)
}

func TestAClusterWithoutACoordinatorIsNamed(t *testing.T) {
	r := newRig(t)
	r.Config.RetryTimeout = time.Millisecond
	r.Refuse(kmsg.FindCoordinator, kerr.CoordinatorNotAvailable, -1)
	if _, err := r.run(); err == nil || !strings.Contains(err.Error(), "no transaction coordinator") {
		t.Errorf("got %v", err)
	}
}

func TestAResetOrAMigrationRewritesTheEntries(t *testing.T) {
	old := map[string][]byte{"j:/old": []byte(`{"file":{"path":"/old"}}`)}
	for head, want := range map[string][]string{
		``: {"j:/old=", "j"}, `{"version":2}`: {"j"}, `{"version":1,"files":{"positions":[{"path":"/new"}]}}`: {"j:/new", "j:/old=", "j"},
	} {
		old["j"] = []byte(head)
		c, unwritten, err := decodeCheckpoint("j", old)
		var got []string
		for _, e := range c.encode("t", "j", unwritten, nil).Entries {
			if got = append(got, string(e.Key)); e.Value == nil {
				got[len(got)-1] += "="
			}
		}
		if _, kept := c.Position["/old"]; err != nil || !slices.Equal(got, want) || kept != (c.Version == 2) {
			t.Errorf("%s: wrote %q for %v, with %v", head, got, c.Position, err)
		}
	}
}
