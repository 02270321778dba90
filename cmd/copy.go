package cmd

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/copier"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/schema"
)

type copyOptions struct {
	selection
	writing
	source string
	target targetFlags

	repartition, keepPartition, verify, json bool
	exec                                     string
	decode                                   decodeParts
	keyType                                  record.Type
	groups                                   []string
	// Each registry has no URLs where that side has none.
	sourceRegistry, targetRegistry schema.Config
	// resend is the flags that a failed file has to be sent again with.
	resend []string
}

func (a *app) copyCommand() *cobra.Command {
	o := new(copyOptions)
	cmd := &cobra.Command{
		Use:   "copy SOURCE [TARGET]",
		Short: "Copy a topic, within a cluster or to another",
		Long: `Copies the committed records of SOURCE with their keys, values, headers, timestamps
and partitions, and then follows. On another cluster TARGET is by default the same
name. With --job each record is copied exactly once, however often the command is
killed and run again.`,
		Example: `  ksteady copy orders orders-copy --create -e
  ksteady copy orders --to-profile dr --create --job orders-dr -e --groups billing
  ksteady copy orders --to-profile dr --verify
  ksteady copy payments.dlq payments --job replay -e --repartition --exec ./repair.sh`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 1 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeTopics()(cmd, args, prefix)
		},
		RunE: a.run(func(cmd *cobra.Command, args []string) error { return a.checkCopy(cmd, o, args) }, func() error { return a.copy(o) }),
	}
	f := cmd.Flags()
	o.target.register(cmd)
	o.selection.register(cmd, "; a job that has a checkpoint goes on from that", "--job")
	choice(cmd, f, &o.decode, "decode", "", "let the filters and --exec see JSON, by the source's schemas", decodeValue, decodeKey, decodeBoth)
	o.keyType = record.String
	choice(cmd, f, &o.keyType, "key-type", "", "what the keys of --key are", record.Types...)
	f.BoolVar(&o.repartition, "repartition", false, "place records by key, in the order of their timestamps, instead of keeping their partitions")
	f.BoolVar(&o.keepPartition, "keep-partition", false, "keep partitions although the target has more of them")
	f.StringVar(&o.exec, "exec", "", "pass envelopes through the shell command `CMD`, and write what it prints")
	f.StringSliceVar(&o.groups, "groups", nil, "at the end, set the commits of the groups in `LIST` on the target to the same records")
	f.BoolVar(&o.verify, "verify", false, "write nothing: compare the two topics, and exit 4 where they differ")
	f.BoolVarP(&o.json, "json", "J", false, "with --verify, print a JSON line for each partition")
	o.writing.register(cmd, "copy exactly once", "the source, whose added partitions it is given too")
	o.producer.Codec = ""
	compression := f.Lookup("compression")
	compression.DefValue, compression.Usage = "", compression.Usage+" (default the source's)"
	a.moving.register(cmd, waiveLate, waiveDropped, waiveUntranslated, waiveExpired, waiveUnknownFields, waiveChanged, waiveLostCheckpoint, waiveUndelivered)
	completeFlag(cmd, "groups", a.completeGroups())
	return cmd
}

func (a *app) checkCopy(cmd *cobra.Command, o *copyOptions, args []string) error {
	if len(args) == 0 || len(args) > 2 {
		return hint.With(errors.New("copy takes one topic, or two"), "write 'ksteady copy SOURCE TARGET'")
	}
	o.source, o.producer.Topic = args[0], args[len(args)-1]
	o.consumer.Topics = []string{o.source}
	defaults := a.connection.config
	if err := a.configure(cmd); err != nil {
		return err
	}
	if err := a.configureTarget(cmd, &o.target, defaults); err != nil {
		return err
	}
	inheritFetching(cmd, &o.consumer, a.connection.settings.Consumer)
	o.preset(cmd)
	o.toEnd = o.toEnd || o.producer.DryRun
	err := cmp.Or(
		o.target.inheritProducer(cmd, &o.producer),
		checkTopic(o.source), checkTopic(o.producer.Topic),
		needs(cmd, o.job != "", "--job", "transaction-timeout"),
		o.selection.check(cmd, &a.moving, o.job != ""),
		o.writing.check(cmd),
		notEmpty(cmd, "exec"),
		atMostOne(cmd, "offset", "since"), atMostOne(cmd, "repartition", "keep-partition"),
		atMostOne(cmd, "verify", "exec"), atMostOne(cmd, "verify", "repartition"), atMostOne(cmd, "verify", "groups"),
		needs(cmd, o.verify, "--verify", "json"),
		needs(cmd, len(o.filter.Keys) > 0, "--key", "key-type"),
		o.encodeKeys(),
		needs(cmd, o.repartition, "--repartition", "partitioner"),
		needs(cmd, !o.verify, "a copy that writes: leave out --verify", "count", "dry-run", "receipts"),
		atMostOne(cmd, "groups", "dry-run"),
		needs(cmd, o.consumer.End.Kind != consume.Unset, "a copy that ends: add -e or --until", "groups"),
		needs(cmd, len(o.consumer.Partitions) == 0 || !o.repartition && o.exec == "", "all partitions where records can change theirs: leave out -p", "groups"),
	)
	switch {
	case err != nil:
		return err
	case cmd.Flags().Changed("groups") && (len(o.groups) == 0 || slices.Contains(o.groups, "")):
		return errors.New("--groups has an empty name")
	case o.source == o.producer.Topic && !o.target.elsewhere:
		return copier.ErrSameTopic
	}
	o.changes = topic.Changes{Repartitioned: o.repartition, Retimed: o.timestamp == timestampNow, Transformed: o.exec != ""}
	o.groups, o.consumer.ByTime = distinct(o.groups), o.repartition
	if o.producer.Codec == "" {
		o.producer.Source = new(produce.SourceCodec)
	}
	destination := o.producer.Topic
	if o.exec != "" {
		destination = "--topic-from-input"
	}
	o.resend = slices.Concat(o.target.environment(), []string{"ksteady", "produce", destination, "--keep-partition"}, o.target.args(cmd, a.connection), givenFlags(cmd, "partitioner", "compression"))
	if a.moving.waives(waiveExpired) {
		o.resend = append(o.resend, "--waive", string(waiveExpired))
	}
	shared := !o.target.separate() && !cmd.Flags().Changed("to-registry")
	if shared && o.decode == "" {
		return nil
	}
	if o.sourceRegistry, err = a.registryConfig(cmd); err == nil && o.decode != "" && len(o.sourceRegistry.URLs) == 0 {
		err = hint.With(errors.New("--decode needs a Schema Registry"), "name the source's with --registry URL or schema.registry.url")
	}
	if o.targetRegistry = o.sourceRegistry; err != nil || shared {
		return err
	}
	o.targetRegistry, err = a.targetRegistry(cmd, &o.target)
	if len(o.targetRegistry.URLs) == 0 && !o.target.elsewhere {
		o.targetRegistry = o.sourceRegistry
	}
	return o.target.config.Blame(err)
}
