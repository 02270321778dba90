package jq

import (
	"maps"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// effects is what a filter does to the envelopes that are its results.
type effects struct {
	// deleted are the members that del is given.
	deleted map[string]bool
	// edits is true where it changes the value in place, and fills where it sets one that is meant for tombstones too.
	edits, fills bool
	// alters is true where it changes anything, at any depth.
	alters bool
}

var assignments = []gojq.Operator{
	gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateSub, gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt,
}

func effectsOf(query *gojq.Query) effects {
	e := effects{deleted: make(map[string]bool)}
	e.query(query, true)
	e.alters = calls(query, changing...) || has(query, func(q *gojq.Query) bool { return slices.Contains(assignments, q.Op) })
	return e
}

// reachOf also reports whether the output of q may be its input.
func reachOf(q *gojq.Query) (_ reach, passes bool) {
	r := newReach()
	passes = r.query(q)
	return r, passes
}

// query takes an expression whose outputs become results. ofEnvelope is true where its input is the envelope.
func (e *effects) query(q *gojq.Query, ofEnvelope bool) {
	switch {
	case q == nil:
	case q.Term != nil:
		e.term(q.Term, ofEnvelope)
	case q.Op == gojq.OpPipe && len(q.Patterns) > 0:
		e.query(q.Right, ofEnvelope)
	case q.Op == gojq.OpPipe:
		_, left := reachOf(q.Left)
		if _, right := reachOf(q.Right); right || ofEnvelope && left {
			e.query(q.Left, ofEnvelope)
		}
		e.query(q.Right, ofEnvelope && left)
	case q.Op == gojq.OpComma, q.Op == gojq.OpAlt:
		e.query(q.Left, ofEnvelope)
		e.query(q.Right, ofEnvelope)
	case slices.Contains(assignments, q.Op) && ofEnvelope:
		switch target, _ := reachOf(q.Left); {
		case q.Left.String() != ".value":
			e.edits = e.edits || target.members["value"]
		case q.Op == gojq.OpAssign:
			e.set(q.Right)
		case q.Op == gojq.OpUpdateAlt, q.Op == gojq.OpModify && defaults(q.Right, "."):
			e.fills = true
		case !strings.HasPrefix(strings.TrimLeft(q.Right.String(), "("), "if "): // which may be a test for null
			e.edits = true
		}
	}
}

func (e *effects) term(t *gojq.Term, ofEnvelope bool) {
	if slices.ContainsFunc(t.SuffixList, func(s *gojq.Suffix) bool { return !s.Optional }) {
		return
	}
	switch t.Type {
	case gojq.TermTypeQuery:
		e.query(t.Query, ofEnvelope)
	case gojq.TermTypeTry:
		e.query(t.Try.Body, ofEnvelope)
	case gojq.TermTypeIf:
		e.query(t.If.Then, ofEnvelope)
		e.query(t.If.Else, ofEnvelope)
		for _, branch := range t.If.Elif {
			e.query(branch.Then, ofEnvelope)
		}
	case gojq.TermTypeObject:
		for _, kv := range t.Object.KeyVals {
			if ofEnvelope && kv.Val != nil && literal(kv.Key, kv.KeyString) == "value" {
				e.set(kv.Val)
			}
		}
	case gojq.TermTypeFunc:
		if t.Func.Name == "del" && len(t.Func.Args) == 1 {
			paths, _ := reachOf(t.Func.Args[0])
			maps.Copy(e.deleted, paths.members)
		}
	}
}

// set takes the expression for a whole value. One that is made of the old value is not meant for tombstones, unless it has a default.
func (e *effects) set(value *gojq.Query) {
	r, _ := reachOf(value)
	derived := r.members["value"] || r.all || strings.Contains(value.String(), "$")
	e.fills = e.fills || !derived && value.String() != "null" || defaults(value, ".value")
}

// defaults reports whether q is `of // ...`.
func defaults(q *gojq.Query, of string) bool {
	return strings.HasPrefix(strings.TrimLeft(q.String(), "("), of+" // ")
}
