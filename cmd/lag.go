package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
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

// maxStuckShown is how many stuck partitions a table gives the command for.
const maxStuckShown = 5

type lagOptions struct {
	groups []string
	// matches is set with regex.
	matches     func(string) bool
	regex, json bool
	over        time.Duration
	limit       *health.LagLimit
	// connection is the flags with which another command reaches the cluster.
	connection []string
}

func (a *app) lagCommand() *cobra.Command {
	o := new(lagOptions)
	cmd := &cobra.Command{
		Use:   "lag [GROUP...]",
		Short: "Show how far groups are behind, where, and since when",
		Long: `Prints a line for each group, worst first, or with names for each of their
partitions. The age is that of the next unread record. A fault is retried for 15s
by default; then it prints what it could find out, and exits 1.`,
		Example: `  ksteady lag
  ksteady lag billing --over 30s
  ksteady lag billing --max 5m > /dev/null || echo "billing is behind"`,
		ValidArgsFunction: a.completeGroups(),
		RunE:              a.run(func(cmd *cobra.Command, args []string) error { return a.checkLag(cmd, o, args) }, func() error { return a.lag(o) }),
	}
	f := cmd.Flags()
	f.BoolVarP(&o.regex, "regex", "r", false, "each GROUP is a regular expression for whole names")
	f.BoolVarP(&o.json, "json", "J", false, "print JSON lines")
	f.Var(span(&o.over), "over", "sample for this long, and say whether each is stuck, falling behind, catching up or keeping up")
	f.Var(parsed(&o.limit, "N|DURATION", parseLagLimit), "max", "exit 4 where a group is further behind, in offsets or in time, or that cannot be known")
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
	switch {
	case slices.Contains(args, ""):
		return errors.New("a group's name is empty")
	case cmd.Flags().Changed("over") && o.over < time.Second:
		return errors.New("--over must be at least 1s")
	}
	return cmp.Or(err, needs(cmd, len(args) > 0, "a GROUP", "regex"), a.configureQuestion(cmd))
}

func (a *app) lag(o *lagOptions) error {
	ctx, scope, listed := a.signals.Stop, metadata.Scope{}, len(o.groups) == 0 || o.regex
	if listed {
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
	reader := lag.NewReader(cluster, admin)
	sample, trouble := reader.Whole(ctx, names)
	for _, g := range sample.Groups {
		if !listed && g.Err == nil && !g.Exists() {
			return admin.NoSuchGroup(ctx, g.Name)
		}
	}
	if o.over > 0 && len(sample.Groups) > 0 {
		var passed atomic.Int64
		stop := a.console.ShowProgress("sampling", func() render.Progress {
			return render.Progress{Done: passed.Load(), Total: int64(o.over), Uncounted: true}
		})
		sample, trouble = reader.Over(ctx, sample, names, o.over, func(d time.Duration) { passed.Store(int64(d)) })
		stop()
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	var groups []*topology.Group
	for i, g := range sample.Groups {
		if g.Err != nil || g.Exists() { // a listed one may have expired since
			groups = append(groups, &sample.Groups[i])
		}
	}
	render.WorstFirst(groups)
	err = a.print(a.lagText(o, groups))
	if sample.Unaged != nil && trouble == nil {
		a.console.Warn(hint.With(fmt.Errorf("some ages are left blank, and a marker at the end may count as lag: %w", sample.Unaged), "%s", hint.Of(sample.Unaged)))
	}
	return cmp.Or(o.check(groups, cmp.Or(unlisted, trouble, unread(groups), sample.Unlisted, o.unplaced(groups))), err)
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

func (a *app) noGroups(o *lagOptions, unlisted error) error {
	switch {
	case unlisted == nil && o.regex:
		return noMatch("group")
	case unlisted == nil && o.limit != nil:
		return o.check(nil, errors.New("there are no groups, or none that you may describe"))
	case unlisted == nil:
		a.console.Note("there are no groups, or none that you may describe")
	}
	return o.check(nil, unlisted)
}

// check returns the error of the run, given why some of it is not known.
func (o *lagOptions) check(groups []*topology.Group, unknown error) error {
	if _, interrupted := errors.AsType[client.Interrupted](unknown); o.limit == nil || interrupted {
		return unknown
	}
	var over []error
	for _, g := range groups {
		if err := o.limit.Check(g); err != nil {
			over = append(over, err)
		}
	}
	switch {
	case len(over) > 1:
		return codedError{hint.With(fmt.Errorf("--max is not met by %d groups: %w", len(over), over[0]), "%s", hint.Of(unknown)), exitNotMet}
	case len(over) == 1 || unknown != nil:
		return codedError{fmt.Errorf("--max is not met: %w", cmp.Or(append(over, unknown)...)), exitNotMet}
	}
	return nil
}

func (a *app) lagText(o *lagOptions, groups []*topology.Group) (text []byte) {
	theme := render.NewTheme(a.stdout, a.display.Color)
	var stuck []string
	for i, g := range groups {
		owners := g.Owners()
		for _, l := range g.Lags {
			line := render.LagLineOf(g.Name, l, owners[l.TopicPartition])
			if l.Status == topology.Stuck {
				line.Command = o.showCommand(l)
				stuck = append(stuck, fmt.Sprintf("%s is stuck in %s; this shows the record:\n  %s\n", render.Safe(g.Name), l.TopicPartition, render.Safe(line.Command)))
			}
			if o.json && len(o.groups) > 0 {
				text = render.AppendJSONLine(text, line)
			}
		}
		switch {
		case o.json && len(o.groups) == 0:
			text = render.AppendJSONLine(text, render.GroupLineOf(g))
		case !o.json && len(o.groups) > 0 && i > 0:
			text = append(text, "\n"+theme.LagTable(g)...)
		case !o.json && len(o.groups) > 0:
			text = append(text, theme.LagTable(g)...)
		}
	}
	if o.json || len(groups) == 0 {
		return text
	}
	if len(o.groups) == 0 {
		text = []byte(theme.GroupTable(groups))
	}
	for _, advice := range stuck[:min(len(stuck), maxStuckShown)] {
		text = append(text, "\n"+advice...)
	}
	return text
}

// showCommand returns the command that prints the next unread record of a partition.
func (o *lagOptions) showCommand(l topology.Lag) string {
	offset := strconv.FormatInt(max(l.Position(), l.Next), 10)
	return shellJoin(slices.Concat([]string{"ksteady", "consume", l.Topic, "-p", strconv.Itoa(int(l.Partition)), "-o", offset, "-n", "1", "-e", "--pretty"}, o.connection))
}
