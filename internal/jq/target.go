package jq

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// maxPlaces bounds the places that are followed through an expression, since each comma may double them.
const maxPlaces = 256

// target is a field or a header that a filter changes by its name.
type target struct {
	place
	// mayBeNew is true where the filter sets it without relying on it to be there, and
	// constant where that is to a string, a number or null, as a mask would.
	mayBeNew, constant bool
}

func (t target) isInValue() bool { return t.startsWith(toUnknown) || t.within(place{{name: "value"}}) }

// targetFinder follows a filter's text. Its methods take an expression and the places
// of its inputs, and return those of its outputs.
type targetFinder struct {
	targets []target
	// assigned are the places that the filter has given other content so far.
	assigned []place
	// built are the names in the objects that it spells out, and tested those that a condition has required so far.
	built, tested []string
	// changing is true within an expression that picks what is changed, or says how.
	changing bool
}

func targetsOf(query *gojq.Query) []target {
	f := targetFinder{built: slices.Concat(shapesIn(query)...)}
	f.query(query, []place{nil})
	return f.targets
}

var (
	nowhereKnown = []place{unknownPlace}
	// passing are the functions without arguments whose outputs are among their inputs.
	passing = []string{"objects", "arrays", "iterables", "strings", "values", "debug"}
	// presence matches a condition that holds only where a field is there.
	presence = regexp.MustCompile(`(?:\.(\w+)\??(?: != null)?|has\("([^"]+)"\))\)*(?:$| and )`)
)

func (f *targetFinder) query(q *gojq.Query, at []place) []place {
	if q == nil {
		return at
	}
	for _, def := range q.FuncDefs {
		f.query(def.Body, nowhereKnown)
	}
	switch {
	case len(at) > maxPlaces:
		return f.query(q, nowhereKnown)
	case q.Term != nil:
		return f.term(q.Term, at)
	case q.Op == gojq.OpPipe && len(q.Patterns) > 0:
		f.query(q.Left, at)
		return f.query(q.Right, at)
	case q.Op == gojq.OpPipe:
		return f.query(q.Right, f.query(q.Left, at))
	case q.Op == gojq.OpComma, q.Op == gojq.OpAlt:
		return slices.Concat(f.query(q.Left, at), f.query(q.Right, at))
	case slices.Contains(assignments, q.Op):
		f.assignment(q, at)
		return at
	}
	left := f.query(q.Left, at)
	f.query(q.Right, at)
	switch {
	case q.Op == gojq.OpAdd, q.Op == gojq.OpMul:
		f.merge(q.Right, left)
	case q.Op == gojq.OpNe, q.Op == gojq.OpEq && f.changing:
		f.choiceByName(q, at)
	}
	return nowhereKnown
}

// change is query for an expression that picks what is changed, or says how.
func (f *targetFinder) change(q *gojq.Query, at []place) []place {
	defer func(was bool) { f.changing = was }(f.changing)
	f.changing = true
	return f.query(q, at)
}

func (f *targetFinder) assignment(q *gojq.Query, at []place) {
	changed := f.change(q.Left, at)
	if q.Op == gojq.OpModify {
		f.change(q.Right, changed)
	} else {
		f.query(q.Right, at)
	}
	for _, p := range changed {
		switch {
		case q.Op == gojq.OpAssign:
			f.set(p, q.Right)
		case q.Op == gojq.OpModify && !defaults(q.Right, "."):
			f.add(target{place: p})
		case q.Op == gojq.OpUpdateAdd, q.Op == gojq.OpUpdateMul:
			f.merge(q.Right, []place{p})
		}
	}
	f.assigned = append(f.assigned, changed...)
}

// set takes the assignment of a value.
func (f *targetFinder) set(p place, value *gojq.Query) {
	if len(p) == 0 {
		return
	}
	text := value.String()
	derived := regexp.MustCompile(regexp.QuoteMeta(p.String())+`\b`).MatchString(text) && !strings.Contains(text, " // ")
	constant := value.Term != nil && slices.Contains([]gojq.TermType{gojq.TermTypeString, gojq.TermTypeNumber, gojq.TermTypeNull}, value.Term.Type)
	f.add(target{place: p, mayBeNew: !derived && !slices.Contains(f.tested, p.last().name), constant: constant})
}

// merge takes the operand of + or *, whose members are set where it spells out an object.
func (f *targetFinder) merge(q *gojq.Query, into []place) {
	if q.Term == nil || q.Term.Object == nil {
		return
	}
	for _, kv := range q.Term.Object.KeyVals {
		if name := literal(kv.Key, kv.KeyString); name != "" && kv.Val != nil {
			members := follow(into, step{name: name})
			for _, p := range members {
				f.set(p, kv.Val)
			}
			f.merge(kv.Val, members)
		}
	}
}

// choiceByName takes a comparison, which may pick a header or an entry by its .key.
func (f *targetFinder) choiceByName(q *gojq.Query, at []place) {
	name := stringIn(q.Right)
	if name == "" || q.Left.String() != ".key" {
		return
	}
	for _, p := range at {
		if slices.Equal(p, eachHeader) {
			f.add(target{place: place{{kind: toHeader, name: name}}})
		} else if p.endsWith(toEntry) {
			f.add(target{place: p[:len(p)-1].then(step{name: name})})
		}
	}
}

