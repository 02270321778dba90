package archive

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"ksteady/internal/client/consume"
	"ksteady/internal/event"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/archive/store"
	"ksteady/internal/topology"
)

// keepAnHour is a run two hours from now.
func keepAnHour(w *Writer) { w.ahead, w.Keep = 2*time.Hour, time.Hour }

// diverge marks a shard's newest generation as a run does that meets a truncation.
func (r *rig) diverge(s store.Store, shard int) {
	d, err := newDraft(r.t.Context(), s, shard)
	must(r.t, err)
	d.Topics[len(d.Topics)-1].Diverged = true
	must(r.t, d.publish(r.t.Context()))
}

func (r *rig) trim(partition int32, offset int64) {
	_, err := kadm.NewClient(r.kafka).DeleteRecords(r.t.Context(), kadm.Offsets{"t": {partition: {Topic: "t", Partition: partition, At: offset}}})
	must(r.t, err)
}

// missing returns the gaps of a read.
func (r *rig) missing(l *Log, opts consume.Options) (gaps []event.Gap) {
	opts.OnMissing = func(g event.Gap) { gaps = append(gaps, g) }
	r.read(l, opts)
	return gaps
}

func (r *rig) check(a *Archive) []event.Gap {
	check := &Check{Archive: a, Takes: func(string) bool { return true }, Warn: func([]event.Gap) {}}
	p := &pipe.Pipe{Source: check, Sink: check, Account: new(pipe.Account)}
	must(r.t, p.Run(r.signals()))
	return p.Account.Totals().Missing
}

func TestEachShardGivesTheGenerationOfTheTime(t *testing.T) {
	r := newRig(t, nil)
	s, start := r.folder(), time.Now()
	r.batches(2)
	// Both are truncated before hour 2, the first again before hour 4, and the second before hour 6.
	for hour, truncated := range [][]int{nil, {0, 1}, {0}, {1}} {
		for _, shard := range truncated {
			r.diverge(s, shard)
		}
		for shard := range 2 {
			r.mustBackup(s, func(w *Writer) {
				w.Shard, w.ahead = topology.Shard{Index: shard, Count: 2}, 2*time.Duration(hour)*time.Hour
			})
		}
	}
	a := r.open(s)
	for _, c := range []struct {
		Selection
		want []int
	}{
		{Selection{}, []int{3, 3}},
		{Selection{Generation: 1}, []int{1, 1}},
		{Selection{Until: start.Add(-time.Second)}, []int{1, 1}},
		{Selection{Until: a.shards[1].Topics[1].Finished}, []int{3, 2}},
		{Selection{Until: start.Add(3 * time.Hour)}, nil},
	} {
		c.Names, c.Warn = []string{"t"}, func(error) {}
		var got []int
		if l, err := a.Select(t.Context(), c.Selection); err == nil {
			got = []int{l.topics["t"].shards[0].Generation, l.topics["t"].shards[1].Generation}
		}
		equal(t, "generations", got, c.want)
	}
	// The first shard had two during the second of the other.
	long := *a.shards[1].Topics[1]
	long.Seen = a.shards[0].Topics[1].Seen
	_, err := beside(a.shards[0].Topics, &long)
	equal(t, "refused", err != nil, true)
}

func TestATruncationKeepsWhatTheClusterHadRemoved(t *testing.T) {
	r := newRig(t, nil)
	s := r.folder()
	r.batches(6)
	r.mustBackup(s)
	for _, start := range []int64{3, 5} { // within a batch
		r.trim(0, start)
		r.diverge(s, 0)
		r.batches(2)
		equal(t, "missing", len(r.mustBackup(s).Missing), 0)
		equal(t, "records", r.readAll(s), r.written)
	}
	r.expectTidy(s)
}

func TestWhatATopicThatIsCreatedAgainHasLostIsMissing(t *testing.T) {
	r := newRig(t, nil)
	s := r.folder()
	r.mustBackup(s)
	must(t, r.sandbox.DeleteTopic("t"))
	must(t, r.sandbox.CreateTopic("t", 2, nil))
	r.batches(4)
	r.trim(0, 2)
	_, err := r.cluster.Refresher().Next(t.Context())
	must(t, err)
	equal(t, "the backup", r.mustBackup(s).Missing, []event.Gap{{Topic: "t", To: new(int64(2)), Cause: event.OutOfRange}})
	equal(t, "a read", r.missing(r.selectAll(r.open(s)), consume.Options{}), []event.Gap{{Topic: "t", To: new(int64(2)), Cause: event.NotSaved}})
}

