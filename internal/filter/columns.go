package filter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ksteady/internal/format"
	"ksteady/internal/hint"
)

var listItem = regexp.MustCompile(`(?s)(?:^|,)((?:[^,\\]|\\.?)*)`)

// AppendColumns reads a list of attributes and of paths as a Condition has them.
func AppendColumns(columns format.Columns, list string) (format.Columns, error) {
	for _, item := range listItem.FindAllStringSubmatch(list, -1) {
		var path []string
		var err error
		name := strings.TrimSpace(item[1])
		switch {
		case name == "" || list[0] == ',':
			return nil, errors.New("a field has no name")
		case slices.Contains(columns.Names(), name):
			return nil, fmt.Errorf("%s is there twice", name)
		case slices.Contains(format.Attributes, format.Attribute(name)):
		case name[0] == '@':
			return nil, hint.With(fmt.Errorf("%s is none of %v", name, format.Attributes), `a field of the value with that name is \%s`, name)
		default:
			if path, err = parsePath(name); err != nil {
				return nil, hint.With(fmt.Errorf("%s is not a path", name), "%s", hint.Of(err))
			}
		}
		columns = append(columns, format.NewColumn(name, path...))
	}
	return columns, nil
}
