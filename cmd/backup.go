package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/client/consume"
	"ksteady/internal/coordinator"
	"ksteady/internal/event"
	"ksteady/internal/filter"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/archive"
	"ksteady/internal/pipe/archive/store"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/render"
	"ksteady/internal/schema"
	"ksteady/internal/topology"
)

type backupOptions struct {
	location string
	scope    metadata.Scope
	consumer consume.Options
	registry schema.Config
	shard    topology.Shard

	regex, follow, verify, acceptsGone bool
	keep, every                        time.Duration
}

func (a *app) backupCommand() *cobra.Command {
	o := &backupOptions{every: 10 * time.Second, consumer: consume.Options{OutOfRange: consume.ResetEarliest}}
	cmd := &cobra.Command{
		Use:   "backup ARCHIVE [TOPIC...]",
		Short: "Save topics with their settings, groups and schemas, to a folder or S3",
		Long: `Saves the committed records of every topic, or of those named, to ARCHIVE, which is a
folder or s3://BUCKET/PREFIX. Each run adds what is new. After a kill the archive is
as the last finished run left it, and the next run goes on from where that was.`,
		Example: `  ksteady backup ./vault
  ksteady backup s3://vault/prod -r 'orders.*' --registry http://registry:8081
  ksteady backup s3://vault/prod --follow --keep 30d
  ksteady backup s3://vault/prod --verify`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return completeFolders(cmd, args, prefix)
			}
			return a.completeTopics()(cmd, args, prefix)
		},
		RunE: a.run(func(cmd *cobra.Command, args []string) error { return a.checkBackup(cmd, o, args) }, func() error { return a.backup(o) }),
	}
	f, c := cmd.Flags(), &o.consumer
	f.BoolVarP(&o.regex, "regex", "r", false, "each TOPIC is a regular expression for whole names")
	f.BoolVar(&o.follow, "follow", false, "keep running, and add what is new at each --interval")
	f.Var(span(&o.every), "interval", "how often to add what is new, and to save the progress of a long run")
	f.Var(span(&o.keep), "keep", "drop the segments that were saved longer ago than this, such as 30d; compacted topics keep all")
	f.Var(parsed(&o.shard, "I/N", topology.ParseShard), "shard", "take share I of N of the partitions, I from 0; N processes with the same archive do all of it")
	f.BoolVar(&o.verify, "verify", false, "write nothing: read and check every byte of the archive, and exit 3 where it is damaged")
	f.String("registry", "", "also save the schemas of the Schema Registry at `URL` (schema.registry.url)")
	choice(cmd, f, &c.OutOfRange, "on-out-of-range", "", "what to do where retention has taken records since the last run; typed, earliest accepts the gap", consume.ResetEarliest, consume.ResetFail)
	f.Var(parsed(&c.MaxBatch, "SIZE", parseSize), "max-batch-size", "refuse a batch that has to be decompressed, and is then larger than this (default 256MiB)")
	f.StringVar(&c.Rack, "rack", "", "read from the replica in rack `NAME`, where the cluster offers that")
	a.moving.register(cmd, waiveChanged, waiveGroups)
	return cmd
}

func (a *app) checkBackup(cmd *cobra.Command, o *backupOptions, args []string) (err error) {
	if o.location, err = checkLocation(cmd, args); err != nil {
		return err
	}
	o.scope, err = savedScope(args[1:], o.regex)
	err = cmp.Or(err, a.configure(cmd), notEmpty(cmd, "registry"), needs(cmd, len(args) > 1, "a TOPIC", "regex"),
		needs(cmd, !o.verify, "a backup that writes: leave out --verify", "follow", "interval", "keep", "registry", "on-out-of-range", "rack"))
	switch {
	case err != nil || o.verify:
		return err
	case o.every <= 0 || cmd.Flags().Changed("keep") && o.keep <= 0:
		return errors.New("--interval and --keep must be longer than 0")
	}
	inheritFetching(cmd, &o.consumer, a.connection.settings.Consumer)
	o.acceptsGone = cmd.Flags().Changed("on-out-of-range") && o.consumer.OutOfRange != consume.ResetFail
	o.registry, err = a.registryConfig(cmd)
	return err
}

// savedScope returns the topics that the arguments name, or all. Only by its name is one of ours among them.
func savedScope(args []string, regex bool) (metadata.Scope, error) {
	if len(args) == 0 {
		args, regex = []string{".*"}, true
	}
	scope, err := scopeOf(args, regex)
	if matches := scope.Match; matches != nil {
		scope.Match = func(name string, internal bool) bool {
			return name != topic.DefaultJobTopic && name != topology.RollTopic && matches(name, internal)
		}
	}
	return scope, err
}

// takerOf returns the test of whether a topic of an archive is in a scope.
func takerOf(scope metadata.Scope) func(string) bool {
	if scope.Match == nil {
		return func(name string) bool { return slices.Contains(scope.Topics, name) }
	}
	return func(name string) bool { return scope.Match(name, coordinator.Owns(name)) }
}

func (a *app) backup(o *backupOptions) error {
	defer a.beginMoving()()
	if o.verify {
		return a.verifyArchive(o)
	}
	s, err := store.Open(a.signals.Stop, o.location, a.retry())
	if err != nil {
		return err
	}
	cluster, err := a.connect(o.scope)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if o.scope.Match != nil && len(cluster.Snapshot().Topics) == 0 {
		if err = errors.New("there are no topics, or none that you may describe"); o.regex {
			err = noMatch("topic")
		}
		if !o.follow {
			return err
		}
		a.console.Warn(err)
	}
	w := &archive.Writer{
		Store: s, Cluster: cluster, Names: o.scope.Topics, Takes: takerOf(o.scope), Shard: o.shard,
		Keep: o.keep, Every: o.every, Follow: o.follow, MayLackGroups: a.moving.waives(waiveGroups), Warn: a.console.Alert,
	}
	if o.registry.Named() {
		if w.Registry, err = schema.NewRegistry(o.registry, cluster.RetryService); err != nil {
			return err
		}
	}
	return a.move(&pipe.Pipe{Source: w.Source(o.consumer), Sink: w, Account: &a.account}, &report{verb: "saved", showProgress: true, filter: new(filter.Filter), acceptsGone: o.acceptsGone})
}

func (a *app) verifyArchive(o *backupOptions) error {
	saved, err := a.openArchive(o.location)
	if err != nil {
		return err
	}
	check := &archive.Check{Archive: saved, Takes: takerOf(o.scope), Shard: o.shard, MaxBatch: o.consumer.MaxBatch, Warn: func(gaps []event.Gap) {
		a.console.Alert(fmt.Errorf("the backup could not save %s", render.Gaps(gaps...)))
	}}
	if !o.regex && o.scope.Match != nil {
		check.Takes = func(string) bool { return true }
	} else if o.regex && !slices.ContainsFunc(saved.Names(), check.Takes) {
		return noMatch("topic")
	}
	if err := saved.Require(o.scope.Topics); err != nil {
		return err
	}
	return a.move(&pipe.Pipe{Source: check, Sink: check, Account: &a.account}, &report{verb: "checked", showProgress: true, filter: new(filter.Filter)})
}
