package cmd

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/hint"
	"ksteady/internal/schema"
)

// jsonGrowth is how many times the topic's limit a record may be as JSON.
const jsonGrowth = 6

const encodeUsage = "encode values from JSON with this ID, SUBJECT[:VERSION], 'latest' (of TOPIC-value), or .avsc, .proto or .desc file"

func (a *app) checkEncoding(cmd *cobra.Command, o *produceOptions) error {
	s := &o.schemas
	if err := s.check(cmd); err != nil {
		return err
	}
	if named := s.key.ref.InRegistry() || s.value.ref.InRegistry() || o.register; named || o.envelopes {
		switch cfg, err := a.registryConfig(cmd); {
		case err == nil:
			s.registry = cfg
		case named || cmd.Flags().Changed("registry"):
			return err
		default:
			s.unusable = err
		}
	}
	for _, part := range s.parts() {
		if part.schema != nil {
			if err := part.schema.CheckEncoding(); err != nil {
				return err
			}
		}
		if !part.ref.InRegistry() {
			continue
		}
		if isFile(part.ref.Subject) && len(s.registry.URLs) == 0 {
			return hint.With(fmt.Errorf("the name of %s does not say what kind of schema it holds", part.ref.Subject), "end it in .avsc, .proto, .desc or .json")
		}
		if err := s.needRegistry(part.name + "-schema"); err != nil {
			return err
		}
		if part.ref.ID == 0 && part.ref.Subject == "" {
			if o.topicFromInput {
				return hint.With(fmt.Errorf("--%s-schema names no subject, and there is no TOPIC to take it from", part.name), "write SUBJECT:latest")
			}
			part.ref.Subject = o.producer.Topic + "-" + part.name
		}
	}
	if err := o.checkRegister(cmd); err != nil {
		return err
	}
	if err := needs(cmd, o.envelopes || o.input.Format.KeyDelimiter != nil || o.route.Key != nil || o.keyPath != "" || o.jq != nil, "keys, from -K, -k, --key-field, --jq or -J", "key-schema", "key-type"); err != nil {
		return err
	}
	if s.hasFile() && !o.register && !s.key.ref.InRegistry() && !s.value.ref.InRegistry() && cmd.Flags().Changed("registry") {
		return hint.With(errors.New("records that are encoded with a file get no schema ID, whatever --registry says"),
			"add --register, or name the schema's subject; leave out --registry to send them without an ID")
	}
	o.resend = append(o.resend, s.registryArgs(cmd)...)
	return nil
}

// registryArgs returns --registry as it was given, without credentials.
func (s *schemaFlags) registryArgs(cmd *cobra.Command) []string {
	if len(s.registry.URLs) == 0 || !cmd.Flags().Changed("registry") {
		return nil
	}
	var urls []string
	for _, u := range s.registry.URLs {
		urls = append(urls, withPlaceholders(u))
	}
	return []string{"--registry", strings.Join(urls, ",")}
}

// withPlaceholders returns an address that shows where its credentials have to be put back.
func withPlaceholders(u *url.URL) string {
	if u.User == nil {
		return schema.Public(u)
	}
	return strings.Replace(schema.Public(u), "://", "://USER:PASSWORD@", 1)
}

// encoder fetches and registers the schemas that the flags name.
func (a *app) encoder(o *produceOptions, cluster *client.Cluster) (*schema.Encoder, error) {
	s := &o.schemas
	registry, err := s.openRegistry(cluster.RetryService)
	for _, part := range s.parts() {
		if err == nil {
			err = a.fetchSchema(registry, o.producer.Topic, part)
		}
	}
	if err == nil {
		err = a.registerSchemas(o, cluster, registry)
	}
	o.resend = append(o.resend, s.pinned()...)
	return &schema.Encoder{Key: s.key.schema, Value: s.value.schema, Registry: registry, Unusable: s.unusable}, err
}

func (a *app) fetchSchema(registry *schema.Registry, topic string, part *partFlags) error {
	if !part.ref.InRegistry() {
		return nil
	}
	if err := part.adopt(registry.Lookup(a.signals.Stop, part.ref, topic, part.name)); err != nil {
		return err
	}
	return part.schema.CheckEncoding()
}

// pinned returns the flags that name the same schemas again, even after a
// subject has gained a version. Saved records name their schemas themselves,
// but a saved input that the user repairs does not.
func (s *schemaFlags) pinned() (args []string) {
	for _, part := range s.parts() {
		if part.schema != nil {
			args = append(args, "--"+part.name+"-schema", part.schema.Ref().String())
		}
		if part.message != "" {
			args = append(args, "--"+part.name+"-message", part.message)
		}
	}
	if s.hasFile() {
		for _, path := range s.imports {
			args = append(args, "--schema-import", path)
		}
	}
	return args
}
