package watch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/roll/rolllock"
	"ksteady/internal/topology"
)

const (
	// surveyWidth is how many brokers are asked at a time.
	surveyWidth = 8
	// surveyTimeout is how long a broker has to answer, besides four times what
	// answers usually take.
	surveyTimeout = 1500 * time.Millisecond
	// behindAfter is how long a broker keeps to a view that others have left
	// before it is named.
	behindAfter = 2 * time.Second

	disksMaxAge   = 10 * time.Second
	configsMaxAge = 30 * time.Second
)

// surveyor makes surveys, one at a time.
type surveyor struct {
	cluster *client.Cluster
	scope   metadata.Scope
	whole   bool

	// silent is why brokers gave no answer last time.
	silent     map[int32]error
	divergence map[int32]divergence
	// latency is that of the quickest answer last time, and cost an estimate of
	// how long a survey keeps us and the cluster busy.
	latency, cost time.Duration

	disks   question[map[int32]metadata.Disk]
	configs question[topicConfigs]
	quorum  question[metadata.Quorum]
	moves   question[map[topology.TopicPartition]*topology.Reassignment]
	lock    question[metadata.RollLock]
	holder  rolllock.Observer
}

// divergence is a view that differs from the cluster's, and since when it has.
type divergence struct {
	view  metadata.Fingerprint
	since time.Time
}

// brokerView is what one broker said.
type brokerView struct {
	metadata.BrokerView
	asked time.Time
	took  time.Duration
	err   error
	// uncapped is true where it enforces a minimum ISR that exceeds the replica count.
	uncapped bool
}

// brokerViews waits for what each listed broker says in one survey.
type brokerViews func() map[int32]brokerView

// survey asks every broker that s lists. Unless it is thorough, it reuses the
// findings that are costly and recent.
func (v *surveyor) survey(ctx context.Context, s *metadata.Snapshot, thorough bool) *metadata.Survey {
	began, timeout := time.Now(), surveyTimeout+4*v.latency
	if v.latency == 0 {
		timeout *= 2 // for logging in
	}
	next := &metadata.Survey{Views: make(map[int32]metadata.Fingerprint), Silent: make(map[int32]error), SilentSince: make(map[int32]time.Time)}
	views := sync.OnceValue(func() map[int32]brokerView { return v.askBrokers(ctx, s, timeout) })
	moves := sync.OnceValue(func() movesFinding { return v.moves.ask(ctx, v.cluster, timeout, 0, thorough, v.listReassignments(s)) })
	var details sync.WaitGroup
	details.Go(func() {
		quorumTimeout := timeout
		if thorough {
			quorumTimeout += inspect.VoterLag / 2 // with surveyTimeout, enough to see a dead voter fall behind
		}
		next.Quorum = v.quorum.ask(ctx, v.cluster, quorumTimeout, 0, thorough, func(ctx context.Context) (metadata.Quorum, error) {
			return describeQuorum(ctx, v.cluster.Controller(s.Source), s, thorough)
		})
	})
	details.Go(func() { next.Reassignments = moves() })
	details.Go(func() {
		unknown := slices.ContainsFunc(s.Topics, func(t *topology.Topic) bool { return v.configs.Value.minISR[t.Name] == 0 })
		configs := v.configs.ask(ctx, v.cluster, 3*timeout, configsMaxAge, thorough || unknown && v.configs.Err == nil, v.describeConfigs(s, views))
		next.MinISR = metadata.Finding[map[string]int]{Value: configs.Value.minISR, At: configs.At, Err: configs.Err}
		next.Observers = configs.Value.observers
	})
	if v.whole {
		unknown := slices.ContainsFunc(s.Brokers, func(b topology.Broker) bool { _, ok := v.disks.Value[b.ID]; return !ok && v.silent[b.ID] == nil })
		details.Go(func() {
			next.Disks = v.disks.ask(ctx, v.cluster, 3*timeout, disksMaxAge, thorough || unknown && v.disks.Err == nil, v.describeDisks(s, views, moves))
		})
	}
	if s.Topic(rolllock.Topic) != nil {
		details.Go(func() { next.Lock = v.lock.ask(ctx, v.cluster, timeout, 0, thorough, v.readLock) })
	}
	for id, view := range views() {
		if view.err != nil {
			next.Silent[id], next.SilentSince[id] = view.err, view.asked
		} else {
			next.Views[id] = view.Fingerprint
		}
		if view.uncapped {
			next.Uncapped = append(next.Uncapped, id)
		}
	}
	next.Behind, v.silent = v.findBehind(s, views()), next.Silent
	details.Wait()
	next.Ended, next.Took = time.Now(), time.Since(began)
	return next
}

