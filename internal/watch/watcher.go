// Package watch follows a cluster: its snapshot, a survey of every broker, and
// where asked groups and a probe.
package watch

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
	"ksteady/internal/watch/probe"
)

const (
	// fastFor is how long after a change the watcher keeps refreshing faster.
	fastFor = 2 * time.Second
	// surveyGap is the least time between two surveys.
	surveyGap = 250 * time.Millisecond
	// lastRefreshTimeout is how long the brokers have for the refresh before a report.
	lastRefreshTimeout = 1500 * time.Millisecond
)

// Options configures a Watcher. Config.MaxAge is its interval.
type Options struct {
	Scope metadata.Scope
	// Whole says that the scope is every topic.
	Whole  bool
	Groups []string
	// Probe is the topic to write canaries to. Nothing else makes a Watcher write.
	Probe string
	// Waived is the checks that the views do without.
	Waived []health.CheckName
}

// Observation is all that a Watcher knows at one time.
type Observation struct {
	health.Evidence
	// View is the evidence judged, and Status the last verdict on it that was settled.
	View   *health.View
	Status health.Status
	// Refused is true where Stale has lasted, and waiting will not cure it.
	Refused bool
	// Events are those since the last observation. The first is a snapshot.
	Events []event.Event
	// Groups has those of the options, in order.
	Groups []*topology.Group
	// GroupsAt is when their sample was begun. It is zero for the first.
	GroupsAt time.Time
	Probe    *event.Probe
}

// Watcher gives an observation after every refresh and every survey. While one
// has not been taken the cluster is still refreshed, and the next observation
// has the difference.
type Watcher struct {
	cluster *client.Cluster
	opts    Options
	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	running sync.WaitGroup

	observations chan Observation
	recheck      chan struct{}
	// events has those that no diff of snapshots can give, from the watcher's
	// own connection and from the probe's.
	events, probeEvents *event.Subscription
	// changes carries what the side jobs have learnt to the loop.
	changes chan func(*Observation)
	probe   *probe.Probe
}

// Start connects, and checks that the topics named exist. The events are in the
// observations, and cfg.Events is not used.
func Start(ctx context.Context, cfg client.Config, opts Options) (*Watcher, error) {
	w := &Watcher{opts: opts, observations: make(chan Observation), recheck: make(chan struct{}, 1), changes: make(chan func(*Observation))}
	cfg.Events, cfg.Brief = new(event.Stream), true
	w.events = cfg.Events.Subscribe(func(e event.Event) bool { return e.Kind == event.Stale || e.Kind == event.Fresh })
	var err error
	if w.cluster, err = client.Connect(ctx, cfg, opts.Scope); err != nil {
		return nil, err
	}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	first, surveyor, err := w.prepare(ctx)
	if err != nil {
		w.Close()
		return nil, err
	}
	w.running.Go(func() { w.loop(first, surveyor) })
	return w, nil
}

// Close ends the watch and its connections.
func (w *Watcher) Close() {
	w.cancel()
	w.cluster.Close()
	w.running.Wait()
}

// prepare starts the side jobs, and makes the first survey.
func (w *Watcher) prepare(ctx context.Context) (first Observation, s *surveyor, err error) {
	if err = w.cluster.RequireTopics(ctx, w.opts.Scope.Topics); err != nil {
		return first, nil, err
	}
	if len(w.opts.Groups) > 0 {
		if first.Groups, first.Events, err = w.followGroups(ctx); err != nil {
			return first, nil, err
		}
	}
	s = &surveyor{cluster: w.cluster, scope: w.opts.Scope, whole: w.opts.Whole}
	snapshot := w.cluster.Snapshot()
	first.Survey, first.Thorough, first.Whole = s.survey(ctx, snapshot, true), true, w.opts.Whole
	if err = context.Cause(ctx); err != nil {
		return first, s, err
	}
	if len(first.Survey.Views) == 0 {
		w.cluster.WarnUnreachable(ctx, snapshot, first.Survey.Silent)
	}
	return first, s, w.startProbe(ctx)
}

// Follow passes observations to take until that is done or fails, ctx ends, or
// the cluster refuses us for good.
func (w *Watcher) Follow(ctx context.Context, take func(Observation) (done bool, err error)) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case seen := <-w.observations:
			if done, err := take(seen); done || err != nil {
				return err
			}
			if seen.Refused {
				return fmt.Errorf("cannot go on watching: %w", seen.Stale)
			}
		}
	}
}

// Await follows the cluster until the gate decides, and returns its last
// decision, also with an error. It shows each observation and decision to show.
func (w *Watcher) Await(ctx context.Context, gate *health.Gate, show func(Observation, health.Decision)) (health.Decision, error) {
	last := health.Decision{Verdict: health.Unanswered()}
	err := w.Follow(ctx, func(seen Observation) (bool, error) {
		if last = gate.Decide(seen.Evidence, time.Now(), health.LostCanaries(w.Probe())...); last.Recheck {
			w.Recheck()
		}
		show(seen, last)
		return last.Final, nil
	})
	return last, err
}

