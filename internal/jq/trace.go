package jq

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/itchyny/gojq"
)

// maxPlaces bounds the places that are followed through an expression, since each comma
// may double them, and maxCalls the calls that are followed into the filter's own functions.
const maxPlaces, maxCalls = 256, 256

// tracer follows a filter's text to its targets. Its methods take an expression and the
// places of its inputs, and return those of its outputs.
type tracer struct {
	scope
	targets []target
	// testsType is true where the filter has provided for a value that is text.
	testsType bool

	// assigned are the places that the filter has given other content so far.
	assigned []place
	// built are the names in the objects that it spells out, and added the strings.
	built, added []string
	// renamed is true once it has computed new names for fields.
	renamed bool
	calls   int
}

// scope is what holds within one part of a filter.
type scope struct {
	// picking is true within a path to what is changed, and conditional within a branch of an if.
	picking, conditional bool
	// required are the names that a condition has found to be there.
	required  []string
	functions map[string]closure
	variables map[string][]place
}

// closure is a function of the filter, or an argument of one, with the functions that it can call.
type closure struct {
	*gojq.FuncDef
	functions map[string]closure
}

func trace(query *gojq.Query) *tracer {
	t := &tracer{built: slices.Concat(shapesIn(query)...)}
	each(reflect.ValueOf(query), func(kv *gojq.ObjectKeyVal) { t.added = append(t.added, stringsIn(kv.Val)...) })
	t.query(query, []place{nil})
	if !slices.ContainsFunc(t.targets, func(found target) bool { return found.changes() || !found.optional }) {
		t.targets = nil
	}
	return t
}

// within follows an expression in a scope that ends with it.
func (t *tracer) within(change func(*scope), q *gojq.Query, at []place) []place {
	defer func(was scope) { t.scope = was }(t.scope)
	change(&t.scope)
	return t.query(q, at)
}

func picking(s *scope) { s.picking = true }
func reading(s *scope) { s.picking = false }

func (t *tracer) query(q *gojq.Query, at []place) []place {
	if q == nil {
		return at
	}
	for _, def := range q.FuncDefs {
		t.functions = with(t.functions, def.Name, closure{def, t.functions})
	}
	switch {
	case len(at) > maxPlaces:
		return t.query(q, anywhere())
	case q.Term != nil:
		return t.term(q.Term, at)
	case q.Op == gojq.OpPipe && len(q.Patterns) > 0:
		t.variables = with(t.variables, q.Patterns[0].Name, t.within(reading, q.Left, at))
		return t.query(q.Right, at)
	case q.Op == gojq.OpPipe:
		return t.query(q.Right, t.query(q.Left, at))
	case q.Op == gojq.OpComma, q.Op == gojq.OpAlt:
		return distinct(slices.Concat(t.query(q.Left, at), t.query(q.Right, at)))
	case slices.Contains(assignments, q.Op):
		t.assignment(q, at)
		return at
	}
	left := t.query(q.Left, at)
	if t.query(q.Right, at); q.Op == gojq.OpAdd || q.Op == gojq.OpMul {
		t.merge(q.Right, left)
	}
	return anywhere()
}

func with[V any](m map[string]V, name string, v V) map[string]V {
	extended := map[string]V{}
	maps.Copy(extended, m)
	extended[name] = v
	return extended
}

func (t *tracer) assignment(q *gojq.Query, at []place) {
	defer func(was scope) { t.scope = was }(t.scope)
	t.picking = true
	changed, inputs := t.query(q.Left, at), at
	if q.Op == gojq.OpModify {
		inputs = changed
	}
	known := len(t.targets)
	sources, made := t.within(reading, q.Right, inputs), t.targets[known:]
	for _, p := range changed {
		switch q.Op {
		case gojq.OpAssign:
			derived := slices.ContainsFunc(made, func(other target) bool { return slices.Equal(other.place, p) })
			t.set(p, q.Right, derived && !handlesNull(q.Right))
		case gojq.OpModify:
			t.add(target{place: p, use: updated, optional: handlesNull(q.Right)})
		case gojq.OpUpdateAdd, gojq.OpUpdateMul:
			t.merge(q.Right, []place{p})
		default:
		}
	}
	// What is only edited keeps its fields where they were.
	if (q.Op == gojq.OpAssign || q.Op == gojq.OpModify) && !slices.EqualFunc(sources, changed, slices.Equal) {
		t.assigned = append(t.assigned, changed...)
	}
	t.renamed = t.renamed || q.Left.String() == ".key" && slices.ContainsFunc(at, func(p place) bool { return p.endsWith(toEntry) })
}

