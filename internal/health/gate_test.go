package health

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

const noACL = metadata.Unanswerable("it needs an ACL")

// outline is "yes", or each obstacle as "check:result", with "!" where it is final.
func outline(v Verdict) string {
	var parts []string
	for _, c := range v.Checks {
		part := string(c.Name) + ":" + string(c.Result)
		if c.Final {
			part += "!"
		}
		parts = append(parts, part)
	}
	if v.Result == Yes {
		parts = append(parts, "yes")
	}
	return strings.Join(parts, " ")
}

func TestGates(t *testing.T) {
	sound := func(*scene) {}
	for _, c := range []struct {
		until, when string
		damage      func(*scene)
		waive       CheckName
		want, names string
	}{
		{"healthy", "all is well", sound, "", "yes", ""},
		{"healthy", "a follower lags", func(s *scene) { s.lag(3) }, "", "replicas:no", "orders/0"},
		{"healthy", "two lag", func(s *scene) { s.lag(2); s.lag(3) }, "", "min-isr:no", "orders/0"},
		{"healthy", "a broker left before we started", func(s *scene) { s.stop(3) }, "", "brokers:no replicas:no", "broker 3 is down"},
		{"healthy", "an empty broker left", func(s *scene) { s.stop(4) }, "", "yes", ""},
		{"healthy", "a follower is silent", func(s *scene) { s.freeze(3) }, "", "brokers:no replicas:no", "broker 3 is listed, but does not answer"},
		{"healthy", "the leader is silent", func(s *scene) { s.freeze(1) }, "", "brokers:no leaders:no", "orders/0"},
		{"healthy", "a replica is being added", func(s *scene) { s.move("orders", ids(4), ids(3)) }, "", "yes", ""},
		{"healthy", "a replica is being added on a dead broker", func(s *scene) { s.move("orders", ids(4), nil); s.stop(4) }, "", "brokers:no", "broker 4"},
		{"healthy", "added replicas raise the minimum", func(s *scene) { s.topic("solo", 2, 1); s.move("solo", ids(2, 3), nil) }, "", "min-isr:no", "solo/0"},
		{"healthy", "the minimum exceeds the replicas", func(s *scene) { s.topic("solo", 2, 1) }, "", "yes", ""},
		{"healthy", "an old broker enforces that", func(s *scene) { s.topic("solo", 2, 1); s.Survey.Uncapped = ids(1) }, "", "unreplicated:no", "solo/0: fewer replicas"},
		{"healthy", "the old broker does not hold it", func(s *scene) { s.topic("solo", 2, 1); s.Survey.Uncapped = ids(2) }, "", "yes", ""},
		{"healthy", "the waiver would hide a laggard", func(s *scene) { s.topic("pair", 3, 1, 4); s.lag(4); s.Survey.Uncapped = ids(1) }, CheckUnreplicated, "min-isr:no", "pair/0"},
		{"healthy", "an old broker does not tell the minimum", func(s *scene) { s.Survey.MinISR.Err, s.Survey.Uncapped = noACL, ids(1) }, "", "unreplicated:unchecked!", ""},
		{"healthy", "a controller is dead", func(s *scene) { s.dedicate(ids(7, 8, 9), 9) }, "", "quorum:no", "controller 9"},
		{"healthy", "a silent broker may hold hidden topics", func(s *scene) { s.freeze(4) }, "", "brokers:no", "broker 4"},
		{"drained=4", "it is silent, and may hold hidden topics", func(s *scene) { s.freeze(4) }, "", "visibility:unchecked", "broker 4"},
		{"healthy", "the move may be long over", func(s *scene) {
			s.move("orders", ids(4), nil)
			s.Survey.Reassignments.Err = metadata.ErrNoAnswer
		}, "", "reassignments:unchecked", ""},
		{"healthy", "only some topics are watched", func(s *scene) { s.Whole, s.Survey.Disks.Err = false, noACL }, "", "yes", ""},
		{"healthy", "no topic matches", func(s *scene) { s.Whole, s.Snapshot.Topics = false, nil }, "", "fresh:unchecked", "none matches"},
		{"healthy", "no controller can shrink an ISR", func(s *scene) { s.Survey.Quorum.Err = metadata.ErrNoAnswer }, "", "quorum:unchecked", ""},
		{"healthy", "the quorum is not told", func(s *scene) { s.Survey.Quorum.Err = noACL }, "", "yes", ""},
		{"healthy", "the service is trusted", func(s *scene) { s.Snapshot.ClusterID = "redpanda.1f" }, CheckService, "yes", ""},
		{"healthy", "the service lists no replicas", func(s *scene) { s.orders().Replicas, s.orders().ISR = nil, nil }, "", "service:unchecked!", "orders/0"},
		{"healthy", "an observer is out", func(s *scene) { s.observe("c") }, "", "observers:no", "wide/0"},
		{"healthy", "that is accepted", func(s *scene) { s.observe("c") }, CheckObservers, "yes", ""},
		{"healthy", "the observer may be in any rack", func(s *scene) { s.observe("") }, CheckObservers, "yes", ""},
		{"healthy", "the placement may have changed", func(s *scene) { s.observe("c"); s.Survey.MinISR.Err = metadata.ErrNoAnswer }, CheckObservers, "replicas:unchecked", ""},
		{"healthy", "the placement is not yet in force", func(s *scene) { s.observe("b") }, CheckObservers, "replicas:no", "wide/0"},
		{"healthy", "the waiver would hide a follower", func(s *scene) { s.observe("").ISR = ids(1, 3) }, CheckObservers, "replicas:no", "wide/0"},
		{"healthy", "the waiver would hide a dead observer", func(s *scene) { s.Snapshot.Topics = nil; s.observe(""); s.stop(3) }, CheckObservers, "brokers:no replicas:no", "broker 3"},

		{"balanced", "all is well", sound, "", "yes", ""},
		{"balanced", "a leader has moved", func(s *scene) { s.orders().Leader = 2 }, "", "leaders:no", "orders/0"},
		{"balanced", "the leader is silent", func(s *scene) { s.freeze(1) }, "", "leaders:no", ""},

		{"rejoined=3", "another lags", func(s *scene) { s.lag(2) }, "", "yes", ""},
		{"rejoined=3", "it lags", func(s *scene) { s.lag(3) }, "", "replicas:no", "orders/0"},
		{"rejoined=3", "it is down", func(s *scene) { s.stop(3) }, "", "brokers:no replicas:no", ""},
		{"rejoined=3", "it has crashed, and is still listed", func(s *scene) { s.freeze(3) }, "", "brokers:no", ""},
		{"rejoined=3", "it is not yet elected", func(s *scene) { s.topic("solo", 1, 3).Leader = topology.None }, "", "replicas:no", "solo/0"},
		{"rejoined=3", "it is an observer", func(s *scene) { s.observe("c") }, "", "observers:no", "wide/0"},
		{"rejoined=3", "that is accepted", func(s *scene) { s.observe("c") }, CheckObservers, "yes", ""},
		{"rejoined=3", "the waiver would hide its other replicas", func(s *scene) { s.observe("c"); s.lag(3) }, CheckObservers, "replicas:no", "orders/0"},
		{"rejoined=3", "no controller can shrink an ISR", func(s *scene) { s.Survey.Quorum.Err = metadata.ErrNoAnswer }, "", "quorum:unchecked", ""},
		{"rejoined=9", "it may be about to start", sound, "", "brokers:unchecked", "no broker 9"},
		{"rejoined=rack:a", "a broker of no known rack is down", func(s *scene) { s.stop(1) }, "", "brokers:unchecked", "rack is not known"},

		{"drained=4", "it holds nothing", sound, "", "yes", ""},
		{"drained=3", "nothing moves", sound, "", "replicas:no", "not being moved"},
		{"drained=3", "it is down", func(s *scene) { s.stop(3) }, "", "replicas:no", ""},
		{"drained=3", "it is moving", func(s *scene) { s.move("orders", ids(4), ids(3)) }, "", "replicas:no", "still moving"},
		{"drained=4", "a replica is moving onto it", func(s *scene) { s.move("orders", ids(4), ids(3)) }, "", "replicas:no", ""},
		{"drained=4", "only some topics are watched", func(s *scene) { s.Whole = false }, "", "fresh:unchecked", ""},
		{"drained=rack:a", "one of the two holds a replica", sound, "", "replicas:no", "brokers 1,4"},
		{"drained=44", "the ID is mistyped", sound, "", "brokers:unchecked!", "no broker 44"},

		{"safe-to-stop=1", "all is well", sound, "", "yes", ""},
		{"safe-to-stop=1", "another lags", func(s *scene) { s.lag(3) }, "", "min-isr:no", "orders/0"},
		{"safe-to-stop=3", "it lags itself", func(s *scene) { s.lag(3) }, "", "yes", ""},
		{"safe-to-stop=3", "it lags, and is needed back", func(s *scene) { s.lag(2); s.lag(3) }, "", "min-isr:no", ""},
		{"safe-to-stop=1", "another is down", func(s *scene) { s.stop(3) }, "", "min-isr:no quorum:no", ""},
		{"safe-to-stop=1", "another is silent", func(s *scene) { s.freeze(3) }, "", "min-isr:no quorum:no", ""},
		{"safe-to-stop=4", "the trouble is elsewhere", func(s *scene) { s.stop(3) }, "", "yes", ""},
		{"safe-to-stop=1", "it has the only replica", func(s *scene) { s.topic("solo", 1, 1) }, "", "unreplicated:no", "solo/0"},
		{"safe-to-stop=1", "that is accepted", func(s *scene) { s.topic("solo", 1, 1) }, CheckUnreplicated, "yes", ""},
		{"safe-to-stop=1", "every replica is needed", func(s *scene) { s.topic("pair", 2, 1, 2) }, "", "unreplicated:no", "pair/0"},
		{"safe-to-stop=1", "the waiver would hide the last copy", func(s *scene) { s.topic("pair", 2, 1, 4); s.lag(4) }, CheckUnreplicated, "min-isr:no", "pair/0"},
		{"safe-to-stop=1", "a replica is moving", func(s *scene) { s.move("orders", ids(4), ids(3)) }, "", "reassignments:no", "orders/0"},
		{"safe-to-stop=1", "that is accepted too", func(s *scene) { s.move("orders", ids(4), ids(3)) }, CheckReassignments, "yes", ""},
		{"safe-to-stop=1", "the waiver would hide an empty replica", func(s *scene) { s.topic("solo", 1, 1); s.move("solo", ids(4), nil) }, CheckReassignments, "min-isr:no", "solo/0"},
		{"safe-to-stop=1", "a voter lags", func(s *scene) { s.Survey.Quorum.Value.CaughtUp = ids(1, 2) }, "", "quorum:no", "1 of 3 voters"},
		{"safe-to-stop=1", "the waiver would hide a dead replica", func(s *scene) { s.stop(3) }, CheckQuorum, "min-isr:no", ""},
		{"safe-to-stop=7", "it is only a controller", func(s *scene) {
			s.Survey.Quorum.Value = metadata.Quorum{Leader: 7, Voters: ids(7, 8, 9), CaughtUp: ids(7, 8)}
		}, "", "quorum:no", ""},
		{"safe-to-stop=1", "the quorum is not told", func(s *scene) { s.Survey.Quorum.Err = noACL }, "", "quorum:unchecked!", "it needs an ACL"},
		{"safe-to-stop=1", "the quorum has no leader", func(s *scene) { s.Survey.Quorum.Err = metadata.ErrNoAnswer }, "", "quorum:unchecked", ""},
		{"safe-to-stop=1", "moves are not told", func(s *scene) { s.Survey.Reassignments.Err = noACL }, "", "reassignments:unchecked!", ""},
		{"safe-to-stop=1", "configs are not told", func(s *scene) { s.Survey.MinISR.Err = noACL }, "", "min-isr:unchecked!", ""},
		{"safe-to-stop=1", "a topic is new", func(s *scene) { s.topic("young", 0, 1, 2) }, "", "min-isr:unchecked", "young"},
		{"safe-to-stop=1", "only some topics are watched", func(s *scene) { s.Whole = false }, "", "fresh:unchecked", ""},
		{"safe-to-stop=1,2", "each alone would do", sound, "", "min-isr:no quorum:no", "orders/0"},
		{"safe-to-stop=1,1,rack:a", "the rack has one replica", sound, "", "yes", ""},
		{"safe-to-stop=rack:a", "the rack has both replicas", func(s *scene) { s.topic("pair", 1, 1, 4) }, "", "min-isr:no", "pair/0"},
		{"safe-to-stop=1,4", "the waiver would hide an outage", func(s *scene) { s.topic("pair", 2, 1, 4) }, CheckUnreplicated, "min-isr:no", "pair/0"},
		{"safe-to-stop=1", "an observer is no stand-in", func(s *scene) { s.observe("c").ISR = ids(1) }, CheckObservers, "min-isr:no", "wide/0"},
		{"safe-to-stop=rack:b", "the controllers may all be in it", func(s *scene) { s.dedicate(ids(7, 8, 9)) }, "", "spread:unchecked!", "name by ID"},
		{"safe-to-stop=rack:b", "they are said to be spread", func(s *scene) { s.dedicate(ids(7, 8, 9)) }, CheckSpread, "yes", ""},
		{"safe-to-stop=rack:b", "the waiver would hide a dead one", func(s *scene) { s.dedicate(ids(7, 8, 9), 9) }, CheckSpread, "quorum:unchecked", ""},
		{"safe-to-stop=3", "a roll is under way", func(s *scene) { s.Survey.Lock.Value.Roll = new(topology.Roll) }, "", "roll:no", "is under way"},
		{"safe-to-stop=3", "a roll has left a stop due", func(s *scene) {
			s.Survey.Lock.Value = metadata.RollLock{Roll: new(topology.Roll), Orphaned: true, StopDue: true}
		}, "", "roll:no", "may yet stop"},
		{"safe-to-stop=3", "that is accepted", func(s *scene) { s.Survey.Lock.Value.Roll = new(topology.Roll) }, CheckRoll, "yes", ""},
		{"safe-to-stop=3", "the lock is not told", func(s *scene) { s.Survey.Lock.Err = noACL }, "", "roll:unchecked!", ""},
		{"safe-to-stop=rack:b", "a controller lags", func(s *scene) { s.dedicate(ids(7, 8, 9), 9) }, "", "quorum:unchecked", "7,8,9"},
		{"safe-to-stop=2", "a controller lags", func(s *scene) { s.dedicate(ids(7, 8, 9), 9) }, "", "yes", ""},
		{"safe-to-stop=rack:b", "there is one controller", func(s *scene) { s.dedicate(ids(7)) }, "", "quorum:unchecked!", "name by ID"},
		{"safe-to-stop=rack:b", "it may hold two of five", func(s *scene) { s.dedicate(ids(5, 6, 7, 8, 9), 9) }, "", "quorum:unchecked", "without 2"},
		{"safe-to-stop=rack:b", "it may hold a second voter", func(s *scene) { s.dedicate(ids(1, 2, 9)) }, "", "quorum:unchecked!", "(9)"},
		{"safe-to-stop=rack:b,7", "the controller may be in another rack", func(s *scene) { s.dedicate(ids(7, 8, 9)) }, "", "quorum:unchecked!", ""},
		{"safe-to-stop=rack:b", "three controllers share two racks", func(s *scene) {
			s.dedicate(ids(7, 8, 9))
			s.Snapshot.Brokers[2].Rack = "a"
		}, "", "quorum:unchecked!", "without 2"},
		{"safe-to-stop=rack:z", "the rack is mistyped", sound, "", "brokers:unchecked!", `rack "z"`},
		{"safe-to-stop=1,9", "one ID is mistyped", sound, "", "brokers:unchecked!", "no broker 9"},
	} {
		t.Run(c.until+" when "+c.when, func(t *testing.T) {
			s := newScene()
			c.damage(s)
			v := newGate(t, c.until, c.waive).Judge(s.evidence())
			named := c.names == "" || slices.ContainsFunc(v.Checks, func(check Check) bool { return strings.Contains(check.Detail, c.names) })
			if got := outline(v); got != c.want || !named {
				t.Errorf("got %s, want %s naming %q: %+v", got, c.want, c.names, v.Checks)
			}
		})
	}
}

func TestNoGateSaysYesOnDoubtfulEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(*scene)
		inFlux bool
	}{
		"stale":              {damage: func(s *scene) { s.Stale = errors.New("refused") }},
		"brokers differ":     {damage: func(s *scene) { s.dissenting = ids(4) }, inFlux: true},
		"a broker is behind": {damage: func(s *scene) { s.dissenting, s.Survey.Behind = ids(4), ids(4) }},
		"none answers":       {damage: func(s *scene) { s.freeze(1); s.freeze(2); s.freeze(3); s.freeze(4) }},
		"a topic is hidden":  {damage: func(s *scene) { s.Survey.Disks.Value[2] = metadata.Disk{Unlisted: []string{"secret"}, Denied: true} }},
		"a topic is new": {damage: func(s *scene) {
			s.dissenting, s.Survey.Disks.Value[2] = ids(2), metadata.Disk{Unlisted: []string{"young"}}
		}, inFlux: true},
		"it is Redpanda":      {damage: func(s *scene) { s.Snapshot.ClusterID = "redpanda.1f" }},
		"replicas are untold": {damage: func(s *scene) { s.orders().Replicas, s.orders().ISR = nil, nil }},
		"disks are refused":   {damage: func(s *scene) { s.Survey.Disks.Err = noACL }},
		"a disk is missing":   {damage: func(s *scene) { delete(s.Survey.Disks.Value, 2) }},
		"a topic is refused":  {damage: func(s *scene) { s.Snapshot.Absent = map[string]error{"secret": errors.New("denied")} }},
	} {
		for _, until := range []string{"healthy", "balanced", "safe-to-stop=1", "rejoined=1", "drained=4"} {
			s := newScene()
			c.damage(s)
			v := newGate(t, until, CheckUnreplicated, CheckReassignments, CheckQuorum, CheckObservers).Judge(s.evidence())
			if v.Result == Yes || v.InFlux() != c.inFlux {
				t.Errorf("%s, %s: %s, in flux: %t", name, until, outline(v), v.InFlux())
			}
		}
	}
}

