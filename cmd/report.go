package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"ksteady/internal/event"
	"ksteady/internal/filter"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/jq"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/render"
	"ksteady/internal/render/metrics"
)

// maxNamed is how many records are named on stderr for a fault. The failed file names all
// bad ones, and -v all others.
var maxNamed = map[pipe.Fault]int64{pipe.Bad: 10, pipe.Undecoded: 100}

// report tells the account of a run: as it goes, and in the error that decides the exit code.
type report struct {
	// use, unless empty, is what is done with records in place of printing them.
	use          string
	verb         string
	showProgress bool
	filter       *filter.Filter
	// jq and columns are nil unless their flags are given.
	jq      *jq.Program
	columns format.Columns
	// acceptsGone is true where the user has said to go on past offsets that are gone.
	acceptsGone bool
	// stopsAtDamage is true where a partition of an archive is read no further than a damaged file.
	stopsAtDamage bool
	// target is nil where the run writes to no topic. resend is the command that sends its
	// failed file again, without the file, and job the name of the job.
	target *topic.Target
	resend []string
	job    string
	// deadLetter is the topic for those, and decoding the policy for undecoded records.
	deadLetter string
	decoding   stage.Policy

	console  *render.Console
	events   *event.Stream
	account  *pipe.Account
	mu       sync.Mutex
	named    [pipe.DeadLetter + 1]int64
	lastHint string
}

func (r *report) watch(a *app) {
	r.console, r.events, r.account = a.console, &a.events, &a.account
	r.account.OnFault, r.account.OnMissing = r.name, r.alert
	serve := func(offered bool, outcome metrics.Outcome, count func(pipe.Totals) int64) {
		if offered {
			a.metrics.Records(outcome, func() int64 { return count(r.account.Totals()) })
		}
	}
	serve(r.target != nil, metrics.Delivered, func(t pipe.Totals) int64 { return t.Written })
	serve(r.target != nil, metrics.Failed, func(t pipe.Totals) int64 { return t.Failed + t.CarriedOver })
	serve(r.target != nil, metrics.Unknown, func(t pipe.Totals) int64 { return t.Unanswered })
	serve(r.target == nil, metrics.Printed, func(t pipe.Totals) int64 { return t.Written })
	serve(r.decoding != "", metrics.Undecoded, func(t pipe.Totals) int64 { return t.Undecoded })
	serve(r.deadLetter != "", metrics.DeadLetter, func(t pipe.Totals) int64 { return t.DeadLetters })
}

// name tells of one record, and gives each hint once.
func (r *report) name(fault pipe.Fault, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.named[fault]++; maxNamed[fault] > 0 && r.named[fault] > maxNamed[fault] {
		r.console.Detail(err.Error())
		return
	}
	if fix := hint.Of(err); fix == r.lastHint {
		err = errors.New(err.Error())
	} else if fix != "" {
		r.lastHint = fix
	}
	r.console.Warn(err)
}

func (r *report) accepts(gap event.Gap) bool {
	return r.acceptsGone && !slices.Contains([]event.Cause{event.Late, event.Damaged, event.ShardBehind}, gap.Cause)
}

// alert tells of a gap at once, unless an event has.
func (r *report) alert(gap event.Gap, why error) {
	hasEvent := slices.Contains([]event.Cause{event.OutOfRange, event.LogDiverged, event.LogShrank}, gap.Cause)
	switch why = cmp.Or(why, errors.New("missing: "+render.Gaps(gap))); {
	case r.accepts(gap) || gap.Cause == event.Late:
	case !r.console.ShowsEvents() || gap.File != "":
		r.console.Alert(why)
	case !hasEvent:
		r.events.Publish(event.Event{Kind: event.Warning, Cause: gap.Cause, Err: why})
	}
}

