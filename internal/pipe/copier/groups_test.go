package copier

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/sandbox"
)

// A job copies in several runs, among other writers and retention, and then a group is moved.
func TestAGroupNeverSkipsAndIsExactWhereItCanBe(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, random := clienttest.New(t, sandbox.Options{}), rand.New(rand.NewPCG(seed, 21))
			scattered, shared, trimmed := random.IntN(3) == 0, random.IntN(3) == 0, random.IntN(4) == 0
			r.Must(errors.Join(r.CreateTopic("source", 2, nil), r.CreateTopic("target", 2, nil)))
			kafka, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
			r.Must(err)
			defer kafka.Close()
			cluster, signals := r.Connect("source", "target", topic.DefaultJobTopic), client.Signals{Stop: t.Context(), Abort: t.Context()}
			toEnd := consume.Options{Topics: []string{"source"}, End: consume.Position{Kind: consume.AtEnd}}
			write := func(topic string, partition int32, value string) {
				when := time.Now().Add(-time.Duration(random.IntN(5)) * time.Minute)
				r.Must(kafka.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: partition, Key: []byte(value), Value: []byte(value), Timestamp: when}).FirstErr())
			}

			var written [2][]string
			var unread []string
			var job *topic.Job
			for run := range 1 + random.IntN(4) {
				for range 2 + random.IntN(8) {
					p := random.Int32N(2)
					written[p] = append(written[p], fmt.Sprint(p, "-", len(written[p])))
					write("source", p, written[p][len(written[p])-1])
				}
				job = &topic.Job{Name: "j", Topic: topic.DefaultJobTopic, Target: topic.Target{
					Cluster: cluster, Failed: new(failed.File), Changes: topic.Changes{Repartitioned: scattered},
					Producer: produce.Options{Topic: "target", TransactionTimeout: time.Minute, FlushTimeout: time.Minute},
				}}
				route := &stage.Route{Topic: "target", KeepPartition: !scattered}
				r.Must((&pipe.Pipe{Source: &topic.Source{Cluster: cluster, Options: toEnd}, Stages: []pipe.Stage{route.Apply}, Sink: job, Account: new(pipe.Account)}).Run(signals))
				if shared {
					unread = append(unread, fmt.Sprint("foreign-", run))
					write("target", random.Int32N(2), unread[run])
				}
			}
			c := &Copier{Source: Side{cluster, "source"}, Target: Side{cluster, "target"}, Sift: (&pipe.Pipe{Account: new(pipe.Account)}).Sift}
			commits := make(inspect.Commits)
			for p, values := range written {
				at := random.IntN(len(values) + 1)
				commits[c.Source.partition(int32(p))], unread = inspect.Commit{Offset: int64(at), Metadata: "note"}, append(unread, values[at:]...)
			}
			if trimmed {
				_, err := kadm.NewClient(kafka).DeleteRecords(t.Context(), kadm.Offsets{"source": {0: {Topic: "source", At: int64(len(written[0]))}}})
				r.Must(err)
			}
			admin, err := inspect.NewAdmin(cluster)
			r.Must(err)
			r.Must(admin.SetCommits(t.Context(), "g", commits))
			groups, err := c.Groups(t.Context(), []string{"g"})
			r.Must(err)
			refusal := groups.Move(t.Context(), job.Checkpoint())

			moved, err := admin.CommitsWithMetadata(t.Context(), "g")
			r.Must(err)
			if refusal != nil {
				if !shared || !strings.Contains(refusal.Error(), "did not write") || len(moved) != len(commits) {
					t.Fatalf("%v, with the commits %v", refusal, moved)
				}
				return
			}
			var left []string
			toEnd.Topics = []string{"target"}
			reader, err := consume.New(t.Context(), cluster, toEnd)
			r.Must(err)
			r.Must(reader.Run(signals, consume.Each(func(r *record.Record) error {
				if r.Offset >= moved[c.Target.partition(r.Partition)].Offset {
					left = append(left, string(r.Value))
				}
				return nil
			})))
			mayRepeat := 0
			for _, e := range r.EventsOf(event.Warning) {
				mayRepeat += e.Count
			}
			skips := slices.ContainsFunc(unread, func(value string) bool { return !slices.Contains(left, value) })
			if skips || len(left)-len(unread) > mayRepeat || !scattered && (!trimmed && mayRepeat > 0 || moved[c.Target.partition(0)].Metadata != "note") {
				t.Errorf("scattered %t, trimmed %t: with %v it reads %q, and %d may repeat; unread were %q", scattered, trimmed, moved, left, mayRepeat, unread)
			}
		})
	}
}
