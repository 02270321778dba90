package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/health"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/render"
)

// onceTries is how many surveys --once makes while the brokers merely differ.
const onceTries = 4

// unanswered is the verdict before there is any evidence.
var unanswered = health.Verdict{Result: health.Unchecked, Checks: []health.Check{{Detail: "could not check the cluster in time"}}}

// await ends when the condition is met, or will not be. Only a thorough survey
// can end it, so that no yes rests on anything that was remembered.
func (w *watch) await(ctx context.Context, watcher *client.Watcher) error {
	o := w.opts
	verdict := unanswered
	var said string
	var heldSince time.Time
	surveys := 0
	err := follow(ctx, watcher, func(seen client.Observation) (bool, error) {
		_ = w.show(seen.Events) // the exit code is the answer, whoever reads the rest
		verdict = o.gate.Judge(w.evidence(seen))
		if seen.Thorough {
			surveys++
		}
		switch {
		case verdict.Result == health.Yes && heldSince.IsZero():
			heldSince = time.Now()
		case verdict.Result != health.Yes && !verdict.InFlux():
			heldSince = time.Time{}
		}
		met := verdict.Result == health.Yes && time.Since(heldSince) >= o.stableFor
		over := met || verdict.Hopeless() || o.once && (!verdict.InFlux() || surveys >= onceTries)
		decided := over && (seen.Thorough || seen.Stale != nil)
		if !decided && (over || o.once || verdict.InFlux()) {
			watcher.Recheck()
		}
		// A yes that is being confirmed, or a passing doubt, is no news yet.
		if text := render.VerdictText(verdict); text != said && (decided || !over && !o.once && !verdict.InFlux()) {
			said = text
			w.write(health.Line{Event: metadata.Event{Time: time.Now(), Kind: metadata.Judged}, Condition: o.gate.Condition.Text, Verdict: &verdict})
			_ = w.flush()
		}
		if decided && !met {
			return true, notMet(o, verdict)
		}
		return decided, nil
	})
	if errors.Is(err, errTimeUp) {
		return notMet(o, verdict)
	}
	return err
}

func notMet(o *watchOptions, v health.Verdict) error {
	text := render.VerdictText(v)
	if v.Result == health.Yes {
		text = "it held, but the time was up before that was confirmed"
	}
	err := fmt.Errorf("%s was not met: %s", o.gate.Condition.Text, text)
	if i := slices.IndexFunc(v.Checks, func(c health.Check) bool {
		return slices.Contains(health.Waivable, c.Name) && (c.Final || c.Name == health.CheckUnreplicated)
	}); i >= 0 {
		err = hint.With(err, "--waive %s accepts that risk", v.Checks[i].Name)
	}
	return codedError{err, exitNotMet}
}