// conclude returns the error of a run that cause has ended, which is nil at the end of its
// source. place is where that has left the source. Whatever falls short makes it incomplete,
// but a failure says more than records that were never ours or are safe in another topic.
func (r *report) conclude(cause error, place string) error {
	t := r.account.Totals()
	r.doubtFilter(t.Untested)
	if err := r.columns.Doubt(); err != nil && t.Written > 0 {
		r.console.Alert(err)
	}
	if err := r.jq.Doubt(); err != nil && t.Written == 0 {
		r.console.Alert(err)
	}
	cause = r.advise(cause)
	if _, undecoded := errors.AsType[stage.UndecodedError](cause); undecoded {
		cause = codedError{cause, exitIncomplete}
	}
	if cause == nil || r.job != "" {
		place = ""
	}
	undelivered := r.undelivered(t, place)
	if undelivered != nil && record.Refused(cause) && r.target.Failed.Saved > 0 && !r.target.Producer.DryRun {
		undelivered = hint.With(undelivered, "what had been read and not sent is saved in %s", r.target.Failed.Path)
	}
	lesser := slices.DeleteFunc([]error{r.missing(t), r.deadLetters(t)}, func(err error) bool { return err == nil })
	graver := slices.DeleteFunc([]error{r.undecoded(t), r.unprintable(t), undelivered}, func(err error) bool { return err == nil })
	if unknown := t.Summary().Unknown; cause == nil && unknown != t.Unanswered {
		graver = append(graver, fmt.Errorf("ksteady cannot account for %s", render.Count(unknown-t.Unanswered, "record")))
	}
	if len(graver) == 0 && (len(lesser) == 0 || isFailure(cause)) {
		for _, err := range lesser {
			r.console.Alert(err)
		}
		if r.target != nil && r.target.Producer.DryRun {
			r.console.Note("nothing was sent")
		}
		return cause
	}
	if isFailure(cause) || cause != nil && undelivered != nil {
		r.console.Error(respell(cause))
	}
	shortfalls := slices.Concat(lesser, graver)
	for _, err := range shortfalls[:len(shortfalls)-1] {
		r.console.Error(err)
	}
	return codedError{shortfalls[len(shortfalls)-1], exitIncomplete}
}

// doubtFilter tells why --where may have found less than was meant.
func (r *report) doubtFilter(untested int64) {
	for _, condition := range r.filter.Fields {
		if err := condition.Doubt(); err != nil {
			r.console.Warn(err)
		}
	}
	if err := r.filter.Doubt(); err != nil && untested == 0 {
		r.console.Alert(err)
	}
	if untested > 0 {
		r.console.Alert(hint.With(fmt.Errorf("--where passed over %s that could not be tested", render.Count(untested, "record")), "the value must be JSON, and the field comparable; values that have a schema need {decode} value"))
	}
}

// advise says how to go on after a job has ended early.
func (r *report) advise(cause error) error {
	const again = "the same command goes on from the checkpoint"
	switch {
	case cause == nil || r.job == "" || hint.Of(cause) != "":
		return cause
	case !isFailure(cause):
		r.console.Note("interrupted; " + again)
		return cause
	}
	return hint.With(cause, "nothing is lost: "+again)
}

func (r *report) missing(t pipe.Totals) error {
	gaps := slices.DeleteFunc(t.Missing, r.accepts)
	if len(gaps) == 0 {
		return nil
	}
	err := errors.New("records are missing: " + render.Gaps(gaps...))
	if gaps[0].Cause == event.DeliveryLimit {
		return hint.With(err, "they are still in the topic, where -p and -o read them")
	}
	if gaps[0].Cause == event.Late {
		return hint.With(err, "a read that keeps its place stops at the first record past --until, and a later --until goes on from there; --waive late accepts that")
	}
	if r.stopsAtDamage && slices.ContainsFunc(gaps, func(g event.Gap) bool { return g.Cause == event.Damaged }) {
		return hint.With(err, "a partition stops before damage, and all others are whole; put the file back and run this again, or go past it with {waive} damaged. What an earlier run went past stays missing until you begin anew")
	}
	if gaps[0].File != "" || gaps[0].Cause == event.ShardBehind {
		return err
	}
	if gaps[0].Cause == event.NotSaved || gaps[0].Cause == event.Pruned {
		return hint.With(err, "all else was read; {on-out-of-range} earliest accepts that")
	}
	return hint.With(err, "all else was read; {on-out-of-range} fail stops at such a gap, and earliest accepts it")
}