// set takes the assignment of a value, which is derived where it is made of the old one.
func (t *tracer) set(p place, value *gojq.Query, derived bool) {
	for i := range p {
		if i > 0 && p[i-1].kind == toField {
			t.add(target{place: p[:i], use: leadsOn, optional: true})
		}
	}
	switch {
	case len(p) == 0, isOf(value, gojq.TermTypeTrue, gojq.TermTypeFalse), value.Term != nil && value.Term.Type == gojq.TermTypeIndex:
		// Neither a flag nor a plain copy is meant to hide anything.
	case derived:
		t.add(target{place: p, use: updated})
	case isOf(value, gojq.TermTypeString, gojq.TermTypeNumber, gojq.TermTypeNull):
		t.add(target{place: p, use: hidden, optional: !slices.Contains(t.required, p.last().name)})
	default:
		t.add(target{place: p, use: computed, optional: !slices.Contains(t.required, p.last().name)})
	}
}

// merge takes the operand of + or *, whose members are set where it spells out an object.
func (t *tracer) merge(q *gojq.Query, into []place) {
	if !isOf(q, gojq.TermTypeObject) {
		return
	}
	for _, kv := range q.Term.Object.KeyVals {
		if name := literal(kv.Key, kv.KeyString); name != "" && kv.Val != nil {
			members := follow(into, step{name: name})
			if t.merge(kv.Val, members); isOf(kv.Val, gojq.TermTypeObject) {
				continue
			}
			for _, p := range members {
				t.set(p, kv.Val, false)
			}
		}
	}
}

func (t *tracer) term(term *gojq.Term, at []place) []place {
	out := anywhere()
	switch term.Type {
	case gojq.TermTypeIdentity:
		out = at
	case gojq.TermTypeIndex:
		out = t.index(term.Index, at)
	case gojq.TermTypeQuery:
		out = t.query(term.Query, at)
	case gojq.TermTypeTry:
		out = t.query(term.Try.Body, at)
	case gojq.TermTypeIf:
		out = t.branches(term.If, at)
	case gojq.TermTypeFunc:
		out = t.call(term.Func, at)
	case gojq.TermTypeArray, gojq.TermTypeObject, gojq.TermTypeString:
		t.operands(reflect.ValueOf(*term), at)
	default:
		t.operands(reflect.ValueOf(*term), anywhere())
	}
	for _, suffix := range term.SuffixList {
		if suffix.Index != nil {
			out = t.index(suffix.Index, out)
		} else if suffix.Iter {
			out = follow(out, step{kind: toEach})
		}
	}
	return distinct(out)
}

func (t *tracer) index(i *gojq.Index, at []place) (out []place) {
	names := stringsIn(i.Start)
	if name := literal(i.Name, i.Str); name != "" {
		names = []string{name}
	} else if i.IsSlice {
		return at
	} else if names == nil {
		return follow(at, step{kind: toEach})
	}
	for _, name := range names {
		out = append(out, follow(at, step{name: name})...)
	}
	for _, p := range out {
		if !t.picking && !p.isUnknown() {
			t.add(target{place: p, use: read, optional: !p.within(eachHeader)})
		}
	}
	return out
}

func (t *tracer) operands(node reflect.Value, at []place) {
	descend(node, func(q *gojq.Query) bool {
		t.query(q, at)
		return false
	})
}

func (t *tracer) branches(choice *gojq.If, at []place) (out []place) {
	byType := true // which every record gets past, as in walk(if type == "object" ...)
	for _, branch := range append([]*gojq.IfElif{{Cond: choice.Cond, Then: choice.Then}}, choice.Elif...) {
		t.condition(branch.Cond, at, true)
		byType = byType && calls(branch.Cond, "type")
		out = append(out, t.within(func(s *scope) {
			s.conditional, s.required = s.conditional || !byType, slices.Concat(s.required, requiredBy(branch.Cond))
		}, branch.Then, at)...)
	}
	return append(out, t.within(func(s *scope) { s.conditional = s.conditional || !byType }, choice.Else, at)...)
}

