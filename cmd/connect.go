package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/config"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/route"
)

const (
	defaultMaxAge = 5 * time.Second
	// listingMaxAge is the default where every refresh lists all topics.
	listingMaxAge = 30 * time.Second
	minMaxAge     = 100 * time.Millisecond
	minMaxIdle    = 5 * time.Second
)

// connection is how to reach one cluster.
type connection struct {
	settings *config.Settings
	config   client.Config
	// forwards are those of flags, which add to those of a property.
	forwards []route.Forward
}

// connectionFlags are the flags that say how to reach the cluster.
type connectionFlags struct {
	sources sourceFlags
	// connection is complete after configure.
	connection
}

func (c *connectionFlags) register(root *cobra.Command) {
	c.config = client.Config{ClientID: "ksteady", Version: version(), RetryTimeout: 2 * time.Minute, MaxIdle: 5 * time.Minute}
	c.sources.register(root)
	flags := root.PersistentFlags()
	flags.Var(forwards(&c.forwards), "connect-to", "dial the second address wherever a broker is advertised as the first; may be repeated")
	flags.Var(span(&c.config.RetryTimeout), "retry-timeout", "how long a retriable fault may last; 0 is for ever")
	flags.BoolVar(&c.config.Wait, "wait-for-cluster", false, "retry a cluster that is down at the start, like any outage")
	flags.Var(span(&c.config.MaxAge), "metadata-max-age", "how old metadata may get (default 5s, or 30s where all topics are listed)")
	flags.Var(span(&c.config.MaxIdle), "metadata-max-idle", "how long a topic that is not written to stays in metadata requests")
}

// forwards is a repeatable flag.
func forwards(target *[]route.Forward) pflag.Value {
	return parsed(target, "HOST:PORT=HOST:PORT", func(text string) ([]route.Forward, error) {
		more, err := route.ParseForwards(text)
		return append(*target, more...), err
	})
}

// forwardArgs returns the flags that give c's forwards again.
func (c connection) forwardArgs() (args []string) {
	for _, f := range c.forwards {
		args = append(args, "--connect-to", f.String())
	}
	return args
}

// configure works out the connection's settings. Call it before a command
// checks its own flags.
func (a *app) configure(cmd *cobra.Command) error {
	c := &a.connection
	switch {
	case cmd.Flags().Changed("metadata-max-age") && c.config.MaxAge < minMaxAge:
		return fmt.Errorf("--metadata-max-age must be at least %s", minMaxAge)
	case c.config.MaxIdle < minMaxIdle:
		return fmt.Errorf("--metadata-max-idle must be at least %s", minMaxIdle)
	}
	props, warning, err := c.sources.gather(cmd)
	if err != nil {
		return err
	}
	if warning != nil && cmd.CalledAs() != "" {
		a.console.Warn(warning)
	}
	return a.resolve(cmd, &c.connection, props, c.sources.switches(cmd))
}

// resolve completes a connection from its properties.
func (a *app) resolve(cmd *cobra.Command, c *connection, props []config.Property, switches config.Switches) (err error) {
	if c.settings, err = config.Resolve(props); err != nil {
		return err
	}
	c.settings.Route.Forwards = append(c.settings.Route.Forwards, c.forwards...)
	c.config.Route = c.settings.Route
	security, err := c.settings.Secure(switches)
	if cmd.CalledAs() != "" { // it is not while it is only being completed
		a.reportSettings(c.settings)
	}
	c.config.Seeds, c.config.TLS, c.config.SASL = c.settings.Brokers.Addrs, security.TLS, security.SASL
	c.config.ClientID, c.config.ClusterID = cmp.Or(c.settings.ClientID, c.config.ClientID), c.settings.ClusterID
	c.config.ReadOnly = c.settings.ReadOnly
	// Other clients allow less than our least, so a property is raised to it.
	if age := c.settings.MaxAge; age != nil {
		inherit(cmd, "metadata-max-age", &c.config.MaxAge, max(*age, minMaxAge))
	}
	if idle := c.settings.MaxIdle; idle != nil {
		inherit(cmd, "metadata-max-idle", &c.config.MaxIdle, max(*idle, minMaxIdle))
	}
	return err
}

func (a *app) reportSettings(s *config.Settings) {
	for _, warning := range s.Warnings {
		a.console.Warn(warning)
	}
	for _, note := range s.Notes {
		a.console.Detail(note)
	}
}

// clientConfig returns the settings for a connection about scope.
func (a *app) clientConfig(c connection, scope metadata.Scope) client.Config {
	cfg := c.config
	if scope.Match != nil {
		cfg.MaxAge = cmp.Or(cfg.MaxAge, listingMaxAge)
	}
	cfg.MaxAge = cmp.Or(cfg.MaxAge, defaultMaxAge)
	cfg.Events, cfg.Counts, cfg.Warn = &a.events, &a.counts, func(err error) { a.console.Warn(respell(err)) }
	if a.display.Verbose {
		cfg.Log = a.console.Detail
	}
	return cfg
}

func (a *app) connect(scope metadata.Scope) (*client.Cluster, error) {
	return a.connectTo(a.signals.Stop, a.connection.connection, scope)
}

func (a *app) connectTo(ctx context.Context, c connection, scope metadata.Scope) (*client.Cluster, error) {
	cluster, err := client.Connect(ctx, a.clientConfig(c, scope), scope)
	if err == nil {
		cluster.CheckReachable()
	}
	return cluster, c.explain(err)
}

// explain words a failure to connect. Someone who has named no brokers may have no cluster at all.
func (c connection) explain(err error) error {
	if _, unreachable := errors.AsType[*metadata.RefreshError](err); unreachable && !c.namesBrokers() && !fault.Permanent(err) && c.config.Route.Via(c.config.Seeds[0]) == "" {
		err = hint.With(err, "name your brokers with {brokers} HOST:PORT (bootstrap.servers) or KSTEADY_BROKERS; with no cluster at hand, 'ksteady demo --serve' starts a simulated one")
	}
	return c.config.Blame(err)
}

func (c connection) namesBrokers() bool { return c.settings.LayerOf("bootstrap.servers") != 0 }
