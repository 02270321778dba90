package cmd

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/client/inspect"
	"ksteady/internal/metadata"
	"ksteady/internal/render"
	"ksteady/internal/timeparse"
	"ksteady/internal/topology"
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
	byBroker           bool
	at                 *time.Time
	archive            archiveFlags
	over               time.Duration
	sort               topicOrder
}

// topicOrder is the value of --sort.
type topicOrder string

const (
	byName topicOrder = "name"
	bySize topicOrder = "size"
	byRate topicOrder = "rate"
)

// sortBy puts the largest or the busiest first, in a list that is in order of names.
func sortBy[T any](order topicOrder, list []T, measure func(T) (bytes int64, rate *topology.Rate)) {
	if order == byName {
		return
	}
	slices.SortStableFunc(list, func(a, b T) int {
		aBytes, aRate := measure(a)
		bBytes, bRate := measure(b)
		if order == byRate {
			return bRate.Compare(aRate)
		}
		return cmp.Compare(bBytes, aBytes)
	})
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
  ksteady topics orders --at 03:00 -J
  ksteady topics --over 10s --sort rate
  ksteady topics --by-broker`,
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
	f.Var(span(&o.over), "over", "sample for this long, and give the records and bytes written per second")
	choice(cmd, f, &o.sort, "sort", "", "the order, with the largest or busiest first", byName, bySize, byRate)
	f.BoolVar(&o.byBroker, "by-broker", false, "show each broker's disks, with their free space and largest topics")
	o.archive.register(cmd)
	return cmd
}

func (a *app) checkTopics(cmd *cobra.Command, o *topicsOptions, args []string) (err error) {
	if o.scope, o.named = metadata.Everything(), len(args) > 0; o.named {
		o.scope, err = scopeOf(args, o.regex)
	}
	switch {
	case cmd.Flags().Changed("over") && o.over < time.Second:
		return errors.New("--over must be at least 1s")
	case o.sort == byRate && o.over == 0:
		return errors.New("--sort rate needs --over, such as --over 10s")
	case o.byBroker:
		o.sort = cmp.Or(o.sort, bySize)
	}
	o.sort = cmp.Or(o.sort, byName)
	return cmp.Or(err, needs(cmd, o.named, "a TOPIC", "regex"), atMostOne(cmd, "at", "by-broker"), o.archive.check(cmd, "over", "by-broker"), a.configureQuestion(cmd))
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
	var rates inspect.Rates
	var unmeasured error
	if o.over > 0 {
		passed, stop := a.showSampling(o.over)
		rates, unmeasured = admin.MeasureRates(a.signals.Stop, o.over, passed)
		stop()
	}
	show := a.showTopics
	if o.byBroker {
		show = a.showDisks
	}
	return cmp.Or(show(o, cluster, admin, rates), unmeasured)
}

func (a *app) showTopics(o *topicsOptions, cluster *client.Cluster, admin *inspect.Admin, rates inspect.Rates) error {
	found, trouble := inspect.Ask(a.signals.Stop, cluster, "describe the topics", func(ctx context.Context) (inspect.Inventory, error) { return admin.Inventory(ctx, o.at) })
	return a.printTopics(o, found, rates, trouble)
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
	return a.printTopics(o, found, nil, trouble)
}

func (a *app) printTopics(o *topicsOptions, found inspect.Inventory, rates inspect.Rates, trouble error) error {
	if len(found.Topics) == 0 || a.signals.Stop.Err() != nil {
		if trouble == nil {
			a.console.Note("there are no topics, or none that you may describe")
		}
		return trouble
	}
	var partitions []topology.Holding
	for _, t := range found.Topics {
		for i, p := range t.Partitions {
			t.Partitions[i].Rate = rates.Of(p.Topic, p.Partition)
		}
		partitions = append(partitions, t.Partitions...)
	}
	sortBy(o.sort, partitions, func(p topology.Holding) (int64, *topology.Rate) { return p.Bytes, p.Rate })
	sortBy(o.sort, found.Topics, func(t topology.TopicHolding) (int64, *topology.Rate) {
		_, bytes, _, _ := t.Sum()
		return bytes, t.Rate()
	})
	var text []byte
	switch theme, each := render.NewTheme(a.stdout, a.display.Color), o.named || o.at != nil; {
	case !o.json && each:
		text = []byte(theme.PartitionTable(partitions, found.At, o.at != nil))
	case !o.json:
		text = []byte(theme.TopicTable(found.Topics, found.At))
	case each:
		for _, p := range partitions {
			text = render.AppendJSONLine(text, render.PartitionLineOf(p))
		}
	default:
		for i := range found.Topics {
			text = render.AppendJSONLine(text, render.TopicLineOf(&found.Topics[i]))
		}
	}
	err := a.print(text)
	if len(found.Blank) > 0 {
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
