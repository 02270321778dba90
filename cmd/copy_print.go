package cmd

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ksteady/internal/hint"
	"ksteady/internal/pipe/copier"
	"ksteady/internal/render"
	"ksteady/internal/seek"
	"ksteady/internal/topology"
)

// printEach prints a JSON line for each item, or else the text.
func printEach[T any](a *app, json bool, items []T, text func(render.Theme) string) error {
	if !json {
		return a.print([]byte(text(render.NewTheme(a.stdout, a.display.Color))))
	}
	var lines []byte
	for _, item := range items {
		lines = render.AppendJSONLine(lines, item)
	}
	return a.print(lines)
}

func (a *app) printPlan(o *copyOptions, c *copier.Copier) error {
	plan, err := c.Plan(a.signals.Stop)
	if err != nil {
		return err
	}
	return printEach(a, o.json, plan, func(t render.Theme) string { return t.CopyPlan(plan) })
}

func (a *app) verify(o *copyOptions, c *copier.Copier, r *report) error {
	r.watch(a)
	stop := a.console.ShowProgress("compared", func() render.Progress { return render.Progress{Records: c.Compared()} })
	results, err := c.Verify(a.signals.Stop)
	stop()
	if r.doubtFilter(a.account.Totals().Untested); errors.Is(err, copier.ErrNothingCompared) {
		return codedError{err, exitNotMet}
	} else if err != nil {
		return err
	}
	err = printEach(a, o.json, results, func(t render.Theme) string {
		var text strings.Builder
		for _, result := range results {
			text.WriteString(t.Comparison(result))
		}
		return text.String()
	})
	differing := slices.DeleteFunc(slices.Clone(results), func(r topology.Comparison) bool { return r.Difference == "" })
	if missing := r.missing(a.account.Totals()); len(differing) == 0 && err == nil && missing != nil {
		return codedError{missing, exitIncomplete}
	} else if len(differing) == 0 {
		return err
	}
	subject := "the target " + o.mapping.Target + " differs from its source"
	if o.regex {
		subject = "the targets differ from their sources"
	}
	err = fmt.Errorf("%s in %d of %s", subject, len(differing), render.Count(len(results), "partition"))
	if slices.ContainsFunc(differing, func(r topology.Comparison) bool { return r.Difference == topology.OtherTimestamp }) {
		err = hint.With(err, "where the copies were meant to get new timestamps, --timestamp now compares all else")
	}
	return codedError{err, exitNotMet}
}

func (a *app) readTranslation(o *copyOptions) error {
	if o.translate == "" {
		return nil
	}
	file, err := a.readOffsetFile(o.translate, "", seek.ReadOffsets)
	if err != nil {
		return err
	}
	if o.offsets = file.Offsets(); len(o.offsets) == 0 {
		return fmt.Errorf("%s has no offset", o.translate)
	}
	return nil
}

func (a *app) translate(o *copyOptions, c *copier.Copier) error {
	translated, err := c.Translate(a.signals.Stop, o.offsets)
	if err != nil {
		return err
	}
	type row struct {
		topology.TopicPartition
		Offset int64 `json:"offset"`
	}
	var rows []row
	text := []byte("topic,partition,offset\n")
	for _, tp := range slices.SortedFunc(maps.Keys(translated), topology.TopicPartition.Compare) {
		rows, text = append(rows, row{tp, translated[tp]}), fmt.Appendf(text, "%s,%d,%d\n", tp.Topic, tp.Partition, translated[tp])
	}
	return printEach(a, o.json, rows, func(render.Theme) string { return string(text) })
}
