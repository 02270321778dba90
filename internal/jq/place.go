package jq

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ksteady/internal/format"
)

// step leads from a value to some of its children.
type step struct {
	kind stepKind
	name string
}

type stepKind uint8

const (
	// toField leads to the member of an object that has the step's name.
	toField stepKind = iota
	// toHeader leads to the header of that name.
	toHeader
	// toEach leads to every element or member, and toEntry to every member as with_entries shows it.
	toEach
	toEntry
	// toUnknown leads to where the filter's text does not say. It is only ever the first step.
	toUnknown
)

// place is a way from the envelope.
type place []step

var (
	unknownPlace = place{{kind: toUnknown}}
	eachHeader   = place{{name: "headers"}, {kind: toEach}}
)

func (p place) last() step { return p[len(p)-1] }

func (p place) startsWith(kind stepKind) bool { return len(p) > 0 && p[0].kind == kind }

func (p place) endsWith(kind stepKind) bool { return len(p) > 0 && p.last().kind == kind }

func (p place) within(outer place) bool {
	return len(outer) <= len(p) && slices.Equal(p[:len(outer)], outer)
}

// then keeps only the last step of a way that is not known, since the filter may have rebuilt what it leads through.
func (p place) then(s step) place {
	if p.startsWith(toUnknown) || p.endsWith(toEntry) {
		if p = unknownPlace; s.kind != toField {
			return p
		}
	}
	return append(slices.Clip(p), s)
}

// in reports whether the place exists in v.
func (p place) in(v format.Value) bool {
	if len(p) == 0 {
		return true
	}
	switch object, _ := v.(format.Object); p[0].kind {
	case toField:
		member, found := object[p[0].name]
		return found && p[1:].in(member)
	case toHeader:
		return anyChild(object["headers"], func(h format.Value) bool { return h.(format.Object)["key"] == p[0].name })
	case toUnknown:
		text, _ := v.(string) // which fromjson may open
		return p[1:].in(v) || strings.Contains(text, `"`+p.last().name+`"`) || anyChild(v, p.in)
	}
	return anyChild(v, p[1:].in)
}

func anyChild(v format.Value, holds func(format.Value) bool) bool {
	elements, _ := v.([]format.Value)
	members, _ := v.(format.Object)
	for _, member := range members {
		if holds(member) {
			return true
		}
	}
	return slices.ContainsFunc(elements, holds)
}

// eachField visits the places of all fields in v, which is at p. They are valid only during the call.
func (p place) eachField(v format.Value, visit func(place)) {
	switch v := v.(type) {
	case format.Object:
		for name, member := range v {
			field := append(p, step{name: name})
			visit(field)
			field.eachField(member, visit)
		}
	case []format.Value:
		for _, element := range v {
			append(p, step{kind: toEach}).eachField(element, visit)
		}
	}
}

var bareName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (p place) String() string {
	var path strings.Builder
	for _, s := range p {
		switch {
		case s.kind == toUnknown:
			return "a field " + strconv.Quote(p.last().name)
		case s.kind == toHeader:
			return "the header " + strconv.Quote(s.name)
		case s.kind != toField:
			path.WriteString("[]")
		case bareName.MatchString(s.name):
			path.WriteString("." + s.name)
		default:
			path.WriteString("." + strconv.Quote(s.name))
		}
	}
	return path.String()
}
