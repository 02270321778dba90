package cmd

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/pipeline"
	"ksteady/internal/record"
	"ksteady/internal/render"
	"ksteady/internal/render/metrics"
)

// maxNamed is how many bad records are named on stderr. The failed file names
// them all.
const maxNamed = 10

// delivery is the account of a command that writes records, and how it is told.
type delivery struct {
	pipeline.Ledger
	console *render.Console
	// resend is the arguments that send the failed file again, and before any words in front of that command.
	resend, before []string
	// unnamed is true where the first bad record ends the run, whose error names it.
	unnamed  bool
	dryRun   bool
	named    int
	lastHint string
}

func (a *app) newDelivery(failedPath string, resend []string) *delivery {
	d := &delivery{console: a.console, resend: resend}
	d.OnReject = d.name
	d.Failed = &pipeline.FailedFile{Path: failedPath, Fallback: a.console.Writer(a.signals.Abort), OnError: func(err error) {
		a.console.Error(hint.With(err, "the undelivered records follow here instead"))
	}}
	for name, outcome := range map[metrics.Outcome]record.Outcome{metrics.Delivered: record.Delivered, metrics.Failed: record.Failed, metrics.Unknown: record.Unknown} {
		a.metrics.Records(name, func() int64 { return d.Count(outcome) })
	}
	return d
}

func (d *delivery) name(origin record.Origin, e *record.Entry) {
	if !e.Bad || d.named == maxNamed || d.unnamed {
		return
	}
	d.named++
	err := fmt.Errorf("%s: %v", origin.Place(e), e.Err) //nolint:errorlint // a hint is given once
	if fix := hint.Of(e.Err); fix != "" && fix != d.lastHint {
		err, d.lastHint = hint.With(err, "%s", fix), fix
	}
	d.console.Warn(err)
}

func (d *delivery) progress(done, total int64) render.Progress {
	t := d.Totals()
	return render.Progress{Records: t.Delivered, Bytes: t.Bytes, Done: done, Total: total}
}

// conclude turns undelivered records into the error of the run, after showing what
// ended it early, if anything did. stoppedAt is where that left the input, if known.
func (d *delivery) conclude(cause error, stoppedAt string) error {
	t, failed := d.Totals(), d.Failed
	if t.Undelivered() == 0 {
		if d.dryRun {
			d.console.Note("nothing was sent")
		}
		return cause
	}
	text := fmt.Sprintf("%s of %s not delivered", render.Number(t.Undelivered()), render.Count(t.Delivered+t.Undelivered(), "record"))
	if t.Unknown > 0 {
		text += fmt.Sprintf(" (%s of them sent without an answer, so perhaps written)", render.Number(t.Unknown))
	}
	if t.CarriedOver > 0 {
		text += fmt.Sprintf(" (%s of them by an earlier run of the job)", render.Number(t.CarriedOver))
	}
	if cause != nil {
		d.console.Error(respell(cause))
		if stoppedAt != "" {
			text += "; reading stopped " + stoppedAt
		}
	}
	if d.dryRun {
		err := errors.New(strings.Replace(text, "not delivered", "would not be delivered; nothing was sent", 1))
		if d.Failed.Path == os.DevNull && t.Bad > maxNamed {
			err = hint.With(err, "the first %d are named above, and --failed FILE saves them all", maxNamed)
		}
		return codedError{err, exitIncomplete}
	}
	fix := "they are the JSON lines above, which 'ksteady produce -J' can send again"
	if failed.Saved+t.CarriedOver > 0 {
		command := shellJoin(slices.Concat(d.before, []string{"ksteady", "produce"}, d.resend, []string{"-J", failed.Path}))
		if fix = "send them again with: " + command; failed.Spilled > 0 {
			fix = fmt.Sprintf("%s are the JSON lines above; send the rest again with: %s", render.Number(failed.Spilled), command)
		} else if t.Bad > 0 {
			fix = "put right what is wrong with them, then " + fix
		}
	}
	return codedError{hint.With(errors.New(text), "%s", fix), exitIncomplete}
}

// registerWriting adds the flags of every command that writes records.
func registerWriting(cmd *cobra.Command, p *produce.Options, failedPath *string) {
	f := cmd.Flags()
	choice(cmd, f, &p.Codec, "compression", "z", "codec", produce.NoCodec, produce.Gzip, produce.Snappy, produce.LZ4, produce.Zstd)
	f.Var(parsed(&p.Rate, "N", parseRate), "rate", "send at most N records a second")
	f.StringVar(failedPath, "failed", "", "append undelivered records to `FILE` (default a file in the state folder)")
	f.Var(span(&p.FlushTimeout), "flush-timeout", "how long to wait for outstanding records after a signal")
}