// CatchUp refreshes once more, and passes on observations up to one that has the result,
// so that a report is of the cluster as it is. Where that fails, the last has a warning.
func (w *Watcher) CatchUp(ctx context.Context, take func(Observation)) {
	ctx, cancel := w.cluster.WithTimeout(ctx, lastRefreshTimeout)
	defer cancel()
	fresh, err := w.cluster.Refresher().Next(ctx)
	if err == nil {
		err = w.Follow(ctx, func(seen Observation) (bool, error) {
			take(seen)
			return !seen.Snapshot.At.Before(fresh.At), nil
		})
	}
	if err != nil {
		take(Observation{Events: []event.Event{{Time: time.Now().Round(0), Kind: event.Warning, Cause: event.LastRefreshFailed}}})
	}
}

// Cluster returns the connection that the watch is made on.
func (w *Watcher) Cluster() *client.Cluster { return w.cluster }

// Recheck asks for a thorough survey soon.
func (w *Watcher) Recheck() {
	select {
	case w.recheck <- struct{}{}:
	default:
	}
}

func send[T any](ctx context.Context, to chan<- T, v T) bool {
	select {
	case to <- v:
		return true
	case <-ctx.Done():
		return false
	}
}

func (w *Watcher) loop(now Observation, s *surveyor) {
	w.events.Take() // the first observation starts from the latest
	latest := w.cluster.Refresher().Latest()
	raw := latest.Snapshot
	now.Snapshot, now.Stale = raw.Annotate(now.Survey), latest.Err
	now.Events = slices.Concat([]event.Event{now.Snapshot.Event()}, brokerEvents(new(metadata.Survey), now.Survey, raw), now.Events)
	for _, g := range now.Groups {
		now.Events = append(now.Events, groupEvents(new(topology.Group), g)...)
	}

	surveys, plan := make(chan *metadata.Survey), surveyPlan{interval: w.cluster.Config().MaxAge, ended: time.Now()}
	next := time.NewTimer(0)
	defer next.Stop()
	var changedAt, refusedAt time.Time
	var clock event.Clock
	var status health.StatusTracker
	viewer := health.Viewer{Waived: w.opts.Waived}
	for observed := true; ; {
		if observed {
			if now.View == nil || now.View.Snapshot != now.Snapshot {
				now.View = viewer.View(now.Evidence)
			}
			now.Events, now.Status = append(now.Events, status.Observe(now.View, time.Now())...), status.Current
			if clock.Stamp(now.Events); !send(w.ctx, w.observations, now) {
				return
			}
			now.Events, now.Thorough = nil, false
		}
		if next.Stop(); !plan.running && now.Stale == nil {
			next.Reset(time.Until(plan.due()))
		}
		observed = true
		var learnt time.Time
		select {
		case <-w.ctx.Done():
			return
		case <-w.recheck:
			plan.recheck, observed = true, false
			continue
		case <-next.C:
			thorough, raw := plan.begin(), raw
			w.running.Go(func() { send(w.ctx, surveys, s.survey(w.ctx, raw, thorough)) })
			observed = false
			continue
		case <-w.probeEvents.Ready():
			now.Events = slices.Concat(w.probeEvents.Take()...)
			continue
		case change := <-w.changes:
			change(&now)
			continue
		case survey := <-surveys:
			now.Events, now.Thorough = brokerEvents(now.Survey, survey, raw), plan.end(s.cost)
			now.Survey, learnt = survey, survey.Ended
		case <-latest.Superseded:
			now.Events = slices.Concat(w.events.Take()...)
			latest = w.cluster.Refresher().Latest()
			raw, now.Stale, learnt = latest.Snapshot, latest.Err, latest.Snapshot.At
			if now.Stale == nil || !fault.Permanent(now.Stale) {
				refusedAt = time.Time{}
			} else if refusedAt.IsZero() {
				refusedAt = time.Now()
			}
			now.Refused = !refusedAt.IsZero() && time.Since(refusedAt) > client.PermanentAfter
		}
		// The refresher's own diff lacks what only a survey knows.
		annotated := raw.Annotate(now.Survey)
		if changes := metadata.Diff(now.Snapshot, annotated); len(changes) > 0 {
			for i := range changes {
				changes[i].Time = learnt
			}
			now.Events, changedAt, plan.changed = slices.Insert(changes, 0, now.Events...), time.Now(), true
		}
		now.Snapshot = annotated
		if time.Since(changedAt) < fastFor || len(now.Survey.Silent) > 0 {
			w.cluster.Suspect()
		}
	}
}
