package dashboard

import (
	"fmt"
	"slices"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/render"
	"ksteady/internal/topology"
)

// outputLimit is how many lines of its commands a roll keeps.
const outputLimit = 500

// rollScene is what the events of a roll add up to. Its lists are replaced, never changed in place.
type rollScene struct {
	steps  []stepScene
	output []string
	// obstacle is what holds up the roll outside any step.
	obstacle string
}

type stepScene struct {
	topology.RollStep
	began, ended time.Time
	obstacle     string
}

func (r *rollScene) take(e *event.Event) {
	switch {
	case e.Kind == event.RollPlanned:
		for _, s := range e.Roll.Steps { // a later plan adds the nodes that have joined
			if r.find(&s) < 0 {
				r.steps = append(slices.Clip(r.steps), stepScene{RollStep: s})
			}
		}
	case e.Kind == event.RollOutput:
		line := render.Describe(*e).Text
		r.output = append(slices.Clip(r.output[max(len(r.output)-outputLimit+1, 0):]), line)
	case e.Kind == event.RollBlocked && e.Step == nil:
		r.obstacle = e.Reason
	case e.Step != nil && len(r.steps) > 0:
		r.steps = slices.Clone(r.steps)
		s := &r.steps[r.find(e.Step)]
		if s.obstacle = e.Reason; e.Kind == event.RollBlocked {
			return
		}
		if s.RollStep, s.ended, r.obstacle = *e.Step, e.Time, ""; s.began.IsZero() {
			s.began = e.Time
		}
	}
}

func (r *rollScene) find(step *topology.RollStep) int {
	return slices.IndexFunc(r.steps, func(s stepScene) bool { return s.Nodes[0].ID == step.Nodes[0].ID })
}

func (d *model) rollSteps(int) panel {
	t, r := d.theme, &d.scene().roll
	done := 0
	for _, s := range r.steps {
		if s.Phase == topology.Done {
			done++
		}
	}
	summary := fmt.Sprintf("%d of %s done", done, render.Count(len(r.steps), "step"))
	if r.obstacle != "" {
		summary = t.series(summary, t.Warn.Render(render.Safe(r.obstacle)))
	}
	return panel{
		title: "Roll", summary: summary, rows: len(r.steps),
		urgent: func(i int) bool { return r.steps[i].Phase != topology.Done },
		row: func(i int) []string {
			switch s := r.steps[i]; {
			case s.Phase == topology.Done && s.began.IsZero():
				return []string{t.Good.Render("✓ ") + s.Name(), t.Faint.Render("done earlier")}
			case s.Phase == topology.Done:
				return []string{t.Good.Render("✓ ") + s.Name(), t.Faint.Render("done in " + render.Duration(s.ended.Sub(s.began)))}
			case s.began.IsZero():
				return []string{t.Faint.Render("· " + s.Name()), t.Warn.Render(render.Safe(s.obstacle))}
			default:
				doing := t.Accent.Render(render.PhaseText(s.Phase)) + " " + t.Faint.Render(d.since(s.ended))
				return []string{t.Accent.Render("▶ ") + t.Bold.Render(s.Name()), doing + "  " + t.Warn.Render(render.Safe(s.obstacle))}
			}
		},
	}
}

func (d *model) rollOutput(int) panel {
	lines := d.scene().roll.output
	p := panel{title: "Output", rows: len(lines), tail: true, row: func(i int) []string { return lines[i : i+1] }}
	if len(lines) == 0 {
		p.summary = d.theme.Faint.Render("none yet")
	}
	return p
}
