package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/client/inspect"
	"ksteady/internal/health"
	"ksteady/internal/hint"
	"ksteady/internal/lag"
	"ksteady/internal/metadata"
	"ksteady/internal/render"
	"ksteady/internal/timeparse"
	"ksteady/internal/topology"
)

type lagOptions struct {
	groups, topics []string
	// matches is set with regex.
	matches     func(string) bool
	regex, json bool
	over        time.Duration
	limit       *health.LagLimit
	headroom    time.Duration
	// checks has what --max and --min-headroom ask of each group.
	checks []lagCheck
	// connection is the flags with which another command reaches the cluster.
	connection []string
}

type lagCheck struct {
	flag string
	met  func(*topology.Group) error
}

func (a *app) lagCommand() *cobra.Command {
	o := new(lagOptions)
	cmd := &cobra.Command{
		Use:   "lag [GROUP...]",
		Short: "Show how far groups are behind, where, and since when",
		Long: `Prints a line for each group, worst first, or with names for each of their
partitions. AGE is that of the next unread record, and EXPIRES is how long it is
until retention can take it. A fault is retried for 15s by default; then it prints
what it could find out, and exits 1.`,
		Example: `  ksteady lag
  ksteady lag --topic orders
  ksteady lag billing --over 30s
  ksteady lag billing --max 5m > /dev/null || echo "billing is behind"`,
		ValidArgsFunction: a.completeGroups(),
		RunE:              a.run(func(cmd *cobra.Command, args []string) error { return a.checkLag(cmd, o, args) }, func() error { return a.lag(o) }),
	}
	f := cmd.Flags()
	f.BoolVarP(&o.regex, "regex", "r", false, "each GROUP is a regular expression for whole names")
	f.BoolVarP(&o.json, "json", "J", false, "print JSON lines")
	f.VarP(repeated(&o.topics, "TOPIC", func(name string) (string, error) { return name, checkTopic(name) }), "topic", "t", "only the groups that read this topic, and their lag in it; repeatable")
	completeFlag(cmd, "topic", a.completeTopics())
	f.Var(span(&o.over), "over", "sample for this long, and say whether each is stuck, rebalancing, blocked, falling behind or keeping up")
	f.Var(parsed(&o.limit, "N|DURATION", parseLagLimit), "max", "exit 4 where a group is further behind, in offsets or in time, or that cannot be known")
	f.Var(span(&o.headroom), "min-headroom", "exit 4 where retention can take an unread record sooner than this, or that cannot be known")
	return cmd
}

func parseLagLimit(text string) (*health.LagLimit, error) {
	if n, err := strconv.ParseUint(text, 10, 63); err == nil {
		return &health.LagLimit{Offsets: int64(n)}, nil
	}
	age, err := timeparse.Duration(text)
	if err != nil {
		return nil, errors.New("write a number of offsets such as 1000, or a duration such as 5m")
	}
	return &health.LagLimit{Age: &age}, nil
}

func (a *app) checkLag(cmd *cobra.Command, o *lagOptions, args []string) (err error) {
	if o.groups, o.connection = distinct(args), a.connection.args(cmd); o.regex {
		o.matches, err = matcherOf(args)
	}
	if o.topics = distinct(o.topics); o.limit != nil {
		o.checks = append(o.checks, lagCheck{"--max", o.limit.Check})
	}
	if o.headroom > 0 {
		o.checks = append(o.checks, lagCheck{"--min-headroom", health.Headroom(o.headroom).Check})
	}
	switch {
	case cmd.Flags().Changed("min-headroom") && o.headroom <= 0:
		return errors.New("--min-headroom must be more than 0")
	case slices.Contains(args, ""):
		return errors.New("a group's name is empty")
	case cmd.Flags().Changed("over") && o.over < time.Second:
		return errors.New("--over must be at least 1s")
	}
	return cmp.Or(err, needs(cmd, len(args) > 0, "a GROUP", "regex"), a.configureQuestion(cmd))
}

