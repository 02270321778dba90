package health

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// Report sums up a watch. It rests on events alone, so a saved stream gives it
// again.
type Report struct {
	Began time.Time `json:"began"`
	Ended time.Time `json:"ended"`
	// Absences has the brokers that were away at some time, by ID.
	Absences []Absence `json:"absences"`
	// Silences has those that were listed, and did not answer.
	Silences      []Silence `json:"silences,omitempty"`
	LeaderChanges int       `json:"leader_changes"`
	// These are nil where it never happened. Offline is without a leader that answers, and Unwritable
	// that or under the minimum ISR, counting only brokers that answer. The other three go by
	// metadata, which stands still while the cluster has no controller.
	Offline      *Period `json:"longest_offline,omitempty"`
	Unwritable   *Period `json:"longest_unwritable,omitempty"`
	Leaderless   *Period `json:"longest_without_leader,omitempty"`
	SilentLeader *Period `json:"longest_with_silent_leader,omitempty"`
	UnderMinimum *Period `json:"longest_under_min_isr,omitempty"`
	// UnderReplicated is how long any partition lacked a replica.
	UnderReplicated event.Milliseconds `json:"under_replicated_ms"`
	PeakLags        []PeakLag          `json:"peak_lags,omitempty"`
	Steps           []StepTime         `json:"steps,omitempty"`
	RollResult      *RollResult        `json:"roll_result,omitempty"`
	// Missed counts the events that the stream lacks, so that the rest may be too low.
	Missed int `json:"events_missed,omitempty"`
	// Blind is how long no broker answered. What happened then was not seen.
	Blind event.Milliseconds `json:"stale_ms"`
	// Differences says what is still not as it was at the start.
	Differences []string `json:"differences"`
}

// Absence is one broker's time out, summed over the Times that it left.
type Absence struct {
	Broker int32              `json:"broker"`
	Times  int                `json:"times"`
	Away   event.Milliseconds `json:"away_ms"`
	// CatchUp runs from its return until it is in every ISR.
	CatchUp event.Milliseconds `json:"catch_up_ms"`
	// State is Up, or else says which of the two times is still running.
	State BrokerState `json:"state"`
}

// Silence is how long a broker was listed and did not answer, summed over the Times that it was so.
type Silence struct {
	Broker   int32              `json:"broker"`
	Times    int                `json:"times"`
	Duration event.Milliseconds `json:"silent_ms"`
}

// Period is how long a partition was in some trouble.
type Period struct {
	topology.TopicPartition
	Duration event.Milliseconds `json:"duration_ms"`
}

// Reporter gathers a Report. The zero Reporter is ready to use.
type Reporter struct {
	first, last                            *metadata.Snapshot
	at                                     time.Time // up to which absences are counted
	absences                               map[int32]*Absence
	silences                               map[int32]*stopwatch
	leaderless, silentLeader, underMinimum periods
	offline, unwritable                    periods
	underReplicated                        stopwatch
	peaks                                  peaks
	steps                                  stepTimes
	unconfirmed                            bool
	leaderChanges, missed                  int
	blind                                  event.Milliseconds
	staleSince                             time.Time
}

// Observe takes the next events of a stream, which starts with a snapshot.
func (r *Reporter) Observe(events []event.Event) {
	for len(events) > 0 {
		n := 1
		for n < len(events) && events[n].Time.Equal(events[0].Time) {
			n++
		}
		r.observe(events[:n])
		events = events[n:]
	}
}

// observe takes events of one instant.
func (r *Reporter) observe(events []event.Event) {
	if r.first == nil {
		r.first = new(metadata.Snapshot).Apply(events[:1])
		r.last, r.absences = r.first, make(map[int32]*Absence)
		r.silences, r.peaks = make(map[int32]*stopwatch), make(peaks)
	}
	now := events[0].Time
	moved, silentSince := false, now
	for i := range events {
		switch e := &events[i]; {
		case e.Kind == event.Stale:
			r.staleSince, moved = now, true
		case e.Kind == event.Fresh:
			r.blind, r.staleSince, moved = r.blind+e.Duration, time.Time{}, true
		case e.Kind == event.LeaderChanged:
			r.leaderChanges++
		case e.Kind == event.LagChanged, e.Kind == event.Warning && e.Group != "":
			r.peaks.observe(e)
		case e.Kind == event.Missed:
			r.missed += e.Count
		case e.Kind == event.RollPlanned, e.Kind == event.RollStepped, e.Kind == event.RollEnded:
			r.steps.observe(e)
		case e.Cause == event.LastRefreshFailed:
			r.unconfirmed = true
		case e.Broker == nil:
		case e.Kind == event.BrokerSilent:
			// It is found silent only some time after it was asked.
			if silentSince, moved = now.Add(-e.Duration.Duration()), true; r.silences[*e.Broker] == nil {
				r.silences[*e.Broker] = new(stopwatch)
			}
			r.silences[*e.Broker].set(true, silentSince)
		case r.silences[*e.Broker].running() && (e.Kind == event.BrokerRecovered || e.Kind == event.BrokerBehind || e.Kind == event.BrokerLeft):
			r.silences[*e.Broker].set(false, now)
			moved = true
		}
		moved = moved || events[i].Kind.OfCluster()
	}
	if moved {
		r.weigh(r.last.Apply(events), silentSince)
	}
}

