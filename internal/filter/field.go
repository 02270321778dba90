package filter

import (
	"errors"

	"ksteady/internal/format"
	"ksteady/internal/hint"
)

// ParseField reads a path that stands alone.
func ParseField(path string) (*format.Field, error) {
	names, err := parsePath(path)
	if err != nil {
		return nil, hint.With(errors.New("it is not a path"), "%s", hint.Of(err))
	}
	return format.NewField(names...), nil
}
