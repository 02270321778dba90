package watch

import (
	"context"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/watch/probe"
)

// probeEventEvery is how often the probe's figures become an event.
const probeEventEvery = 5 * time.Second

// startProbe starts the probe, where one was asked for.
func (w *Watcher) startProbe(ctx context.Context) (err error) {
	cfg := w.cluster.Config()
	cfg.Events = new(event.Stream)
	// The watcher's own refreshes tell of the cluster.
	w.probeEvents = cfg.Events.Subscribe(func(e event.Event) bool { return len(e.Partitions) > 0 || e.Cause == event.ProbeStopped })
	if w.opts.Probe == "" {
		return nil
	}
	if w.probe, err = probe.Connect(ctx, cfg, w.opts.Probe); err != nil {
		return err
	}
	w.running.Go(func() { w.probe.Run(w.ctx) })
	w.running.Go(w.reportProbe)
	return nil
}

func (w *Watcher) reportProbe() {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for told := (time.Time{}); ; {
		select {
		case <-w.ctx.Done():
			return
		case now := <-tick.C:
			figures := w.Probe()
			var events []event.Event
			if now.Sub(told) >= probeEventEvery {
				told, events = now, []event.Event{{Time: now, Kind: event.Probed, Topic: figures.Topic, Probe: figures}}
			}
			send(w.ctx, w.changes, func(o *Observation) { o.Probe, o.Events = figures, events })
		}
	}
}

// Probe returns the probe's figures up to now, or nil where there is no probe.
func (w *Watcher) Probe() *event.Probe {
	if w.probe == nil {
		return nil
	}
	return w.probe.Figures()
}
