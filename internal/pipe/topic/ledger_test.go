package topic

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ksteady/internal/pipe"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/record"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contentOf(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func entry(line int64, value string, outcome record.Outcome) record.Entry {
	e := record.Entry{Record: record.Record{Topic: "t", Value: []byte(value)}, Line: line, Outcome: outcome}
	if outcome != record.Delivered {
		e.Err = errors.New("refused")
	}
	return e
}

func newLedger(t *testing.T) (l *ledger, receipts *strings.Builder) {
	receipts = new(strings.Builder)
	l = &ledger{Target: &Target{Failed: &failed.File{Path: filepath.Join(t.TempDir(), "failed")}, Receipts: receipts}, account: new(pipe.Account)}
	t.Cleanup(l.Failed.Close)
	return l, receipts
}

func TestTheLedgerSavesAllThatIsNotDelivered(t *testing.T) {
	l, receipts := newLedger(t)
	must(t, l.settle(record.Batch{Entries: []record.Entry{entry(1, "one", record.Delivered), entry(2, "two", record.Failed), entry(3, "three", record.Unknown)}}))
	if got := l.account.Totals().Outcomes; got != (pipe.Outcomes{Written: 1, Failed: 1, Unanswered: 1, Bytes: 3}) || strings.Count(receipts.String(), "\n") != 3 {
		t.Errorf("totals %+v, receipts %q", got, receipts)
	}
	if saved := contentOf(t, l.Failed.Path); strings.Contains(saved, "one") || !strings.Contains(saved, `"two"`) || !strings.Contains(saved, `"outcome":"unknown"`) {
		t.Errorf("saved %q", saved)
	}
}

func TestATransactionDecidesEveryOutcome(t *testing.T) {
	for _, outcome := range []record.Outcome{record.Delivered, record.Failed, record.Unknown} {
		l, receipts := newLedger(t)
		txn, err := l.begin(false)
		must(t, err)
		empty := entry(1, "", record.Delivered)
		empty.Value = []byte{}
		must(t, txn.settle(record.Batch{Entries: []record.Entry{empty, entry(2, "two", record.Delivered)}}))
		if receipts.Len() > 0 {
			t.Errorf("receipts before the end: %q", receipts)
		}
		must(t, txn.end(outcome, errors.New("aborted")))
		if got := strings.Count(receipts.String(), `"outcome":"`+outcome.String()+`"`); got != 2 || l.account.Totals().Written+l.Failed.Saved != 2 {
			t.Errorf("%s: receipts %q, totals %+v", outcome, receipts, l.account.Totals())
		}
		if outcome != record.Delivered && !strings.Contains(contentOf(t, l.Failed.Path), `"key":null,"value":""`) {
			t.Errorf("null and empty were mixed up in %q", contentOf(t, l.Failed.Path))
		}
	}
}
