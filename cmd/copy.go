package cmd

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/jq"
	"ksteady/internal/pipe/copier"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/schema"
)

type copyOptions struct {
	selection
	writing
	mapping copier.Mapping
	target  targetFlags
	jq      *jq.Program

	regex, toOrigin, allGroups               bool
	exclude                                  []string
	repartition, keepPartition, verify, json bool
	exec, translate                          string
	decode                                   decodeParts
	keyType                                  record.Type
	groups                                   []string
	// offsets are those of --translate.
	offsets inspect.Offsets
	// Each registry has no URLs where that side has none.
	sourceRegistry, targetRegistry schema.Config
	// resend is the flags that a failed file has to be sent again with.
	resend []string
}

func (a *app) copyCommand() *cobra.Command {
	o := new(copyOptions)
	cmd := &cobra.Command{
		Use:   "copy SOURCE [TARGET]",
		Short: "Copy topics, within a cluster or to another",
		Long: `Copies the committed records of SOURCE with their keys, values, headers, timestamps
and partitions, and then follows. On another cluster TARGET is by default the same
name. With --job each record is copied exactly once, however often the command is
killed and run again. With -r it copies every topic that matches, later ones too.`,
		Example: `  ksteady copy orders orders-copy --create -e
  ksteady copy -r '.*' --to-profile dr --create --job dr --all-groups
  ksteady copy orders orders-v2 --create --partitions 12 --repartition --job widen -e --groups billing
  ksteady copy orders --to-profile dr --verify
  ksteady copy payments.dlq --to-origin --job replay`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 1 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeTopics()(cmd, args, prefix)
		},
		RunE: a.run(func(cmd *cobra.Command, args []string) error { return a.checkCopy(cmd, o, args) }, func() error { return a.copy(o) }),
	}
	f := cmd.Flags()
	f.BoolVarP(&o.regex, "regex", "r", false, "SOURCE is a regular expression for whole names, and TARGET may use its groups, as $1")
	f.StringArrayVar(&o.exclude, "exclude", nil, "with -r, leave out the topics that match `REGEX`; may be repeated")
	f.BoolVar(&o.toOrigin, "to-origin", false, "send each dead letter to the topic that its headers name, without those headers; implies -e")
	o.target.register(cmd)
	o.selection.register(cmd, "; a job that has a checkpoint goes on from that", "--job")
	choice(cmd, f, &o.decode, "decode", "", "let the filters, --jq and --exec see JSON, by the source's schemas", decodeValue, decodeKey, decodeBoth)
	o.keyType = record.String
	choice(cmd, f, &o.keyType, "key-type", "", "what keys are, for --key, --find and --jq", record.Types...)
	f.BoolVar(&o.repartition, "repartition", false, "place records by key, in the order of their timestamps, instead of keeping their partitions")
	f.BoolVar(&o.keepPartition, "keep-partition", false, "keep partitions although the target has more of them")
	registerJQ(cmd, &o.jq, "write")
	f.StringVar(&o.exec, "exec", "", "pass envelopes through the shell command `CMD`, and write what it prints")
	f.StringSliceVar(&o.groups, "groups", nil, "set the commits of the groups in `LIST` on the target to the same records: at the end, or all along where a job follows")
	f.BoolVar(&o.allGroups, "all-groups", false, "as --groups, for each that has a commit in what is copied and no members on the target")
	f.StringVar(&o.translate, "translate", "", "write nothing: for the source's offsets in `FILE`, or - for stdin, print the target's")
	f.BoolVar(&o.verify, "verify", false, "write nothing: compare the two sides, and exit 4 where they differ")
	f.BoolVarP(&o.json, "json", "J", false, "print JSON lines for --verify, --translate, or the plan of -r --dry-run")
	o.writing.register(cmd, "copy exactly once", "the source, whose added partitions it is given too")
	o.registerShard(cmd)
	o.producer.Codec = ""
	compression := f.Lookup("compression")
	compression.DefValue, compression.Usage = "", compression.Usage+" (default the source's)"
	a.moving.register(cmd, waiveLate, waiveAbsent, waiveMisspelt, waiveSimilar, waiveDropped, waiveUntranslated, waiveExpired, waiveUnknownFields, waiveChanged, waiveLostCheckpoint, waiveUndelivered)
	completeFlag(cmd, "groups", a.completeGroups())
	return cmd
}

// transforms reports whether what is written may differ from what was read in any way.
func (o *copyOptions) transforms() bool { return o.exec != "" || o.jq != nil }

