package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/hint"
	"ksteady/internal/render"
	"ksteady/internal/render/dashboard"
	"ksteady/internal/roll"
	"ksteady/internal/roll/rolllock"
	"ksteady/internal/watch"
)

// rollRun is one run of roll. The roll never waits for its output, since a broker may be down meanwhile.
type rollRun struct {
	*watchRun
	unshown *event.Subscription
	latest  atomic.Pointer[watch.Observation]
	// observed receives a value when latest has changed.
	observed chan struct{}
}

func (a *app) roll(o *rollOptions, c connection) error {
	var unprobed []string
	if o.roll.DryRun && o.watcher.Probe != "" { // it writes
		unprobed, o.watcher.Probe = []string{o.watcher.Probe}, ""
	}
	w := a.newWatchRun(a.signals.Stop, &o.observing, func(line *health.Line) bool { return o.json || a.printsInRoll(line, o.roll.DryRun) })
	fullScreen := !o.roll.DryRun && !a.display.Quiet && w.canFillScreen()
	watcher, end, err := w.start(a.signals.Stop, c, fullScreen)
	if err != nil {
		return err
	}
	defer end()
	if err := watcher.Cluster().RequireTopics(a.signals.Stop, unprobed); err != nil {
		return fmt.Errorf("cannot probe: %w", err)
	}
	var events event.Stream
	r := &rollRun{watchRun: w, unshown: events.Subscribe(event.All), observed: make(chan struct{}, 1)}
	o.roll.Show = func(seen watch.Observation) {
		w.note(seen)
		r.latest.Store(&seen)
		events.Publish(seen.Events...)
		select {
		case r.observed <- struct{}{}:
		default:
		}
	}
	stop, interrupt := context.WithCancelCause(a.signals.Stop)
	abort, giveUp := context.WithCancelCause(a.signals.Abort)
	defer interrupt(nil)
	defer giveUp(nil)
	rolling, rolled := context.WithCancel(context.Background())
	go func() {
		defer rolled()
		err = roll.Run(client.Signals{Stop: stop, Abort: abort}, watcher, o.roll)
	}()
	if fullScreen && r.dashboard(stop, rolling) {
		// The key was the first interruption, so the first signal is the second.
		interrupt(client.Interrupted{Signal: syscall.SIGINT})
		context.AfterFunc(a.signals.Stop, func() { giveUp(context.Cause(a.signals.Stop)) })
	}
	r.unshown.Each(rolling, func(events []event.Event) {
		w.writeEvents(events)
		_ = w.flush() // the roll goes on without a reader
	})
	_, unfinished := errors.AsType[*roll.UnfinishedError](err)
	if o.json || unfinished || err == nil && !o.roll.DryRun {
		if lost := w.summarize(time.Now(), watcher.Probe()); isFailure(lost) {
			a.console.Alert(lost)
		}
	}
	return a.concludeRoll(err)
}

// printsInRoll leaves out the fate of each partition, which would bury the roll's own lines.
func (a *app) printsInRoll(line *health.Line, dryRun bool) bool {
	switch line.Kind {
	case event.RollPlanned, event.RollBlocked:
		return dryRun || !a.display.Quiet
	case event.RollStepped, event.RollOutput, event.RollEnded, event.Summary, event.Warning, event.Missed,
		event.BrokerLeft, event.BrokerJoined, event.ControllerChanged, event.Stale, event.Fresh:
		return !a.display.Quiet
	}
	return a.display.Verbose
}

// dashboard shows the roll until it ends or is told to, and reports whether the user has
// left the screen. It then prints what a user would want to keep.
func (r *rollRun) dashboard(stop, rolling context.Context) (left bool) {
	ctx, cancel := context.WithCancel(stop)
	frames, fed := make(chan dashboard.Frame), make(chan struct{})
	var kept []event.Event
	go func() {
		defer close(fed)
		defer cancel()
		for {
			select {
			case <-ctx.Done():
				return
			case <-rolling.Done():
				return
			case <-r.observed:
			}
			frame := frameOf(*r.latest.Load())
			frame.Events = nil
			for _, batch := range r.unshown.Take() {
				frame.Events = append(frame.Events, batch...)
			}
			for _, e := range frame.Events {
				if r.printsInRoll(&health.Line{Event: e}, false) && !e.Kind.OfCluster() {
					kept = append(kept, e)
				}
			}
			select {
			case frames <- frame:
			case <-ctx.Done():
			}
		}
	}()
	err := dashboard.Run(ctx, r.stdin, r.stdout, r.theme, frames)
	left = err == nil || errors.Is(err, render.ErrInterrupt)
	cancel()
	<-fed
	r.writeEvents(kept)
	_ = r.flush()
	return left
}

// concludeRoll says how the brokers stand where a roll has not finished, and gives its exit code.
func (a *app) concludeRoll(err error) error {
	if blocked, ok := errors.AsType[*roll.BlockedError](err); ok {
		err = blockedBy(blocked.Verdict, err)
	}
	unfinished, ok := errors.AsType[*roll.UnfinishedError](err)
	if !ok {
		return err
	}
	resume := "run it again with --resume, which first starts any node that was left stopped"
	if unfinished.CutShort {
		resume += "; add --waive orphan once you have seen that its command has ended, also on the node's machine"
	}
	if _, interrupted := errors.AsType[client.Interrupted](err); interrupted {
		a.console.Error(hint.With(fmt.Errorf("the roll was interrupted; %s", unfinished.States), "%s", resume))
		return err
	}
	a.console.Alert(errors.New(unfinished.States))
	if _, lost := errors.AsType[*rolllock.HeldError](err); lost {
		return err
	}
	return hint.With(err, "%s", cmp.Or(hint.Of(err), "once that is put right, "+resume))
}
