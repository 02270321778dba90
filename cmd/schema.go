package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"ksteady/internal/config/registry"
	"ksteady/internal/hint"
	"ksteady/internal/schema"
)

// schemaFlags are the flags about schemas that produce and consume share.
type schemaFlags struct {
	key, value partFlags
	imports    []string
	// registry has no URLs where none is set.
	registry schema.Config
	// unusable is a fault in the settings of a registry that may not be needed.
	unusable error
}

// partFlags name the schema of the key or of the value.
type partFlags struct {
	name    string
	ref     schema.Ref
	message string
	// schema is set by check for a file, and once it is fetched otherwise.
	schema *schema.Schema
}

func (s *schemaFlags) parts() []*partFlags { return []*partFlags{&s.value, &s.key} }

func (s *schemaFlags) hasFile() bool { return s.value.ref.File != "" || s.key.ref.File != "" }

const aSchemaFile = "a file in --value-schema or --key-schema"

// register adds the flags. Usage describes --value-schema, and kind is its argument.
func (s *schemaFlags) register(cmd *cobra.Command, kind, usage string) {
	s.key.name, s.value.name = "key", "value"
	f := cmd.Flags()
	f.String("registry", "", "the Schema Registry's `URL`, or several with commas (schema.registry.url)")
	f.Var(parsed(&s.value.ref, kind, schema.ParseRef), "value-schema", usage)
	f.Var(parsed(&s.key.ref, kind, schema.ParseRef), "key-schema", "as --value-schema, for keys")
	f.StringVar(&s.value.message, "value-message", "", "the `NAME` of the Protobuf message in --value-schema (default its first)")
	f.StringVar(&s.key.message, "key-message", "", "as --value-message, the `NAME` for --key-schema")
	f.StringArrayVar(&s.imports, "schema-import", nil, "the `PATH` of a folder that .proto imports start from, or of an .avsc file that defines types; may be repeated")
}

// check reads the schemas that are files.
func (s *schemaFlags) check(cmd *cobra.Command) error {
	err := cmp.Or(
		notEmpty(cmd, "registry", "value-message", "key-message"),
		needs(cmd, s.value.ref != schema.Ref{}, "--value-schema", "value-message"),
		needs(cmd, s.key.ref != schema.Ref{}, "--key-schema", "key-message"),
		needs(cmd, s.hasFile(), aSchemaFile, "schema-import"),
	)
	if err != nil {
		return err
	}
	for _, path := range s.imports {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("cannot use --schema-import %s: %w", path, errors.Unwrap(err))
		}
	}
	for _, part := range s.parts() {
		if part.ref.File == "" {
			continue
		}
		if err := part.adopt(schema.Load(part.ref.File, s.imports)); err != nil {
			return err
		}
	}
	return nil
}

// adopt makes the chosen message of s the part's schema, unless there is an error.
func (p *partFlags) adopt(s *schema.Schema, err error) error {
	if err == nil {
		p.schema, err = s.WithMessage(p.message)
	}
	return err
}

// needRegistry refuses a flag that cannot work without a registry.
func (s *schemaFlags) needRegistry(flag string) error {
	if s.registry.Named() {
		return nil
	}
	return hint.With(fmt.Errorf("--%s needs a Schema Registry", flag),
		"name it with --registry URL or schema.registry.url; for a topic that has none, give --value-schema an .avsc, .proto or .desc file")
}

// openRegistry returns nil where no registry is set.
func (s *schemaFlags) openRegistry(retry schema.Retry) (*schema.Registry, error) {
	if !s.registry.Named() {
		return nil, nil
	}
	return schema.NewRegistry(s.registry, retry)
}

func (a *app) registryConfig(cmd *cobra.Command) (schema.Config, error) {
	override := registry.Override{Flag: "--registry", Addresses: cmd.Flag("registry").Value.String()}
	return registry.Config(a.connection.settings, override, a.console.Warn)
}
