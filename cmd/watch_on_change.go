package cmd

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/event"
	"ksteady/internal/render"
	"ksteady/internal/shell"
)

// onChangeTimeout keeps one command that hangs from holding back later alerts for long.
const onChangeTimeout = 30 * time.Second

// runOnChange runs --on-change for each change in turn, while the watch goes on. drain
// waits for those that are left, until a second signal.
func (w *watchRun) runOnChange(fullScreen bool) (drain func()) {
	if w.opts.onChange == "" {
		return func() {}
	}
	changes := w.changes.Subscribe(func(e event.Event) bool { return e.Kind == event.HealthChanged })
	var failures []error
	warn := func(err error) {
		if fullScreen { // it would be drawn over
			failures = append(failures, err)
		} else {
			w.console.Alert(err)
		}
	}
	run := func(e event.Event) {
		var last shell.LastLine
		command := shell.Command{
			Name: "the --on-change command", Line: w.opts.onChange, Timeout: onChangeTimeout, Warn: warn,
			Stdin: bytes.NewReader(render.AppendJSONLine(nil, e)), Stdout: w.stderr, Stderr: w.stderr,
		}
		if fullScreen {
			command.Stdout, command.Stderr = nil, &last
		}
		if err := command.Run(client.Signals{Stop: w.signals.Abort, Abort: w.signals.Abort}); isFailure(err) {
			if said := last.Take(); said != "" {
				err = fmt.Errorf("%w: %s", err, said)
			}
			warn(fmt.Errorf("%s failed for the change to %s: %w", command.Name, e.To.Text, err))
		}
	}
	watching, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		changes.Each(watching, func(events []event.Event) {
			for _, e := range events {
				if e.Kind == event.HealthChanged {
					run(e)
				}
			}
		})
	})
	return func() {
		stop()
		running.Wait()
		for _, err := range failures {
			w.console.Alert(err)
		}
	}
}
