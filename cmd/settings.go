package cmd

import (
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"strconv"
	"strings"

	"ksteady/internal/client/produce"
	"ksteady/internal/filter"
	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/schema"
)

// The names and values of settings are stored, so they must stay as they are.

const jqSetting = "jq filter"

func when(holds bool, value string) string {
	if holds {
		return value
	}
	return ""
}

// settingsOf joins the parts, and leaves out what is empty.
func settingsOf(f *filter.Filter, parts ...pipe.Settings) pipe.Settings {
	all := pipe.Settings{"filter": strings.Join(f.Terms(), " and ")}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

// settings knows a schema file by its content, and one in a registry by how it is named.
func (s *schemaFlags) settings() pipe.Settings {
	settings := make(pipe.Settings)
	for _, part := range s.parts() {
		settings[part.name+" schema"], settings[part.name+" message"] = when(part.ref != schema.Ref{}, part.ref.String()), part.message
		if content, err := os.ReadFile(part.ref.File); err == nil {
			settings[part.name+" schema"] = fmt.Sprintf("a file with the checksum %08x", crc32.ChecksumIEEE(content))
		}
	}
	return settings
}

func typeSettings(types format.Converter) pipe.Settings {
	return pipe.Settings{"key type": when(types.Key.Converts(), string(types.Key)), "value type": when(types.Value.Converts(), string(types.Value))}
}

func (w *writing) settings(byKey bool) pipe.Settings {
	placement := string(w.producer.Partitioner)
	if p := w.producer.Partition; p != nil {
		placement = fmt.Sprint("partition ", *p)
	} else if !byKey {
		placement = "as in the source"
	}
	return pipe.Settings{"placement": when(placement != string(produce.Murmur2), placement), "timestamp": when(w.timestamp == timestampNow, "now")}
}

// describe must be called before a schema is registered. The value of a header may name the run.
func (o *produceOptions) describe() pipe.Settings {
	var headers []string
	for _, h := range o.route.Headers {
		headers = append(headers, strconv.Quote(h.Key))
	}
	in := o.input.Format
	return settingsOf(&o.filter, o.settings(!o.route.KeepPartition), o.schemas.settings(), typeSettings(o.types), o.csvSettings(), pipe.Settings{
		"key delimiter": when(in.KeyDelimiter != nil, strconv.Quote(string(in.KeyDelimiter))), "key": when(o.route.Key != nil, strconv.Quote(string(o.route.Key))),
		jqSetting: o.jq.String(), "empty value": when(in.EmptyIsNull, "a tombstone"), "list of added headers": strings.Join(headers, ", "),
	})
}

// describe leaves the text of a command out, since mending that is how a failed job goes on.
func (o *copyOptions) describe() pipe.Settings {
	translates := len(o.sourceRegistry.URLs) > 0 && len(o.targetRegistry.URLs) > 0 && !o.sourceRegistry.Shares(o.targetRegistry)
	return settingsOf(&o.filter, o.settings(o.repartition), pipe.Settings{
		jqSetting: o.jq.String(), "key type": when(o.readsKeys(), string(o.keyType)),
		"decoding": string(o.decode), "command": when(o.exec != "", "given"), "translation of schema IDs": when(translates, "between two registries"),
	})
}

// describe leaves out what the layout of the file says.
func (o *consumeOptions) describe() pipe.Settings {
	return settingsOf(&o.filter, o.decoding.settings(), pipe.Settings{jqSetting: o.jq.String(), "isolation": when(o.consumer.Uncommitted, "uncommitted")})
}
