package roll

import (
	"context"
	"sync"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/watch"
)

// follower reads the watcher whatever the roll is doing, and puts the roll's events
// into the same stream.
type follower struct {
	watcher       *watch.Watcher
	show          func(watch.Observation)
	stopFollowing func()

	mu    sync.Mutex
	clock event.Clock
	seen  watch.Observation
	// superseded is closed when seen is replaced.
	superseded chan struct{}
	// unconfirmed is true where the last look at the cluster failed.
	unconfirmed bool
	// probeStopped is why the probe has ended, if it has.
	probeStopped error
}

func follow(watcher *watch.Watcher, show func(watch.Observation), fail func(error)) *follower {
	f := &follower{watcher: watcher, show: show, superseded: make(chan struct{})}
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() {
		err := watcher.Follow(ctx, func(seen watch.Observation) (bool, error) {
			f.take(seen)
			return false, nil
		})
		if ctx.Err() == nil {
			fail(err)
		}
	})
	f.stopFollowing = func() {
		cancel()
		following.Wait()
	}
	return f
}

// take also takes an observation that has nothing but events.
func (f *follower) take(seen watch.Observation) {
	f.mu.Lock()
	defer f.mu.Unlock()
	events := seen.Events
	if seen.Events = nil; seen.View != nil {
		close(f.superseded)
		f.seen, f.superseded = seen, make(chan struct{})
	}
	for _, e := range events {
		if e.Cause == event.ProbeStopped {
			f.probeStopped = e.Err
		}
		f.unconfirmed = f.unconfirmed || e.Cause == event.LastRefreshFailed
	}
	f.clock.Stamp(events)
	seen, seen.Events = f.seen, events
	f.show(seen)
}

func (f *follower) emit(events ...event.Event) {
	for i := range events {
		events[i].Time = time.Now()
	}
	f.take(watch.Observation{Events: events})
}

func (f *follower) whyProbeStopped() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.probeStopped
}

func (f *follower) latest() watch.Observation {
	seen, _ := f.current()
	return seen
}

func (f *follower) current() (_ watch.Observation, superseded <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.seen, f.superseded
}

// until gives done the observations that come from now on. It skips those that are
// replaced while done runs.
func (f *follower) until(ctx context.Context, done func(watch.Observation) (bool, error)) error {
	var seen watch.Observation
	for _, superseded := f.current(); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-superseded:
		}
		seen, superseded = f.current()
		if over, err := done(seen); over || err != nil {
			return err
		}
	}
}

func (f *follower) awaitFirst(ctx context.Context) error {
	seen, superseded := f.current()
	if seen.View != nil {
		return nil
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-superseded:
		return nil
	}
}

// catchUp ends the following with one more refresh.
func (f *follower) catchUp(ctx context.Context) {
	f.stopFollowing()
	f.watcher.CatchUp(ctx, f.take)
}
