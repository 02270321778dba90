package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/health"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/roll"
)

type rollOptions struct {
	observing
	roll                 roll.Options
	restart, stop, start string
}

func newRollOptions() *rollOptions {
	o := &rollOptions{roll: roll.Options{StableFor: 5 * time.Second, Timeout: 30 * time.Minute, AwayTimeout: time.Minute, Lease: 15 * time.Second}}
	o.watcher.Scope, o.watcher.Whole = metadata.Everything(), true
	return o
}

func (a *app) rollCommand() *cobra.Command {
	o := newRollOptions()
	cmd := &cobra.Command{
		Use:   "roll [ID...]",
		Short: "Restart brokers in turn with your own commands, each when it is safe",
		Long: `For each node, waits until the cluster can do without it, runs your command, sees it
go away and come back in sync, and returns its leaders. A command gets the node's ID
as $1, and KSTEADY_BROKER_ID, _HOST, _PORT and _RACK. The first failure ends the
roll, and --resume goes on from there. 'ksteady demo --roll' shows one.`,
		Example: `  ksteady roll --dry-run
  ksteady roll --restart 'ssh "$KSTEADY_BROKER_HOST" sudo systemctl restart kafka'
  ksteady roll --stop ./stop.sh --start ./start.sh --probe canary -g billing --max-lag 5m
  ksteady roll --stop ./stop.sh --start ./start.sh --resume`,
		ValidArgsFunction: a.completeBrokers(),
		RunE:              a.run(func(cmd *cobra.Command, args []string) error { return a.checkRoll(cmd, o, args) }, func() error { return a.roll(o, a.connection.connection) }),
	}
	f, r := cmd.Flags(), &o.roll
	f.StringVar(&o.restart, "restart", "", "the `CMD` that restarts a node")
	f.StringVar(&o.stop, "stop", "", "the `CMD` that stops a node, with --start")
	f.StringVar(&o.start, "start", "", "the `CMD` that starts a node, with --stop")
	f.BoolVar(&r.DryRun, "dry-run", false, "print the plan and whatever would block it now, and change nothing")
	f.BoolVar(&r.Resume, "resume", false, "go on with the roll that did not finish, after starting any node that it left stopped")
	f.BoolVar(&r.ByRack, "by-rack", false, "restart the brokers of a rack together, where that is safe")
	f.BoolVar(&r.NoElect, "no-elect", false, "do not return leaders to their preferred brokers")
	f.Var(span(&r.StableFor), "stable-for", "how long it must be safe before each stop")
	f.Var(span(&r.Timeout), "timeout", "the longest for each wait and each command; unless it is given, a node has 1m to go away")
	f.Var(parsed(&r.MaxLag, "N|DURATION", parseLagLimit), "max-lag", "stop no node while a -g group is further behind")
	f.Var(span(&r.Lease), "lock-timeout", "how long the cluster stays locked after this process has died")
	a.registerObserving(cmd, &o.observing, health.RollWaivers)
	return cmd
}

// minLease leaves time for a write between a gate and a command.
const minLease = 2 * time.Second

func (a *app) checkRoll(cmd *cobra.Command, o *rollOptions, args []string) error {
	r := &o.roll
	err := cmp.Or(
		o.check(cmd), notEmpty(cmd, "restart", "stop", "start"), atMostOne(cmd, "restart", "stop"), atMostOne(cmd, "restart", "start"),
		needs(cmd, o.start != "", "--start", "stop"), needs(cmd, o.stop != "", "--stop", "start"), needs(cmd, len(o.watcher.Groups) > 0, "-g GROUP", "max-lag"),
	)
	switch {
	case err != nil:
		return err
	case o.restart == "" && o.stop == "" && !r.DryRun:
		return hint.With(errors.New("there is no command to restart a node with"), "give --restart CMD, or --stop CMD and --start CMD; --dry-run shows the plan without one")
	case r.Timeout > 0 && r.Timeout <= r.StableFor:
		return fmt.Errorf("--timeout %s leaves no time for --stable-for %s", r.Timeout, r.StableFor)
	case r.Lease < minLease:
		return fmt.Errorf("--lock-timeout must be at least %s", minLease)
	}
	for _, word := range strings.FieldsFunc(strings.Join(args, ","), func(c rune) bool { return c == ',' }) {
		id, err := strconv.ParseUint(strings.TrimSpace(word), 10, 31)
		if err != nil {
			return fmt.Errorf("%q is not a broker's ID", word)
		}
		if slices.Contains(r.IDs, int32(id)) {
			return fmt.Errorf("broker %d is named twice", id)
		}
		r.IDs = append(r.IDs, int32(id))
	}
	if slices.Contains(args, "") || len(args) > 0 && len(r.IDs) == 0 { // it must not come to mean every broker
		return errors.New("a broker's ID is empty")
	}
	if r.Start = roll.Command("the --restart command", o.restart); o.stop != "" {
		r.Stop, r.Start = roll.Command("the --stop command", o.stop), roll.Command("the --start command", o.start)
	}
	if r.Waived = o.watcher.Waived; cmd.Flags().Changed("timeout") {
		r.AwayTimeout = r.Timeout
	}
	return a.configure(cmd)
}
