package copier

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

func (r rig) commit(group string, offsets ...int) {
	admin, err := inspect.NewAdmin(r.cluster)
	r.Must(err)
	commits := make(inspect.Commits)
	for p, offset := range offsets {
		commits[topology.TopicPartition{Topic: "source", Partition: int32(p)}] = inspect.Commit{Offset: int64(offset), Metadata: "note"}
	}
	r.Must(admin.SetCommits(r.T.Context(), group, commits))
}

// left returns the values that a group would read on the target, its commits there, and how many it was told would repeat.
func (r rig) left(group string) (values []string, commits inspect.Commits, repeats int) {
	admin, err := inspect.NewAdmin(r.cluster)
	r.Must(err)
	all, err := admin.CommitsWithMetadata(r.T.Context(), group)
	r.Must(err)
	reader, err := consume.New(r.T.Context(), r.cluster, consume.Options{Topics: []string{"target"}, End: consume.Position{Kind: consume.AtEnd}})
	r.Must(err)
	r.Must(reader.Run(r.signals(), consume.Each(func(r *record.Record) error {
		if r.Offset >= all[partitionOf(r)].Offset {
			values = append(values, string(r.Value))
		}
		return nil
	})))
	for _, e := range r.EventsOf(event.Warning) {
		if e.Group == group {
			repeats += e.Count
		}
	}
	return values, byTopic(all)["target"], repeats
}

// A job copies in several runs, among other writers and retention, and then a group is moved.
func TestAGroupNeverSkipsAndIsExactWhereItCanBe(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, random := newRig(t, 2, 2), rand.New(rand.NewPCG(seed, 21))
			scattered, shared, trimmed := random.IntN(3) == 0, random.IntN(3) == 0, random.IntN(4) == 0
			var written [2][]string
			var unread []string
			for run := range 1 + random.IntN(4) {
				for range 2 + random.IntN(8) {
					p := random.Int32N(2)
					written[p] = append(written[p], fmt.Sprint(p, "-", len(written[p])))
					r.write("source", p, []string{"", "", "-"}[random.IntN(3)], written[p][len(written[p])-1], time.Now().Add(-time.Duration(random.IntN(5))*time.Minute))
				}
				if r.Must(r.copy(&Copier{Repartition: scattered})); shared {
					unread = append(unread, fmt.Sprint("foreign-", run))
					r.write("target", random.Int32N(2), "", unread[run], time.Now())
				}
			}
			at := []int{random.IntN(len(written[0]) + 1), random.IntN(len(written[1]) + 1)}
			unread = slices.Concat(unread, written[0][at[0]:], written[1][at[1]:])
			if r.commit("g", at...); trimmed {
				_, err := kadm.NewClient(r.kafka).DeleteRecords(t.Context(), kadm.Offsets{"source": {0: {Topic: "source", At: int64(len(written[0]))}}})
				r.Must(err)
			}
			refusal := r.copy(&Copier{Repartition: scattered, Groups: []string{"g"}})

			left, moved, mayRepeat := r.left("g")
			if refusal != nil {
				if !shared || !strings.Contains(refusal.Error(), "did not write") || len(moved) > 0 {
					t.Fatalf("%v, with the commits %v", refusal, moved)
				}
				return
			}
			skips := slices.ContainsFunc(unread, func(value string) bool { return !slices.Contains(left, value) })
			if skips || len(left)-len(unread) > mayRepeat || !scattered && (!trimmed && mayRepeat > 0 || moved[topology.TopicPartition{Topic: "target"}].Metadata != "note") {
				t.Errorf("scattered %t, trimmed %t: with %v it reads %q, and %d may repeat; unread were %q", scattered, trimmed, moved, left, mayRepeat, unread)
			}
		})
	}
}

// The target has 3 or 4 partitions for the source's 2, and one group or three have read part of that.
func TestWideningKeepsPlacesOrSaysHowManyRepeat(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			width, groups := 3+int32(seed%2), []string{"a", "b", "c"}[:1+seed&2]
			r, random := newRig(t, 2, width), rand.New(rand.NewPCG(seed, 23))
			var written [2][]string
			for n := range 30 {
				key := fmt.Sprint("k", random.IntN(12))
				p := produce.Murmur2.Of([]byte(key), 2)
				written[p] = append(written[p], fmt.Sprint(n))
				r.write("source", p, key, fmt.Sprint(n), time.Now().Add(time.Duration(n-60)*time.Second))
			}
			unread := make(map[string][]string)
			for _, group := range groups {
				at := []int{random.IntN(len(written[0]) + 1), random.IntN(len(written[1]) + 1)}
				r.commit(group, at...)
				unread[group] = slices.Concat(written[0][at[0]:], written[1][at[1]:])
			}
			r.Must(r.copy(&Copier{Repartition: true, Groups: groups}))
			for _, group := range groups {
				left, _, repeats := r.left(group)
				skips := slices.ContainsFunc(unread[group], func(value string) bool { return !slices.Contains(left, value) })
				if skips || len(left)-len(unread[group]) != repeats || repeats > 0 && (len(groups) == 1 || width == 4) {
					t.Errorf("%s reads %q, of which %d were said to repeat; unread were %q", group, left, repeats, unread[group])
				}
			}
			results, err := r.prepare(&Copier{Comparing: true, Repartition: true}).Verify(t.Context())
			if err != nil || slices.ContainsFunc(results, func(c topology.Comparison) bool { return c.Difference != "" }) {
				t.Errorf("got %+v and %v", results, err)
			}
		})
	}
}

func TestTheOrderOfAKeyCountsForMoreThanAnExactPlace(t *testing.T) {
	r := newRig(t, 2, 3)
	r.write("source", 0, "k", "old", time.Now().Add(-time.Minute))
	r.write("source", 1, "k", "new", time.Now())
	r.commit("g", 0, 1)
	r.Must(r.copy(&Copier{Repartition: true, Groups: []string{"g"}}))
	if left, _, repeats := r.left("g"); !slices.Equal(left, []string{"old", "new"}) || repeats != 1 {
		t.Errorf("it reads %q, of which %d were said to repeat", left, repeats)
	}
}
