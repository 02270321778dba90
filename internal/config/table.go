package config

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"ksteady/internal/hint"
)

// row is one setting, under all of its spellings.
type row struct {
	names  []string
	traits traits
	// set is nil for a key that is harmless to skip.
	set func(*Settings, value) error
}

// traits say how a row's text is read and whether it may be shown.
type traits uint8

const (
	// hidden values are never printed.
	hidden traits = 1 << iota
	// exact values keep their quotes and spaces.
	exact
	// literal rows have a first name that only librdkafka has, and its files
	// have no escapes.
	literal
	// emptyCounts where an empty value is not the default.
	emptyCounts
	// deferred rows report a value that cannot be used through Settings.Fault.
	deferred
	// public values hold no secret, whatever they look like.
	public
	// cumulative rows are given every value in rising precedence, and not just the last.
	cumulative
)

// field is a row that parses its value into the field that target returns.
// Spaces separate its names.
func field[T any](names string, t traits, parse parser[T], target func(*Settings) *T) row {
	return row{strings.Fields(names), t, func(s *Settings, v value) (err error) {
		*target(s), err = parse(v)
		return err
	}}
}

// check is a row that sets nothing, and accepts the values that describe what
// happens anyway.
func check[T any](names string, parse parser[T]) row {
	return field(names, 0, parse, func(*Settings) *T { return new(T) })
}

// classRows returns rows for properties that name a Java class, which is judged where it would run.
func classRows(names ...string) (rows []row) {
	for _, name := range names {
		rows = append(rows, row{[]string{name}, 0, func(s *Settings, v value) error {
			s.classes[name] = v.text
			return nil
		}})
	}
	return rows
}

// refused returns rows for security keys that cannot be honoured.
func refused(names, fix string) (rows []row) {
	for name := range strings.FieldsSeq(names) {
		rows = append(rows, row{[]string{name}, hidden, func(*Settings, value) error { return unhonoured(fix) }})
	}
	return rows
}

func unhonoured(fix string) error {
	return hint.With(errors.New("ksteady cannot honour this"), "%s", fix)
}

func skipped(names string) []row { return []row{{names: strings.Fields(names)}} }

// table is built on first use, so that a run with no properties never pays.
var table = sync.OnceValue(func() map[string]*row {
	rows := slices.Concat(clientRows(), producerRows(), consumerRows(), brokerTLSRows(), saslRows(), jvmRows(), registryRows(), serializerRows(), skipped(harmless))
	byName := make(map[string]*row)
	for i, r := range rows {
		for _, name := range r.names {
			if byName[name] != nil {
				panic("two rows are named " + name)
			}
			byName[name] = &rows[i]
		}
	}
	return byName
})

// lookup returns the row of a key, or nil.
func lookup(key string) *row {
	if strings.HasPrefix(key, "config.providers.") {
		key = "config.providers"
	}
	if r := table()[key]; r != nil {
		return r
	}
	// kcat writes librdkafka's per-topic properties so.
	return table()[strings.TrimPrefix(key, "topic.")]
}

// Keys returns every key that is known, in order.
func Keys() []string { return slices.Sorted(maps.Keys(table())) }

// namesFile reports whether a key's value is a path.
func namesFile(key string) bool {
	return slices.Contains([]string{"location", "file", "keytab", "ccache"}, className(key)) || key == loginFileKey || key == krb5ConfKey
}
