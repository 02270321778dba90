package health

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// timeline feeds a Reporter with the changes to a scene.
type timeline struct {
	*scene
	reporter Reporter
	last     *metadata.Snapshot
}

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

// at reports what has changed in the scene as seen at a second.
func (l *timeline) at(n int) {
	// The scene is changed in place, and a snapshot never is.
	now := l.evidence().Snapshot
	for _, t := range now.Topics {
		t.Partitions = slices.Clone(t.Partitions)
	}
	if now.At = second(n); l.last == nil {
		l.reporter.Observe([]event.Event{now.Event()})
	} else {
		l.reporter.Observe(metadata.Diff(l.last, now))
	}
	l.last = now
}

func (l *timeline) expect(t *testing.T, end int, want Report) {
	t.Helper()
	got, took, _ := l.reporter.Report(second(end))
	if want.Began, want.Ended = epoch, second(end); !reflect.DeepEqual(got, want) || took != second(end).Sub(epoch) {
		t.Errorf("after %s\ngot  %+v %v %v\nwant %+v", took, got, got.Leaderless, got.UnderMinimum, want)
	}
}

func TestReportOfTwoRestarts(t *testing.T) {
	l := &timeline{scene: newScene()}
	solo, brokers := l.topic("solo", 1, 1), slices.Clone(l.Snapshot.Brokers)
	l.at(0)
	for _, times := range [][3]int{{10, 30, 35}, {50, 52, 60}} {
		l.stop(1)
		l.at(times[0])
		l.Snapshot.Brokers, solo.Leader, solo.ISR = slices.Clone(brokers), 1, ids(1)
		l.at(times[1])
		l.orders().ISR = ids(1, 2, 3)
		l.at(times[2])
	}
	period := &Period{topology.TopicPartition{Topic: "solo"}, 20_000}
	l.expect(t, 100, Report{
		Absences:      []Absence{{Broker: 1, Times: 2, Away: 22_000, CatchUp: 13_000, State: Up}},
		LeaderChanges: 3, Offline: period, Unwritable: period, Leaderless: period, UnderMinimum: period, UnderReplicated: 35_000,
		Differences: []string{"orders/0: another leader"},
	})
}

func TestReportCountsWhatIsStillGoingOn(t *testing.T) {
	l := &timeline{scene: newScene()}
	l.stop(3) // before we started
	l.at(0)
	l.stop(2)
	l.topic("young", 1, 1)
	l.at(5)
	l.reporter.Observe([]event.Event{
		{Time: second(6), Kind: event.Stale},
		{Time: second(8), Kind: event.Fresh, Duration: 2000},
		{Time: second(17), Kind: event.Stale},
	})
	l.expect(t, 20, Report{
		Absences:     []Absence{{Broker: 2, Times: 1, Away: 15_000, State: Down}, {Broker: 3, Times: 1, Away: 20_000, State: Down}},
		UnderMinimum: &Period{topology.TopicPartition{Topic: "orders"}, 15_000},
		Unwritable:   &Period{topology.TopicPartition{Topic: "orders"}, 15_000},
		Offline:      &Period{topology.TopicPartition{Topic: "orders"}, 3000},
		Blind:        5000, UnderReplicated: 20_000,
		Differences: []string{"broker 2 is down", "orders/0: replicas out of sync", "young: created", "no broker answers"},
	})
}

func TestReportCountsAnOutageThatMetadataDoesNotShow(t *testing.T) {
	l := &timeline{scene: newScene()}
	l.at(0)
	l.reporter.Observe([]event.Event{{Time: second(3), Kind: event.BrokerSilent, Broker: new(int32(1)), Duration: 1000}})
	l.stop(1)
	l.orders().Leader, l.orders().ISR = topology.None, ids(1)
	l.at(17)
	if got, _, _ := l.reporter.Report(second(19)); got.Offline.Duration != 17_000 || got.Unwritable.Duration != 17_000 || got.Leaderless.Duration != 2000 {
		t.Errorf("offline %d, unwritable %d, leaderless %d", got.Offline.Duration, got.Unwritable.Duration, got.Leaderless.Duration)
	}
}

func TestReportTellsOneLaggardFromAnother(t *testing.T) {
	l := &timeline{scene: newScene()}
	l.lag(3)
	l.at(0)
	l.orders().ISR = ids(1, 3)
	l.at(1)
	l.expect(t, 2, Report{Absences: []Absence{}, UnderReplicated: 2000, Differences: []string{"orders/0: replicas out of sync"}})
}

func TestReportTakesARemovedReplicaForNoLaggard(t *testing.T) {
	l := &timeline{scene: newScene()}
	l.at(0)
	l.orders().Replicas, l.orders().ISR = ids(1, 2), ids(1, 2)
	l.at(1)
	l.expect(t, 2, Report{Absences: []Absence{}, Differences: []string{"orders/0: other replicas"}})
}
