package pipe_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/command"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/pipe/file"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/sandbox"
	"ksteady/internal/shell"
)

func TestMain(m *testing.M) { clienttest.Main(m) }

const source, target = "source", clienttest.Topic

// trial is a pipe of random parts, whose source holds the numbers below records.
type trial struct {
	*clienttest.Rig
	pipe.Pipe
	random  *rand.Rand
	kafka   *kgo.Client
	dir     string
	story   []string
	records int
	// trimmed counts the records that retention has taken, and limit is that of a stage.
	trimmed, limit int64
	// found returns the values at the destination, without any of the pipe's code.
	found func() []string
	// saves is true of a sink that saves all that it does not deliver.
	saves bool
	// disarm takes back a fault that nothing has met.
	disarm func()
}

func (t *trial) choose(options ...string) string {
	t.story = append(t.story, options[t.random.IntN(len(options))])
	return t.story[len(t.story)-1]
}

func (t *trial) lines(name string) []string {
	content, _ := os.ReadFile(filepath.Join(t.dir, name))
	return strings.Fields(strings.ReplaceAll(string(content), " ", ""))
}

func (t *trial) chooseSource(kind string, resumable bool) {
	if kind == "file" {
		var text []byte
		for n := range t.records {
			text = fmt.Appendln(text, n)
		}
		files := &file.Source{Names: []string{filepath.Join(t.dir, "input")}}
		t.Must(errors.Join(os.WriteFile(files.Names[0], text, 0o600), files.Check(resumable)))
		t.Source = files
		return
	}
	t.Must(t.CreateTopic(source, 2, nil))
	for n := 0; n < t.records; {
		var batch []*kgo.Record
		for end := min(n+1+t.random.IntN(300), t.records); n < end; n++ {
			batch = append(batch, &kgo.Record{Topic: source, Partition: int32(n % 2), Value: []byte(strconv.Itoa(n))})
		}
		t.Must(t.kafka.ProduceSync(t.T.Context(), batch...).FirstErr())
	}
	if t.choose("whole", "trimmed") == "trimmed" {
		t.trimmed = t.random.Int64N(int64(t.records / 2))
		_, err := kadm.NewClient(t.kafka).DeleteRecords(t.T.Context(), kadm.Offsets{source: {0: {Topic: source, At: t.trimmed}}})
		t.Must(err)
	}
	opts := consume.Options{Topics: []string{source}, Start: consume.Position{Kind: consume.AtOffset}, End: consume.Position{Kind: consume.AtEnd}}
	if t.Source = (&topic.Source{Cluster: t.Connect(source), Options: opts}); t.choose("all", "limited") == "limited" {
		t.limit = 1 + t.random.Int64N(int64(t.records/4))
	}
}

func (t *trial) chooseSink(kind string) {
	lines := format.Plain(nil, []byte("\n"), false)
	t.found = func() []string { return t.lines("output") }
	switch kind {
	case "output":
		out, err := os.Create(filepath.Join(t.dir, "output"))
		t.Must(err)
		t.T.Cleanup(func() { out.Close() })
		t.Sink = &file.Output{To: out, Format: lines}
		return
	case "append":
		t.Sink = &file.Append{Path: filepath.Join(t.dir, "output"), Format: lines, Events: t.Config.Events}
		return
	}
	to := topic.Target{
		Cluster: t.Connect(target, topic.DefaultJobTopic), Failed: &failed.File{Path: filepath.Join(t.dir, "failed")},
		Producer: produce.Options{Topic: target, Transaction: kind == "transaction", TransactionTimeout: 3 * time.Second, FlushTimeout: time.Minute},
	}
	t.T.Cleanup(to.Failed.Close)
	route := (&stage.Route{Topic: target}).Apply
	if t.Sink, t.saves, t.found = (&topic.Sink{Target: to}), kind != "job", t.committed; kind == "job" {
		t.Sink = &topic.Job{Target: to, Name: "j", Topic: topic.DefaultJobTopic}
	}
	if _, fromTopic := t.Source.(*topic.Source); fromTopic && t.choose("direct", "exec") == "exec" {
		t.Sink = &command.Transform{Command: command.Command{Command: shell.Command{Line: `grep -v '"value":"[0-9]*3"'; true`, Stderr: io.Discard}}, Sink: t.Sink, Then: []pipe.Stage{route}, MayDrop: true}
	} else {
		t.Stages = append(t.Stages, route)
	}
}

