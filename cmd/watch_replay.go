package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/stream"
)

// replay shows a saved stream, and works its report out again from the events.
func (w *watchRun) replay(ctx context.Context, path string) error {
	in := w.stdin
	if path != stream.Stdin {
		file, err := os.Open(path)
		if err != nil {
			return codedError{stream.ReadError(path, err), exitUsage}
		}
		defer file.Close()
		in = file
	}
	var instant []event.Event // the events of one time are judged together
	var end time.Time
	var probe *event.Probe
	for line, err := range health.ReadStream(stream.NewReader(in, ctx.Done())) {
		if errors.Is(err, health.ErrCutShort) {
			w.console.Warn(fmt.Errorf("%s: %w", path, health.ErrCutShort))
			break
		} else if err != nil {
			return cmp.Or(w.flush(), context.Cause(ctx), stream.ReadError(path, err))
		}
		if !line.Time.Equal(end) {
			w.reporter.Observe(instant)
			instant = instant[:0]
		}
		instant, end, probe = append(instant, line.Event), line.Time, cmp.Or(line.Probe, probe)
		if line.Kind != event.Summary {
			w.write(line)
		}
	}
	w.reporter.Observe(instant)
	return w.summarize(end, probe)
}
