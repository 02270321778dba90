package topic

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/file"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/record"
	"ksteady/internal/sandbox"
)

func TestMain(m *testing.M) {
	maxKeys = 16 // so that a few go to disk
	clienttest.Main(m)
}

// fill writes records whose values are their timestamps, which are in no order, mostly to one partition.
func fill(t *testing.T) (*clienttest.Rig, []*kgo.Record, client.Signals) {
	r, random := clienttest.New(t, sandbox.Options{}), rand.New(rand.NewPCG(1, 2))
	kafka, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	r.Must(err)
	defer kafka.Close()
	var records []*kgo.Record
	for _, millis := range random.Perm(400) {
		key := random.IntN(100)
		k := &kgo.Record{Topic: clienttest.Topic, Partition: int32(key % 10 / 9), Key: []byte(strconv.Itoa(key)), Value: []byte(strconv.Itoa(millis)), Timestamp: time.UnixMilli(int64(millis + 1))}
		if random.IntN(5) == 0 {
			k.Value = nil
		}
		records = append(records, k)
	}
	r.Must(kafka.ProduceSync(t.Context(), records...).FirstErr())
	return r, records, client.Signals{Stop: t.Context(), Abort: t.Context()}
}

var all = consume.Options{Topics: []string{clienttest.Topic}}

// printed runs a source through a filter of tombstones, and returns its records as lines of keys and values.
func printed(r *clienttest.Rig, signals client.Signals, source pipe.Source) (lines []string) {
	var out strings.Builder
	whole := stage.Each(func(_ context.Context, e *record.Entry) error {
		if e.Value == nil {
			e.Outcome = record.Filtered
		}
		return nil
	})
	p := pipe.Pipe{Source: source, Stages: []pipe.Stage{whole}, Sink: &file.Output{To: &out, Format: format.Plain([]byte("="), []byte("\n"), false)}, Account: new(pipe.Account)}
	r.Must(p.Run(signals))
	return strings.Fields(out.String())
}

func lineOf(k *kgo.Record) string { return string(k.Key) + "=" + string(k.Value) }

func TestTailFindsTheNewestWhereverTheyAre(t *testing.T) {
	r, records, signals := fill(t)
	slices.SortFunc(records, func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) })
	records = slices.DeleteFunc(records, func(k *kgo.Record) bool { return k.Value == nil })
	cluster := r.Connect(clienttest.Topic)
	for _, n := range []int{1, 7, 100, 1000} {
		found := printed(r, signals, &Tail{Source: &Source{Cluster: cluster, Options: all}, N: n, Sifted: true})
		if !slices.EqualFunc(found, records[max(len(records)-n, 0):], func(got string, want *kgo.Record) bool { return got == lineOf(want) }) {
			t.Errorf("the newest %d are wrong: %v", n, found)
		}
	}
}

func TestLatestGivesEachKeyOnce(t *testing.T) {
	r, records, signals := fill(t)
	want := make(map[string]string)
	for _, k := range records {
		if want[string(k.Key)] = lineOf(k); k.Value == nil {
			delete(want, string(k.Key))
		}
	}
	got := printed(r, signals, &Latest{Source: &Source{Cluster: r.Connect(clienttest.Topic), Options: all}})
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(maps.Values(want))) {
		t.Errorf("got %v, want %v", got, want)
	}
}
