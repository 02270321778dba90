package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ksteady/internal/config"
	"ksteady/internal/config/auth"
	"ksteady/internal/config/secret"
	"ksteady/internal/hint"
)

// sourceFlags are the flags that give properties, or say where they are.
type sourceFlags struct {
	fileChoice
	passwordFile  string
	properties    []string
	tls, insecure bool
}

// propertyFlags are the flags that are another way to write a property.
var propertyFlags = []struct{ name, key string }{
	{"brokers", "bootstrap.servers"},
	{"tls-ca", "ssl.ca.location"},
	{"tls-cert", "ssl.certificate.location"},
	{"tls-key", "ssl.key.location"},
	{"tls-server-name", "ssl.server.name"},
	{"sasl", "sasl.mechanism"},
	{"user", "sasl.username"},
	{"proxy", "ksteady.proxy"},
}

func (s *sourceFlags) register(root *cobra.Command) {
	f := root.PersistentFlags()
	f.StringP("brokers", "b", "", "comma-separated bootstrap `ADDRESSES` (default those of -F or --profile, then $KSTEADY_BROKERS, then localhost:9092)")
	f.StringVarP(&s.file, "config", "F", "", "read properties from `FILE`: a client.properties or a kcat.conf")
	f.StringVar(&s.profile, "profile", "", "read `NAME`.properties from ksteady's config folder")
	f.StringArrayVarP(&s.properties, "property", "X", nil, "set one property, as `KEY=VALUE`; may be repeated")
	f.BoolVar(&s.tls, "tls", false, "connect with TLS; the other --tls flags imply it")
	f.String("tls-ca", "", "trust the authorities in `FILE` instead of the system's")
	f.String("tls-cert", "", "present the client certificate or key store in `FILE`")
	f.String("tls-key", "", "read the certificate's private key from `FILE`")
	f.String("tls-server-name", "", "expect `NAME` in the brokers' certificates")
	f.BoolVar(&s.insecure, "tls-insecure", false, "do not verify the brokers' certificates")
	var mechanisms []string
	for _, m := range auth.Mechanisms {
		mechanisms = append(mechanisms, strings.ToLower(string(m)))
	}
	f.String("sasl", "", "authenticate by `MECHANISM`: "+strings.Join(mechanisms, ", "))
	f.String("user", "", "the SASL user's `NAME`")
	f.StringVar(&s.passwordFile, "password-file", "", "read the SASL password from `FILE` (default $KSTEADY_PASSWORD)")
	f.String("proxy", "", "reach brokers, registry and token endpoint through the SOCKS proxy at `URL`, such as socks5://localhost:1080")

	completeFlag(root, "sasl", cobra.FixedCompletions(mechanisms, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(root, "profile", completeProfiles)
}

func completeProfiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return config.Profiles(), cobra.ShellCompDirectiveNoFileComp
}

func namesBrokers(p config.Property) bool {
	return p.Key == "bootstrap.servers" || p.Key == "metadata.broker.list"
}

// gather returns the properties of every layer, and a warning of variables that it leaves out.
func (s *sourceFlags) gather(cmd *cobra.Command) (props []config.Property, warning, err error) {
	if err := cmp.Or(atMostOne(cmd, "config", "profile"), notEmpty(cmd, "config", "profile", "password-file")); err != nil {
		return nil, nil, err
	}
	args, argsErr := config.Args(s.properties)
	flags, flagsErr := s.fromFlags(cmd)
	typed, env := slices.Concat(args, flags), config.Environment(os.Environ())
	inherited := fileChoice{os.Getenv("KSTEADY_CONFIG"), os.Getenv("KSTEADY_PROFILE")}
	file, err := cmp.Or(s.fileChoice, inherited).read()
	switch {
	case err != nil:
	case s.fileChoice != fileChoice{}:
		if inherited == s.fileChoice {
			inherited = fileChoice{}
		}
		env, warning = config.Beneath(file, typed, env, inherited.variable())
	case inherited.variable() != "" && !slices.ContainsFunc(typed, namesBrokers):
		err = config.CheckVariables(file, env, inherited.variable())
	}
	return slices.Concat(file, env, typed), warning, cmp.Or(argsErr, flagsErr, err)
}

// fileChoice names a file of properties. The zero one is the default profile.
type fileChoice struct{ file, profile string }

// variable returns the one that makes such a choice, or "".
func (c fileChoice) variable() string {
	switch {
	case c.file != "":
		return "KSTEADY_CONFIG"
	case c.profile != "":
		return "KSTEADY_PROFILE"
	}
	return ""
}

// read reads one file at most, so that the credentials in one never go to
// the cluster of another.
func (c fileChoice) read() ([]config.Property, error) {
	switch {
	case c.file != "" && c.profile != "":
		return nil, hint.With(errors.New("KSTEADY_CONFIG and KSTEADY_PROFILE are both set"), "unset one, or choose with -F or --profile")
	case c.file != "":
		return config.ReadFile(c.file)
	case c.profile != "":
		return config.ReadProfile(c.profile)
	default:
		return config.ReadDefaultProfile()
	}
}

func (s *sourceFlags) fromFlags(cmd *cobra.Command) (props []config.Property, err error) {
	for _, p := range propertyFlags {
		if err := notEmpty(cmd, p.name); err != nil {
			return nil, err
		}
		if f := cmd.Flag(p.name); f.Changed {
			props = append(props, config.Flag("--"+p.name, p.key, secret.Text(f.Value.String())))
		}
	}
	if strings.Contains(cmd.Flag("user").Value.String(), ":") {
		return nil, hint.With(errors.New("--user takes no password"), "use --password-file or KSTEADY_PASSWORD; give a name that has a colon as -X sasl.username=NAME")
	}
	// Naming what to verify asks for verification, whatever a file says.
	if anyGiven(cmd, "tls-insecure", "tls-ca", "tls-server-name") {
		props = append(props, config.Flag("--tls-insecure", "enable.ssl.certificate.verification", secret.Text(strconv.FormatBool(!s.insecure))))
	}
	if s.passwordFile != "" {
		password, err := secret.FromFile(s.passwordFile)
		if err != nil {
			return nil, hint.With(fmt.Errorf("--password-file: %w", err), "name a file that holds the password, or set KSTEADY_PASSWORD")
		}
		props = append(props, config.Flag("--password-file", "sasl.password", password))
	}
	return props, nil
}

func (s *sourceFlags) switches(cmd *cobra.Command) config.Switches {
	switches := config.Switches{SASL: anyGiven(cmd, "sasl", "user", "password-file"), InheritedFile: s.fileChoice == fileChoice{}}
	if anyGiven(cmd, "tls") {
		switches.TLS = &s.tls
	} else if s.insecure || anyGiven(cmd, "tls-ca", "tls-cert", "tls-key", "tls-server-name") {
		switches.TLS = new(true)
	}
	return switches
}

// args returns the flags that reach the same cluster in the same way. They are safe to print.
func (c *connectionFlags) args(cmd *cobra.Command) (args []string) {
	names := []string{"config", "profile", "tls", "tls-insecure", "password-file"}
	for _, p := range propertyFlags {
		if p.name != "proxy" {
			names = append(names, p.name)
		}
	}
	return slices.Concat(givenFlags(cmd, names...), c.forwardArgs(), propertyArgs(c.sources.properties, cmd.Flag("proxy").Value.String()))
}

// propertyArgs returns -X flags that are safe to print. The proxy is among them,
// since its URL may hold a password.
func propertyArgs(properties []string, proxy string) (args []string) {
	if proxy != "" {
		properties = append(slices.Clip(properties), "ksteady.proxy="+proxy)
	}
	for _, property := range config.Repeatable(properties) {
		args = append(args, "-X", property)
	}
	return args
}