func (r *report) deadLetters(t pipe.Totals) error {
	if t.DeadLetters == 0 {
		return nil
	}
	return hint.With(fmt.Errorf("%s went to %s", render.Count(t.DeadLetters, "record"), r.deadLetter), "'ksteady consume %s -e --pretty' shows them, with their errors", r.deadLetter)
}

func (r *report) undecoded(t pipe.Totals) error {
	if t.Undecoded == 0 {
		return nil
	}
	fate := "left raw"
	if r.decoding == stage.Skip {
		fate = "skipped"
	}
	err := fmt.Errorf("%s not decoded, and %s", render.Count(t.Undecoded, "record"), fate)
	if t.Undecoded > maxNamed[pipe.Undecoded] {
		err = hint.With(err, "the first %d are named above, and -v names them all", maxNamed[pipe.Undecoded])
	}
	return err
}

func (r *report) unprintable(t pipe.Totals) error {
	if t.Unprintable == 0 {
		return nil
	}
	err := fmt.Errorf("%s could not be %s as asked", render.Count(t.Unprintable, "record"), cmp.Or(r.use, "printed"))
	if t.Unprintable > maxNamed[pipe.Bad] {
		err = hint.With(err, "the first %d are named above, and -v names them all", maxNamed[pipe.Bad])
	}
	return err
}

func (r *report) undelivered(t pipe.Totals, place string) error {
	n := t.Failed + t.Unanswered + t.CarriedOver
	if n == 0 {
		return nil
	}
	failed, text := r.target.Failed, fmt.Sprintf("%s of %s not delivered", render.Number(n), render.Count(t.Written+n, "record"))
	if r.target.Producer.DryRun {
		text = strings.Replace(text, "not delivered", "would not be delivered; nothing was sent", 1)
	}
	if t.Unanswered > 0 {
		text += fmt.Sprintf(" (%s of them sent without an answer, so perhaps written)", render.Number(t.Unanswered))
	}
	if t.CarriedOver > 0 {
		text += fmt.Sprintf(" (%s of them by an earlier run of the job)", render.Number(t.CarriedOver))
	}
	if place != "" {
		text += "; reading stopped " + place
	}
	path := failed.Path
	if failed.Saved == 0 {
		path = cmp.Or(t.CarriedFile, path)
	}
	err, again := errors.New(text), shellJoin(slices.Concat(r.resend, sourceCodecFlag(r.target), []string{"-J", path}))
	if r.jq != nil {
		again += `; that refuses the records which did not get through --jq, whose envelopes are saved as "input"`
	}
	switch {
	case failed.Path == os.DevNull && r.target.Producer.DryRun && t.Bad > maxNamed[pipe.Bad]:
		return hint.With(err, "the first %d are named above, and --failed FILE saves them all", maxNamed[pipe.Bad])
	case r.target.Producer.DryRun:
		return err
	case failed.Saved+t.CarriedOver == 0:
		return hint.With(err, "they are the JSON lines above, which 'ksteady produce -J' can send again")
	case failed.Spilled > 0:
		return hint.With(err, "%s are the JSON lines above; send the rest again with: %s", render.Number(failed.Spilled), again)
	case r.job != "":
		return hint.With(err, "the job exits 3 until its failed file is removed, or --waive undelivered is given; put right what is wrong with them, then send them again with: %s", again)
	case t.Bad > 0:
		return hint.With(err, "put right what is wrong with them, then send them again with: %s", again)
	}
	return hint.With(err, "send them again with: %s", again)
}
