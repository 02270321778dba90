package copier

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/pipe"
	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
)

func TestMain(m *testing.M) {
	maxDigests = 4 // so that a few records take many rounds
	clienttest.Main(m)
}

// newCopier returns one whose two partitions hold a record for each word. A word that
// is a number is its own timestamp.
func newCopier(t *testing.T, source, target string) (*Copier, *clienttest.Rig) {
	r := clienttest.New(t, sandbox.Options{})
	kafka, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...))
	r.Must(err)
	defer kafka.Close()
	for topic, words := range map[string]string{"source": source, "target": target} {
		r.Must(r.CreateTopic(topic, 1, nil))
		for word := range strings.FieldsSeq(words) {
			millis, _ := strconv.Atoi(word)
			r.Must(kafka.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(word), Timestamp: time.UnixMilli(int64(millis))}).FirstErr())
		}
	}
	cluster := r.Connect("source", "target")
	c := &Copier{Source: Side{cluster, "source"}, Target: Side{cluster, "target"}, Consumer: consume.Options{Topics: []string{"source"}}}
	c.Sift = (&pipe.Pipe{Account: new(pipe.Account)}).Sift
	return c, r
}

func TestVerifyFindsADifferenceAfterManyRounds(t *testing.T) {
	const same = "1 2 3 4 5 6 7 8 9 10 11 "
	for target, want := range map[string]topology.Difference{"12": "", "": topology.Missing, "12 13": topology.Extra, "x": topology.OtherValue} {
		t.Run(string(want), func(t *testing.T) {
			copier, r := newCopier(t, same+"12", same+target)
			results, err := copier.Verify(t.Context(), new(pipe.Account))
			r.Must(err)
			if got := results[0]; got.Difference != want || got.Same != 11+int64(strings.Count(target, "12")) {
				t.Errorf("got %+v", got)
			}
		})
	}
}
