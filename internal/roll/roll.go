// Package roll restarts the nodes of a cluster in turn with the user's commands, each
// only when the cluster can do without it.
package roll

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/user"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/roll/rolllock"
	"ksteady/internal/topology"
	"ksteady/internal/watch"
)

// Options describes a roll.
type Options struct {
	// IDs is the nodes to restart, in order. Without any it is all.
	IDs []int32
	// Without a Stop, Start restarts.
	Stop, Start Action

	DryRun, ByRack, Resume, NoElect bool
	Waived                          []health.CheckName
	// MaxLag, where set, bounds the lag of the watcher's groups.
	MaxLag *health.LagLimit
	// StableFor is how long it must be safe before a stop.
	StableFor time.Duration
	// Timeout bounds each wait, and AwayTimeout that for a node to go away after its command.
	Timeout, AwayTimeout time.Duration
	// Lease is how long the lock outlives this process.
	Lease time.Duration

	// Show is given the watcher's observations, with the roll's events among them. Calls
	// do not overlap, and must not block.
	Show func(watch.Observation)
}

// Outcome is how a roll ended. The names are part of the JSON stream.
type Outcome string

// The outcomes.
const (
	Finished    Outcome = "finished"
	Failed      Outcome = "failed"
	Interrupted Outcome = "interrupted"
)

// UnfinishedError is what ended a roll that had the lock.
type UnfinishedError struct {
	Err error
	// States says how each node stands.
	States string
}

func (e *UnfinishedError) Error() string { return e.Err.Error() }
func (e *UnfinishedError) Unwrap() error { return e.Err }

// run is one process's part in a roll.
type run struct {
	*follower
	opts    Options
	signals client.Signals
	admin   *inspect.Admin
	lock    *rolllock.Lock
	// ctx ends the waits: at a signal, when the lock is lost, or when the watch fails.
	ctx context.Context

	// progress guards roll, which the watch for a departure changes too.
	progress sync.Mutex
	roll     *topology.Roll
}

// Run rolls the cluster that a watcher of every topic follows. It is the watcher's only reader meanwhile.
func Run(signals client.Signals, watcher *watch.Watcher, opts Options) error {
	if err := watcher.Cluster().Config().Writable("restart brokers"); err != nil && !opts.DryRun {
		return err
	}
	ctx, fail := context.WithCancelCause(signals.Stop)
	defer fail(nil)
	r := &run{opts: opts, signals: signals, ctx: ctx, follower: follow(watcher, opts.Show, fail)}
	defer r.stopFollowing()
	var err error
	if r.admin, err = inspect.NewAdmin(watcher.Cluster()); err != nil {
		return err
	}
	if err := r.prepare(); err != nil || opts.DryRun {
		return err
	}
	if err := r.takeLock(func(err error) { fail(fmt.Errorf("this roll has lost its lock: %w", err)) }); err != nil {
		return err
	}
	if step := r.roll.Current(); step != nil && step.Begun {
		// No obstacle to the rest of the plan may keep a node down.
		if err = r.bringBack(step); err == nil {
			err = r.vet()
		}
	}
	if err == nil {
		err = r.steps()
	}
	return r.end(err)
}

func (r *run) steps() error {
	for {
		if err := r.replan(); err != nil {
			return err
		}
		if r.roll.Current() == nil {
			return r.finish()
		}
		if err := r.step(r.roll.Current()); err != nil {
			return err
		}
	}
}

// prepare makes and checks the plan. It writes nothing but the lock's topic, and in a dry run not that.
func (r *run) prepare() error {
	previous, err := r.lastEntry()
	if err != nil {
		return err
	}
	// With no roll before, the plan does not rest on the lock, and a bad one need leave no topic behind.
	if previous != nil && !r.opts.DryRun {
		if err := r.awaitLock(); err != nil {
			return err
		}
		previous = r.lock.Previous
	}
	if !r.opts.Resume {
		if err := r.awaitVoters(); err != nil {
			return err
		}
	}
	r.roll = &topology.Roll{Holder: thisProcess(), Began: time.Now().Round(0), Whole: len(r.opts.IDs) == 0}
	if r.roll.Steps, err = r.plan(r.latest(), previous); err != nil {
		return err
	}
	if r.opts.Resume {
		r.roll.Whole = previous.Roll.Whole
	}
	controllerLast(r.roll.Steps, activeController(r.latest()))
	r.emitPlan()
	if step := r.roll.Current(); step != nil && step.Begun && !r.opts.DryRun {
		return nil
	}
	if err := r.vet(); err != nil || r.opts.DryRun || r.lock != nil {
		return err
	}
	return r.awaitLock()
}

// vet returns what keeps the plan from being carried out.
func (r *run) vet() error { return cmp.Or(r.check(r.latest()), r.checkElections()) }

