package probe

import (
	"slices"
	"testing"
	"time"

	"ksteady/internal/record"
	"ksteady/internal/topology"
)

const topic = "t"

// account drives the account of a probe of one partition on a clock of its own.
type account struct {
	*canaries
	now    time.Time
	leader int32
	sent   []*record.Record
}

func newAccount(canaries int) *account {
	l := &account{canaries: newCanaries(topic), now: time.Unix(0, 0), leader: 1}
	l.rounds(canaries)
	return l
}

func (l *account) rounds(n int) {
	for range n {
		for _, e := range l.round(&topology.Topic{Name: topic, Partitions: []topology.Partition{{Leader: l.leader}}}, l.now) {
			l.sent = append(l.sent, &e.Record)
		}
		l.now = l.now.Add(canaryEvery)
	}
}

func TestCanariesAreCounted(t *testing.T) {
	for name, c := range map[string]struct {
		failed, read     []int
		lost, duplicated int64
	}{
		"all read":                {read: []int{0, 1, 2}},
		"the last not read yet":   {read: []int{0, 1}},
		"two passed over":         {read: []int{2}, lost: 2},
		"never acknowledged":      {failed: []int{1}, read: []int{0, 2}},
		"written despite a fault": {failed: []int{1}, read: []int{0, 1, 2}},
		"read twice":              {read: []int{0, 1, 0, 1, 2}, duplicated: 2},
	} {
		for _, readFirst := range []bool{false, true} {
			l := newAccount(3)
			steps := []func(){
				func() {
					for i, r := range l.sent {
						l.written(r, !slices.Contains(c.failed, i), l.now)
					}
				},
				func() {
					l.read(newAccount(1).sent[0], l.now) // another probe's
					l.read(&record.Record{Value: []byte("no canary")}, l.now)
					for _, i := range c.read {
						l.read(l.sent[i], l.now)
					}
				},
			}
			if readFirst {
				slices.Reverse(steps)
			}
			steps[0]()
			steps[1]()
			if got := l.figures(); got.Sent != 3 || got.Lost != c.lost || got.Duplicated != c.duplicated {
				t.Errorf("%s, read first: %t: %+v", name, readFirst, got)
			}
			if open, want := len(l.partitions[0].open), 2-slices.Max(c.read); open != want {
				t.Errorf("%s: %d canaries are remembered, want %d", name, open, want)
			}
		}
	}
}

func TestAStallCountsOnceAgainstTheBrokerThatLed(t *testing.T) {
	l := newAccount(1)
	l.leader = topology.None
	l.rounds(19)
	if len(l.sent) != maxUnwritten {
		t.Fatalf("%d canaries queued, want %d", len(l.sent), maxUnwritten)
	}
	for _, r := range l.sent {
		l.written(r, true, l.now)
		l.read(r, l.now.Add(time.Second))
	}
	l.leader = 2
	l.rounds(1)
	l.written(l.sent[maxUnwritten], true, l.now)

	got := l.figures().Brokers
	if len(got) != 2 || got[0].Stalls != 1 || got[0].Write.Max != 5000 || got[0].EndToEnd.Max != 6000 || got[1].Stalls != 0 || got[1].Write.P50 != 250 {
		t.Errorf("%+v", got)
	}
}
