package rolllock_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/roll/rolllock"
	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
	"ksteady/test/proc"
)

func TestMain(m *testing.M) { clienttest.Main(m) }

func rollBy(user string) *topology.Roll {
	return &topology.Roll{Holder: topology.Holder{ID: user, User: user}}
}

func await(r *clienttest.Rig, c *client.Cluster) (*rolllock.Lock, error) {
	return rolllock.Await(r.T.Context(), c, 3, func(*rolllock.Entry) {})
}

func mustAwait(r *clienttest.Rig) (*rolllock.Lock, *client.Cluster) {
	c := r.Connect(rolllock.Topic)
	l, err := await(r, c)
	r.Must(err)
	return l, c
}

func holder(err error) string {
	if held, ok := errors.AsType[*rolllock.HeldError](err); ok {
		return held.Roll.Holder.User
	}
	return fmt.Sprint(err)
}

func TestOfThoseWhoFindItFreeOneTakesIt(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	locks := make([]*rolllock.Lock, 6)
	for i := range locks {
		locks[i], _ = mustAwait(r)
	}
	errs := make([]error, len(locks))
	var taking sync.WaitGroup
	for i, l := range locks {
		taking.Go(func() { errs[i] = l.Take(t.Context(), rollBy(fmt.Sprint(i)), time.Minute, func(error) {}) })
	}
	taking.Wait()
	var winners []int
	for i, err := range errs {
		if err == nil {
			winners = append(winners, i)
		}
	}
	if len(winners) != 1 {
		t.Fatalf("the results are %v", errs)
	}
	for _, err := range errs {
		if err != nil && holder(err) != fmt.Sprint(winners[0]) {
			t.Errorf("a loser was told %v", err)
		}
	}
	// The losers' records do not disturb the winner.
	r.Must(locks[winners[0]].Release(t.Context()))
	if next, _ := mustAwait(r); next.Previous.Roll.Holder.User != fmt.Sprint(winners[0]) {
		t.Errorf("the last roll is %s", next.Previous.Roll)
	}
}

func TestItIsHeldThroughRestartsOfItsLeader(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	l, _ := mustAwait(r)
	r.Must(l.Take(t.Context(), rollBy("first"), 30*time.Second, func(err error) { t.Error(err) }))
	leader := r.Leader(rolllock.Topic, 0)
	r.Must(r.Kill(leader))
	r.Must(l.Confirm(t.Context()))
	r.Must(r.Restart(leader))
	if _, err := await(r, r.Connect(rolllock.Topic)); holder(err) != "first" {
		t.Errorf("a second was told %v", err)
	}
	r.Must(l.Release(t.Context()))
}

func TestWhoeverLosesItIsTold(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	first, _ := mustAwait(r)
	var lost atomic.Bool
	r.Must(first.Take(t.Context(), rollBy("first"), time.Hour, func(error) { lost.Store(true) }))
	// This is what another writes once the first has been suspended for its whole lease.
	appendRecords(r, `{"version":1,"offset":1,"lease_ms":0,"roll":{"holder":{"id":"second","user":"second"}}}`)
	if err := first.Confirm(t.Context()); holder(err) != "second" {
		t.Errorf("it was told %v", err)
	}
	first.Save(rollBy("first"))
	proc.Until(t, "the renewals end", lost.Load)
}

func appendRecords(r *clienttest.Rig, values ...string) {
	kafka, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...))
	r.Must(err)
	defer kafka.Close()
	for _, value := range values {
		r.Must(kafka.ProduceSync(r.T.Context(), &kgo.Record{Topic: rolllock.Topic, Value: []byte(value)}).FirstErr())
	}
}

// The sample is of version 1, and never changes.
func TestALockOfVersionOneLapsesWhateverFollowsIt(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	mustAwait(r)
	sample, err := os.ReadFile("testdata/v1.json")
	r.Must(err)
	appendRecords(r, string(sample), string(sample), "", "text", `{"version":1,"offset":4}`, `{"version":1,"offset":5,"roll":7}`)
	appendRecords(r, strings.Fields(strings.Repeat("null ", 20))...)
	l, c := mustAwait(r)
	step := l.Previous.Roll.Current()
	if got := fmt.Sprintf("%s %s %v %+v", l.Previous.Roll, step.Phase, step.Begun, step.Nodes); got != "a roll by ops on bastion (process 41), at broker 2 starting true [{Broker:{ID:2 Host:kafka-2 Port:9092 Rack:b} ControllerOnly:false Away:true Stopped:true Succeeded:false}]" {
		t.Errorf("it reads as %s", got)
	}
	appendRecords(r, `{"version":3,"offset":26,"roll":"another form"}`)
	if _, err := await(r, c); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("after a later version: %v", err)
	}
}
