package archive

import (
	"context"
	"errors"
	"maps"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"ksteady/internal/client/consume"
	"ksteady/internal/event"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/archive/store"
	"ksteady/internal/record"
)

func TestAKillAtAnyChangeLeavesTheLastStateAndTheNextRunTidies(t *testing.T) {
	r := newRig(t, nil)
	r.batches(4)
	first := r.folder()
	r.mustBackup(first)
	before := maps.Clone(r.written)
	r.batches(4)
	commits := make(kadm.Offsets)
	commits.AddOffset("t", 0, 1, -1)
	must(t, kadm.NewClient(r.kafka).CommitAllOffsets(t.Context(), "g", commits))

	for changes := 0; ; changes++ {
		s := r.folder()
		must(t, os.CopyFS(s.String(), os.DirFS(first.String())))
		totals, err := r.backup(killedAfter(s, changes))
		want := before
		if totals.Written > 0 || r.open(s).shards[0].Number > r.open(first).shards[0].Number {
			want = r.written
		}
		equal(t, "after a kill", r.readAll(s), want)
		r.mustBackup(s)
		equal(t, "after the next run", r.readAll(s), r.written)
		if r.expectTidy(s); err == nil {
			return
		} else if !errors.Is(err, errKilled) {
			t.Fatal(err)
		}
	}
}

func TestAFirstRunThatIsKilledShowsNothing(t *testing.T) {
	r := newRig(t, nil)
	r.batches(2)
	for changes := 0; ; changes++ {
		s := r.folder()
		_, killed := r.backup(killedAfter(s, changes))
		if _, err := Open(t.Context(), s); err == nil {
			equal(t, "what is shown", r.readAll(s), r.written)
		}
		r.mustBackup(s)
		equal(t, "after the next run", r.readAll(s), r.written)
		if r.expectTidy(s); killed == nil {
			return
		}
	}
}

func TestAnInterruptedRunIsHiddenAndGoneOnFrom(t *testing.T) {
	r, errStop := newRig(t, nil), errors.New("stop")
	s := r.folder()
	r.batches(2)
	r.mustBackup(s)
	before := maps.Clone(r.written)
	r.batches(6)

	w := &Writer{Store: s, Cluster: r.cluster, Takes: func(string) bool { return true }, Every: time.Hour}
	stop := func(context.Context, *record.Batch) error { return errStop }
	p := &pipe.Pipe{Source: w.Source(consume.Options{}), Stages: []pipe.Stage{stop}, Sink: w, Account: new(pipe.Account)}
	equal(t, "error", errors.Is(p.Run(r.signals()), errStop), true)
	equal(t, "saved before the stop", p.Account.Totals().Written, 2)
	equal(t, "shown", r.readAll(s), before)
	equal(t, "saved by the next run", r.mustBackup(s).Written, 10)
	equal(t, "shown at last", r.readAll(s), r.written)
}

// The slow writer is held before each of its changes in turn, while another runs once or twice.
func TestOfTwoWritersOneLoses(t *testing.T) {
	r := newRig(t, nil)
	s := r.folder()
	r.mustBackup(s)
	lost := 0
	for held, reached := 0, true; reached; held++ {
		r.batches(2)
		var mu sync.Mutex
		changes := 0
		reached = false
		_, err := r.backup(watched{s, func(verb, _ string) error {
			mu.Lock()
			defer mu.Unlock()
			if verb == "get" {
				return nil
			}
			if changes++; changes == held+1 {
				reached = true
				for range 1 + held%2 {
					if _, err := r.backup(s); err != nil {
						t.Error(err)
					}
				}
			}
			return nil
		}})
		if errors.Is(err, ErrOtherWriter) {
			lost++
		} else {
			must(t, err)
		}
		equal(t, "records", r.readAll(s), r.written)
		r.mustBackup(s)
		r.expectTidy(s)
	}
	if lost < 5 {
		t.Errorf("the slow writer lost only %d times", lost)
	}
}