func (r *run) lastEntry() (*rolllock.Entry, error) {
	cluster := r.watcher.Cluster()
	if err := r.awaitFirst(r.ctx); err != nil || cluster.Snapshot().Topic(rolllock.Topic) == nil {
		return nil, err
	}
	last, err := inspect.Ask(r.ctx, cluster, "read the lock", func(ctx context.Context) (*rolllock.Entry, error) {
		last, _, err := rolllock.Last(ctx, cluster)
		return last, err
	})
	if err != nil || last == nil || last.Lease == 0 || !r.opts.DryRun {
		return last, err
	}
	// A dry run does not wait for the lock, so it takes the watcher's word.
	return last, r.until(r.ctx, func(seen watch.Observation) (bool, error) {
		lock := seen.Survey.Lock
		if lock.Err == nil && lock.Value.Roll != nil && !lock.Value.Orphaned {
			return true, explainHeld(&rolllock.HeldError{Roll: lock.Value.Roll})
		}
		return !errors.Is(lock.Err, metadata.ErrLockUndecided), nil
	})
}

func (r *run) awaitLock() (err error) {
	r.lock, err = rolllock.Await(r.ctx, r.watcher.Cluster(), len(r.latest().View.Brokers), func(last *rolllock.Entry) {
		r.emit(event.Event{Kind: event.Warning, Cause: event.LockHeld, Duration: last.Lease, Err: fmt.Errorf("%s", last.Roll)})
	})
	return explainHeld(err)
}

// takeLock also lets a later roll on this machine see whether a command of ours is running.
func (r *run) takeLock(lost func(error)) error {
	commands := rolllock.CommandsOf(r.roll.Holder)
	if err := commands.Create(); err != nil {
		return hint.With(err, "a roll needs a temporary folder that it can write to; set TMPDIR")
	}
	if err := r.lock.Take(r.ctx, r.roll, r.opts.Lease, lost); err != nil {
		commands.Remove()
		return err
	}
	if previous := r.lock.Previous; previous != nil {
		rolllock.CommandsOf(previous.Roll.Holder).Remove()
	}
	return nil
}

func explainHeld(err error) error {
	if _, held := errors.AsType[*rolllock.HeldError](err); held {
		return hint.With(err, "one roll runs at a time; the lock lapses soon after its holder ends")
	}
	return err
}

// checkElections finds a missing permission before any broker has stopped.
func (r *run) checkElections() error {
	if r.opts.NoElect || r.watcher.Cluster().Config().ReadOnly { // even asking takes an election's request
		return nil
	}
	return r.watcher.Cluster().Retry(r.ctx, "elect leaders", func(ctx context.Context) error { return r.admin.ElectPreferred(ctx, nil) })
}

func thisProcess() topology.Holder {
	h := topology.Holder{ID: rand.Text(), User: fmt.Sprint("user ", os.Getuid()), PID: os.Getpid()}
	if u, err := user.Current(); err == nil {
		h.User = u.Username
	}
	h.Host, _ = os.Hostname() // the rest names the holder without it
	return h
}

// change edits the roll, and has it saved.
func (r *run) change(edit func()) {
	r.progress.Lock()
	defer r.progress.Unlock()
	edit()
	r.lock.Save(r.roll)
}

func (r *run) finish() error {
	w := wait{what: "the cluster is not sound after the last step", conditions: r.sound(), clients: true}
	if w.elect = !r.opts.NoElect; w.elect {
		w.conditions = append(w.conditions, health.Condition{Goal: health.Balanced})
	}
	if err := r.await(w); err != nil {
		return err
	}
	r.change(func() { r.roll.Finished = true })
	return nil
}

// end frees the lock, and says how the nodes stand after one more look at them.
func (r *run) end(err error) error {
	var releasing sync.WaitGroup
	commands := rolllock.CommandsOf(r.roll.Holder)
	if _, lost := errors.AsType[*rolllock.HeldError](err); lost {
		commands.Remove()
	} else {
		releasing.Go(func() {
			if err := r.lock.Release(r.signals.Abort); err != nil {
				r.emit(event.Event{Kind: event.Warning, Cause: event.LockKept, Duration: event.Millis(r.opts.Lease)})
				return // the next roll will want to know that our commands have ended
			}
			commands.Remove()
		})
	}
	r.catchUp(r.signals.Abort)
	releasing.Wait()
	outcome, states := Finished, r.states()
	if _, interrupted := errors.AsType[client.Interrupted](err); interrupted {
		outcome = Interrupted
	} else if err != nil {
		outcome = Failed
	}
	r.emit(event.Event{Kind: event.RollEnded, To: event.Text(string(outcome)), Reason: states, Roll: r.roll.Clone()})
	if err != nil {
		return &UnfinishedError{err, states}
	}
	return nil
}
