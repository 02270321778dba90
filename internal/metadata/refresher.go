package metadata

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/topology"
)

// rotateEvery is how many troubled refreshes go to one broker before another is
// tried, in case the trouble is that the first has stopped learning.
const rotateEvery = 8

// Options configures a Refresher.
type Options struct {
	Seeds  []string
	Source Source
	Scope  Scope
	// MaxAge is how old the last good answer may get.
	MaxAge time.Duration
	// Brief leaves out the events of single partitions, for a user that makes its own.
	Brief bool
	// OnUpdate is told of each refresh, in order. It must not block.
	OnUpdate func(Update)
}

// Update is the result of one refresh.
type Update struct {
	// Snapshot is the newest: after a failure, the one from before, or nil.
	Snapshot *Snapshot
	Events   []event.Event
	Err      error
	// RestoredAt is when the cluster was last found to have gone back, if ever.
	RestoredAt time.Time
	// Behind is true from a refresh that failed with ErrBehind until one succeeds. It may turn out to be a restore.
	Behind bool
	// Superseded is closed once OnUpdate has been told of a later refresh.
	Superseded <-chan struct{}
}

// Refresher keeps a snapshot fresh. It refreshes when the snapshot has aged, when
// the topics in use change, and when told that it may be stale.
type Refresher struct {
	opts Options
	wake chan struct{}

	mu        sync.Mutex
	scope     Scope
	latest    Update
	suspected bool
	hurried   bool
	urgent    bool
	waiters   []chan Update

	// Only Run touches these.
	backoff    backoff
	supersede  chan struct{}      // the latest update's
	askedAt    [maxRate]time.Time // the latest first
	latency    [2]time.Duration   // of the last two good answers
	staleSince time.Time
	// behindSince is since when the whole cluster has been behind the snapshot.
	behindSince time.Time
	replaced    map[string]topology.TopicID // the ID before a topic was recreated
}

// NewRefresher returns a Refresher that does nothing until Run.
func NewRefresher(opts Options) *Refresher {
	return &Refresher{opts: opts, scope: opts.Scope, wake: make(chan struct{}, 1), supersede: make(chan struct{}), replaced: make(map[string]topology.TopicID)}
}

// Latest returns the result of the last refresh.
func (r *Refresher) Latest() Update {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest
}

// Suspect says that the snapshot may be wrong. Calls coalesce, and never block.
func (r *Refresher) Suspect() { r.change(func() { r.suspected = true }) }

// Hurry is Suspect for a sign that the cluster has just changed. The refresh does not wait
// for its turn, unless such signs have been coming and no change with them.
func (r *Refresher) Hurry() { r.change(func() { r.suspected, r.hurried = true, true }) }