func TestAWriterThatSleptThroughTwoRunsLoses(t *testing.T) {
	r := newRig(t, nil)
	s := r.folder()
	r.mustBackup(s)
	r.batches(2)
	_, err := r.backup(watched{s, func(verb, name string) error {
		if verb == "put" && strings.Contains(name, "/manifests/0") {
			r.mustBackup(s)
			r.mustBackup(s) // which frees the number
		}
		return nil
	}})
	equal(t, "lost", errors.Is(err, ErrOtherWriter), true)
	equal(t, "records", r.readAll(s), r.written)
}

type replacing struct{ store.Store }

func (r replacing) Put(ctx context.Context, name string, data []byte) error {
	return errors.Join(r.Delete(ctx, name), r.Store.Put(ctx, name, data))
}

func TestAStoreThatReplacesFilesIsRefused(t *testing.T) {
	r := newRig(t, nil)
	if _, err := r.backup(replacing{r.folder()}); err == nil || !strings.Contains(err.Error(), "ignores conditional writes") {
		t.Fatal(err)
	}
}

func TestKeep(t *testing.T) {
	for _, policy := range []string{"delete", "compact,delete"} {
		t.Run(policy, func(t *testing.T) {
			r := newRig(t, map[string]string{"cleanup.policy": policy, "retention.ms": "-1"})
			s := r.folder()
			r.batches(8)
			r.batch(1, time.Now().Add(24*time.Hour).UnixMilli())
			r.batch(1, 1000) // it stays behind the one from the future
			r.mustBackup(s)
			r.mustBackup(s, func(w *Writer) { w.Keep = time.Hour })
			equal(t, "within the time", r.readAll(s), r.written)

			r.batch(0, 1000) // an old record, which has only just been saved
			r.mustBackup(s, keepAnHour)
			want := map[int32][]string{0: r.written[0][8:], 1: r.written[1][8:]}
			if policy != "delete" {
				want = r.written
			}
			if got := r.readAll(s); !reflect.DeepEqual(got, want) {
				t.Fatalf("kept %d and %d records", len(got[0]), len(got[1]))
			}
			r.expectTidy(s)
		})
	}
}

// The manifest is made to say that more was saved than the log now has, as after an unclean election.
func TestALogThatHasLostRecordsBeginsAGeneration(t *testing.T) {
	r := newRig(t, nil)
	s := r.folder()
	r.batches(2)
	r.mustBackup(s)
	before := maps.Clone(r.written)
	d, err := newDraft(t.Context(), s, 0)
	must(t, err)
	p := d.Topics[0].Partitions[0]
	p.End, p.Next = 100, 100
	must(t, d.publish(t.Context()))
	r.batches(2)

	totals := r.mustBackup(s)
	equal(t, "gaps", len(totals.Missing), 1)
	equal(t, "unknown", totals.Summary().Unknown, 0)
	equal(t, "the new generation", r.readAll(s), r.written)
	old, err := r.open(s).Select(t.Context(), Selection{Names: []string{"t"}, Generation: 1})
	must(t, err)
	equal(t, "the old generation", r.read(old, consume.Options{})[0], before[0])
	equal(t, "a position passes for both", old.topics["t"].ID == r.selectAll(r.open(s)).topics["t"].ID, false)
	equal(t, "gaps of the next run", len(r.mustBackup(s).Missing), 0)
	r.expectTidy(s)
}

func TestATopicThatIsDeletedDuringARun(t *testing.T) {
	r := newRig(t, nil)
	s := r.folder()
	r.batches(2)
	r.mustBackup(s)
	before := maps.Clone(r.written)
	r.batches(1)
	var once sync.Once
	totals := r.mustBackup(watched{s, func(string, string) (err error) {
		once.Do(func() { err = r.sandbox.DeleteTopic("t") })
		return err
	}}, func(w *Writer) { w.Names = nil })
	equal(t, "missing", totals.Missing, []event.Gap{{Topic: "t", From: 2, To: new(int64(4)), Cause: event.Deleted}})
	equal(t, "records", r.readAll(s), before)
}
