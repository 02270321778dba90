package client

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

const (
	// TickEvery is how often a producer or consumer checks for stalls.
	TickEvery = 100 * time.Millisecond
	// StallAfter is how long trouble lasts before the user is told, besides the
	// stallTrips round trips that following a leader can take.
	StallAfter = time.Second
	// PermanentAfter is how long a permanent fault on a connection is retried.
	// A broker that is starting can turn away good credentials for a moment.
	PermanentAfter = 5 * time.Second

	stallTrips = 4
	// maxTick is the most that one tick adds to a stall. Time spent suspended,
	// or blocked on output, is not the cluster's.
	maxTick = 3 * TickEvery
	// stuckAfter is how long trouble lasts before it is more than a slow answer.
	stuckAfter = 300 * time.Millisecond
	// recoveryWindow is how far apart the recoveries of one event may be.
	recoveryWindow = 300 * time.Millisecond
)

// NoPartition is the key of trouble that is not one partition's.
var NoPartition = topology.TopicPartition{}

// Trouble is why something is held up.
type Trouble struct {
	Err     error
	Waiting int // records
	// Patient is true where waiting is right for however long it takes.
	Patient bool
}

type stall struct {
	Trouble
	lasted time.Duration
	// refused is how much of the end of that the cause has been permanent.
	refused time.Duration
	// steady is how much of the end of that the cause has been the same.
	steady time.Duration
	// told is the cause last announced, and toldAt how long it had lasted then.
	told   string
	toldAt time.Duration
}

// Stalls turns what is in trouble at each tick into events, one for all the
// partitions that share a cause, and decides when to give up.
type Stalls struct {
	cluster *Cluster
	ticked  time.Time
	current map[topology.TopicPartition]*stall

	recovered   event.Event
	recoveredAt time.Time
}

// NewStalls returns a Stalls with nothing in trouble.
func (c *Cluster) NewStalls() *Stalls {
	return &Stalls{cluster: c, ticked: time.Now(), current: make(map[topology.TopicPartition]*stall)}
}

// Observe takes all that is in trouble now, so leave something out only on the
// strength of a good answer. It returns an error, and says so
// in an event, once some trouble has lasted too long.
func (s *Stalls) Observe(troubles map[topology.TopicPartition]Trouble) error {
	now := time.Now()
	elapsed := min(now.Sub(s.ticked), maxTick)
	s.ticked = now
	s.noteRecoveries(now, troubles)

	tellAfter := StallAfter + stallTrips*s.cluster.line.RoundTrip()
	due, stalled := make(map[string]event.Kind), false
	for tp, t := range troubles {
		st := s.current[tp]
		if st == nil {
			st = new(stall)
			s.current[tp] = st
		} else {
			st.lasted += elapsed
			st.refused += elapsed
			if st.steady += elapsed; st.Err.Error() != t.Err.Error() {
				st.steady = 0
			}
		}
		if stalled = stalled || st.told != ""; st.Patient && !t.Patient {
			st.lasted, st.toldAt = 0, 0
		}
		if st.Trouble = t; !fault.Permanent(t.Err) {
			st.refused = 0
		}
		switch cause := t.Err.Error(); {
		case s.expired(st):
			due[cause] = event.GaveUp
		case st.told != "" && st.steady < stuckAfter: // a retry can pass through another cause
		case cause != st.told && st.lasted-st.toldAt >= tellAfter && due[cause] == "":
			due[cause] = event.Stalled
		}
	}
	if stalled {
		s.cluster.cfg.Counts.StalledNanos.Add(int64(elapsed))
	}
	var gaveUp error
	for _, cause := range slices.Sorted(maps.Keys(due)) {
		e := s.announce(due[cause], cause)
		if e.Kind == event.GaveUp && gaveUp == nil {
			gaveUp = giveUp(e)
		}
	}
	return gaveUp
}

func (s *Stalls) expired(st *stall) bool {
	limit := s.cluster.cfg.RetryTimeout
	return limit > 0 && st.lasted >= limit && !st.Patient || st.refused >= PermanentAfter
}

func (s *Stalls) announce(kind event.Kind, cause string) event.Event {
	e := event.Event{Kind: kind}
	for tp, st := range s.current {
		if st.Err.Error() != cause || kind == event.Stalled && (st.told == cause || st.lasted < stuckAfter) {
			continue
		}
		st.told, st.toldAt, e.Err = cause, st.lasted, st.Err
		e.Waiting += st.Waiting
		include(&e, tp, st.lasted)
	}
	if e.Cause = fault.CauseOf(e.Err); kind == event.Stalled {
		s.cluster.cfg.Counts.Stalls.Add(1)
	}
	s.cluster.Publish(e.About(e.Partitions...))
	return e
}

func (s *Stalls) noteRecoveries(now time.Time, troubles map[topology.TopicPartition]Trouble) {
	for tp, st := range s.current {
		if _, still := troubles[tp]; still {
			continue
		}
		delete(s.current, tp)
		if st.told != "" {
			if s.recoveredAt.IsZero() {
				s.recovered, s.recoveredAt = event.Event{Time: now, Kind: event.Recovered}, now
			}
			include(&s.recovered, tp, st.lasted)
		}
	}
	if len(s.current) == 0 || now.Sub(s.recoveredAt) >= recoveryWindow {
		if !s.recoveredAt.IsZero() {
			s.cluster.Publish(s.recovered.About(s.recovered.Partitions...))
		}
		s.recoveredAt = time.Time{}
	}
}

// Stuck reports whether tp has been in trouble for more than a moment.
func (s *Stalls) Stuck(tp topology.TopicPartition) bool {
	st := s.current[tp]
	return st != nil && st.lasted >= stuckAfter
}

func include(e *event.Event, tp topology.TopicPartition, lasted time.Duration) {
	e.Duration = max(e.Duration, event.Millis(lasted))
	if tp != NoPartition {
		e.Partitions = append(e.Partitions, tp)
	}
}

func giveUp(e event.Event) error {
	subject := ""
	if len(e.Partitions) > 0 {
		subject = " on " + topology.Name(e.Partitions)
	}
	err := fmt.Errorf("gave up%s after %s: %w", subject, e.Duration.Duration().Round(100*time.Millisecond), e.Err)
	if hint.Of(err) != "" || fault.Permanent(e.Err) {
		return err
	}
	return hint.With(err, "{retry-timeout} sets how long to wait, and 0 waits for ever")
}

// Due reports whether it is about time for the next Observe. That is later for thousands of
// partitions, since the caller looks at each, but soon enough for the next tick to come within maxTick.
func (s *Stalls) Due(partitions int) bool {
	const perPartition = 10 * time.Microsecond
	return time.Since(s.ticked) >= min(max(time.Duration(partitions)*perPartition, TickEvery/2), maxTick-TickEvery)
}

// Current returns why each partition was in trouble at the last Observe.
func (s *Stalls) Current() map[topology.TopicPartition]error {
	errs := make(map[topology.TopicPartition]error, len(s.current))
	for tp, st := range s.current {
		errs[tp] = st.Err
	}
	return errs
}

// Forget drops trouble that no longer matters, but was not seen to end.
func (s *Stalls) Forget(tp topology.TopicPartition) { delete(s.current, tp) }
