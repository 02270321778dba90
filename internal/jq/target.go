package jq

import "slices"

// target is a field or a header that a filter which changes something names.
type target struct {
	place
	use use
	// optional is true where the filter does not rely on it to be there, and conditional
	// where only some records may get as far as that part of the filter.
	optional, conditional bool
}

// use is what a filter does with a target.
type use uint8

const (
	// read leaves it as it is, and so does leadsOn, which is for a field on the way to one that is set.
	read use = iota
	leadsOn
	// computed sets it to what may be made of other fields, and updated to what is made of itself.
	computed
	updated
	// hidden deletes it, or sets it to a string, a number or null.
	hidden
)

func (t target) changes() bool { return t.use >= computed }

func (t target) isInValue() bool { return t.isUnknown() || t.within(valuePlace) }

// covers reports whether nothing of a field is left as it was.
func (t target) covers(field place) bool {
	return t.changes() && t.leadsTo(field) && (t.use != updated || t.isUnknown() || len(field) == len(t.place))
}

// mayMean returns how like the target a field is, given that of their names. It holds a scalar, or else an object or array.
func (t target) mayMean(field place, like likeness, scalar bool) likeness {
	if t.endsWith(toHeader) != field.endsWith(toHeader) {
		return unlike
	}
	switch masks := t.use >= updated && (t.use == hidden || !t.optional); {
	case like >= misspelt:
	case !masks, (like == shortSlip || like == sameCore) && !scalar, like == shortSlip && !t.optional:
		return unlike
	}
	return like
}

func (t target) equal(other target) bool {
	return slices.Equal(t.place, other.place) && t.use == other.use && t.optional == other.optional && t.conditional == other.conditional
}
