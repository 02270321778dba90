package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/health"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/watch"
)

// observing is the flags of every command that runs a watcher.
type observing struct {
	watcher      watch.Options
	interval     time.Duration
	json, plain  bool
	onChange     string
	perPartition bool
}

func (a *app) registerObserving(cmd *cobra.Command, o *observing, waivers []health.CheckName) {
	var waivable []string
	for _, name := range waivers {
		waivable = append(waivable, string(name))
	}
	f := cmd.Flags()
	o.interval = time.Second
	f.BoolVarP(&o.json, "json", "J", false, "print JSON lines")
	f.BoolVar(&o.plain, "plain", false, "print lines even on a terminal")
	f.Var(span(&o.interval), "interval", "how often to refresh; it is faster while things move")
	f.Var(parsed(&o.watcher.Waived, "CHECKS", func(text string) ([]health.CheckName, error) { return parseWaivers(o.watcher.Waived, text, waivable) }),
		"waive", "judge without these checks: "+strings.Join(waivable, ", "))
	f.VarP(repeated(&o.watcher.Groups, "GROUP", parseName), "group", "g", "also show the state, members and lag of a group; may be repeated")
	f.StringVar(&o.watcher.Probe, "probe", "", "write canary records to `TOPIC`, and read them back")
	f.StringVar(&o.onChange, "on-change", "", "run `CMD` with the event on its stdin whenever the cluster's health changes")
	f.BoolVar(&o.perPartition, "metrics-per-partition", false, "with --metrics, also serve series for each partition")
	completeFlag(cmd, "group", a.completeGroups())
	completeFlag(cmd, "probe", a.completeTopics())
	completeFlag(cmd, "waive", cobra.FixedCompletions(waivable, cobra.ShellCompDirectiveNoFileComp))
}

func (o *observing) check(cmd *cobra.Command) error {
	o.watcher.Groups = distinct(o.watcher.Groups)
	err := cmp.Or(notEmpty(cmd, "group", "probe", "on-change"), atMostOne(cmd, "json", "plain"), needs(cmd, cmd.Flags().Changed("metrics"), "--metrics", "metrics-per-partition"))
	switch {
	case err != nil:
		return err
	case o.interval < minMaxAge:
		return fmt.Errorf("--interval must be at least %s", minMaxAge)
	case o.watcher.Probe != "":
		return checkTopic(o.watcher.Probe)
	}
	return nil
}

type watchOptions struct {
	observing
	gate health.Gate
	// until is the conditions as they were written.
	until []string

	regex, report bool
	timeout       time.Duration
	replay        string
}

func (o *watchOptions) gated() bool { return len(o.until) > 0 }

func (o *watchOptions) addConditions(text string) (string, error) {
	conditions, err := health.ParseConditions(text)
	o.gate.Conditions = append(o.gate.Conditions, conditions...)
	return text, err
}

func (a *app) watchCommand() *cobra.Command {
	o := new(watchOptions)
	cmd := &cobra.Command{
		Use:   "watch-metadata [TOPIC...]",
		Short: "Show brokers, leaders and replicas as they change, or wait for a state",
		Long: `On a terminal, shows a live dashboard. Otherwise prints a snapshot, a line for each
change, and a report at the end. With --until it exits 0 once the condition holds,
and 4 where it does not in time or cannot be checked. Only --probe makes it write.`,
		Example: `  ksteady watch-metadata
  ksteady watch-metadata --until safe-to-stop=2 --timeout 10m && systemctl stop kafka
  ksteady watch-metadata -g billing --probe canary
  ksteady watch-metadata --metrics :9464 --on-change ./page.sh -J > night.jsonl
  ksteady watch-metadata --replay night.jsonl --report`,
		ValidArgsFunction: a.completeTopics(),
		RunE:              a.run(func(cmd *cobra.Command, args []string) error { return a.checkWatch(cmd, o, args) }, func() error { return a.watch(o) }),
	}
	f := cmd.Flags()
	f.BoolVar(&o.gate.Once, "once", false, "ask the cluster once, and exit")
	f.BoolVarP(&o.regex, "regex", "r", false, "each TOPIC is a regular expression for whole names")
	f.Var(repeated(&o.until, "CONDITIONS", o.addConditions), "until",
		"wait for all of a list: healthy, balanced, safe-to-stop=ID, rejoined=ID, drained=ID; ID may be a list, or rack:NAME")
	f.Var(span(&o.gate.StableFor), "stable-for", "with --until, how long the conditions must hold")
	f.Var(span(&o.timeout), "timeout", "stop after this long")
	a.registerObserving(cmd, &o.observing, health.WatchWaivers)
	f.StringVar(&o.replay, "replay", "", "show the -J stream saved in `FILE` again, with its report")
	f.BoolVar(&o.report, "report", false, "with --replay, print only the report")
	completeFlag(cmd, "until", a.completeConditions)
	return cmd
}

func parseWaivers(list []health.CheckName, text string, waivable []string) ([]health.CheckName, error) {
	for name := range strings.SplitSeq(text, ",") {
		if !slices.Contains(waivable, name) {
			return nil, fmt.Errorf("choose from %s", strings.Join(waivable, ", "))
		}
		list = append(list, health.CheckName(name))
	}
	return list, nil
}

func (a *app) checkWatch(cmd *cobra.Command, o *watchOptions, args []string) error {
	err := cmp.Or(
		o.check(cmd),
		notEmpty(cmd, "replay"),
		needs(cmd, o.gated(), "--until", "stable-for"),
		needs(cmd, o.replay != "", "--replay", "report"),
		needs(cmd, !o.gate.Once, "a watch that goes on, and --once ends it", "stable-for", "timeout", "probe", "metrics"),
		needs(cmd, o.replay == "", "a live cluster, and --replay has none", "once", "until", "timeout", "group", "probe", "regex", "interval", "on-change", "metrics"),
	)
	switch {
	case err != nil:
		return err
	case o.replay != "" && len(args) > 0:
		return fmt.Errorf("--replay takes no topic, and %q was given", args[0])
	case o.replay != "":
		return nil
	case o.timeout > 0 && o.timeout <= o.gate.StableFor:
		return fmt.Errorf("--timeout %s leaves no time for --stable-for %s", o.timeout, o.gate.StableFor)
	}
	for _, goal := range []health.Goal{health.SafeToStop, health.Drained} {
		if len(args) > 0 && o.gate.Asks(goal) {
			return hint.With(fmt.Errorf("--until %s weighs every topic", goal), "leave out the topics")
		}
	}
	o.gate.Interval, o.gate.Waived = o.interval, o.watcher.Waived
	if o.watcher.Scope, o.watcher.Whole = metadata.Everything(), len(args) == 0; len(args) > 0 {
		o.watcher.Scope, err = scopeOf(args, o.regex)
	}
	return cmp.Or(err, a.configure(cmd))
}
