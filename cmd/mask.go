package cmd

import (
	"cmp"
	"time"

	"ksteady/internal/jq"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
)

// tellSurveyAfter is how long a search for a mask's fields goes on before it is mentioned.
const tellSurveyAfter = 3 * time.Second

// guardOf returns nil where there is nothing to guard.
func (a *app) guardOf(filter *jq.Program) *jq.Guard {
	if a.moving.waives(waiveAbsent) {
		return nil
	}
	return filter.NewGuard()
}

// survey refuses a filter that changes a field which no record of the source has.
func (a *app) survey(guard *jq.Guard, source *topic.Source, decode []pipe.Stage) error {
	if guard == nil {
		return nil
	}
	defer time.AfterFunc(tellSurveyAfter, func() {
		if err := guard.Err(); err != nil {
			a.console.Note(err.Error() + " so far; looking through the older records, which --waive absent skips")
		}
	}).Stop()
	ctx := a.signals.Stop
	err := source.LookBack(ctx, func(b *record.Batch) (bool, error) { return stage.Survey(ctx, guard, decode, b) })
	return cmp.Or(err, guard.Err())
}
