package jq

import (
	"reflect"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// isOf reports whether q is no more than a term of one of the types.
func isOf(q *gojq.Query, types ...gojq.TermType) bool {
	return q != nil && q.Term != nil && len(q.Term.SuffixList) == 0 && slices.Contains(types, q.Term.Type)
}

// stringsIn returns the outputs of an expression that only lists strings.
func stringsIn(q *gojq.Query) []string {
	if q != nil && q.Op == gojq.OpComma {
		return slices.Concat(stringsIn(q.Left), stringsIn(q.Right))
	} else if isOf(q, gojq.TermTypeString) && q.Term.Str.Queries == nil {
		return []string{q.Term.Str.Str}
	}
	return nil
}

// has reports whether any node of a type in q is as wanted.
func has[Node any](q *gojq.Query, wanted func(*Node) bool) (found bool) {
	each(reflect.ValueOf(q), func(n *Node) { found = found || wanted(n) })
	return found
}

func calls(q *gojq.Query, names ...string) bool {
	return has(q, func(f *gojq.Func) bool { return slices.Contains(names, f.Name) })
}

func negates(q *gojq.Query) bool {
	return calls(q, "not") || has(q, func(part *gojq.Query) bool { return part.Op == gojq.OpNe })
}

// handlesNull reports whether q has a default, or a test, for a field that is not there.
func handlesNull(q *gojq.Query) bool {
	return has(q, func(part *gojq.Query) bool {
		return part.Op == gojq.OpAlt || part.Op == gojq.OpEq && isOf(part.Right, gojq.TermTypeNull)
	})
}

// requiredBy returns the names of the fields without which a condition does not hold.
func requiredBy(q *gojq.Query) []string {
	switch t := q.Term; {
	case q.Op == gojq.OpAnd:
		return slices.Concat(requiredBy(q.Left), requiredBy(q.Right))
	case q.Op == gojq.OpPipe:
		return requiredBy(q.Right)
	case q.Op == gojq.OpNe && isOf(q.Right, gojq.TermTypeNull):
		return requiredBy(q.Left)
	case isOf(q, gojq.TermTypeQuery):
		return requiredBy(t.Query)
	case isOf(q, gojq.TermTypeFunc) && t.Func.Name == "has" && len(t.Func.Args) == 1:
		return stringsIn(t.Func.Args[0])
	case t != nil && t.Type == gojq.TermTypeIndex:
		var names []string
		each(reflect.ValueOf(t), func(i *gojq.Index) { names = append(names, literal(i.Name, i.Str)) })
		return names
	}
	return nil
}

// namesComparedWithKey returns the strings in a condition on .key alone, unless they are patterns, or parts of names.
func namesComparedWithKey(q *gojq.Query) (names []string) {
	if q.Op == gojq.OpAnd || q.Op == gojq.OpOr {
		return slices.Concat(namesComparedWithKey(q.Left), namesComparedWithKey(q.Right))
	}
	exact := []string{"IN", "inside", "index", "not"}
	if !has(q, func(i *gojq.Index) bool { return i.Name == "key" }) || has(q, func(i *gojq.Index) bool { return i.Name != "key" }) ||
		has(q, func(f *gojq.Func) bool { return f.Name[0] != '$' && !slices.Contains(exact, f.Name) }) {
		return nil
	}
	each(reflect.ValueOf(q), func(s *gojq.String) {
		if name := literal("", s); name != "" {
			names = append(names, name)
		}
	})
	return names
}

// shapesIn returns the names in each object that a filter spells out, in their order.
func shapesIn(query *gojq.Query) (shapes [][]string) {
	each(reflect.ValueOf(query), func(o *gojq.Object) { shapes = append(shapes, namesIn(o)) })
	return shapes
}

// each visits the nodes of one type in a syntax tree.
func each[Node any](node reflect.Value, visit func(*Node)) {
	descend(node, func(n *Node) bool {
		visit(n)
		return true
	})
}

// descend is each, but goes on below a node only where visit says so.
func descend[Node any](node reflect.Value, visit func(*Node) (deeper bool)) {
	switch node.Kind() {
	case reflect.Pointer:
		if n, ok := reflect.TypeAssert[*Node](node); !ok || n != nil && visit(n) {
			descend(node.Elem(), visit)
		}
	case reflect.Slice:
		for _, element := range node.Seq2() {
			descend(element, visit)
		}
	case reflect.Struct:
		for field, value := range node.Fields() {
			if field.IsExported() {
				descend(value, visit)
			}
		}
	}
}

func namesIn(o *gojq.Object) (names []string) {
	for _, kv := range o.KeyVals {
		if name := strings.TrimPrefix(literal(kv.Key, kv.KeyString), "$"); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
