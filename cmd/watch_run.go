package cmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/render"
	"ksteady/internal/render/dashboard"
	"ksteady/internal/render/metrics"
	"ksteady/internal/stream"
	"ksteady/internal/topology"
	"ksteady/internal/watch"
)

var errTimeUp = errors.New("the time is up")

// watchRun is the output of a watcher: lines or the dashboard, the report, metrics and --on-change.
type watchRun struct {
	*app
	opts  *observing
	theme render.Theme
	out   *bufio.Writer
	// prints chooses the lines to print.
	prints   func(*health.Line) bool
	reporter health.Reporter
	series   *metrics.Watch
	// changes has the events for --on-change.
	changes event.Stream
}

func (a *app) newWatchRun(writing context.Context, o *observing, prints func(*health.Line) bool) *watchRun {
	return &watchRun{
		app: a, opts: o, prints: prints, series: a.metrics.Watch(o.interval, o.perPartition),
		theme: render.NewTheme(a.stdout, a.display.Color), out: bufio.NewWriter(stream.NewWriter(writing, a.stdout)),
	}
}

func (w *watchRun) canFillScreen() bool {
	return !w.opts.json && !w.opts.plain && render.CanRedraw(w.stdout) && render.IsTerminal(w.stdin)
}

// start returns the watcher, and a function that ends it once --on-change has caught up.
func (w *watchRun) start(ctx context.Context, c connection, fullScreen bool) (_ *watch.Watcher, end func(), err error) {
	cfg := w.clientConfig(c, w.opts.watcher.Scope)
	if cfg.MaxAge = w.opts.interval; fullScreen {
		cfg.Log = nil
	}
	watcher, err := watch.Start(ctx, cfg, w.opts.watcher)
	if err != nil {
		return nil, nil, c.explain(err)
	}
	drain := w.runOnChange(fullScreen)
	return watcher, func() {
		watcher.Close()
		drain()
	}, nil
}

func (a *app) watch(o *watchOptions) error {
	stop, cancel := stream.WhileRead(a.signals.Stop, a.stdout)
	defer cancel()
	w := a.newWatchRun(stop, &o.observing, func(line *health.Line) bool {
		switch {
		case o.report:
			return line.Report != nil
		case o.json:
			return true
		case o.gated() && (a.display.Quiet || line.Verdict == nil && !a.display.Verbose):
			return false
		}
		return !o.gate.Once || line.Report == nil
	})
	if o.replay != "" {
		return w.replay(stop, o.replay)
	}
	ctx := stop
	if o.gated() {
		// Only the condition may end a gate with 0, and never a closed pipe.
		ctx = a.signals.Stop
	}
	if o.timeout > 0 {
		ctx, cancel = context.WithTimeoutCause(ctx, o.timeout, errTimeUp)
		defer cancel()
	}
	fullScreen := !o.gate.Once && !o.gated() && w.canFillScreen()
	watcher, end, err := w.start(ctx, a.connection.connection, fullScreen)
	switch {
	case errors.Is(err, errTimeUp) && o.gated():
		return notMet(o, health.Unanswered())
	case errors.Is(err, errTimeUp):
		return fmt.Errorf("the cluster did not answer within --timeout %s", o.timeout)
	case err != nil:
		return err
	}
	defer end()

	switch {
	case fullScreen:
		err = w.dashboard(ctx, watcher)
	case o.gated():
		err = w.await(ctx, watcher, o)
	case o.gate.Once:
		err = watcher.Follow(ctx, func(seen watch.Observation) (bool, error) {
			return true, cmp.Or(w.show(seen), unread(seen.Groups))
		})
	default:
		err = watcher.Follow(ctx, func(seen watch.Observation) (bool, error) { return false, w.show(seen) })
	}
	if errors.Is(err, errTimeUp) {
		err = nil
	}
	// A gate that is met and --once have only just asked.
	if !o.gate.Once && !errors.Is(err, stream.ErrClosed) && (!o.gated() || err != nil && o.json) {
		watcher.CatchUp(a.signals.Abort, func(seen watch.Observation) {
			if w.note(seen); !fullScreen {
				w.writeEvents(seen.Events)
			}
		})
	}
	if summaryErr := w.summarize(time.Now(), watcher.Probe()); !o.gated() {
		err = cmp.Or(err, summaryErr)
	}
	return err
}

// unread returns why one of the groups could not be described, or nil.
func unread(groups []*topology.Group) error {
	for _, g := range groups {
		if g.Err != nil {
			return fmt.Errorf("group %s: %w", g.Name, g.Err)
		}
	}
	return nil
}

// note gives an observation to all but the screen. It does not block.
func (w *watchRun) note(seen watch.Observation) {
	w.reporter.Observe(seen.Events)
	w.series.Observe(metrics.State{View: seen.View, Status: seen.Status, Groups: seen.Groups, Probe: seen.Probe}, seen.Events)
	w.changes.Publish(seen.Events...)
}

func (w *watchRun) show(seen watch.Observation) error {
	w.note(seen)
	w.writeEvents(seen.Events)
	return w.flush()
}

func (w *watchRun) writeEvents(events []event.Event) {
	for _, e := range events {
		w.write(health.Line{Event: e})
	}
}

// write leaves any error to flush.
func (w *watchRun) write(line health.Line) {
	switch {
	case !w.prints(&line):
	case w.opts.json:
		line.Event = render.WithReason(line.Event)
		_, _ = w.out.Write(render.AppendJSONLine(w.out.AvailableBuffer(), line))
	default:
		io.WriteString(w.out, w.theme.WatchLine(line))
	}
}

func (w *watchRun) flush() error {
	if err := w.out.Flush(); err != nil {
		return stream.OutputError(err)
	}
	return nil
}

func (w *watchRun) summarize(end time.Time, probe *event.Probe) error {
	end = end.Round(0) // as a replay has it
	if report, took, ok := w.reporter.Report(end); ok {
		w.write(health.Line{Event: event.Event{Time: end, Kind: event.Summary, Duration: event.Millis(took), Probe: probe}, Report: &report})
	}
	return w.flush()
}

func (w *watchRun) dashboard(ctx context.Context, watcher *watch.Watcher) error {
	ctx, cancel := context.WithCancelCause(ctx)
	frames, fed := make(chan dashboard.Frame), make(chan struct{})
	go func() {
		defer close(fed)
		cancel(watcher.Follow(ctx, func(seen watch.Observation) (bool, error) {
			w.note(seen)
			select {
			case frames <- frameOf(seen):
			case <-ctx.Done():
			}
			return false, nil
		}))
	}()
	err := dashboard.Run(ctx, w.stdin, w.stdout, w.theme, frames)
	cancel(nil)
	<-fed
	if errors.Is(err, render.ErrInterrupt) {
		return client.Interrupted{Signal: syscall.SIGINT}
	}
	return err
}

func frameOf(seen watch.Observation) dashboard.Frame {
	return dashboard.Frame{View: seen.View, Events: seen.Events, Groups: seen.Groups, Probe: seen.Probe}
}
