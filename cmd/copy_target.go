package cmd

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/config"
	"ksteady/internal/config/registry"
	"ksteady/internal/config/secret"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/schema"
)

// targetFlags are the flags that say how to reach the cluster that a copy writes to.
type targetFlags struct {
	brokers, profile, file, proxy string
	properties                    []string

	// connection is complete after configureTarget.
	connection
	// elsewhere is true where it is not made from the source's settings.
	elsewhere bool
}

func (t *targetFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&t.brokers, "to-brokers", "", "the target's bootstrap `ADDRESSES` (default the source's cluster and login)")
	f.StringVar(&t.profile, "to-profile", "", "as --profile, the `NAME` for the target")
	f.StringVar(&t.file, "to-config", "", "as -F, the `FILE` for the target")
	f.StringArrayVar(&t.properties, "to-property", nil, "as -X, a `KEY=VALUE` for the target; may be repeated")
	f.Var(forwards(&t.forwards), "to-connect-to", "as --connect-to, for the target; may be repeated")
	f.StringVar(&t.proxy, "to-proxy", "", "as --proxy, the `URL` for the target")
	f.String("registry", "", "the source's Schema Registry `URL` (schema.registry.url)")
	f.String("to-registry", "", "the target's Schema Registry `URL`; with both, schema IDs are translated")
	completeFlag(cmd, "to-profile", completeProfiles)
}

// separate reports whether the target needs a connection of its own.
func (t *targetFlags) separate() bool {
	return t.elsewhere || len(t.properties)+len(t.forwards) > 0 || t.proxy != ""
}

// configureTarget takes nothing from the source's flags, its file or the environment
// once the target names its own brokers, so that no login, forward or proxy
// is used for another cluster. KSTEADY_READ_ONLY alone holds for both.
func (a *app) configureTarget(cmd *cobra.Command, t *targetFlags, defaults client.Config) error {
	if err := cmp.Or(atMostOne(cmd, "to-config", "to-profile"), notEmpty(cmd, "to-brokers", "to-config", "to-profile", "to-proxy", "registry", "to-registry")); err != nil {
		return err
	}
	props, err := t.gather()
	if err != nil {
		return err
	}
	if t.elsewhere = t.file+t.profile != "" || slices.ContainsFunc(props, namesBrokers); !t.separate() {
		t.connection = a.connection.connection
		return nil
	}
	var switches config.Switches
	if !t.elsewhere {
		source, _, err := a.connection.sources.gather(cmd)
		if err != nil {
			return err
		}
		for i := range props {
			props[i].Layer = config.FlagLayer
		}
		props, switches = append(source, props...), a.connection.sources.switches(cmd)
		t.forwards = slices.Concat(a.connection.forwards, t.forwards)
	} else {
		props = append(props, config.ReadOnlyVariables(config.Environment(os.Environ()))...)
	}
	t.config = defaults
	a.connection.config.Role, t.config.Role = event.Source, event.Target
	if err = a.resolve(cmd, &t.connection, props, switches); err == nil && t.elsewhere && !t.namesBrokers() {
		err = hint.With(errors.New("its settings name no brokers"), "add bootstrap.servers to them, or give {brokers}")
	}
	return t.config.Blame(err)
}

func (t *targetFlags) gather() (props []config.Property, err error) {
	switch {
	case t.file != "":
		props, err = config.ReadFile(t.file)
	case t.profile != "":
		props, err = config.ReadProfile(t.profile)
	}
	args, argsErr := config.Args(t.properties)
	for _, p := range args {
		p.Place = "--to-property"
		props = append(props, p)
	}
	if t.brokers != "" {
		props = append(props, config.Flag("--to-brokers", "bootstrap.servers", secret.Text(t.brokers)))
	}
	if t.proxy != "" {
		props = append(props, config.Flag("--to-proxy", "ksteady.proxy", secret.Text(t.proxy)))
	}
	return props, client.Config{Role: event.Target}.Blame(cmp.Or(err, argsErr))
}

// targetRegistry takes only the credentials that were given for the target, even on the source's cluster.
func (a *app) targetRegistry(cmd *cobra.Command, t *targetFlags) (schema.Config, error) {
	props, err := t.gather()
	if err != nil {
		return schema.Config{}, err
	}
	own, err := config.Resolve(props)
	if err != nil {
		return schema.Config{}, err
	}
	own.Route = t.config.Route
	return registry.Config(own, registry.Override{Flag: "--to-registry", Addresses: cmd.Flag("to-registry").Value.String()}, a.console.Warn)
}

// environment returns what keeps the variables that describe the source from another
// command that is meant for the target.
func (t *targetFlags) environment() (words []string) {
	for _, p := range config.Environment(os.Environ()) {
		if !slices.Contains(words, p.Place) {
			words = append(words, "-u", p.Place)
		}
	}
	if !t.elsewhere || len(words) == 0 {
		return nil
	}
	return append([]string{"env"}, words...)
}

// args returns the flags with which another command reaches the target. They are safe to print.
func (t *targetFlags) args(cmd *cobra.Command, source connectionFlags) (args []string) {
	if source.forwards = nil; !t.elsewhere { // its forwards are among the target's
		args = source.args(cmd)
	} else if t.file+t.profile == "" {
		args = []string{"--config", os.DevNull} // in place of the default profile
	}
	for _, flag := range [][2]string{{"--brokers", t.brokers}, {"--profile", t.profile}, {"--config", t.file}} {
		if flag[1] != "" {
			args = append(args, flag[:]...)
		}
	}
	return slices.Concat(args, t.forwardArgs(), propertyArgs(t.properties, t.proxy))
}

// targetSpelling is how a hint about the target writes the settings of a connection.
func targetSpelling() hint.Spelling {
	spelling := hint.Spelling{
		"tls": "--to-property security.protocol", "tls-insecure": "--to-property enable.ssl.certificate.verification=false", "password-file": "--to-property sasl.password",
	}
	for _, p := range propertyFlags {
		spelling[p.name] = "--to-property " + p.key
	}
	for _, name := range []string{"brokers", "profile", "config", "property", "registry", "connect-to", "proxy"} {
		spelling[name] = "--to-" + name
	}
	return spelling
}
