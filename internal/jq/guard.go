package jq

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/itchyny/gojq"

	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/record"
)

// sampleSize is how many documents are searched for what a missing field may have been meant as.
const sampleSize = 1000

// Guard finds out from records whether the fields that a filter changes exist, since a mask that
// misses its field lets that through. A field that is only set may be new, unless the records have
// one like it. A Guard is safe for concurrent use, and nil is one that is satisfied.
type Guard struct {
	targets []target
	// named are all the names and strings in the filter.
	named []string

	mu      sync.Mutex
	view    format.View
	missing []missingField
	// documents counts the records that had a JSON object or array, and records all.
	documents, records int
}

// missingField is a target that no record has had so far.
type missingField struct {
	target
	// likely is the field that may have been meant, and likeness how like the target that is.
	likely   string
	likeness likeness
}

// NewGuard returns nil for a filter that changes no field by its name, and for none.
func (p *Program) NewGuard() *Guard {
	if p == nil || len(p.targets) == 0 {
		return nil
	}
	g := &Guard{targets: p.targets}
	each(reflect.ValueOf(p.query), func(i *gojq.Index) { g.named = append(g.named, i.Name) })
	each(reflect.ValueOf(p.query), func(s *gojq.String) { g.named = append(g.named, s.Str) })
	for _, t := range p.targets {
		g.missing = append(g.missing, missingField{target: t})
	}
	return g
}

// See takes the records of a batch as evidence, and reports whether more could change what Err says.
func (g *Guard) See(b *record.Batch) (open bool) {
	if g == nil {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := 0; i < len(b.Entries) && len(g.missing) > 0; i++ {
		if e := &b.Entries[i]; e.Outcome == 0 {
			g.see(&e.Record)
		}
	}
	return len(g.missing) > 0 && (g.records < sampleSize || g.err() != nil)
}

func (g *Guard) see(r *record.Record) {
	envelope := g.view.Show(r)
	g.missing = slices.DeleteFunc(g.missing, func(m missingField) bool { return m.in(envelope) })
	if g.records++; !slices.ContainsFunc(g.missing, func(m missingField) bool { return m.couldBeIn(envelope) }) {
		return
	}
	if g.documents++; g.documents > sampleSize {
		g.missing = slices.DeleteFunc(g.missing, missingField.isNew)
		return
	}
	for _, part := range []string{"key", "value"} {
		place{{name: part}}.eachField(envelope[part], g.compare)
	}
	for _, h := range r.Headers {
		g.compare(place{{kind: toHeader, name: h.Key}})
	}
}

// couldBeIn is false where the filter would find nothing to let through, or fail: on a tombstone, or on what is not JSON.
func (t target) couldBeIn(envelope format.Object) bool {
	part := "value"
	if t.startsWith(toHeader) {
		return true
	} else if t.startsWith(toField) {
		part = t.place[0].name
	}
	text, _ := envelope[part].(string)
	return anyChild(envelope[part], func(format.Value) bool { return true }) || t.startsWith(toUnknown) && strings.HasPrefix(text, "{") && json.Valid([]byte(text))
}

func (m missingField) isNew() bool { return m.mayBeNew && m.likeness == unlike }

// compare takes a field that a record has.
func (g *Guard) compare(field place) {
	for i := range g.missing {
		m := &g.missing[i]
		if m.endsWith(toHeader) != field.endsWith(toHeader) {
			continue
		}
		like := likenessOf(m.last().name, field.last().name)
		// A filter that names both means both. What it computes may well be named after another field.
		if like == unlike || like != sameName && slices.Contains(g.named, field.last().name) || m.mayBeNew && !m.constant && like <= sameName {
			continue
		}
		if text := field.String(); (like > m.likeness || like == m.likeness && text < m.likely) && !g.changes(field) {
			m.likely, m.likeness = text, like
		}
	}
}

// changes reports whether the filter changes a field anyway.
func (g *Guard) changes(field place) bool {
	return slices.ContainsFunc(g.targets, func(t target) bool { return slices.Equal(field, t.place) })
}

// Err says which field is missing from all the records so far, where that would make a mask miss.
func (g *Guard) Err() error {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.err()
}

func (g *Guard) err() error {
	i := slices.IndexFunc(g.missing, func(m missingField) bool { return !m.isNew() })
	if i < 0 || g.documents == 0 {
		return nil
	}
	m, fixes := g.missing[i], []string{"check the name, since a mask that misses its field lets that through", "{waive} absent accepts a field that is rare"}
	if m.likely != "" {
		fixes[0] = "did you mean " + m.likely + "? A mask that misses its field lets that through"
	}
	if m.mayBeNew {
		fixes[1] = "{waive} absent adds it as a new field"
	}
	return hint.With(fmt.Errorf("the filter changes %s, which no record has", m.place), "%s", strings.Join(fixes, "; "))
}