// weigh takes the cluster as it is after some events.
func (r *Reporter) weigh(s *metadata.Snapshot, silentSince time.Time) {
	var leaderless, unanswered, under, offline, unwritable []topology.TopicPartition
	var lagging, silent idSet
	for id, silence := range r.silences {
		if silence.running() {
			silent.add(id)
		}
	}
	lacking := false
	answers := func(id int32) bool { return id != topology.None && !silent.has(id) && r.staleSince.IsZero() }
	each(s, func(tp topology.TopicPartition, t *topology.Topic, p *topology.Partition) {
		if p.Leader == topology.None {
			leaderless = append(leaderless, tp)
		} else if silent.has(p.Leader) {
			unanswered = append(unanswered, tp)
		}
		switch severity(t, p, answers) {
		case Offline:
			offline, unwritable = append(offline, tp), append(unwritable, tp)
		case UnderMinimum:
			unwritable = append(unwritable, tp)
		}
		if len(p.ISR) < needs(t, p) {
			under = append(under, tp)
		}
		for _, id := range p.Replicas {
			if expected(p, id) && (p.Leader == topology.None || !slices.Contains(p.ISR, id)) {
				lagging.add(id)
			}
			lacking = lacking || silent.has(id)
		}
	})
	r.offline.update(offline, silentSince, s.At)
	r.unwritable.update(unwritable, silentSince, s.At)
	r.leaderless.update(leaderless, s.At, s.At)
	r.silentLeader.update(unanswered, silentSince, s.At)
	r.underMinimum.update(under, s.At, s.At)
	r.underReplicated.set(lacking || len(lagging.all) > 0, s.At)
	r.follow(s, lagging.all)
	r.last = s
}

// follow moves each broker through away, catching up and up.
func (r *Reporter) follow(s *metadata.Snapshot, lagging map[int32]bool) {
	r.count(s.At)
	known := slices.Collect(maps.Keys(lagging))
	for _, b := range r.last.Brokers {
		known = append(known, b.ID)
	}
	for _, id := range known {
		if _, listed := s.Broker(id); listed {
			continue
		}
		if r.absences[id] == nil {
			r.absences[id] = &Absence{Broker: id}
		}
		if a := r.absences[id]; a.State != Down {
			a.State = Down
			a.Times++
		}
	}
	for id, a := range r.absences {
		if _, listed := s.Broker(id); listed && a.State != Up {
			if a.State = Up; lagging[id] {
				a.State = CatchingUp
			}
		}
	}
}

func (r *Reporter) count(now time.Time) {
	// Whole milliseconds on both sides, so that no rounding builds up.
	passed := event.Milliseconds(now.UnixMilli() - r.at.UnixMilli())
	for _, a := range r.absences {
		switch a.State {
		case Down:
			a.Away += passed
		case CatchingUp:
			a.CatchUp += passed
		}
	}
	r.at = now
}

// Report sums up the watch as ended at a time, and says how long it ran. There
// is no report before the first snapshot.
func (r *Reporter) Report(end time.Time) (report Report, took time.Duration, ok bool) {
	if r.first == nil {
		return report, 0, false
	}
	r.count(end)
	for _, p := range []*periods{&r.offline, &r.unwritable, &r.leaderless, &r.silentLeader, &r.underMinimum} {
		p.measure(end)
	}
	report = Report{
		Began: r.first.At, Ended: end, SilentLeader: r.silentLeader.longest, UnderReplicated: r.underReplicated.read(end),
		Absences: []Absence{}, LeaderChanges: r.leaderChanges, Blind: r.blind, Missed: r.missed,
		Offline: r.offline.longest, Unwritable: r.unwritable.longest, Leaderless: r.leaderless.longest, UnderMinimum: r.underMinimum.longest,
		Differences: differences(r.first, r.last),
	}
	if !r.staleSince.IsZero() {
		report.Blind += event.Millis(end.Sub(r.staleSince))
		report.Differences = append(report.Differences, "no broker answers")
	} else if r.unconfirmed {
		report.Differences = append(report.Differences, "no broker answered at the end")
	}
	for _, id := range slices.Sorted(maps.Keys(r.silences)) {
		silence := r.silences[id]
		if report.Silences = append(report.Silences, Silence{id, silence.times, silence.read(end)}); silence.running() {
			report.Differences = append(report.Differences, fmt.Sprintf("broker %d does not answer", id))
		}
	}
	r.peaks.addTo(&report)
	r.steps.addTo(&report)
	for _, id := range slices.Sorted(maps.Keys(r.absences)) {
		report.Absences = append(report.Absences, *r.absences[id])
	}
	return report, end.Sub(r.first.At), true
}