// committed reads the target with kgo, up to a mark that it writes into each partition.
func (t *trial) committed() (values []string) {
	reader, err := kgo.NewClient(kgo.SeedBrokers(t.Addrs()...), kgo.ConsumeTopics(target), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(20*time.Millisecond))
	t.Must(err)
	defer reader.Close()
	open := len(t.Fake().PartitionInfos(target))
	for p := range open {
		t.Must(t.kafka.ProduceSync(t.T.Context(), &kgo.Record{Topic: target, Partition: int32(p)}).FirstErr())
	}
	for open > 0 {
		for r := range reader.PollFetches(t.T.Context()).RecordsAll() {
			if r.Value == nil {
				open--
			} else {
				values = append(values, string(r.Value))
			}
		}
	}
	return values
}

// chooseFault returns a stage that brings a fault about at some record.
func (t *trial) chooseFault(interrupt func()) pipe.Stage {
	kind, left := t.choose("none", "signal", "leaders", "lost answer", "refusal", "lost transaction", "stage"), t.random.IntN(t.records)
	fault := sync.OnceValue(func() error {
		switch kind {
		case "signal":
			interrupt()
		case "leaders":
			return errors.Join(t.MoveLeader(target, 0, 2), t.MoveLeader(target, 1, 3))
		case "lost answer":
			return t.DropNextResponse(t.Leader(target, 0), kmsg.Produce)
		case "refusal":
			t.disarm = t.Refuse(kmsg.Produce, kerr.TopicAuthorizationFailed, 1).Remove
		case "lost transaction":
			t.Refuse(kmsg.EndTxn, kerr.TransactionAbortable, 1)
		case "stage":
			return io.ErrNoProgress
		}
		return nil
	})
	return func(_ context.Context, b *record.Batch) error {
		if left -= len(b.Entries); left < 0 {
			return fault()
		}
		return nil
	}
}

func TestTheAccountAddsUpAndMatchesWhatAReaderFinds(t *testing.T) {
	for seed := range uint64(80) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tr := &trial{Rig: clienttest.New(t, sandbox.Options{}), random: rand.New(rand.NewPCG(seed, 20)), dir: t.TempDir(), disarm: func() {}}
			var err error
			tr.kafka, err = kgo.NewClient(kgo.SeedBrokers(tr.Addrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))
			tr.Must(err)
			defer tr.kafka.Close()
			tr.run()
		})
	}
}

func (t *trial) run() {
	t.records, t.Account = 100+t.random.IntN(1500), new(pipe.Account)
	sink, from := t.choose("output", "append", "topic", "transaction", "job"), "topic"
	if sink != "append" {
		from = t.choose("file", "topic")
	}
	t.chooseSource(from, sink == "job")
	stop, interrupt := context.WithCancel(t.T.Context())
	defer interrupt()
	toTopic := sink != "output" && sink != "append"
	sevens, bad := t.choose("unfiltered", "filtered") == "filtered", toTopic && t.choose("good", "some bad") == "some bad"
	t.Stages = []pipe.Stage{t.chooseFault(interrupt), stage.Each(func(_ context.Context, e *record.Entry) error {
		if sevens && bytes.HasSuffix(e.Value, []byte("7")) {
			e.Outcome = record.Filtered
		} else if bad && bytes.HasSuffix(e.Value, []byte("99")) {
			e.Refuse(io.ErrUnexpectedEOF)
		}
		return nil
	})}
	if t.limit > 0 {
		t.Stages = append(t.Stages, stage.Limit(t.limit, t.Account))
	}
	t.chooseSink(sink)
	err := t.Pipe.Run(client.Signals{Stop: stop, Abort: t.T.Context()})

	totals, saved := t.Account.Totals(), int64(len(t.lines("failed")))
	t.disarm()
	s, found := totals.Summary(), t.found()
	var missing int64
	for _, gap := range s.Missing {
		missing += *gap.To - gap.From
	}
	for what, holds := range map[string]bool{
		"no record ends twice":          s.Unknown >= totals.Unanswered,
		"what is written is there":      s.Written <= int64(len(found)) && int64(len(found)) <= s.Written+s.Unknown,
		"none is there twice":           len(slices.Compact(slices.Sorted(slices.Values(found)))) == len(found),
		"none that was dropped is":      !slices.ContainsFunc(found, func(v string) bool { return sevens && strings.HasSuffix(v, "7") || bad && strings.HasSuffix(v, "99") }),
		"what is set aside is saved":    saved >= s.SetAside && (!t.saves || saved == s.SetAside+totals.Unanswered),
		"retention is accounted for":    missing == t.trimmed || err != nil && missing == 0,
		"success leaves none unknown":   err != nil || s.Unknown == 0,
		"success has read all there is": err != nil || t.limit > 0 || s.Read+missing == int64(t.records),
		"success has met the limit":     err != nil || t.limit == 0 || totals.Passed() == t.limit,
	} {
		if !holds {
			t.T.Errorf("%q of %d records: not true that %s: %+v, with %d found, %d saved, and %v", t.story, t.records, what, s, len(found), saved, err)
		}
	}
}
