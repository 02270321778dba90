package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/coordinator"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipeline"
	"ksteady/internal/record"
	"ksteady/internal/render"
	"ksteady/internal/render/metrics"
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

// decodePolicy is the value of --on-decode-error.
type decodePolicy string

const (
	printRaw      decodePolicy = "raw"
	skipUndecoded decodePolicy = "skip"
	failUndecoded decodePolicy = "fail"
)

// maxUndecodedNamed is how many records are named on stderr without -v.
const maxUndecodedNamed = 100

// decoding is the flags and the state of consume's decoding.
type decoding struct {
	schemaFlags
	which  decodeParts
	policy decodePolicy
	types  format.Converter

	console   *render.Console
	undecoded atomic.Int64
	lastHint  string
}

func (d *decoding) register(cmd *cobra.Command) {
	d.policy = printRaw
	choice(cmd, cmd.Flags(), &d.which, "decode", "", "print as JSON, by the registry's schemas, or what Kafka's own topics mean", decodeValue, decodeKey, decodeBoth)
	choice(cmd, cmd.Flags(), &d.policy, "on-decode-error", "", "what to do with a record that cannot be decoded", printRaw, skipUndecoded, failUndecoded)
	registerTypes(cmd, &d.types)
	d.schemaFlags.register(cmd, "FILE", "for a topic with no registry, decode values with this .avsc, .proto or .desc file")
}

func (d *decoding) bySchema() bool { return d.which != "" || d.hasFile() }

func (a *app) checkDecoding(cmd *cobra.Command, o *consumeOptions) error {
	d, framed := &o.decoding, false
	for _, part := range d.parts() {
		if part.ref.InRegistry() {
			return hint.With(fmt.Errorf("consume takes only a file in --%s-schema", part.name), "a record names its own schema in the registry: write --decode %s", part.name)
		}
		framed = framed || d.which.includes(part) && part.ref.File == ""
	}
	if err := needs(cmd, d.bySchema() || d.types.Converts(), "--decode, a schema or a type", "on-decode-error"); err != nil {
		return err
	}
	err := d.check(cmd)
	if err != nil || !framed || !o.regex && !slices.ContainsFunc(o.topics, func(topic string) bool { return !coordinator.Owns(topic) }) {
		return err
	}
	if d.registry, err = a.registryConfig(cmd); err != nil {
		return err
	}
	return d.needRegistry("decode")
}

// decodeWith makes selector decode what the flags ask for. A wait for the
// registry ends with stop.
func (a *app) decodeWith(stop context.Context, o *consumeOptions, cluster *client.Cluster, selector *pipeline.Selector) error {
	d := &o.decoding
	d.console = a.console
	asked := d.bySchema() || d.types.Converts()
	if asked {
		a.metrics.Records(metrics.Undecoded, d.undecoded.Load)
	} else if !o.pretty && (!o.prints() || !render.IsTerminal(a.stdout)) {
		return nil
	}
	schemas, err := a.schemaDecoder(d, cluster)
	suggest := func(*record.Record) {}
	if !asked && o.prints() && render.IsTerminal(a.stdout) {
		suggest = suggestDecoding(a.console)
	}
	selector.Decode = func(r *record.Record) (bool, error) {
		var err error
		switch {
		case (o.pretty || d.which != "") && coordinator.Owns(r.Topic):
			err = d.explain(r, o.pretty)
		case d.bySchema():
			if err = schemas.Decode(stop, r); !isRecordsFault(err) {
				return false, err
			}
		default:
			r.Documents = nil
			suggest(r)
		}
		if err = cmp.Or(err, d.types.Decode(r)); err != nil {
			return d.refuse(r, err)
		}
		return true, nil
	}
	return err
}

func isRecordsFault(err error) bool {
	_, bad := errors.AsType[*schema.DecodeError](err)
	return bad || err == nil
}

// explain decodes a record of a coordinator's topic. One that --pretty alone cannot
// explain is shown as it is.
func (d *decoding) explain(r *record.Record, pretty bool) error {
	wanted := func(part *partFlags, t record.Type) bool { return d.which.includes(part) || pretty && !t.Converts() }
	if err := coordinator.Decode(r, wanted(&d.key, d.types.Key), wanted(&d.value, d.types.Value)); d.which != "" {
		return err
	}
	return nil
}

func (a *app) schemaDecoder(d *decoding, cluster *client.Cluster) (*schema.Decoder, error) {
	registry, err := d.openRegistry(cluster)
	source := func(part *partFlags) schema.Source {
		if part.schema == nil && d.which.includes(part) {
			return schema.Source{Registry: registry}
		}
		return schema.Source{Local: part.schema}
	}
	decoder := &schema.Decoder{Key: source(&d.key), Value: source(&d.value), Strict: d.policy == failUndecoded}
	decoder.OnPartial = func(r *record.Record) {
		decoder.OnPartial = nil
		a.console.Alert(hint.With(fmt.Errorf("%s: fields that the schema does not know are left out, here and perhaps later", r.Place()),
			"check that the schema is as new as the records, and that it is the right message"))
	}
	return decoder, err
}

// suggestDecoding returns a function that tells once of records that have more to show.
func suggestDecoding(console *render.Console) func(*record.Record) {
	told := false
	return func(r *record.Record) {
		if !told && coordinator.Owns(r.Topic) {
			told = true
			console.Note("hint: --pretty or --decode both shows what these records mean")
		}
		if key, value := schema.LooksFramed(r); !told && (key || value) {
			parts := decodeBoth
			if !key {
				parts = decodeValue
			} else if !value {
				parts = decodeKey
			}
			told = true
			console.Note(fmt.Sprintf("hint: these records seem to have a schema; --decode %s --registry URL prints them as JSON", parts))
		}
	}
}

// refuse reports a record that cannot be decoded, and applies the policy to it.
func (d *decoding) refuse(r *record.Record, bad error) (keep bool, err error) {
	fix := hint.Of(bad)
	if unframed, ok := errors.AsType[*schema.DecodeError](bad); ok && errors.Is(bad, schema.ErrNoFrame) {
		fix = fmt.Sprintf("--decode is for what a registry's serializer wrote; other Avro or Protobuf needs --%s-schema FILE", unframed.Part)
	}
	err = fmt.Errorf("%s: %v", r.Place(), bad) //nolint:errorlint // a hint is given once
	if fix != "" && fix != d.lastHint {
		err, d.lastHint = hint.With(err, "%s", fix), fix
	}
	if d.policy == failUndecoded {
		return false, codedError{err, exitIncomplete}
	}
	if d.undecoded.Add(1) <= maxUndecodedNamed {
		d.console.Warn(err)
	} else {
		d.console.Detail(err.Error())
	}
	return d.policy == printRaw, nil
}

// conclude turns undecoded records into the error of the run, after showing
// what ended it early, if anything did.
func (d *decoding) conclude(cause error) error {
	if d.undecoded.Load() == 0 {
		return cause
	}
	fate := "left raw"
	if d.policy == skipUndecoded {
		fate = "skipped"
	}
	err := fmt.Errorf("%s not decoded, and %s", render.Count(d.undecoded.Load(), "record"), fate)
	if d.undecoded.Load() > maxUndecodedNamed {
		err = hint.With(err, "the first %d are named above, and -v names them all", maxUndecodedNamed)
	}
	if isFailure(cause) {
		d.console.Error(cause)
	}
	return codedError{err, exitIncomplete}
}
