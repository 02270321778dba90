package jq

import (
	"encoding/json"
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
	valuePlace   = place{{name: "value"}}
	eachHeader   = place{{name: "headers"}, {kind: toEach}}
)

// anywhere is where the outputs of an expression are that is not followed.
func anywhere() []place { return []place{unknownPlace} }

func (p place) last() step { return p[len(p)-1] }

func (p place) isUnknown() bool { return len(p) > 0 && p[0].kind == toUnknown }

func (p place) endsWith(kind stepKind) bool { return len(p) > 0 && p.last().kind == kind }

func (p place) within(outer place) bool {
	return len(outer) <= len(p) && slices.Equal(p[:len(outer)], outer)
}

// then keeps only the last step of a way that is not known, since the filter may have rebuilt what it leads through.
func (p place) then(s step) place {
	if p.endsWith(toEntry) && s.kind == toEach { // to_entries has made a list of them
		return p
	} else if p.isUnknown() || p.endsWith(toEntry) {
		if p = unknownPlace; s.kind != toField {
			return p
		}
	}
	return append(slices.Clip(p), s)
}

// isOfRecord reports whether the place is that of a field or header which only some records have.
func (p place) isOfRecord() bool {
	switch {
	case !p.endsWith(toField):
		return p.endsWith(toHeader)
	case p.isUnknown(), p.within(eachHeader):
		part, detail, _ := strings.Cut(p.last().name, "_")
		return !slices.Contains(envelopeMembers, part) || !slices.Contains([]string{"", "base64", "type", "schema_id"}, detail)
	}
	return len(p) > 1 && (p[0].name == "key" || p[0].name == "value") || !isMember(p[0].name)
}

// leadsTo reports whether a field of a record is at the place, or inside what is.
func (p place) leadsTo(field place) bool {
	if p.isUnknown() {
		return slices.Contains(field[1:], p.last())
	}
	return len(p) <= len(field) && slices.EqualFunc(p, field[:len(p)], func(a, b step) bool { return a == b || a.kind == toEach })
}

// hasRoomIn reports whether a record has an object that could have had the field. A tombstone has none, nor has what is not JSON.
func (p place) hasRoomIn(envelope format.Object) bool {
	switch p[0].kind {
	case toHeader:
		return true
	case toUnknown:
		text, _ := envelope["value"].(string)
		return hasChildren(envelope["value"]) || strings.HasPrefix(text, "{") && json.Valid([]byte(text))
	}
	return p[1:].endsShortIn(envelope[p[0].name])
}

func (p place) endsShortIn(v format.Value) bool {
	if len(p) == 0 || !hasChildren(v) {
		return false
	} else if p[0].kind != toField {
		return anyChild(v, p[1:].endsShortIn)
	}
	object, _ := v.(format.Object)
	member, found := object[p[0].name]
	return !found || p[1:].endsShortIn(member)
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
		return anyChild(object["headers"], func(h format.Value) bool { return headerName(h) == p[0].name })
	case toUnknown:
		text, _ := v.(string) // which fromjson may open
		return p[1:].in(v) || strings.Contains(text, `"`+p.last().name+`"`) || anyChild(v, p.in)
	}
	return anyChild(v, p[1:].in)
}

// headerName is empty for a name that is not text.
func headerName(header format.Value) string {
	members, _ := header.(format.Object)
	name, _ := members["key"].(string)
	return name
}

func isScalar(v format.Value) bool {
	switch v.(type) {
	case format.Object, []format.Value:
		return false
	}
	return true
}

func hasChildren(v format.Value) bool {
	elements, _ := v.([]format.Value)
	members, _ := v.(format.Object)
	return len(elements)+len(members) > 0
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

func entriesOf(objects []place) (entries []place) {
	for _, p := range objects {
		entries = append(entries, append(slices.Clip(p), step{kind: toEntry}))
	}
	return entries
}

func distinct(places []place) (kept []place) {
	for _, p := range places {
		if !slices.ContainsFunc(kept, func(other place) bool { return slices.Equal(p, other) }) {
			kept = append(kept, p)
		}
	}
	return kept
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