// Next waits for a refresh that starts after the call, and has it start as soon
// as is polite.
func (r *Refresher) Next(ctx context.Context) (*Snapshot, error) {
	done := make(chan Update, 1)
	r.change(func() { r.waiters = append(r.waiters, done) })
	select {
	case u := <-done:
		return u.Snapshot, u.Err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Track adds topics to the scope, and refreshes at once if any is new there.
func (r *Refresher) Track(topics ...string) {
	r.change(func() {
		r.scope.Topics = slices.Clip(r.scope.Topics)
		for _, topic := range topics {
			if r.scope.Match == nil && !slices.Contains(r.scope.Topics, topic) {
				r.scope.Topics, r.urgent = append(r.scope.Topics, topic), true
			}
		}
	})
}

// Forget takes a topic out of later requests and snapshots.
func (r *Refresher) Forget(topic string) {
	r.change(func() {
		r.scope.Topics = slices.DeleteFunc(slices.Clone(r.scope.Topics), func(t string) bool { return t == topic })
	})
}

func (r *Refresher) change(apply func()) {
	r.mu.Lock()
	apply()
	r.mu.Unlock()
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Run refreshes until ctx ends. The first refresh starts at once.
func (r *Refresher) Run(ctx context.Context) {
	for troubled := false; ; {
		troubled = r.refresh(ctx, troubled)
		if !r.sleep(ctx, troubled) {
			return
		}
	}
}

// sleep returns true when the next refresh is due, and false when ctx ends.
func (r *Refresher) sleep(ctx context.Context, troubled bool) bool {
	// Where answers are large or slow, most of the time is left to the broker.
	slow := min(r.latency[0], r.latency[1])
	now := time.Now()
	aged := now.Add(max(r.opts.MaxAge, 5*slow))
	soon := r.askedAt[0].Add(max(r.backoff.wait(now), 2*slow))
	earliest := r.askedAt[maxRate-1].Add(time.Second)
	if soon.Before(earliest) {
		soon = earliest
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		r.mu.Lock()
		if r.hurried && r.backoff.hurries < maxHurries {
			soon = earliest
		}
		due := aged
		if r.urgent {
			due = now
		} else if (troubled || r.suspected || len(r.waiters) > 0) && soon.Before(aged) {
			due = soon
		}
		r.mu.Unlock()
		timer.Reset(time.Until(due))
		select {
		case <-ctx.Done():
			return false
		case <-timer.C:
			return true
		case <-r.wake:
		}
	}
}

// refresh asks the cluster once, and reports whether it failed or was incomplete.
func (r *Refresher) refresh(ctx context.Context, troubled bool) bool {
	r.mu.Lock()
	scope, prev, waiters := r.scope, r.latest.Snapshot, r.waiters
	prompted, hurried := troubled || r.suspected, r.hurried
	r.suspected, r.hurried, r.urgent, r.waiters = false, false, false, nil
	r.mu.Unlock()

	next, err := r.askAny(ctx, scope, prev, r.addresses(prev, prompted && r.backoff.refreshes%rotateEvery == rotateEvery-1))
	restored := r.restored(ctx, scope, prev, err)
	if ctx.Err() != nil {
		return false
	}
	if restored != nil {
		next, err = restored, nil
	}
	update := r.compare(prev, next, err)
	update.Behind = err != nil && (r.Latest().Behind || errors.Is(err, ErrBehind))
	if update.RestoredAt = r.Latest().RestoredAt; restored != nil {
		update.RestoredAt = time.Now()
		clear(r.replaced)
		update.Events = slices.Insert(update.Events, 0, event.Event{Time: next.At, Kind: event.Warning, Cause: event.ClusterRestored})
	}
	troubled = err != nil || !next.complete()
	if troubled || prompted {
		r.backoff.troubled(time.Now(), err == nil)
	}
	if hurried {
		r.backoff.hurries++
	}

	superseded := r.supersede
	r.supersede = make(chan struct{})
	update.Superseded = r.supersede
	r.mu.Lock()
	r.latest = update
	r.mu.Unlock()
	r.opts.OnUpdate(update)
	close(superseded)
	for _, w := range waiters {
		w <- update
	}
	return troubled
}

// compare turns the result of a refresh into an update. A failure is never a
// change in the cluster: it only makes the snapshot stale.
func (r *Refresher) compare(prev, next *Snapshot, err error) Update {
	if prev == nil {
		return Update{Snapshot: next, Err: err}
	}
	if err != nil {
		update := Update{Snapshot: prev, Err: err}
		if r.staleSince.IsZero() {
			r.staleSince = time.Now()
			update.Events = []event.Event{{Time: r.staleSince, Kind: event.Stale, Cause: event.Unreachable, Err: err}}
		}
		return update
	}
	update := Update{Snapshot: next}
	if !r.staleSince.IsZero() {
		update.Events = []event.Event{{Time: next.At, Kind: event.Fresh, Duration: event.Millis(next.At.Sub(r.staleSince))}}
		r.staleSince = time.Time{}
	}
	update.Events = append(update.Events, diff(prev, next, !r.opts.Brief)...)
	if leaders, _ := countChanges(prev, next); leaders > 0 {
		r.backoff = backoff{}
	}
	for _, e := range update.Events {
		switch e.Kind {
		case event.TopicRecreated:
			// Only the answers of one broker prove which ID is the older.
			if next.Source == prev.Source && next.fromBroker() {
				r.replaced[e.Topic] = prev.Topic(e.Topic).ID
			}
		case event.TopicDeleted:
			delete(r.replaced, e.Topic)
		case event.BrokerJoined, event.BrokerLeft, event.Fresh:
			// The cluster is moving, so what trouble remains is young again.
			r.backoff = backoff{}
		}
	}
	return update
}
