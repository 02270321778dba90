package schema

import (
	"cmp"
	"errors"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// violation reduces the validator's tree of findings about document to one line
// that names a field. The deepest is taken: among alternatives, it belongs to
// the one that the document came closest to.
func violation(err error, document any) error {
	root, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	found := findings(root)
	best := slices.MinFunc(found, func(a, b *jsonschema.ValidationError) int {
		return cmp.Or(
			cmp.Compare(len(b.InstanceLocation), len(a.InstanceLocation)),
			slices.Compare(a.InstanceLocation, b.InstanceLocation),
			cmp.Compare(vagueness(a), vagueness(b)),
		)
	})
	return atLocation(document, best.InstanceLocation, errors.New(clip(explain(best, found), 200)))
}

// findings returns the errors under e that do more than gather others.
func findings(e *jsonschema.ValidationError) (found []*jsonschema.ValidationError) {
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf, *kind.AnyOf, *kind.OneOf:
		for _, cause := range e.Causes {
			found = append(found, findings(cause)...)
		}
	}
	if found == nil {
		return []*jsonschema.ValidationError{e}
	}
	return found
}

// vagueness puts a wrong type last, since it marks an alternative that was not meant.
func vagueness(e *jsonschema.ValidationError) int {
	if _, ok := e.ErrorKind.(*kind.Type); ok {
		return 1
	}
	return 0
}

// explain words e, one of all. It words bounds itself, as the library would round them.
func explain(e *jsonschema.ValidationError, all []*jsonschema.ValidationError) string {
	bound := func(relation string, want, got *big.Rat) string {
		return "expected " + relation + " " + allDigits(want) + ", found " + allDigits(got)
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Minimum:
		return bound("at least", k.Want, k.Got)
	case *kind.Maximum:
		return bound("at most", k.Want, k.Got)
	case *kind.ExclusiveMinimum:
		return bound("more than", k.Want, k.Got)
	case *kind.ExclusiveMaximum:
		return bound("less than", k.Want, k.Got)
	case *kind.MultipleOf:
		return bound("a multiple of", k.Want, k.Got)
	case *kind.Type:
		var want []string
		for _, other := range all {
			if t, ok := other.ErrorKind.(*kind.Type); ok && slices.Equal(other.InstanceLocation, e.InstanceLocation) {
				want = append(want, t.Want...)
			}
		}
		slices.Sort(want)
		return "expected " + strings.Join(slices.Compact(want), " or ") + ", found " + k.Got
	}
	return e.ErrorKind.LocalizedString(message.NewPrinter(language.English))
}

func allDigits(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

// atLocation returns err as a fault of the part of v that steps lead to.
func atLocation(v any, steps []string, err error) error {
	if len(steps) == 0 {
		return err
	}
	items, _ := v.([]any)
	if i, notIndex := strconv.Atoi(steps[0]); notIndex == nil && i >= 0 && i < len(items) {
		return inItem(i, atLocation(items[i], steps[1:], err))
	}
	members, _ := v.(map[string]any)
	return inField(steps[0], atLocation(members[steps[0]], steps[1:], err))
}
