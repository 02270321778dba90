package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ksteady/internal/client/consume"
	"ksteady/internal/filter"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/render"
	"ksteady/internal/schema"
	"ksteady/internal/stats"
)

type statsOptions struct {
	// consumeOptions has only what chooses and decodes records.
	consumeOptions
	json   bool
	top    int64
	by     string
	values stats.Values
}

// These are the defaults of --top: for keys in JSON, and for --by on a terminal.
const topKeys, topValues = 10, 18

func (a *app) statsCommand() *cobra.Command {
	o := new(statsOptions)
	cmd := &cobra.Command{
		Use:   "stats TOPIC...",
		Short: "Describe the records of topics: sizes, times, keys, skew and formats",
		Long: `Reads each topic to its end as it stands now, and describes it on one screen. It
takes the ranges and filters of consume, and joins no group. Memory stays flat
for any number of keys, and a figure that is an estimate is marked with ~.`,
		Example: `  ksteady stats orders
  ksteady stats orders --since 1h --by customer.country
  ksteady stats orders --where status=failed --by @partition
  ksteady stats -r 'orders.*' -J | jq '{topic, skew, split_keys}'`,
		ValidArgsFunction: a.completeTopics(),
		RunE:              a.run(func(cmd *cobra.Command, args []string) error { return a.checkStats(cmd, o, args) }, func() error { return a.stats(o) }),
	}
	f := cmd.Flags()
	f.StringVar(&o.by, "by", "", "count the records by the field at `PATH`, or by @key, @topic or @partition")
	f.Var(parsed(&o.top, "N", parseLimit), "top", "show the N most frequent keys, or values of --by")
	f.BoolVarP(&o.json, "json", "J", false, "print a line of JSON for each topic, or for each value of --by")
	f.BoolVarP(&o.regex, "regex", "r", false, "each TOPIC is a regular expression for whole names")
	o.register(cmd, "", "")
	f.BoolVar(&o.consumer.Uncommitted, "read-uncommitted", false, "also read the records of open and aborted transactions")
	o.archive.register(cmd)
	o.decoding.register(cmd)
	a.moving.register(cmd, waiveLate, waiveDamaged)
	cmd.Flag("exit").Hidden = true // it always does
	cmd.Flag("decode").Usage = strings.Replace(cmd.Flag("decode").Usage, "print as", "read as", 1)
	return cmd
}

func (a *app) checkStats(cmd *cobra.Command, o *statsOptions, args []string) (err error) {
	c := &o.consumer
	o.toEnd, o.topics, o.decoding.keepsBytes = true, distinct(args), true
	if err := cmp.Or(a.configureConsumer(cmd, c), notEmpty(cmd, "by"), atMostOne(cmd, "offset", "since"), o.archive.check(cmd, "read-uncommitted", "rack")); err != nil {
		return err
	} else if len(args) == 0 {
		return hint.With(errors.New("no topic given"), "write 'ksteady stats TOPIC'")
	}
	if o.scope, err = scopeOf(args, o.regex); err != nil {
		return err
	}
	// An application's auto.offset.reset does not say which records to describe.
	c.Topics, c.Fallback = o.scope.Topics, consume.Position{}
	return cmp.Or(o.checkBy(), o.check(cmd, &a.moving, false), o.checkTypes(), a.checkDecoding(cmd, &o.consumeOptions))
}

func (o *statsOptions) checkBy() (err error) {
	switch part := format.Attribute(o.by); {
	case o.by == "":
	case slices.Contains([]format.Attribute{format.AtKey, format.AtTopic, format.AtPartition}, part):
		o.values.Part = part
	case strings.HasPrefix(o.by, "@"):
		return hint.With(fmt.Errorf("cannot count by %s", o.by), `write @key, @topic or @partition, or \%s for a field of that name`, o.by)
	default:
		if o.values.Field, err = filter.ParseField(o.by); err != nil {
			return fmt.Errorf("--by: %w", err)
		}
	}
	return nil
}

func (a *app) stats(o *statsOptions) error {
	defer a.beginMoving()()
	if o.archive.location != "" {
		log, err := a.savedLog(&o.consumeOptions)
		if err != nil {
			return err
		}
		return a.statsFrom(o, &topic.Source{Archive: log, Options: o.consumer}, log.Snapshot, a.retry().Do)
	}
	cluster, err := a.connect(o.scope)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if o.regex && len(cluster.Snapshot().Topics) == 0 {
		return noMatch("topic")
	}
	return a.statsFrom(o, &topic.Source{Cluster: cluster, Options: o.consumer}, cluster.Snapshot, cluster.RetryService)
}

// statsFrom also prints what a read that falls short has counted.
func (a *app) statsFrom(o *statsOptions, from *topic.Source, listing func() *metadata.Snapshot, retry schema.Retry) (err error) {
	topics := stats.NewTopics(listing, o.consumer.Partitions)
	p := &pipe.Pipe{Source: a.source(&o.consumeOptions, from), Sink: topics, Account: &a.account}
	if o.by != "" {
		p.Sink = &o.values
	}
	if p.Stages, err = a.decodeStages(&o.decoding, retry, false, false); err != nil {
		return err
	}
	if p.Stages = append(p.Stages, o.filterStages()...); o.values.Field != nil {
		p.Stages = append(p.Stages, stage.Require(o.values.Check))
	}
	if o.consumer.Limit > 0 {
		p.Stages = append(p.Stages, stage.Limit(o.consumer.Limit, p.Account))
	}
	r := &report{verb: "read", use: "counted", showProgress: true, filter: &o.filter, acceptsGone: o.acceptsGone}
	if o.decoding.asked() {
		r.decoding = o.decoding.policy
	}
	shortfall := a.move(p, r)
	switch {
	case shortfall != nil && a.account.Totals().Written == 0:
		return shortfall
	case o.by != "":
		return cmp.Or(shortfall, a.printValues(o, shortfall == nil))
	}
	return cmp.Or(shortfall, a.printStats(o, topics, shortfall == nil))
}

func (a *app) printStats(o *statsOptions, topics *stats.Topics, complete bool) error {
	theme, top := render.NewTheme(a.stdout, a.display.Color), int64(render.StatsRows)
	if o.json {
		top = topKeys
	}
	var out []byte
	for i, s := range topics.Result(int(cmp.Or(o.top, top))) {
		switch s.Complete = complete; {
		case o.json:
			out = render.AppendJSONLine(out, s)
		case i > 0:
			out = append(out, "\n"+theme.Stats(&s)...)
		default:
			out = append(out, theme.Stats(&s)...)
		}
	}
	return a.print(out)
}

func (a *app) printValues(o *statsOptions, complete bool) error {
	counts, top := o.values.Result(), int(cmp.Or(o.top, math.MaxInt32))
	if o.top == 0 && !o.json && render.IsTerminal(a.stdout) {
		top = topValues
	}
	var out []byte
	if o.json {
		out = render.AppendValueLines(nil, &counts, top)
	} else {
		out = []byte(render.NewTheme(a.stdout, a.display.Color).ValueTable(o.by, &counts, top))
	}
	if !complete {
		a.console.Alert(errors.New("these are the counts of only some of the records"))
	}
	if counts.Estimated {
		a.console.Alert(fmt.Errorf("%s has about %s, too many to count each; only those that stand out are listed, and their counts may be too low", o.by, render.Count(counts.Distinct, "value")))
	}
	if counts.Total == 0 && counts.Missing > 0 && o.values.Field != nil {
		a.console.Warn(hint.With(fmt.Errorf("no value has the field %s", o.by), "a path starts inside the record's value, and its names are case sensitive"))
	}
	return a.print(out)
}