func (f *targetFinder) term(t *gojq.Term, at []place) []place {
	out := nowhereKnown
	switch t.Type {
	case gojq.TermTypeIdentity:
		out = at
	case gojq.TermTypeIndex:
		out = index(t.Index, at)
	case gojq.TermTypeQuery:
		out = f.query(t.Query, at)
	case gojq.TermTypeTry:
		out = f.query(t.Try.Body, at)
	case gojq.TermTypeIf:
		out = nil
		for _, branch := range append([]*gojq.IfElif{{Cond: t.If.Cond, Then: t.If.Then}}, t.If.Elif...) {
			f.condition(branch.Cond, at)
			out = append(out, f.query(branch.Then, at)...)
		}
		out = append(out, f.query(t.If.Else, at)...)
	case gojq.TermTypeFunc:
		out = f.call(t.Func, at)
	case gojq.TermTypeArray, gojq.TermTypeObject, gojq.TermTypeString:
		f.operands(reflect.ValueOf(*t), at)
	default:
		f.operands(reflect.ValueOf(*t), nowhereKnown)
	}
	for _, suffix := range t.SuffixList {
		if suffix.Index != nil {
			out = index(suffix.Index, out)
		} else if suffix.Iter {
			out = follow(out, step{kind: toEach})
		}
	}
	return distinct(out)
}

func (f *targetFinder) operands(node reflect.Value, at []place) {
	descend(node, func(q *gojq.Query) bool {
		f.query(q, at)
		return false
	})
}

func (f *targetFinder) condition(q *gojq.Query, at []place) {
	if text := q.String(); !strings.Contains(text, "not") {
		for _, m := range presence.FindAllStringSubmatch(text, -1) {
			f.tested = append(f.tested, m[1]+m[2])
		}
	}
	f.query(q, at)
}

func (f *targetFinder) call(fn *gojq.Func, at []place) []place {
	if len(fn.Args) == 0 && slices.Contains(passing, fn.Name) {
		return at
	} else if len(fn.Args) == 0 {
		return nowhereKnown
	}
	switch arg := fn.Args[0]; fn.Name {
	case "select":
		f.condition(arg, at)
		return at
	case "del":
		for _, p := range f.change(arg, at) {
			f.add(target{place: p})
		}
		return at
	case "delpaths":
		var paths [][]string
		_ = json.Unmarshal([]byte(arg.String()), &paths) // any others are computed
		for _, path := range paths {
			for _, p := range followNames(at, path) {
				f.add(target{place: p})
			}
		}
		return at
	case "map", "map_values":
		f.query(arg, follow(at, step{kind: toEach}))
	case "with_entries":
		entries := make([]place, len(at))
		for i, p := range at {
			entries[i] = append(slices.Clip(p), step{kind: toEntry})
		}
		f.query(arg, entries)
	default:
		f.operands(reflect.ValueOf(fn), nowhereKnown)
	}
	return nowhereKnown
}

// add leaves out what every envelope has, and what the filter may have made itself.
func (f *targetFinder) add(t target) {
	for t.endsWith(toEach) {
		t.place, t.mayBeNew = t.place[:len(t.place)-1], false
	}
	if t.startsWith(toField) && (len(t.place) == 1 || t.place[0].name != "key" && t.place[0].name != "value") || !t.endsWith(toField) && !t.endsWith(toHeader) {
		return
	}
	name := t.last().name
	for _, p := range f.assigned {
		if slices.Equal(t.place, p) {
			return
		} else if t.within(p) && t.endsWith(toField) {
			t.place = unknownPlace.then(t.last())
		}
	}
	if t.startsWith(toUnknown) && (isMember(name) || !t.mayBeNew && slices.Contains(f.built, name)) {
		return
	}
	f.targets = append(f.targets, t)
}

func index(i *gojq.Index, at []place) []place {
	if name := literal(i.Name, i.Str) + stringIn(i.Start); name != "" {
		return follow(at, step{name: name})
	} else if i.IsSlice {
		return at
	}
	return follow(at, step{kind: toEach})
}

func follow(from []place, s step) (to []place) {
	for _, p := range from {
		to = append(to, p.then(s))
	}
	return to
}

// followNames takes an empty name for an index.
func followNames(at []place, names []string) []place {
	for _, name := range names {
		if name == "" {
			at = follow(at, step{kind: toEach})
		} else {
			at = follow(at, step{name: name})
		}
	}
	return at
}

func distinct(places []place) (kept []place) {
	for _, p := range places {
		if !slices.ContainsFunc(kept, func(other place) bool { return slices.Equal(p, other) }) {
			kept = append(kept, p)
		}
	}
	return kept
}

// stringIn returns the text of an expression that is no more than a string.
func stringIn(q *gojq.Query) string {
	if q == nil || q.Term == nil || q.Term.Type != gojq.TermTypeString || len(q.Term.SuffixList) > 0 {
		return ""
	}
	return literal("", q.Term.Str)
}