func TestStaleEvidenceGivesNoNoEither(t *testing.T) {
	s := newScene()
	s.stop(3)
	s.Stale = errors.New("refused")
	if got := outline(newGate(t, "healthy").Judge(s.evidence())); got != "fresh:unchecked" {
		t.Error(got)
	}
}

func TestRackIsRememberedAfterItsBrokerLeaves(t *testing.T) {
	s, gate := newScene(), newGate(t, "rejoined=rack:a")
	gate.Judge(s.evidence())
	s.stop(4)
	if got := outline(gate.Judge(s.evidence())); got != "brokers:no" {
		t.Error(got)
	}
}

func TestDrainShowsWhatIsLeft(t *testing.T) {
	s, gate := newScene(), newGate(t, "drained=3")
	s.topic("solo", 1, 3)
	s.move("solo", ids(2, 4), ids(3))
	disk := func(total, moving int64) metadata.Disk {
		return metadata.Disk{Bytes: total, Moving: map[topology.TopicPartition]int64{{Topic: "solo"}: moving}}
	}
	for i, step := range []struct {
		on2, on4 int64
		want     Left
	}{
		{0, 0, Left{Replicas: 2, Bytes: 1000}},
		{600, 200, Left{Replicas: 2, Bytes: 800, Estimate: 40_000}}, // the slower copy counts
		{700, 700, Left{Replicas: 2, Bytes: 400, Estimate: 13_333}}, // and not beyond the original
	} {
		s.Survey.Disks.Value = map[int32]metadata.Disk{1: {}, 2: disk(0, step.on2), 3: disk(1000, 600), 4: disk(0, step.on4)}
		s.Survey.Disks.At = epoch.Add(time.Duration(i) * 10 * time.Second)
		if got := gate.Judge(s.evidence()).Left; *got != step.want {
			t.Errorf("step %d: %+v, want %+v", i, *got, step.want)
		}
	}
	delete(s.Survey.Disks.Value, 3)
	if got := gate.Judge(s.evidence()).Left; *got != (Left{Replicas: 2, Bytes: -1}) {
		t.Errorf("without its disk: %+v", *got)
	}
}

