package pipeline

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"ksteady/internal/client"
	"ksteady/internal/filter"
	"ksteady/internal/format"
	"ksteady/internal/record"
	"ksteady/internal/shell"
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

func newLedger(t *testing.T) (l *Ledger, receipts *strings.Builder) {
	receipts = new(strings.Builder)
	l = &Ledger{Failed: &FailedFile{Path: filepath.Join(t.TempDir(), "failed")}, Receipts: receipts, OnReject: func(record.Origin, *record.Entry) {}}
	t.Cleanup(l.Failed.Close)
	return l, receipts
}

func TestInputReadsFilesInTurnAndPassesRejectsOn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "first")
	must(t, os.WriteFile(path, []byte("a\nbad"), 0o600))
	in, err := NewInput(strings.NewReader("c\n"), []string{path, Stdin})
	must(t, err)
	in.Format.MaxSize, in.Prepare = 100, func(e *record.Entry) error {
		if string(e.Value) == "bad" {
			return errors.New("no")
		}
		return nil
	}
	var got []string
	batch, err := in.Next()
	for ; err == nil; batch, err = in.Next() {
		for _, e := range batch.Entries {
			got = append(got, batch.Place(&e)+" "+string(e.Value)+" "+e.Outcome.String())
		}
	}
	want := []string{path + ":1 a pending", path + ":2 bad failed", "line 1 c pending"}
	if _, cut := in.Reached(); !errors.Is(err, io.EOF) || cut || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestInputIsCheckedBeforeAnyIsRead(t *testing.T) {
	for path, want := range map[string]string{t.TempDir(): "it is a folder", filepath.Join(t.TempDir(), "missing"): "cannot read"} {
		if _, err := NewInput(nil, []string{path}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestTheLedgerSavesAllThatIsNotDelivered(t *testing.T) {
	l, receipts := newLedger(t)
	must(t, l.Settle(record.Batch{Entries: []record.Entry{entry(1, "one", record.Delivered), entry(2, "two", record.Failed), entry(3, "three", record.Unknown)}}))
	if got := l.Totals(); got != (Totals{Delivered: 1, Failed: 1, Unknown: 1, Bytes: 3}) || strings.Count(receipts.String(), "\n") != 3 {
		t.Errorf("totals %+v, receipts %q", got, receipts)
	}
	if saved := contentOf(t, l.Failed.Path); strings.Contains(saved, "one") || !strings.Contains(saved, `"two"`) || !strings.Contains(saved, `"outcome":"unknown"`) {
		t.Errorf("saved %q", saved)
	}
}

func TestATransactionDecidesEveryOutcome(t *testing.T) {
	for _, outcome := range []record.Outcome{record.Delivered, record.Failed, record.Unknown} {
		l, receipts := newLedger(t)
		must(t, l.hold())
		empty := entry(1, "", record.Delivered)
		empty.Value = []byte{}
		must(t, l.Settle(record.Batch{Entries: []record.Entry{empty, entry(2, "two", record.Delivered)}}))
		if receipts.Len() > 0 {
			t.Errorf("receipts before the end: %q", receipts)
		}
		must(t, l.release(outcome, errors.New("aborted")))
		if got := strings.Count(receipts.String(), `"outcome":"`+outcome.String()+`"`); got != 2 || l.Totals().Delivered+l.Failed.Saved != 2 {
			t.Errorf("%s: receipts %q, totals %+v", outcome, receipts, l.Totals())
		}
		if outcome != record.Delivered && !strings.Contains(contentOf(t, l.Failed.Path), `"key":null,"value":""`) {
			t.Errorf("null and empty were mixed up in %q", contentOf(t, l.Failed.Path))
		}
	}
}

func TestRecordsThatCannotBeSavedGoToTheFallback(t *testing.T) {
	var fallback strings.Builder
	told := 0
	f := &FailedFile{Path: filepath.Join(t.TempDir(), "no", "folder"), Fallback: &fallback, OnError: func(error) { told++ }}
	for range 2 {
		f.Save(record.Origin{}, []*record.Entry{new(entry(1, "kept", record.Failed))})
	}
	if told != 1 || f.Saved != 0 || f.Spilled != 2 || strings.Count(fallback.String(), "kept") != 2 {
		t.Errorf("told %d times, %+v, fallback %q", told, f, fallback.String())
	}
}

func TestOutputHoldsRecordsUntilAFlush(t *testing.T) {
	var out strings.Builder
	o := NewOutput(&out)
	o.Format, o.Selector = format.Plain(nil, []byte("\n"), false), &Selector{Filter: filter.Filter{Keys: [][]byte{[]byte("k")}}}
	for key, want := range map[string]bool{"k": true, "other": false} {
		if printed, _, err := o.Write(&record.Record{Key: []byte(key), Value: []byte(key)}); printed != want || err != nil || out.Len() > 0 {
			t.Errorf("%s: printed %t, %v, with %q out", key, printed, err, out.String())
		}
	}
	if must(t, o.Flush()); out.String() != "k\n" {
		t.Errorf("got %q", out.String())
	}
}

func TestExecFailsTheFlushOfABatchThatItRefuses(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the command is for a POSIX shell")
	}
	var out strings.Builder
	o := Command{Command: shell.Command{Line: "grep good", Stdout: &out, Stderr: io.Discard}}.Output(client.Signals{Stop: t.Context(), Abort: t.Context()})
	o.Format = format.Plain(nil, []byte("\n"), false)
	for _, value := range []string{"good", "bad"} {
		_, _, err := o.Write(&record.Record{Value: []byte(value)})
		must(t, err)
		if err := o.Flush(); (err == nil) != (value == "good") || out.String() != "good\n" {
			t.Errorf("%s: %v, with %q out", value, err, out.String())
		}
	}
}

// fullDisk takes so many writes, and fails the rest.
type fullDisk struct {
	bytes.Buffer
	writes int
}

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.writes--; d.writes < 0 {
		return 0, io.ErrShortWrite
	}
	return d.Buffer.Write(p)
}

func TestAFlushAnswersForTheWritesBeforeIt(t *testing.T) {
	for writes := range 5 {
		disk, want := &fullDisk{writes: writes}, new(bytes.Buffer)
		o := NewFileOutput(disk)
		o.Format = format.Plain(nil, nil, false)
		for i, full := byte(0), false; i < 4 && !full; i++ {
			value := bytes.Repeat([]byte{i}, fileBytes)
			want.Write(value)
			_, full, _ = o.Write(&record.Record{Value: value})
		}
		if err := o.Flush(); (err == nil) != (writes == 4) || !bytes.Equal(disk.Bytes(), want.Bytes()[:writes*fileBytes]) {
			t.Errorf("with room for %d writes: %v, and %d bytes out", writes, err, disk.Len())
		}
	}
}