func (v *surveyor) askBrokers(ctx context.Context, s *metadata.Snapshot, timeout time.Duration) map[int32]brokerView {
	answers, comparer := make([]brokerView, len(s.Brokers)), metadata.NewComparer(s, v.scope)
	var asking errgroup.Group
	asking.SetLimit(surveyWidth)
	for i, b := range s.Brokers {
		asking.Go(func() error {
			ctx, cancel := v.cluster.WithTimeout(ctx, timeout)
			defer cancel()
			began := time.Now()
			view, err := comparer.Ask(ctx, v.cluster.SlowBroker(b.Addr()))
			answers[i] = brokerView{BrokerView: view, asked: began, took: time.Since(began), err: err}
			if err == nil {
				answers[i].uncapped, answers[i].err = v.uncapped(ctx, b)
			}
			return nil
		})
	}
	_ = asking.Wait() // errors are in the views

	views := make(map[int32]brokerView, len(answers))
	var times []time.Duration
	for i, t := range answers {
		if views[s.Brokers[i].ID] = t; t.err == nil {
			times = append(times, t.took)
		}
	}
	if len(times) > 0 {
		v.latency = slices.Min(times)
		v.cost = v.latency * time.Duration(1+len(times)/surveyWidth)
	}
	return views
}

// findBehind names the brokers that keep to an outdated view, and has the
// refresher avoid them. A newer leader epoch shows which view is current; ISR
// changes have no epoch, so otherwise the majority decides.
func (v *surveyor) findBehind(s *metadata.Snapshot, views map[int32]brokerView) (behind []int32) {
	current := s.Fingerprint()
	votes := make(map[metadata.Fingerprint]int)
	for _, t := range views {
		if t.err == nil && t.Ahead {
			votes[t.Fingerprint] += len(views)
		} else if t.err == nil && !t.Behind {
			votes[t.Fingerprint]++
		}
	}
	for view, n := range votes {
		if n > votes[current] {
			current = view
		}
	}
	diverging := make(map[int32]divergence)
	var avoid []string
	for _, b := range s.Brokers {
		t := views[b.ID]
		if t.err == nil && t.Fingerprint == current {
			continue
		}
		if avoid = append(avoid, b.Addr()); t.err != nil {
			continue
		}
		d := v.divergence[b.ID]
		if d.view != t.Fingerprint {
			d = divergence{t.Fingerprint, time.Now()}
		}
		if diverging[b.ID] = d; time.Since(d.since) >= behindAfter {
			behind = append(behind, b.ID)
		}
	}
	v.divergence = diverging
	v.cluster.Avoid(avoid)
	if current != s.Fingerprint() {
		v.cluster.Suspect()
	}
	return behind
}

// brokerEvents tells of the listed brokers that have fallen silent or behind, or
// have stopped being so.
func brokerEvents(prev, next *metadata.Survey, s *metadata.Snapshot) []event.Event {
	kindOf := func(survey *metadata.Survey, id int32) event.Kind {
		switch {
		case survey.Silent[id] != nil:
			return event.BrokerSilent
		case slices.Contains(survey.Behind, id):
			return event.BrokerBehind
		}
		return event.BrokerRecovered
	}
	var events []event.Event
	asked := slices.AppendSeq(slices.Collect(maps.Keys(next.Views)), maps.Keys(next.Silent))
	for _, id := range slices.Sorted(slices.Values(asked)) {
		if _, listed := s.Broker(id); listed && kindOf(prev, id) != kindOf(next, id) {
			e := event.Event{Time: time.Now(), Kind: kindOf(next, id), Broker: &id}
			if err := next.Silent[id]; err != nil {
				e.Cause, e.Err, e.Duration = fault.CauseOf(err), err, event.Millis(e.Time.Sub(next.SilentSince[id]))
			}
			events = append(events, e)
		}
	}
	return events
}
