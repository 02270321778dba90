package jq

import (
	"encoding/json"
	"strings"

	"github.com/itchyny/gojq"

	"ksteady/internal/format"
)

// shortcut is a filter as plain Go, in which the commonest questions take less time than in gojq's
// machine: paths, comparisons, select and objects. It leaves every error for gojq to find and word.
// Its result is valid until the next call.
type shortcut func(input format.Value) (format.Value, outcome)

type outcome uint8

const (
	oneResult outcome = iota
	noResult
	// undecided says that gojq must run on this input.
	undecided
)

// shortcutOf returns nil for a filter that has anything else in it.
func shortcutOf(q *gojq.Query) shortcut {
	if q == nil || len(q.FuncDefs)+len(q.Patterns)+len(q.Imports) > 0 {
		return nil
	} else if q.Term != nil {
		cut := operandShortcut(q.Term)
		for _, suffix := range q.Term.SuffixList {
			cut = piped(cut, indexShortcut(suffix.Index))
		}
		return cut
	}
	left, right := shortcutOf(q.Left), shortcutOf(q.Right)
	switch holds := comparisons[q.Op]; {
	case left == nil || right == nil:
	case q.Op == gojq.OpPipe:
		return piped(left, right)
	case q.Op == gojq.OpAnd || q.Op == gojq.OpOr:
		return logical(left, right, q.Op == gojq.OpOr)
	case holds != nil:
		return compared(left, right, holds)
	}
	return nil
}

var comparisons = map[gojq.Operator]func(order int) bool{
	gojq.OpEq: func(order int) bool { return order == 0 }, gojq.OpNe: func(order int) bool { return order != 0 },
	gojq.OpLt: func(order int) bool { return order < 0 }, gojq.OpLe: func(order int) bool { return order <= 0 },
	gojq.OpGt: func(order int) bool { return order > 0 }, gojq.OpGe: func(order int) bool { return order >= 0 },
}

func operandShortcut(t *gojq.Term) shortcut {
	switch t.Type {
	case gojq.TermTypeIdentity:
		return func(v format.Value) (format.Value, outcome) { return v, oneResult }
	case gojq.TermTypeIndex:
		return indexShortcut(t.Index)
	case gojq.TermTypeQuery:
		return shortcutOf(t.Query)
	case gojq.TermTypeObject:
		return objectShortcut(t.Object)
	case gojq.TermTypeFunc:
		if t.Func.Name == "select" && len(t.Func.Args) == 1 {
			return selected(shortcutOf(t.Func.Args[0]))
		}
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber, gojq.TermTypeString:
		if t.Str == nil || t.Str.Queries == nil {
			constant, _ := (&gojq.Query{Term: &gojq.Term{Type: t.Type, Number: t.Number, Str: t.Str}}).Run(nil).Next()
			return func(format.Value) (format.Value, outcome) { return constant, oneResult }
		}
	default:
	}
	return nil
}

func indexShortcut(i *gojq.Index) shortcut {
	if i == nil {
		return nil
	}
	return fieldShortcut(literal(i.Name, i.Str))
}

func fieldShortcut(name string) shortcut {
	if name == "" {
		return nil
	}
	return func(v format.Value) (format.Value, outcome) {
		members, ok := v.(format.Object)
		if !ok && v != nil {
			return nil, undecided
		}
		return members[name], oneResult
	}
}

func objectShortcut(o *gojq.Object) shortcut {
	names, values := make([]string, len(o.KeyVals)), make([]shortcut, len(o.KeyVals))
	for i, kv := range o.KeyVals {
		if names[i], values[i] = literal(kv.Key, kv.KeyString), shortcutOf(kv.Val); kv.Val == nil {
			values[i] = fieldShortcut(names[i])
		}
		if values[i] == nil || names[i] == "" || names[i][0] == '$' {
			return nil
		}
	}
	members := make(format.Object, len(names))
	return func(v format.Value) (format.Value, outcome) {
		for i, value := range values {
			member, got := value(v)
			if got != oneResult {
				return nil, undecided
			}
			members[names[i]] = member
		}
		return members, oneResult
	}
}

func piped(left, right shortcut) shortcut {
	if left == nil || right == nil {
		return nil
	}
	return func(v format.Value) (format.Value, outcome) {
		v, got := left(v)
		if got != oneResult {
			return nil, got
		}
		return right(v)
	}
}

func truthy(v format.Value) bool { return v != nil && v != false }

func selected(test shortcut) shortcut {
	if test == nil {
		return nil
	}
	return func(v format.Value) (format.Value, outcome) {
		verdict, got := test(v)
		if got == oneResult && !truthy(verdict) {
			got = noResult
		}
		return v, got
	}
}

// logical runs right only where left is not the one that decides.
func logical(left, right shortcut, decides bool) shortcut {
	return func(v format.Value) (format.Value, outcome) {
		verdict, got := left(v)
		if got == oneResult && truthy(verdict) != decides {
			verdict, got = right(v)
		}
		return truthy(verdict), got
	}
}

func compared(left, right shortcut, holds func(order int) bool) shortcut {
	return func(v format.Value) (format.Value, outcome) {
		a, gotA := left(v)
		b, gotB := right(v)
		if gotA != oneResult || gotB != oneResult {
			return nil, undecided
		}
		return holds(gojq.Compare(asFloat(a), asFloat(b))), oneResult
	}
}

// asFloat spares gojq the failed attempt to read a fraction as an integer.
func asFloat(v format.Value) format.Value {
	if number, ok := v.(json.Number); ok && strings.Contains(string(number), ".") {
		if f, err := number.Float64(); err == nil {
			return f
		}
	}
	return v
}