func TestCommitsAreKeptForAsLongAsAnyTopic(t *testing.T) {
	r := newRig(t, nil)
	s := r.folder()
	r.batches(4)
	for offset := range int64(2) {
		must(t, kadm.NewClient(r.kafka).CommitAllOffsets(t.Context(), "g", kadm.Offsets{"t": {0: {Topic: "t", At: offset + 1, LeaderEpoch: -1}}}))
		r.mustBackup(s, func(w *Writer) { w.ahead = time.Duration(offset) * 30 * time.Minute })
	}
	then := func() (int64, error) {
		l := r.selectAll(r.open(s))
		l.AsOf = time.Now().Add(time.Second)
		commits, err := l.Commits(t.Context())
		return commits["g"][topology.TopicPartition{Topic: "t"}].Offset, err
	}
	d, err := newDraft(t.Context(), s, 0)
	must(t, err)
	must(t, (&Writer{Takes: func(name string) bool { return name == "noisy" }, round: round{draft: d}}).prune(t.Context(), time.Now().Add(time.Hour)))
	must(t, d.publish(t.Context()))
	offset, err := then()
	must(t, err)
	equal(t, "after another topic is pruned", offset, 1)

	r.mustBackup(s, keepAnHour)
	_, err = then()
	equal(t, "refused once they are dropped", err != nil && strings.Contains(err.Error(), "kept them only from"), true)
}

func TestWhatIsPrunedIsMissingToAReadThatAsksForIt(t *testing.T) {
	r := newRig(t, map[string]string{"retention.ms": "-1"})
	s := r.folder()
	r.batch(0, 10, 20)
	r.mustBackup(s)
	opened := r.selectAll(r.open(s))
	var once atomic.Bool
	beside := r.open(watched{s, func(_, name string) error {
		if strings.Contains(name, ".log") && !once.Swap(true) {
			if _, err := r.backup(s, keepAnHour); err != nil {
				t.Error(err)
			}
		}
		return nil
	}})
	equal(t, "a check beside the pruning", len(r.check(beside)), 0)

	gone := []event.Gap{{Topic: "t", To: new(int64(2)), Cause: event.Pruned}}
	equal(t, "a read beside it", r.missing(opened, consume.Options{OutOfRange: consume.ResetEarliest}), gone)
	l := r.selectAll(r.open(s))
	equal(t, "until before the horizon", r.missing(l, consume.Options{End: at(time.Now().UnixMilli())}), gone)
	equal(t, "since among them", r.missing(l, consume.Options{Start: at(20)}), gone)
	equal(t, "since after them", len(r.missing(l, consume.Options{Start: at(21)})), 0)
	equal(t, "all that is kept", len(r.missing(l, consume.Options{})), 0)
}

func TestADamagedManifestCostsAtMostItsShard(t *testing.T) {
	r := newRig(t, nil)
	s := r.folder()
	r.batches(2)
	for shard := range 2 {
		r.mustBackup(s, func(w *Writer) { w.Shard = topology.Shard{Index: shard, Count: 2} })
	}
	m := r.open(s).shards[1]
	names := manifestNames(1, m.Number)
	must(t, os.WriteFile(filepath.Join(s.String(), names[0]), []byte("x"), 0o600))
	equal(t, "from the copy", r.readAll(s), r.written)
	equal(t, "the check", r.check(r.open(s)), []event.Gap{{File: names[0], Cause: event.Damaged}})

	must(t, s.Delete(t.Context(), names[1]))
	l, lost, rest := r.selectAll(r.open(s)), m.Topics[0].Partitions[0].Partition, maps.Clone(r.written)
	delete(rest, lost)
	equal(t, "missing", r.missing(l, consume.Options{}), []event.Gap{{Topic: "t", Partition: lost, File: names[0], Cause: event.Damaged}})
	equal(t, "the rest", r.read(l, consume.Options{OnMissing: func(event.Gap) {}}), rest)
	equal(t, "the check", r.check(r.open(s)), []event.Gap{{File: names[0], Cause: event.Damaged}})
}

func TestARangeLoadsOnlyItsIndexes(t *testing.T) {
	r := newRig(t, map[string]string{"retention.ms": "-1"})
	s := r.folder()
	for millis := range int64(9) {
		r.batch(0, millis+10)
	}
	r.mustBackup(s)
	var loaded atomic.Int32
	a := r.open(watched{s, func(_, name string) error {
		if strings.Contains(name, "/index-") {
			loaded.Add(1)
		}
		return nil
	}})
	for _, within := range []Range{{at(13), at(16)}, {consume.Position{Kind: consume.AtOffset, N: 3}, consume.Position{Kind: consume.AtOffset, N: 6}}} {
		l, err := a.Select(t.Context(), Selection{Names: []string{"t"}, Range: within})
		must(t, err)
		equal(t, "records", r.read(l, consume.Options{Start: within.Start, End: within.End})[0], r.written[0][3:6])
		equal(t, "indexes", loaded.Swap(0), 1)
	}
}