func TestViewAgreesWithTheGates(t *testing.T) {
	s, viewer := newScene(), new(Viewer)
	viewer.View(s.evidence())
	s.stop(3)
	s.freeze(4)
	view := viewer.View(s.evidence())
	var states []BrokerState
	for _, b := range view.Brokers {
		states = append(states, b.State)
		gate := Gate{Conditions: []Condition{{Goal: SafeToStop, Brokers: ids(b.ID)}}}
		if want := gate.Judge(s.evidence()); !reflect.DeepEqual(b.Stop, want) {
			t.Errorf("broker %d: %+v, but the gate says %+v", b.ID, b.Stop, want)
		}
	}
	if !slices.Equal(states, []BrokerState{Up, Up, Down, Silent}) || view.Brokers[2].Rack != "c" {
		t.Errorf("brokers %+v", view.Brokers)
	}
	if len(view.Troubles) != 1 || view.Troubles[0].Severity != AtMinimum {
		t.Errorf("troubles %+v", view.Troubles)
	}
}

func TestABrokerThatShutsDownIsNotCatchingUp(t *testing.T) {
	s, viewer := newScene(), new(Viewer)
	brokers := slices.Clone(s.Snapshot.Brokers)
	for i, step := range []struct {
		change func()
		want   BrokerState
	}{
		{func() { s.topic("pair", 1, 1, 4) }, Up},
		{func() { s.orders().Leader, s.orders().ISR = 2, ids(2, 3) }, CatchingUp},
		{func() { s.lag(1) }, Stopping},
		{func() { s.stop(1) }, Down},
		{func() { s.Snapshot.Brokers = brokers }, CatchingUp},
		{func() { s.orders().ISR, s.Snapshot.Topic("pair").Partitions[0].ISR = ids(1, 2, 3), ids(1, 4) }, Up},
		{func() { s.lag(1) }, Stopping},
		{func() { s.Snapshot.At = epoch.Add(shutdownTime) }, CatchingUp},
	} {
		if step.change(); viewer.View(s.evidence()).Brokers[0].State != step.want {
			t.Errorf("after change %d it is %s, want %s", i, viewer.brokers[1].State, step.want)
		}
	}
}

