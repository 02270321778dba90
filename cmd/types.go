package cmd

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"ksteady/internal/format"
	"ksteady/internal/record"
	"ksteady/internal/schema"
)

// registerTypes adds the flags that say how text stands for bytes.
func registerTypes(cmd *cobra.Command, types *format.Converter) {
	types.Key, types.Value = record.String, record.String
	choice(cmd, cmd.Flags(), &types.Key, "key-type", "", "what keys are, with numbers as Java's serializers write them", record.Types...)
	choice(cmd, cmd.Flags(), &types.Value, "value-type", "", "what values are", record.Types...)
}

// checkTypes refuses a type for a part that has a schema. JSON agrees with any schema.
func checkTypes(types *format.Converter, s *schemaFlags, hasSchema func(*partFlags) bool) error {
	for part, t := range map[*partFlags]record.Type{&s.key: types.Key, &s.value: types.Value} {
		if t.Converts() && t != record.JSON && hasSchema(part) {
			return fmt.Errorf("--%s-type %s cannot be used with a schema for the %[1]s", part.name, t)
		}
	}
	return nil
}

// keyBytes returns what a key from the command line stands for.
func keyBytes(t record.Type, text []byte) ([]byte, error) {
	data, err := format.AppendBytes(t, []byte{}, text)
	if err != nil {
		return nil, fmt.Errorf("--key does not fit --key-type: %w", err)
	}
	return data, nil
}

// printedKey returns a key from the command line as consume prints it.
func printedKey(t record.Type, text []byte) ([]byte, error) {
	data, err := keyBytes(t, text)
	if err != nil {
		return nil, err
	}
	return format.AppendText(t, []byte{}, data)
}

// seesKeys reports whether more than --key looks at keys, and readsKeys whether they are then turned into text.
func (o *copyOptions) seesKeys() bool  { return o.jq != nil || len(o.filter.Texts) > 0 }
func (o *copyOptions) readsKeys() bool { return o.seesKeys() && o.keyType.Converts() }

// encodeKeys makes the keys of the filter those that the filter will see.
func (o *copyOptions) encodeKeys() (err error) {
	convert := keyBytes
	if o.readsKeys() {
		convert = printedKey
	}
	for i := 0; i < len(o.filter.Keys) && err == nil; i++ {
		o.filter.Keys[i], err = convert(o.keyType, o.filter.Keys[i])
	}
	return err
}

func (o *produceOptions) checkTypes() error {
	if o.route.Key != nil && o.schemas.key.ref == (schema.Ref{}) {
		if _, err := printedKey(o.types.Key, o.route.Key); err != nil {
			return err
		}
	}
	return checkTypes(&o.types, &o.schemas, func(part *partFlags) bool { return part.ref != schema.Ref{} })
}

// checkTypes also makes the keys of the filter those that the filter will see.
func (o *consumeOptions) checkTypes() error {
	d := &o.decoding
	for _, key := range slices.Clone(o.filter.Keys) {
		printed, err := printedKey(d.types.Key, key)
		if err != nil {
			return err
		}
		if !bytes.Equal(printed, key) {
			o.filter.Keys = append(o.filter.Keys, printed)
		}
	}
	return checkTypes(&d.types, &d.schemaFlags, func(part *partFlags) bool { return part.ref.File != "" || d.which.includes(part) })
}
