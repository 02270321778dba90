package job

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/pipeline"
	"ksteady/internal/record"
	"ksteady/internal/sandbox"
)

func TestMain(m *testing.M) { clienttest.Main(m) }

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

func (r rig) run() (pipeline.Totals, error) {
	files, err := NewFiles([]string{r.file}, false)
	r.Must(err)
	files.Prepare = func(e *record.Entry) error {
		if e.Topic, e.Partition = clienttest.Topic, 0; string(e.Value) == "bad" {
			return io.ErrUnexpectedEOF
		}
		return nil
	}
	ledger := &pipeline.Ledger{Failed: &pipeline.FailedFile{Path: r.failed}, OnReject: func(record.Origin, *record.Entry) {}}
	defer ledger.Failed.Close()
	cluster := r.Connect(clienttest.Topic, DefaultTopic)
	opts := Options{Name: "j", Topic: DefaultTopic, Source: files, Ledger: ledger, Producer: produce.Options{Topic: clienttest.Topic, TransactionTimeout: time.Minute, FlushTimeout: time.Hour}}
	err = r.Run(func(signals client.Signals) error { return Run(signals, cluster, opts) }).Wait()
	return ledger.Totals(), err
}

func (r rig) expect(delivered, bad int64) {
	r.T.Helper()
	totals, err := r.run()
	saved, _ := os.ReadFile(r.failed)
	if err != nil || totals.Delivered != delivered || totals.Bad != bad || strings.Count(string(saved), "\n") != 1 {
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
	if totals, err := r.run(); err == nil || totals != (pipeline.Totals{}) {
		t.Errorf("got %+v and %v", totals, err)
	}
}

func TestAnotherOpenTransactionDoesNotHideTheCheckpoint(t *testing.T) {
	r := newRig(t)
	r.Must(r.CreateTopic(DefaultTopic, 1, map[string]string{"cleanup.policy": "compact"}))
	other, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...), kgo.TransactionalID("other"), kgo.TransactionTimeout(10*time.Minute))
	r.Must(err)
	defer other.Close()
	r.Must(other.BeginTransaction())
	r.Must(other.ProduceSync(t.Context(), &kgo.Record{Topic: DefaultTopic, Key: []byte("other"), Value: []byte("{}")}).FirstErr())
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
