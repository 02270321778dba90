package cmd

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/pipe"
	"ksteady/internal/render"
)

// waiver is a word of --waive: a risk that the user accepts.
type waiver string

const (
	waiveLate           waiver = "late"
	waiveAbsent         waiver = "absent"
	waiveSimilar        waiver = "similar"
	waiveMisspelt       waiver = "misspelt"
	waiveDropped        waiver = "dropped"
	waiveExpired        waiver = "expired"
	waiveChanged        waiver = "changed"
	waiveLostCheckpoint waiver = "lost-checkpoint"
	waiveUndelivered    waiver = "undelivered"
	waiveUnknownFields  waiver = "unknown-fields"
	waiveUntranslated   waiver = "untranslated"
	waiveKeyless        waiver = "keyless"
	waiveTotals         waiver = "totals"
	waiveDamaged        waiver = "damaged"
	waiveGroups         waiver = "groups"
	waiveBacklog        waiver = "backlog"
)

// movingFlags are the flags of every command that moves records.
type movingFlags struct {
	summary bool
	timeout time.Duration
	waived  []waiver
}

func (m *movingFlags) register(cmd *cobra.Command, waivable ...waiver) {
	cmd.Flags().Var(span(&m.timeout), "timeout", "stop reading after this long, and exit 4 unless the run was done")
	cmd.Flags().BoolVar(&m.summary, "summary", false, "end with the account of all records on stderr")
	choices(cmd, &m.waived, "waive", "accept these risks, which a refusal names", waivable...)
}

func (m *movingFlags) waives(w waiver) bool { return slices.Contains(m.waived, w) }

// beginMoving sets up a command that moves records, before it connects.
func (a *app) beginMoving() (done func()) {
	paceCollector()
	a.metrics.Trouble(a.counts.Retries.Load, a.counts.Stalls.Load, a.counts.StalledNanos.Load)
	if a.moving.timeout == 0 {
		return func() {}
	}
	timeUp := codedError{fmt.Errorf("not done within the --timeout of %s", render.Duration(a.moving.timeout)), exitNotMet}
	a.signals.Stop, done = context.WithTimeoutCause(a.signals.Stop, a.moving.timeout, timeUp)
	return done
}

// move runs a pipe under a progress line, and returns what its account amounts to.
func (a *app) move(p *pipe.Pipe, r *report) error {
	if r.watch(a); r.target != nil {
		defer r.target.Failed.Close()
	}
	p.MayChange = a.moving.waives(waiveChanged)
	began, progress := time.Now(), func() render.Progress { return r.progress(p) }
	show := a.console.NoteRemark
	if r.showProgress {
		show = a.console.ShowProgress
	}
	stop := show(r.verb, progress)
	err := p.Run(a.signals)
	stop()
	a.console.Summary(r.verb, progress(), time.Since(began))
	return r.conclude(err, p.Source.Place())
}

func (r *report) progress(p *pipe.Pipe) render.Progress {
	t, read := p.Account.Totals(), p.Source.Progress()
	shown := render.Progress{Records: t.Written + t.Pending.Written, Bytes: t.Bytes + t.Pending.Bytes, Done: read.Done, Total: read.Total}
	if waiting := t.Summary().Unknown - t.Pending.Written; waiting > 0 && r.target != nil { // reading runs ahead of delivery
		shown.Done -= int64(float64(read.Done) * float64(waiting) / float64(t.Read+t.Added))
	}
	if !r.filter.Empty() || r.jq != nil {
		shown.Scanned = t.Read
	}
	switch {
	case read.PastEnd && read.Total == 0:
		shown.Remark = "looking for records out of order after --until; --waive late skips that"
	case read.PastEnd:
		shown.Remark = render.Count(read.Total-read.Done, "offset") + " after --until to check; --waive late skips them"
	case read.CaughtUp && read.Total == 0:
		shown.Remark = "caught up; waiting for more (Ctrl-C ends)"
	}
	return shown
}
