package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/config"
	"ksteady/internal/demo"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/render"
	"ksteady/internal/stream"
)

// rollBeat is how long a served broker stays down, and then up.
const rollBeat = 4 * time.Second

type demoOptions struct {
	serve, roll bool
	port        int
	length      time.Duration
}

func (a *app) demoCommand() *cobra.Command {
	o := &demoOptions{length: 14 * time.Second}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See it ride out restarts and a crash, on a simulated cluster",
		Long: `Starts three simulated brokers inside this process, on loopback, and runs the real
producer, group consumer and watcher through a rolling restart, a crash and added
partitions. It exits 1 where a record is lost. No Kafka is needed or touched.`,
		Example: `  ksteady demo
  ksteady demo --roll            # 'ksteady roll' at work
  ksteady demo --serve --roll    # then, in other terminals:
  ksteady watch-metadata
  ksteady browse payments
  seq 100000 | ksteady produce orders --rate 500`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.run(func(cmd *cobra.Command, _ []string) error {
			if o.port < 0 || o.port > 65533 {
				return errors.New("--port must be from 0 to 65533")
			}
			if o.length < time.Second {
				return errors.New("--duration must be at least 1s")
			}
			return cmp.Or(needs(cmd, o.serve, "--serve", "port"), atMostOne(cmd, "duration", "serve"))
		}, func() error {
			if o.serve {
				return a.serveDemo(o)
			}
			if o.roll {
				return a.rollDemo(o)
			}
			return a.playDemo(o)
		}),
	}
	f := cmd.Flags()
	f.BoolVar(&o.serve, "serve", false, "only keep the cluster up, and print its address")
	f.BoolVar(&o.roll, "roll", false, "show 'ksteady roll' instead; with --serve, keep restarting the brokers in turn")
	f.IntVar(&o.port, "port", 9092, "with --serve, listen on `PORT` and the two after it; 0 picks free ones")
	f.Var(span(&o.length), "duration", "about how long the demo takes")
	return cmd
}

func (a *app) playDemo(o *demoOptions) error {
	ctx, cancel := stream.WhileRead(a.signals.Stop, a.stdout)
	defer cancel()
	theme := render.NewTheme(a.stdout, a.display.Color)
	var speaking sync.Mutex
	say := func(text string) {
		speaking.Lock()
		defer speaking.Unlock()
		io.WriteString(a.stdout, text)
	}
	say("Three simulated brokers in this process; the clients are the real ones.\n")
	totals, err := demo.Run(ctx, o.length, demo.Narrator{
		Step: func(title string) { say(theme.Heading(title)) },
		Events: func(actor demo.Actor, events []event.Event) {
			for _, line := range render.Digest(events) {
				say(theme.Voice(string(actor), line))
			}
		},
	})
	if ctx.Err() == nil && totals.Sent > 0 {
		say(theme.Heading("totals, counted from the records (simulated cluster)") + theme.Tally(render.Tally(totals)))
	}
	return err
}

// rollDemo runs the real roll, with the probe as its traffic.
func (a *app) rollDemo(o *demoOptions) error {
	beat := o.length / 12
	cluster, err := demo.Start(0, beat)
	if err != nil {
		return err
	}
	defer cluster.Close()
	r := newRollOptions()
	r.interval, r.watcher.Probe, r.roll.StableFor = max(beat/4, minMaxAge), demo.Topic, beat/2
	r.roll.Stop, r.roll.Start = demo.Actions(cluster, beat)
	c := a.connection.connection
	c.config.Seeds, c.settings = cluster.Addrs(), new(config.Settings)
	a.console.Note("three simulated brokers in this process; the roll is the real one")
	return a.roll(r, c)
}

func (a *app) serveDemo(o *demoOptions) error {
	cluster, err := demo.Start(o.port, rollBeat)
	if err != nil {
		return hint.With(fmt.Errorf("cannot start the simulated cluster: %w", err), "choose other ports with --port, or free ones with --port 0")
	}
	defer cluster.Close()
	closeShop, err := demo.OpenShop(a.signals.Stop, cluster)
	if err != nil {
		return cmp.Or(context.Cause(a.signals.Stop), err)
	}
	defer closeShop()
	addrs := strings.Join(cluster.Addrs(), ",")
	fmt.Fprintln(a.stdout, addrs)
	say := func(text string) {
		if !a.display.Quiet {
			a.console.Print(text + "\n")
		}
	}
	say(fmt.Sprintf("a simulated cluster is up, with sample topics and the empty topic %s; it keeps nothing, and Ctrl-C ends it", demo.Topic))
	say("try, in another terminal: ksteady watch-metadata -b " + addrs)
	say("or: ksteady browse -b " + addrs)
	if o.roll {
		return demo.Roll(a.signals.Stop, cluster, rollBeat, say)
	}
	<-a.signals.Stop.Done()
	return context.Cause(a.signals.Stop)
}