func (a *app) lag(o *lagOptions) error {
	ctx, scope, listed := a.signals.Stop, metadata.Scope{Topics: o.topics}, len(o.groups) == 0 || o.regex
	if listed && len(o.topics) == 0 {
		scope = metadata.Everything()
	}
	cluster, admin, err := a.connectAdmin(scope)
	if err != nil {
		return err
	}
	defer cluster.Close()
	names, unlisted := o.groups, error(nil)
	if listed {
		if names, unlisted = inspect.Ask(ctx, cluster, "list the groups", admin.GroupNames); o.regex {
			names = slices.DeleteFunc(names, func(name string) bool { return !o.matches(name) })
		}
		if len(names) == 0 {
			return a.noGroups(o, unlisted)
		}
	}
	reader := lag.NewReader(cluster, admin, lag.Options{Topics: o.topics, NeedExpiry: o.headroom > 0})
	sample, trouble := reader.Whole(ctx, names)
	for _, g := range sample.Groups {
		switch {
		case listed || g.Err != nil:
		case !g.Exists():
			return admin.NoSuchGroup(ctx, g.Name)
		case len(o.topics) > 0 && len(g.Lags) == 0 && !g.InRebalance():
			return hint.With(fmt.Errorf("group %s has no commit and no partition in %s", g.Name, strings.Join(o.topics, " or ")), "'ksteady lag --topic %s' lists the groups that have", o.topics[0])
		}
	}
	if o.over > 0 && len(sample.Groups) > 0 {
		passed, stop := a.showSampling(o.over)
		sample, trouble = reader.Over(ctx, sample, names, o.over, passed)
		stop()
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	var groups []*topology.Group
	for i, g := range sample.Groups {
		// A listed one may have expired since, and one that could not be read may be a reader of the topics.
		if g.Err != nil || g.Exists() && (len(g.Lags) > 0 || len(o.topics) == 0 || !listed) {
			groups = append(groups, &sample.Groups[i])
		}
	}
	if len(groups) == 0 {
		return a.noGroups(o, cmp.Or(unlisted, trouble))
	}
	render.WorstFirst(groups)
	err = a.print(a.lagText(o, groups))
	if sample.Unaged != nil && trouble == nil {
		a.console.Warn(hint.With(fmt.Errorf("some ages are left blank, and a marker at the end may count as lag: %w", sample.Unaged), "%s", hint.Of(sample.Unaged)))
	}
	if sample.NoExpiry != nil && trouble == nil {
		a.console.Warn(fmt.Errorf("some expiries are not known: %w", sample.NoExpiry))
	}
	return cmp.Or(o.check(groups, cmp.Or(unlisted, trouble, unread(groups), sample.Unlisted, o.unplaced(groups), o.readerless(groups))), err)
}

// readerless fails a check where one of the topics has no lag to check.
func (o *lagOptions) readerless(groups []*topology.Group) error {
	topics := slices.Clone(o.topics)
	for _, g := range groups {
		for i := range g.Lags {
			topics = slices.DeleteFunc(topics, func(topic string) bool { return topic == g.Lags[i].Topic })
		}
	}
	if len(topics) == 0 || len(o.checks) == 0 {
		return nil
	}
	return fmt.Errorf("none of these groups has a commit or a partition in %s", strings.Join(topics, " or "))
}

// unplaced fails where a group that was asked for has no partition to show a line for.
func (o *lagOptions) unplaced(groups []*topology.Group) error {
	for _, g := range groups {
		if len(o.groups) > 0 && g.Err == nil && g.Total().Unplaced {
			return hint.With(fmt.Errorf("group %s has no commit and no partition, or none in a topic that you may describe, so its lag is not known", g.Name),
				"'ksteady topics' shows what its topics hold")
		}
	}
	return nil
}

// showSampling shows how much of a window has passed, until it is stopped.
func (a *app) showSampling(window time.Duration) (passed func(time.Duration), stop func()) {
	var done atomic.Int64
	return func(d time.Duration) { done.Store(int64(d)) }, a.console.ShowProgress("sampling", func() render.Progress {
		return render.Progress{Done: done.Load(), Total: int64(window), Uncounted: true}
	})
}

func (a *app) noGroups(o *lagOptions, unlisted error) error {
	none := "there are no groups, or none that you may describe"
	if len(o.topics) > 0 {
		none = "no group that you may describe has a commit or a partition in " + strings.Join(o.topics, " or ")
	}
	switch {
	case unlisted != nil:
	case o.regex && len(o.topics) > 0:
		return fmt.Errorf("no group that matches has a commit or a partition in %s", strings.Join(o.topics, " or "))
	case o.regex:
		return noMatch("group")
	case len(o.checks) > 0:
		return o.check(nil, errors.New(none))
	default:
		a.console.Note(none)
	}
	return o.check(nil, unlisted)
}

// check returns the error of the run, given why some of it is not known.
func (o *lagOptions) check(groups []*topology.Group, unknown error) error {
	if _, interrupted := errors.AsType[client.Interrupted](unknown); len(o.checks) == 0 || interrupted {
		return unknown
	}
	for _, c := range o.checks {
		var unmet []error
		for _, g := range groups {
			if err := c.met(g); err != nil {
				unmet = append(unmet, err)
			}
		}
		switch {
		case len(unmet) > 1:
			return codedError{hint.With(fmt.Errorf("%s is not met by %d groups: %w", c.flag, len(unmet), unmet[0]), "%s", hint.Of(unknown)), exitNotMet}
		case len(unmet) == 1 || unknown != nil:
			return codedError{fmt.Errorf("%s is not met: %w", c.flag, cmp.Or(append(unmet, unknown)...)), exitNotMet}
		}
	}
	return nil
}