func TestWhatWaitingCannotCureIsLasting(t *testing.T) {
	for name, c := range map[string]struct {
		damage  func(*scene)
		lasting bool
		waivers []CheckName
	}{
		"a laggard":      {func(s *scene) { s.lag(3) }, false, nil},
		"a move":         {func(s *scene) { s.move("orders", ids(4), nil) }, false, []CheckName{CheckReassignments}},
		"both replicas":  {func(s *scene) { s.topic("pair", 1, 1, 4) }, true, nil},
		"a hidden topic": {func(s *scene) { s.Survey.Disks.Value[2] = metadata.Disk{Unlisted: []string{"secret"}, Denied: true} }, true, []CheckName{CheckVisibility}},
		"two at once":    {func(s *scene) { s.topic("solo", 1, 1); s.dedicate(ids(1)) }, true, []CheckName{CheckUnreplicated, CheckQuorum}},
	} {
		s := newScene()
		c.damage(s)
		if v := newGate(t, "safe-to-stop=1,4").Judge(s.evidence()); v.Result == Yes || v.Lasting() != c.lasting || !slices.Equal(v.Waivers(), c.waivers) {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func TestMalformedConditionsAreRefused(t *testing.T) {
	for _, text := range []string{"", "health", "healthy=1", "drained", "drained=", "drained=1,", "drained=-1", "drained=1-3", "drained=1 2", "drained=rack:", "drained=4294967297", "healthy,", "healthy,2", "drained=1,balanced,2"} {
		if c, err := ParseConditions(text); err == nil {
			t.Errorf("%q was read as %+v", text, c)
		}
	}
}

func FuzzParseConditions(f *testing.F) {
	for _, seed := range []string{"healthy", "safe-to-stop=1, 2", "drained=rack:a,4", "rejoined=", "rejoined=1,2,healthy"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := ParseConditions(text)
		if err != nil {
			return
		}
		// A condition on no broker at all would always be met.
		for _, one := range c {
			if ofCluster := one.Goal == Healthy || one.Goal == Balanced; ofCluster != (len(one.Brokers)+len(one.Racks) == 0) {
				t.Errorf("%q was read as %+v", text, c)
			}
		}
		(&Gate{Conditions: c}).Judge(newScene().evidence())
	})
}
