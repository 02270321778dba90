package copier

import (
	"cmp"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
)

func TestMain(m *testing.M) {
	maxDigests = 4 // so that a few records take many rounds
	clienttest.Main(m)
}

// rig has the topics source and target.
type rig struct {
	*clienttest.Rig
	kafka   *kgo.Client
	cluster *client.Cluster
}

func newRig(t *testing.T, sourcePartitions, targetPartitions int32) rig {
	r := rig{Rig: clienttest.New(t, sandbox.Options{})}
	r.Must(errors.Join(r.CreateTopic("source", sourcePartitions, nil), r.CreateTopic("target", targetPartitions, nil)))
	var err error
	r.kafka, err = kgo.NewClient(kgo.SeedBrokers(r.Addrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	r.Must(err)
	t.Cleanup(r.kafka.Close)
	r.cluster = r.Connect("source", "target", topic.DefaultJobTopic)
	return r
}

// write takes the value for the key where that is empty, and no key for "-".
func (r rig) write(topic string, partition int32, key, value string, when time.Time) {
	record := &kgo.Record{Topic: topic, Partition: partition, Key: []byte(cmp.Or(key, value)), Value: []byte(value), Timestamp: when}
	if key == "-" {
		record.Key = nil
	}
	r.Must(r.kafka.ProduceSync(r.T.Context(), record).FirstErr())
}

// prepare completes a copier of a job that reads to the end.
func (r rig) prepare(c *Copier) *Copier {
	c.Source, c.Target, c.Mapping, c.Consumer.End.Kind = r.cluster, r.cluster, Mapping{Source: "source", Target: "target"}, consume.AtEnd
	c.Consumer.ByTime, c.KeepPartition = c.Repartition, !c.Repartition
	c.CheckShape, c.Warn = func(*topology.Topic) error { return nil }, func(err error) { r.T.Log(err) }
	c.Sink = &topic.Job{Name: "j", Topic: topic.DefaultJobTopic, Target: topic.Target{
		Cluster: r.cluster, Failed: new(failed.File), Changes: topic.Changes{Repartitioned: c.Repartition},
		Producer: produce.Options{Topic: "target", TransactionTimeout: time.Minute, FlushTimeout: time.Minute},
	}}
	r.Must(c.Prepare(r.T.Context(), &pipe.Pipe{Account: new(pipe.Account)}, Steps{}))
	return c
}

func (r rig) signals() client.Signals {
	return client.Signals{Stop: r.T.Context(), Abort: r.T.Context()}
}

func (r rig) copy(c *Copier) error {
	_, err := r.prepare(c).Run(r.T.Context(), func() error { return c.pipe.Run(r.signals()) })
	return err
}

func TestVerifyFindsADifferenceAfterManyRounds(t *testing.T) {
	const same = "1 2 3 4 5 6 7 8 9 10 11 "
	for target, want := range map[string]topology.Difference{"12": "", "": topology.Missing, "12 13": topology.Extra, "x": topology.OtherValue} {
		t.Run(string(want), func(t *testing.T) {
			r := newRig(t, 1, 1)
			for topic, words := range map[string]string{"source": same + "12", "target": same + target} {
				for word := range strings.FieldsSeq(words) {
					r.write(topic, 0, "k", word, time.UnixMilli(1))
				}
			}
			results, err := r.prepare(&Copier{Comparing: true}).Verify(t.Context())
			r.Must(err)
			if got := results[0]; got.Difference != want || got.Same != 11+int64(strings.Count(target, "12")) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

// A word is a partition, a key, and a value that is also the timestamp.
func TestVerifyByKey(t *testing.T) {
	const source = "0a1 0b2 0a3 1c4 1-5 1-6 0s7 1s8"
	for target, want := range map[string]topology.Difference{
		"2a1 2a3 0b2 0c4 1-6 2-5 1s7 1s8":     "",
		"2a1 0b2 0c4 1-6 2-5 1s7 1s8":         topology.Missing,
		"2a1 2a3 0b2 0c4 1-6 1s7 1s8":         topology.Missing,
		"2a1 2a3 0b2 0c4 1-6 2-5 1s7 1s8 2z9": topology.Extra,
		"2a1 2a4 0b2 0c4 1-6 2-5 1s7 1s8":     topology.OtherRecords,
		"2a3 2a1 0b2 0c4 1-6 2-5 1s7 1s8":     topology.OtherOrder,
		"2a1 2a3 0b2 0c4 1-6 2-5 1s8 1s7":     topology.OtherOrder,
		"1a1 2a3 0b2 0c4 1-6 2-5 1s7 1s8":     topology.OtherPartition,
	} {
		t.Run(target, func(t *testing.T) {
			r := newRig(t, 2, 3)
			for topic, words := range map[string]string{"source": source, "target": target} {
				for word := range strings.FieldsSeq(words) {
					r.write(topic, int32(word[0]-'0'), word[1:2], word[2:], time.UnixMilli(int64(word[2])))
				}
			}
			results, err := r.prepare(&Copier{Comparing: true, Repartition: true}).Verify(t.Context())
			r.Must(err)
			var got topology.Difference
			for _, result := range results {
				got += result.Difference
			}
			if got != want {
				t.Errorf("got %+v", results)
			}
		})
	}
}
