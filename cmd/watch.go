package cmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/metadata"
	"ksteady/internal/render"
	"ksteady/internal/stream"
)

type watchOptions struct {
	scope             metadata.Scope
	json, once, regex bool
	interval          time.Duration
}

func (a *app) watchCommand() *cobra.Command {
	o := &watchOptions{interval: time.Second}
	cmd := &cobra.Command{
		Use:   "watch-metadata [TOPIC...]",
		Short: "Show brokers, leaders and replicas as they change",
		Example: `  ksteady watch-metadata
  ksteady watch-metadata orders --once
  ksteady watch-metadata -J > restart.jsonl`,
		ValidArgsFunction: a.completeTopics(),
		RunE:              a.run(func(cmd *cobra.Command, args []string) error { return a.checkWatch(cmd, o, args) }, func() error { return a.watch(o) }),
	}
	f := cmd.Flags()
	f.BoolVarP(&o.json, "json", "J", false, "print JSON lines")
	f.BoolVar(&o.once, "once", false, "look once, and exit")
	f.Var(span(&o.interval), "interval", "how often to look; it is faster while things move")
	f.BoolVarP(&o.regex, "regex", "r", false, "each TOPIC is a regular expression for whole names")
	return cmd
}

func (a *app) checkWatch(cmd *cobra.Command, o *watchOptions, args []string) (err error) {
	if o.interval < minMaxAge {
		return fmt.Errorf("--interval must be at least %s", minMaxAge)
	}
	if o.scope = metadata.Everything(); len(args) > 0 {
		o.scope, err = scopeOf(args, o.regex)
	}
	return cmp.Or(err, a.configure(cmd))
}

func (a *app) watch(o *watchOptions) error {
	ctx, cancel := stream.WhileRead(a.signals.Stop, a.stdout)
	defer cancel()
	cfg := a.clientConfig(o.scope)
	cfg.MaxAge = o.interval
	watcher, err := client.Watch(ctx, cfg, o.scope)
	if err != nil {
		return err
	}
	defer watcher.Close()

	out, theme := stream.NewWriter(ctx, a.stdout), render.NewTheme(a.stdout, a.display.Color)
	show := func(e metadata.Event, text string) (err error) {
		if o.json {
			return json.NewEncoder(out).Encode(e)
		}
		_, err = io.WriteString(out, text)
		return err
	}
	first := (<-watcher.Updates).Snapshot
	err = show(first.Event(), theme.Snapshot(first))
	for err == nil && !o.once {
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case update := <-watcher.Updates:
			for _, e := range update.Events {
				err = cmp.Or(err, show(e, theme.Change(e)))
			}
		}
	}
	if _, stopped := errors.AsType[interrupted](err); err == nil || stopped {
		err = cmp.Or(show(metadata.Event{Time: time.Now(), Kind: metadata.Summary, Duration: metadata.Millis(time.Since(first.At))}, ""), err)
	}
	return err
}
