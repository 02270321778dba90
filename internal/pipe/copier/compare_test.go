package copier

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/filter"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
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

func TestGroupsAreMovedToTheSameRecord(t *testing.T) {
	for name, c := range map[string]struct {
		source, target string
		commit, want   int64
		mayRepeat      int
		grep           string
	}{
		"at the start":          {source: "1 2 3 4 5 6 7 8 9", target: "x 1 2 3 4 5 6 7 8 9", commit: 0, want: 1},
		"at the end":            {source: "1 2", target: "x 1 2", commit: 2, want: 3},
		"among equal records":   {source: "a a a a a a a", target: "x a a a a a a a", commit: 2, want: 3},
		"among other writers":   {source: "1 2 3", target: "1 x x x x x 2 x x x x x x x x x 3 x", commit: 1, want: 6},
		"copied twice":          {source: "1 2 3", target: "1 2 1 2 3", commit: 1, want: 3},
		"through a filter":      {source: "x 1 x x x x x x x x x x 2 3 4 5 6 7 8 x", target: "1 2 3 4 5 6 7 8", commit: 2, want: 1, grep: `\d`},
		"the target lacks some": {source: "1 2 3 4 5", target: "1 2 4 5", commit: 1, want: 1, mayRepeat: 1},
		"and time goes back":    {source: "5 6 3 4 2 7", target: "5 6 3 2 7", commit: 2, want: 0, mayRepeat: 3},
		"past the copy":         {source: "1 2", target: "1 2", commit: 5, want: 2, mayRepeat: 3},
	} {
		t.Run(name, func(t *testing.T) {
			copier, r := newCopier(t, c.source, c.target)
			if c.grep != "" {
				pattern, err := filter.CompilePattern(c.grep)
				r.Must(err)
				copier.Sift = (&pipe.Pipe{Stages: []pipe.Stage{stage.Filter(&filter.Filter{Patterns: []*filter.Pattern{pattern}})}, Account: new(pipe.Account)}).Sift
			}
			admin, err := inspect.NewAdmin(copier.Source.Cluster)
			r.Must(err)
			r.Must(admin.Commit(t.Context(), "g", inspect.Offsets{copier.Source.partition(0): c.commit}))
			groups, err := copier.Groups(t.Context(), []string{"g"})
			r.Must(err)
			copied := topic.Checkpoint{Position: pipe.Position{"source": {Topic: &pipe.TopicPosition{Partitions: []pipe.PartitionPosition{{Offset: int64(len(strings.Fields(c.source)))}}}}}}
			r.Must(groups.Move(t.Context(), copied))
			commits, err := admin.Commits(t.Context(), "g")
			r.Must(err)
			mayRepeat := 0
			for _, e := range r.EventsOf(event.Warning) {
				mayRepeat += e.Count
			}
			if got, moved := commits[copier.Target.partition(0)]; !moved || got != c.want || mayRepeat != c.mayRepeat {
				t.Errorf("the commits are %v and %d may repeat, want %d and %d", commits, mayRepeat, c.want, c.mayRepeat)
			}
		})
	}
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
