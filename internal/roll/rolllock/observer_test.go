//go:build unix

package rolllock

import (
	"errors"
	"testing"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

func judged(o *Observer, e Entry, now time.Time) string {
	switch lock, err := o.Judge(&e, now); {
	case errors.Is(err, metadata.ErrLockUndecided):
		return "undecided"
	case lock.Orphaned:
		return "orphaned"
	case lock.Roll != nil:
		return "held"
	}
	return "free"
}

func TestNoClockMakesALiveHolderLookDead(t *testing.T) {
	type reading struct {
		second int
		offset int64
		want   string
	}
	began := time.Now()
	for name, c := range map[string]struct {
		skew     time.Duration
		readings []reading
	}{
		"the clocks agree":       {0, []reading{{0, 0, "held"}, {14, 0, "held"}, {15, 0, "free"}}},
		"ours is ahead":          {-time.Hour, []reading{{0, 0, "undecided"}, {3, 1, "held"}, {17, 1, "held"}, {18, 1, "free"}}},
		"ours is behind":         {time.Hour, []reading{{0, 0, "held"}, {15, 0, "free"}}},
		"it died some hours ago": {-time.Hour, []reading{{0, 0, "undecided"}, {5, 0, "free"}}},
	} {
		var o Observer
		for _, r := range c.readings {
			e := Entry{Offset: r.offset, Lease: event.Millis(15 * time.Second), Roll: new(topology.Roll), written: began.Add(c.skew)}
			if got := judged(&o, e, began.Add(time.Duration(r.second)*time.Second)); got != r.want {
				t.Errorf("%s: at %ds it is %s, want %s", name, r.second, got, r.want)
			}
		}
	}
}

func TestALapsedLockCountsWhileItsCommandMayRun(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	e := Entry{Lease: 1, Roll: &topology.Roll{Holder: topology.Holder{ID: "../x"}, Steps: []topology.RollStep{{Phase: topology.Stopping}}}}
	var o Observer
	judged(&o, e, time.Now())
	expect := func(when, want string) {
		if got := judged(&o, e, time.Now().Add(time.Second)); got != want {
			t.Errorf("%s it is %s, want %s", when, got, want)
		}
	}
	expect("on another machine", "orphaned")
	held, err := CommandsOf(e.Roll.Holder).Hold()
	if err != nil {
		t.Fatal(err)
	}
	expect("while the command runs", "orphaned")
	held.Close()
	expect("once it has ended", "free")
}
