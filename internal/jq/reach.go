package jq

import (
	"maps"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// reach is what a filter may read of the envelope. Its methods take an expression whose input is
// the envelope, and report whether its output may be that too. What they do not know reads all.
type reach struct {
	// members are read, and added are only set.
	members, added map[string]bool
	all            bool
	// fields are all that is read of the value, unless wholeValue is true.
	fields     []string
	wholeValue bool
}

func newReach() reach { return reach{members: make(map[string]bool), added: make(map[string]bool)} }

// isValue reports whether t is .value, and whatever follows that.
func isValue(t *gojq.Term) bool {
	return t != nil && t.Type == gojq.TermTypeIndex && t.Index.Name == "value"
}

// ofValue takes an expression whose input is the value.
func (r *reach) ofValue(q *gojq.Query) {
	inner := newReach()
	inner.use(q)
	r.members["value"], r.wholeValue = true, r.wholeValue || inner.all
	r.fields = slices.AppendSeq(r.fields, maps.Keys(inner.members))
}

// blind are the functions without arguments that ignore their input.
var blind = []string{"empty", "now", "env", "not"}

func (r *reach) query(q *gojq.Query) (envelope bool) {
	if q == nil {
		return false
	}
	for _, def := range q.FuncDefs {
		r.all = r.all || slices.Contains(blind, def.Name) || slices.Contains([]string{"select", "del", "header", "error"}, def.Name)
	}
	if q.Term != nil {
		return r.term(q.Term)
	}
	switch q.Op {
	case gojq.OpPipe:
		if left := q.Left; len(q.Patterns)+len(left.FuncDefs) == 0 && isValue(left.Term) && len(left.Term.SuffixList) == 0 {
			r.ofValue(q.Right)
			return false
		}
		if len(q.Patterns) == 0 {
			return r.query(q.Left) && r.query(q.Right)
		}
		r.use(q.Left)
		return r.query(q.Right)
	case gojq.OpComma, gojq.OpAlt:
		left, right := r.query(q.Left), r.query(q.Right)
		return left || right
	case gojq.OpModify:
		r.use(q.Left)
		return true
	case gojq.OpAssign:
		if t := q.Left.Term; t == nil || t.Type != gojq.TermTypeIndex || t.Index.Name == "" || len(t.SuffixList) > 0 {
			r.use(q.Left)
		} else {
			r.added[t.Index.Name] = true
		}
		r.use(q.Right)
		return true
	case gojq.OpUpdateAdd, gojq.OpUpdateSub, gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt:
		r.use(q.Left, q.Right)
		return true
	}
	r.use(q.Left, q.Right)
	return q.Left == nil
}

// use takes expressions whose outputs are looked into.
func (r *reach) use(queries ...*gojq.Query) {
	for _, q := range queries {
		if r.query(q) {
			r.all = true
		}
	}
}

func (r *reach) useString(s *gojq.String) {
	if s != nil {
		r.use(s.Queries...)
	}
}

func (r *reach) term(t *gojq.Term) (envelope bool) {
	if s := t.SuffixList; isValue(t) && len(s) > 0 && s[0].Index != nil && s[0].Index.Name != "" {
		r.members["value"], r.fields = true, append(r.fields, s[0].Index.Name)
	} else {
		envelope = r.operand(t)
	}
	for _, suffix := range t.SuffixList {
		if suffix.Index != nil {
			r.index(suffix.Index, envelope)
		}
		r.all = r.all || envelope && suffix.Iter
		envelope = envelope && suffix.Index == nil && !suffix.Iter
	}
	return envelope
}

func (r *reach) index(i *gojq.Index, ofEnvelope bool) {
	r.use(i.Start, i.End)
	if r.useString(i.Str); ofEnvelope {
		r.member(i.Name, i.Str)
	}
}

func (r *reach) member(name string, quoted *gojq.String) {
	if name = literal(name, quoted); name == "" {
		r.all = true
	} else if quoted != nil || !strings.HasPrefix(name, "$") {
		r.members[name], r.wholeValue = true, r.wholeValue || name == "value"
	}
}

// literal returns a name that is bare or quoted, and nothing for one that is computed.
func literal(name string, quoted *gojq.String) string {
	if quoted != nil && quoted.Queries == nil {
		return quoted.Str
	}
	return name
}

func (r *reach) operand(t *gojq.Term) (envelope bool) {
	switch t.Type {
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
	case gojq.TermTypeIdentity:
		return true
	case gojq.TermTypeQuery:
		return r.query(t.Query)
	case gojq.TermTypeIndex:
		r.index(t.Index, true)
	case gojq.TermTypeArray:
		r.use(t.Array.Query)
	case gojq.TermTypeUnary:
		r.use(&gojq.Query{Term: t.Unary.Term})
	case gojq.TermTypeString, gojq.TermTypeFormat:
		r.all = r.all || t.Str == nil
		r.useString(t.Str)
	case gojq.TermTypeObject:
		for _, kv := range t.Object.KeyVals {
			r.use(kv.KeyQuery, kv.Val)
			if r.useString(kv.KeyString); kv.Val == nil {
				r.member(kv.Key, kv.KeyString)
			}
		}
	case gojq.TermTypeTry:
		return r.query(&gojq.Query{Op: gojq.OpComma, Left: t.Try.Body, Right: t.Try.Catch})
	case gojq.TermTypeIf:
		envelope = r.query(t.If.Else) || t.If.Else == nil
		for _, branch := range append([]*gojq.IfElif{{Cond: t.If.Cond, Then: t.If.Then}}, t.If.Elif...) {
			r.use(branch.Cond)
			envelope = r.query(branch.Then) || envelope
		}
	case gojq.TermTypeFunc:
		return r.call(t.Func)
	default:
		r.all = true
	}
	return envelope
}

// These functions run their arguments on their own input, and those give that back, changed.
var (
	onInput  = []string{"select", "del", "header", "error", "first", "last", "limit", "isempty", "path", "pick"}
	changing = []string{"del", "delpaths", "setpath", "walk", "map_values"}
)

func (r *reach) call(f *gojq.Func) (envelope bool) {
	if slices.Contains(onInput, f.Name) {
		r.use(f.Args...)
	} else { // the arguments may be about anything, so they count only towards caution
		inner := newReach()
		inner.use(f.Args...)
		for _, part := range []string{"key", "value"} {
			if inner.members[part] || f.String() == `has("`+part+`")` {
				r.members[part] = true
			} else if f.String() == `has("`+part+`_base64")` {
				r.members[part+"_base64"] = true
			}
		}
	}
	switch one := len(f.Args) == 1; {
	case one && (f.Name == "select" || f.Name == "del"):
		return true
	case one && (f.Name == "header" || f.Name == "error"):
	case len(f.Args) > 0 || !strings.HasPrefix(f.Name, "$") && !slices.Contains(blind, f.Name):
		r.all = true
	}
	return slices.Contains(changing, f.Name)
}