// mapTopics reads the arguments.
func (o *copyOptions) mapTopics(cmd *cobra.Command, args []string) (err error) {
	switch {
	case len(args) == 0 || len(args) > 2:
		return hint.With(errors.New("copy takes one topic, or two"), "write 'ksteady copy SOURCE TARGET'; -r takes a pattern for many")
	case o.toOrigin && len(args) == 2:
		return errors.New("--to-origin takes no TARGET, since each record names its own")
	case slices.Contains(args, ""):
		return hint.With(errors.New("an argument is empty"), "put '$1' in single quotes, or the shell replaces it")
	case o.regex:
		o.mapping, err = copier.Pattern(args[0], append(args[1:], "$0")[0])
	default:
		o.mapping = copier.Mapping{Source: args[0], Target: args[len(args)-1]}
		err = cmp.Or(checkTopic(o.mapping.Source), checkTopic(o.mapping.Target))
	}
	if o.toOrigin {
		o.mapping.Target = ""
	}
	if o.mapping.JobTopic, o.naming = o.jobTopic, o.mapping.Naming(); !o.regex {
		o.producer.Topic = o.mapping.Target
	}
	if err == nil {
		o.mapping.Exclude, err = matcherOf(o.exclude)
	}
	return cmp.Or(err, needs(cmd, o.regex, "-r", "exclude"))
}

func (a *app) checkCopy(cmd *cobra.Command, o *copyOptions, args []string) error {
	if err := o.mapTopics(cmd, args); err != nil {
		return err
	}
	defaults := a.connection.config
	if err := a.configure(cmd); err != nil {
		return err
	}
	if err := a.configureTarget(cmd, &o.target, defaults); err != nil {
		return err
	}
	inheritFetching(cmd, &o.consumer, a.connection.settings.Consumer)
	o.preset(cmd)
	o.toEnd = o.toEnd || o.producer.DryRun || o.toOrigin
	job, writes := o.job != "", !o.verify && !o.producer.DryRun
	err := cmp.Or(
		o.target.inheritProducer(cmd, &o.producer),
		needs(cmd, o.job != "", "--job", "transaction-timeout"),
		o.selection.check(cmd, &a.moving, o.job != ""),
		o.writing.check(cmd),
		notEmpty(cmd, "exec", "translate"),
		atMostOne(cmd, "offset", "since"), atMostOne(cmd, "repartition", "keep-partition"),
		atMostOne(cmd, "verify", "exec"), atMostOne(cmd, "verify", "translate", "groups", "all-groups", "to-origin"),
		atMostOne(cmd, "shard", "partition"), atMostOne(cmd, "shard", "translate"), atMostOne(cmd, "to-origin", "create"),
		needs(cmd, o.verify || o.translate != "" || o.regex && o.producer.DryRun, "--verify, --translate, or -r with --dry-run", "json"),
		needs(cmd, job, "the --job that made the copy", "translate"),
		needs(cmd, job || !writes, "--job, which keeps shards from overlapping", "shard"),
		needs(cmd, len(o.filter.Keys) > 0 || o.seesKeys(), "--key, --find or --jq", "key-type"),
		o.encodeKeys(),
		needs(cmd, o.repartition, "--repartition", "partitioner"),
		needs(cmd, !o.verify, "a copy that writes: leave out --verify", "count", "dry-run", "receipts"),
		needs(cmd, o.translate == "", "a copy that writes: leave out --translate", "count", "dry-run", "receipts"),
		needs(cmd, job || o.consumer.End.Kind != consume.Unset, "a job, or a copy that ends: add --job, -e or --until", "groups", "all-groups"),
		needs(cmd, len(o.consumer.Partitions) == 0 || !o.repartition && !o.transforms(), "all partitions where records can change theirs: leave out -p", "groups", "all-groups", "verify"),
	)
	switch {
	case err != nil:
		return err
	case cmd.Flags().Changed("groups") && (len(o.groups) == 0 || slices.Contains(o.groups, "")):
		return errors.New("--groups has an empty name")
	case !o.target.elsewhere && (o.mapping.Source == o.producer.Topic || o.regex && len(args) == 1 && !o.toOrigin):
		return copier.ErrSameTopic
	}
	o.changes = topic.Changes{Repartitioned: o.repartition, Retimed: o.timestamp == timestampNow, Transformed: o.transforms()}
	o.groups, o.consumer.ByTime = distinct(o.groups), o.repartition
	o.shard.WholeTopics = !o.shard.Whole() && (o.repartition || o.transforms()) // a key's order, and a group's place, then depend on all partitions
	o.consumer.Shard = o.shard
	if o.producer.Codec == "" {
		o.producer.Source = new(produce.SourceCodec)
	}
	destination := o.producer.Topic
	if o.exec != "" || destination == "" {
		destination = "--topic-from-input"
	}
	o.resend = slices.Concat(o.target.environment(), []string{"ksteady", "produce", destination, "--keep-partition"}, o.target.args(cmd, a.connection), givenFlags(cmd, "partitioner", "compression"))
	if a.moving.waives(waiveExpired) {
		o.resend = append(o.resend, "--waive", string(waiveExpired))
	}
	if err := a.readTranslation(o); err != nil {
		return err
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
