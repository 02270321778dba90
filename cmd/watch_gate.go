package cmd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/hint"
	"ksteady/internal/render"
	"ksteady/internal/watch"
)

// await ends when the condition is met, or will not be.
func (w *watchRun) await(ctx context.Context, watcher *watch.Watcher, o *watchOptions) error {
	var said string
	decision, err := watcher.Await(ctx, &o.gate, func(seen watch.Observation, d health.Decision) {
		_ = w.show(seen) // the exit code is the answer, whoever reads the rest
		if text := render.VerdictText(d.Verdict); text != said && !d.Provisional {
			said = text
			w.write(health.Line{Event: event.Event{Time: time.Now(), Kind: event.Judged}, Condition: strings.Join(o.until, ","), Verdict: &d.Verdict})
			_ = w.flush()
		}
	})
	if errors.Is(err, errTimeUp) || err == nil && !decision.Met {
		return notMet(o, decision.Verdict)
	}
	return err
}

func notMet(o *watchOptions, v health.Verdict) error {
	text := render.VerdictText(v)
	if v.Result == health.Yes {
		text = "it held, but the time was up before that was confirmed"
	}
	err := fmt.Errorf("%s was not met: %s", strings.Join(o.until, ","), strings.TrimPrefix(text, "no; "))
	return blockedBy(v, err)
}

// blockedBy gives err the exit code of a condition that does not hold, and the way past the verdict.
func blockedBy(v health.Verdict, err error) error {
	var names, risks []string
	for _, check := range v.Waivers() {
		names, risks = append(names, string(check)), append(risks, check.Risk())
	}
	if len(names) > 0 {
		err = hint.With(err, "--waive %s accepts that %s", strings.Join(names, ","), strings.Join(risks, ", and that "))
	} else if v.NeedsElection() {
		err = hint.With(err, "'kafka-leader-election --election-type preferred --all-topic-partitions' holds one now; with auto.leader.rebalance.enable the cluster does within minutes")
	}
	return codedError{err, exitNotMet}
}
