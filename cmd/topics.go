package cmd

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/client/inspect"
	"ksteady/internal/metadata"
	"ksteady/internal/render"
	"ksteady/internal/timeparse"
)

// questionRetryTimeout is the default of a command that asks and exits. It outlasts
// the failover after a crash, and then shows what could be found out.
const questionRetryTimeout = 15 * time.Second

// configureQuestion is configure for such a command.
func (a *app) configureQuestion(cmd *cobra.Command) error {
	if !a.connection.config.Wait {
		inherit(cmd, "retry-timeout", &a.connection.config.RetryTimeout, questionRetryTimeout)
	}
	return a.configure(cmd)
}

type topicsOptions struct {
	scope              metadata.Scope
	named, regex, json bool
	at                 *time.Time
	archive            archiveFlags
}

func (a *app) topicsCommand() *cobra.Command {
	o := new(topicsOptions)
	cmd := &cobra.Command{
		Use:   "topics [TOPIC...]",
		Short: "List topics: how much they hold, and for what time",
		Long: `Prints a line for each topic, or with names for each of their partitions. It also
names any producer whose open transaction holds readers back. A fault is retried
for 15s by default; then it prints what it could find out, and exits 1.`,
		Example: `  ksteady topics
  ksteady topics orders
  ksteady topics orders --at 03:00 -J`,
		ValidArgsFunction: a.completeTopics(),
		RunE:              a.run(func(cmd *cobra.Command, args []string) error { return a.checkTopics(cmd, o, args) }, func() error { return a.topics(o) }),
	}
	f := cmd.Flags()
	f.BoolVarP(&o.regex, "regex", "r", false, "each TOPIC is a regular expression for whole names")
	f.BoolVarP(&o.json, "json", "J", false, "print JSON lines")
	f.Var(parsed(&o.at, "TIME", func(text string) (*time.Time, error) {
		t, err := timeparse.Time(text, time.Now())
		return &t, err
	}), "at", "also give each partition's first offset at or after a time")
	o.archive.register(cmd)
	return cmd
}

func (a *app) checkTopics(cmd *cobra.Command, o *topicsOptions, args []string) (err error) {
	if o.scope, o.named = metadata.Everything(), len(args) > 0; o.named {
		o.scope, err = scopeOf(args, o.regex)
	}
	return cmp.Or(err, needs(cmd, o.named, "a TOPIC", "regex"), o.archive.check(cmd), a.configureQuestion(cmd))
}

func (a *app) topics(o *topicsOptions) error {
	if o.archive.location != "" {
		return a.savedTopics(o)
	}
	cluster, admin, err := a.connectAdmin(o.scope)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if o.regex && len(cluster.Snapshot().Topics) == 0 {
		return noMatch("topic")
	}
	found, trouble := inspect.Ask(a.signals.Stop, cluster, "describe the topics", func(ctx context.Context) (inspect.Inventory, error) { return admin.Inventory(ctx, o.at) })
	return a.printTopics(o, found, trouble)
}

func (a *app) savedTopics(o *topicsOptions) error {
	log, err := a.openLog(&o.archive, o.scope, time.Time{})
	if err != nil {
		return err
	} else if o.regex && len(log.Topics()) == 0 {
		return noMatch("topic")
	}
	found, trouble := log.Inventory(a.signals.Stop, o.at)
	if saved := log.Finished(); !saved.IsZero() {
		defer a.console.Note("as saved at " + saved.Local().Format(time.DateTime))
	}
	return a.printTopics(o, found, trouble)
}

func (a *app) printTopics(o *topicsOptions, found inspect.Inventory, trouble error) (err error) {
	if len(found.Topics) == 0 || a.signals.Stop.Err() != nil {
		if trouble == nil {
			a.console.Note("there are no topics, or none that you may describe")
		}
		return trouble
	}
	var text []byte
	switch theme, partitions := render.NewTheme(a.stdout, a.display.Color), o.named || o.at != nil; {
	case !o.json && partitions:
		text = []byte(theme.PartitionTable(found.Topics, found.At, o.at != nil))
	case !o.json:
		text = []byte(theme.TopicTable(found.Topics, found.At))
	case partitions:
		for _, t := range found.Topics {
			for _, p := range t.Partitions {
				text = render.AppendJSONLine(text, render.PartitionLineOf(p))
			}
		}
	default:
		for i := range found.Topics {
			text = render.AppendJSONLine(text, render.TopicLineOf(&found.Topics[i]))
		}
	}
	if err = a.print(text); len(found.Blank) > 0 {
		a.console.Warn(errors.New("some of it is left blank: " + strings.Join(found.Blank, "; ")))
	}
	return cmp.Or(trouble, err)
}

// connectAdmin connects, and checks that the topics which the scope names exist.
func (a *app) connectAdmin(scope metadata.Scope) (*client.Cluster, *inspect.Admin, error) {
	cluster, err := a.connect(scope)
	if err != nil {
		return nil, nil, err
	}
	admin, err := inspect.NewAdmin(cluster)
	if err == nil {
		err = cluster.WhileReachable(a.signals.Stop, func(ctx context.Context) error { return cluster.RequireTopics(ctx, scope.Topics) })
	}
	if err != nil {
		cluster.Close()
	}
	return cluster, admin, err
}
