package cmd

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"ksteady/internal/coordinator"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/record"
	"ksteady/internal/render"
	"ksteady/internal/schema"
)

// decodeParts is the value of --decode.
type decodeParts string

const (
	decodeValue decodeParts = "value"
	decodeKey   decodeParts = "key"
	decodeBoth  decodeParts = "both"
)

func (d decodeParts) includes(part *partFlags) bool { return d == decodeBoth || string(d) == part.name }

// decoding is the flags that say what to decode.
type decoding struct {
	schemaFlags
	which  decodeParts
	policy stage.Policy
	types  format.Converter
	// keepsBytes is true where only filters see what is decoded, so that it cannot lose anything.
	keepsBytes bool
	// fromArchive is true where the schemas of an archive come before any registry.
	fromArchive bool
}

func (d *decoding) register(cmd *cobra.Command) {
	d.policy = stage.LeaveRaw
	choice(cmd, cmd.Flags(), &d.which, "decode", "", "print as JSON, by the registry's schemas, or what Kafka's own topics mean", decodeValue, decodeKey, decodeBoth)
	choice(cmd, cmd.Flags(), &d.policy, "on-decode-error", "", "what to do with a record that cannot be decoded", stage.LeaveRaw, stage.Skip, stage.Fail)
	registerTypes(cmd, &d.types)
	d.schemaFlags.register(cmd, "FILE", "for a topic with no registry, decode values with this .avsc, .proto or .desc file")
}

func (d *decoding) asked() bool { return d.bySchema() || d.types.Converts() }

func (d *decoding) bySchema() bool { return d.which != "" || d.hasFile() }

func (a *app) checkDecoding(cmd *cobra.Command, o *consumeOptions) error {
	d, framed := &o.decoding, false
	for _, part := range d.parts() {
		if part.ref.InRegistry() {
			return hint.With(fmt.Errorf("%s takes only a file in --%s-schema", cmd.Name(), part.name), "a record names its own schema in the registry: write --decode %s", part.name)
		}
		framed = framed || d.which.includes(part) && part.ref.File == ""
	}
	if err := needs(cmd, d.asked(), "--decode, a schema or a type", "on-decode-error"); err != nil {
		return err
	}
	err := d.check(cmd)
	if err != nil || !framed || !o.regex && !slices.ContainsFunc(o.topics, func(topic string) bool { return !coordinator.Owns(topic) }) {
		return err
	}
	if d.registry, err = a.registryConfig(cmd); err != nil || o.archive.location != "" {
		d.fromArchive = !cmd.Flags().Changed("registry")
		return err
	}
	return d.needRegistry("decode")
}

// decodeStages returns those that decode what the flags ask for, and on a screen suggest what else could be.
func (a *app) decodeStages(d *decoding, retry schema.Retry, pretty, onScreen bool) (stages []pipe.Stage, err error) {
	decode := &stage.Decode{
		Types: d.types, Policy: d.policy,
		ExplainKey: d.which.includes(&d.key) || pretty && !d.types.Key.Converts(), ExplainValue: d.which.includes(&d.value) || pretty && !d.types.Value.Converts(),
	}
	if d.bySchema() {
		decode.Schemas, err = a.schemaDecoder(d, retry)
	}
	if d.asked() || pretty {
		stages = append(stages, decode.Apply)
	}
	if !d.asked() && onScreen {
		stages = append(stages, suggestDecoding(a.console, pretty))
	}
	return stages, err
}

func (a *app) schemaDecoder(d *decoding, retry schema.Retry) (*schema.Decoder, error) {
	registry, err := d.openRegistry(retry)
	source := func(part *partFlags) schema.Source {
		if part.schema == nil && d.which.includes(part) {
			return schema.Source{Registry: registry}
		}
		return schema.Source{Local: part.schema}
	}
	return &schema.Decoder{Key: source(&d.key), Value: source(&d.value), AllowPartial: d.keepsBytes || a.moving.waives(waiveUnknownFields)}, err
}

// suggestDecoding returns a stage that tells once of records that have more to show.
func suggestDecoding(console *render.Console, pretty bool) pipe.Stage {
	told := false
	return stage.Each(func(_ context.Context, e *record.Entry) error {
		if !told && !pretty && coordinator.Owns(e.Topic) {
			told = true
			console.Note("hint: --pretty or --decode both shows what these records mean")
		}
		if key, value := schema.LooksFramed(&e.Record); !told && !coordinator.Owns(e.Topic) && (key || value) {
			parts := decodeBoth
			if !key {
				parts = decodeValue
			} else if !value {
				parts = decodeKey
			}
			told = true
			console.Note(fmt.Sprintf("hint: these records seem to have a schema; --decode %s --registry URL prints them as JSON", parts))
		}
		return nil
	})
}
