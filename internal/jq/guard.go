package jq

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/record"
)

const (
	// sampleSize is how many records show which fields there are, unless they leave a doubt.
	sampleSize = 1000
	// longSample is how many are searched where the doubt is none that refuses the run.
	longSample = 100_000
	// mostNames bounds what is remembered of fields.
	mostNames = 4096
)

// Waivers are what the user accepts of the fields that a filter changes.
type Waivers struct {
	// Absent lets one be in no record. Misspelt lets a record have a field whose name
	// differs from it by no more than a slip, and Similar any other that is like it.
	Absent, Misspelt, Similar bool
}

func (w Waivers) accept(like likeness) bool {
	return like >= misspelt && w.Misspelt || like < misspelt && w.Similar
}

func fixFor(like likeness) string {
	if like >= misspelt {
		return "{waive} misspelt accepts that the spelling is meant"
	}
	return "{waive} similar accepts that they are different fields"
}

// Guard keeps a mask from missing its field, by what the records show. It refuses a run where no record
// has a field that is to be changed. It fails a record that lacks the field and has one like it, unless
// some record has had both, which makes them two fields. It is safe for concurrent use.
type Guard struct {
	targets []target
	waived  Waivers
	// apart has the lookAlikes that a record has had beside their target.
	apart sync.Map
	// stored counts those, since there is no end to them where names are data, as in a map by user.
	stored atomic.Int64

	mu       sync.Mutex
	view     format.View
	matcher  matcher
	evidence []evidence
	records  int
}

// evidence is what the records so far say of a target.
type evidence struct {
	// found is true once one has had it, and missed once one has had room for it.
	found, missed bool
	// likeliest is what those which lacked it had instead.
	likeliest lookAlike
}

// Guard has the Runners check their records. Call it before any runs. It returns
// nil for a filter that changes no field by its name, and for none.
func (p *Program) Guard(waived Waivers) *Guard {
	if p == nil || len(p.targets) == 0 {
		return nil
	}
	p.guard = &Guard{targets: p.targets, waived: waived, matcher: matcher{targets: p.targets}, evidence: make([]evidence, len(p.targets))}
	return p.guard
}

// See takes the records of a batch as evidence, and reports whether more would be of use.
func (g *Guard) See(b *record.Batch) (more bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := 0; i < len(b.Entries) && g.wantsMore(); i++ {
		if e := &b.Entries[i]; e.Outcome == 0 {
			g.see(g.view.Show(&e.Record))
		}
	}
	return g.wantsMore()
}

func (g *Guard) wantsMore() bool {
	for i, e := range g.evidence {
		t := g.targets[i]
		if g.isAbsent(i) || g.isMistaken(i) || g.records < longSample && (!e.found && !t.optional && !g.waived.Absent || e.found && e.likeliest.likeness >= sameCore && g.isSuspect(e.likeliest)) {
			return true
		}
	}
	return g.records < sampleSize
}

func (g *Guard) see(envelope format.Object) {
	g.records++
	for i, t := range g.targets {
		e := &g.evidence[i]
		e.found = e.found || t.in(envelope)
		e.missed = e.missed || t.hasRoomIn(envelope)
	}
	for _, alike := range g.suspectsIn(&g.matcher, envelope) {
		if e := &g.evidence[alike.target]; !g.isSuspect(e.likeliest) || alike.compare(e.likeliest) < 0 {
			e.likeliest = alike
		}
	}
}

// suspectsIn returns the fields of a record that its filter may have been meant for, and learns which others were not.
func (g *Guard) suspectsIn(m *matcher, envelope format.Object) []lookAlike {
	return slices.DeleteFunc(m.lookAlikes(envelope), func(alike lookAlike) bool {
		if g.isSuspect(alike) && !alike.twin && g.targets[alike.target].in(envelope) {
			if g.stored.Add(1) <= mostNames {
				g.apart.Store(alike, true)
			}
			return true
		}
		return !g.isSuspect(alike)
	})
}

func (g *Guard) isSuspect(alike lookAlike) bool {
	_, apart := g.apart.Load(alike)
	return alike.likeness != unlike && !apart && !g.waived.accept(alike.likeness)
}

func (g *Guard) isAbsent(i int) bool {
	return !g.evidence[i].found && g.evidence[i].missed && !g.targets[i].optional && !g.waived.Absent
}

func (g *Guard) isMistaken(i int) bool {
	return !g.evidence[i].found && g.isSuspect(g.evidence[i].likeliest)
}

// Err names the fields that are in none of the records so far, where the filter is not to run without them.
func (g *Guard) Err() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	var names, meant, fixes []string
	note := func(list *[]string, text string) {
		if !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
	for i, t := range g.targets {
		if alike := g.evidence[i].likeliest; g.isMistaken(i) {
			note(&names, t.String())
			note(&meant, alike.field)
			note(&fixes, fixFor(alike.likeness))
		}
		if g.isAbsent(i) {
			note(&names, t.String())
			note(&fixes, "{waive} absent accepts a field that may be nowhere")
		}
	}
	if names == nil {
		return nil
	}
	advice := "the name may be wrong"
	if meant != nil {
		advice = "you may mean " + strings.Join(meant, " and ")
	}
	return hint.With(errors.New("no record has "+strings.Join(names, " or ")+", which the filter names"), "%s, and a mask with the wrong name hides nothing; %s", advice, strings.Join(fixes, "; "))
}

// check fails a record whose results would still have a field that the filter may have been meant for.
func (g *Guard) check(m *matcher, envelope format.Object) error {
	// A faint likeness may refuse a run, which loses nothing, but sets no record aside.
	// And a condition may well be there to tell a field from another of the same name.
	suspects := slices.DeleteFunc(g.suspectsIn(m, envelope), func(alike lookAlike) bool {
		return alike.likeness < sameCore || g.targets[alike.target].conditional && alike.likeness < misspelt
	})
	if len(suspects) == 0 {
		return nil
	}
	alike := slices.MinFunc(suspects, lookAlike.compare)
	return hint.With(fmt.Errorf("the filter names %s, and the record has %s", g.targets[alike.target].place, alike.field), "have the filter change both; %s", fixFor(alike.likeness))
}
