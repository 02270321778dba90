package cmd

import (
	"cmp"
	"errors"
	"time"

	"ksteady/internal/jq"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/record"
)

// tellSurveyAfter is how long a search for a mask's fields goes on before it is mentioned.
const tellSurveyAfter = 3 * time.Second

// guardOf returns nil where there is nothing to guard.
func (a *app) guardOf(filter *jq.Program) *jq.Guard {
	return filter.Guard(jq.Waivers{Absent: a.moving.waives(waiveAbsent), Misspelt: a.moving.waives(waiveMisspelt), Similar: a.moving.waives(waiveSimilar)})
}

// survey shows the guard what a source has, as the filter would see it after some stages, and returns its verdict.
func (a *app) survey(guard *jq.Guard, source pipe.Previewer, before []pipe.Stage) error {
	defer time.AfterFunc(tellSurveyAfter, func() {
		if err := guard.Err(); err != nil {
			a.console.Note("so far " + err.Error() + "; looking through the rest before anything is written")
		}
	}).Stop()
	err := source.Preview(a.signals.Stop, func(b *record.Batch) (more bool, err error) {
		err = pipe.Apply(a.signals.Stop, before, b)
		if _, undecoded := errors.AsType[stage.UndecodedError](err); undecoded { // the run may never meet that record
			err = nil
		}
		return guard.See(b), err
	})
	return cmp.Or(err, guard.Err())
}