// condition may choose among headers or entries by their names. With singlesOut, what it holds for is treated differently, and not just kept.
func (t *tracer) condition(q *gojq.Query, at []place, singlesOut bool) {
	t.within(reading, q, at)
	if !singlesOut && !negates(q) {
		return
	}
	for _, name := range namesComparedWithKey(q) {
		for _, p := range at {
			if slices.Equal(p, eachHeader) {
				t.add(target{place: place{{kind: toHeader, name: name}}, use: hidden, optional: slices.Contains(t.added, name)})
			} else if p.endsWith(toEntry) {
				t.add(target{place: p[:len(p)-1].then(step{name: name}), use: hidden})
			}
		}
	}
}

func (t *tracer) call(f *gojq.Func, at []place) []place {
	if places, bound := t.variables[f.Name]; bound {
		return places
	} else if callee, own := t.functions[f.Name]; own && len(callee.Args) == len(f.Args) {
		return t.enter(callee, f.Args, at)
	} else if len(f.Args) > 0 {
		return t.callWith(f, f.Args[0], at)
	}
	ofValue := slices.ContainsFunc(at, func(p place) bool { return slices.Equal(p, valuePlace) })
	t.testsType = t.testsType || ofValue && slices.Contains([]string{"type", "objects", "strings", "fromjson"}, f.Name)
	switch f.Name {
	case "objects", "arrays", "iterables", "strings", "values", "debug":
		return at
	case "to_entries":
		return entriesOf(at)
	}
	return anywhere()
}

func (t *tracer) enter(callee closure, args []*gojq.Query, at []place) []place {
	if t.calls++; t.calls > maxCalls {
		return anywhere()
	}
	functions := callee.functions
	for i, name := range callee.Args {
		functions = with(functions, name, closure{&gojq.FuncDef{Body: args[i]}, t.functions})
	}
	return t.within(func(s *scope) { s.functions = functions }, callee.Body, at)
}

func (t *tracer) callWith(f *gojq.Func, first *gojq.Query, at []place) []place {
	switch f.Name {
	case "select":
		t.condition(first, at, t.picking)
		t.required = slices.Concat(t.required, requiredBy(first))
	case "del":
		t.hide(t.within(picking, first, at))
	case "delpaths":
		var paths [][]string
		_ = json.Unmarshal([]byte(first.String()), &paths) // any others are computed
		for _, path := range paths {
			t.hide(followNames(at, path))
		}
	case "setpath":
		var path []string
		_ = json.Unmarshal([]byte(first.String()), &path)
		for _, p := range followNames(at, path) {
			t.set(p, f.Args[len(f.Args)-1], false)
		}
	case "map", "map_values", "with_entries":
		children := follow(at, step{kind: toEach})
		if f.Name == "with_entries" {
			children = entriesOf(at)
		}
		if !slices.EqualFunc(t.query(first, children), children, slices.Equal) {
			return anywhere()
		}
	default:
		t.operands(reflect.ValueOf(f), anywhere())
		return anywhere()
	}
	return at
}

func (t *tracer) hide(places []place) {
	for _, p := range places {
		t.add(target{place: p, use: hidden})
	}
}

// add leaves out what every envelope has, and what the filter may have made itself.
func (t *tracer) add(found target) {
	for found.endsWith(toEach) {
		found.place, found.use = found.place[:len(found.place)-1], min(found.use, updated)
	}
	if t.renamed || !found.isOfRecord() {
		return
	}
	for _, p := range t.assigned {
		if slices.Equal(found.place, p) {
			return
		} else if found.within(p) && found.endsWith(toField) {
			found.place = unknownPlace.then(found.last())
		}
	}
	if found.isUnknown() && (!found.changes() || !found.optional && slices.Contains(t.built, found.last().name)) {
		return
	}
	if found.conditional = t.conditional; !slices.ContainsFunc(t.targets, found.equal) || found.use == read {
		t.targets = append(t.targets, found)
	}
}
