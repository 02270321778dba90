package cmd

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe/copier"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
)

// restoreOptions are those of a copy whose source is an archive.
type restoreOptions struct {
	copyOptions
	archive archiveFlags
	scope   metadata.Scope
	as      string
	append  bool
	// jobName is that of --job, and asOf the time of --until.
	jobName string
	asOf    time.Time
}

func (a *app) restoreCommand() *cobra.Command {
	o := new(restoreOptions)
	cmd := &cobra.Command{
		Use:   "restore ARCHIVE [TOPIC...]",
		Short: "Restore topics and their groups from a backup",
		Long: `Creates every topic of ARCHIVE, or those named, and writes their records with the same
keys, values, headers, timestamps and partitions. It is a job: each record is written
exactly once, however often the command is killed and run again.`,
		Example: `  ksteady restore ./vault --all-groups
  ksteady restore s3://vault/prod orders --as orders-0300 --until 03:00
  ksteady restore s3://vault/prod -r 'prod\.(.*)' --as 'old.$1' --dry-run
  ksteady restore ./vault --verify`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return completeFolders(cmd, args, prefix)
			}
			return a.completeSaved(args[0], prefix), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: a.run(func(cmd *cobra.Command, args []string) error { return a.checkRestore(cmd, o, args) }, func() error { return a.restore(o) }),
	}
	f := cmd.Flags()
	f.BoolVarP(&o.regex, "regex", "r", false, "each TOPIC is a regular expression for whole names")
	f.StringArrayVar(&o.exclude, "exclude", nil, "leave out the topics that match `REGEX`; may be repeated")
	f.StringVar(&o.as, "as", "", "restore the topic under this `NAME`; with -r it may use the pattern's groups, as $1")
	f.BoolVar(&o.append, "append", false, "also write to a topic that has other records")
	f.StringSliceVar(&o.groups, "groups", nil, "at the end, set the commits of the groups in `LIST` to the same records")
	f.BoolVar(&o.allGroups, "all-groups", false, "as --groups, for each that the archive has a commit of")
	f.BoolVar(&o.verify, "verify", false, "write nothing: compare the archive with the cluster, and exit 4 where they differ")
	f.BoolVarP(&o.json, "json", "J", false, "print JSON lines for --verify, or the plan of --dry-run")
	f.String("registry", "", "the cluster's Schema Registry `URL`, which is given the saved schemas (schema.registry.url)")
	o.archive.registerGeneration(cmd)
	o.selection.register(cmd, "", "")
	choice(cmd, f, &o.decode, "decode", "", "let the filters and --jq see JSON, by the saved schemas", decodeValue, decodeKey, decodeBoth)
	registerJQ(cmd, &o.jq, "write")
	o.keyType = record.String
	choice(cmd, f, &o.keyType, "key-type", "", "what keys are, for --key, --find and --jq", record.Types...)
	f.BoolVar(&o.keepPartition, "keep-partition", false, "keep partitions although the topic now has more of them")
	o.writing.register(cmd, "", "")
	o.registerShard(cmd)
	o.producer.Codec = ""
	f.Lookup("compression").DefValue, f.Lookup("on-out-of-range").DefValue = "", ""
	for name, usage := range map[string]string{
		"job":                 "the job's `NAME` (default one that follows from the archive, the topics and the filters)",
		"until":               "restore the records from before a time, and the groups as they were last saved before it",
		"on-out-of-range":     "typed as earliest, it accepts the offsets that the backup could not save, or has since dropped",
		"transaction-timeout": "how long a transaction may stay open (default 1m)",
		"replicas":            "give new topics N replicas (default as many as they had)",
		"topic-config":        "give new topics this setting; may be repeated",
		"compression":         "codec: none, gzip, snappy, lz4 or zstd (default the one that the records had)",
		"dry-run":             "show the plan, read and check everything, and write nothing",
	} {
		f.Lookup(name).Usage = usage
	}
	for _, name := range restoreLacks {
		f.Lookup(name).Hidden = true
	}
	a.moving.register(cmd, waiveDamaged, waiveAbsent, waiveMisspelt, waiveSimilar, waiveUntranslated, waiveExpired, waiveUnknownFields, waiveLostCheckpoint, waiveUndelivered)
	return cmd
}

// restoreLacks are the flags of reading and writing that have no part in a restore.
var restoreLacks = []string{"create", "partitions", "partitioner", "exit", "rack"}

// mapTopics makes one pattern of the arguments.
func (o *restoreOptions) mapTopics(cmd *cobra.Command, names []string) (err error) {
	if _, err = scopeOf(names, o.regex); err != nil {
		return err
	}
	patterns := distinct(slices.Sorted(slices.Values(names)))
	for i, name := range patterns {
		if !o.regex {
			patterns[i] = regexp.QuoteMeta(name)
		} else if len(patterns) > 1 {
			patterns[i] = "(?:" + name + ")"
		}
	}
	switch {
	case o.as == "" || strings.Contains(o.as, "$"):
	case len(patterns) != 1:
		return hint.With(errors.New("--as names one topic"), "name the TOPIC to restore, or write a rule such as --as 'old.$0'")
	default:
		err = checkTopic(o.as)
	}
	mapping, patternErr := copier.Pattern(cmp.Or(strings.Join(patterns, "|"), ".*"), cmp.Or(o.as, "$0"))
	excluded, excludeErr := matcherOf(o.exclude)
	o.mapping, o.mapping.Exclude, o.mapping.JobTopic = mapping, excluded, o.jobTopic
	if o.scope, o.naming = o.mapping.Scope(), o.mapping.Naming(); !o.regex && len(names) > 0 {
		o.scope = metadata.Scope{Topics: distinct(names)}
	}
	return cmp.Or(err, patternErr, excludeErr, notEmpty(cmd, "as", "registry", "job"), needs(cmd, len(names) > 0, "a TOPIC", "regex"))
}

func (a *app) checkRestore(cmd *cobra.Command, o *restoreOptions, args []string) (err error) {
	if o.archive.location, err = checkLocation(cmd, args); err != nil {
		return err
	}
	if err := cmp.Or(o.mapTopics(cmd, args[1:]), a.configure(cmd)); err != nil {
		return err
	}
	for _, name := range restoreLacks {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("restore takes no --%s", name)
		}
	}
	o.create, o.toEnd, o.jobName, o.job = true, true, o.job, cmp.Or(o.job, "restore") // it is named once the archive is open
	o.preset(cmd)
	err = cmp.Or(
		a.connection.inheritProducer(cmd, &o.producer),
		o.selection.check(cmd, &a.moving, true),
		o.writing.check(cmd),
		atMostOne(cmd, "offset", "since"), atMostOne(cmd, "shard", "partition"), atMostOne(cmd, "verify", "groups", "all-groups"),
		needs(cmd, o.verify || o.producer.DryRun, "--verify or --dry-run", "json"),
		needs(cmd, !o.verify, "a restore that writes: leave out --verify", "count", "dry-run", "receipts", "append"),
		needs(cmd, len(o.filter.Keys) > 0 || o.seesKeys(), "--key, --find or --jq", "key-type"),
		needs(cmd, len(o.consumer.Partitions) == 0 || !o.transforms(), "all partitions where records can change theirs: leave out -p", "groups", "all-groups", "verify"),
		o.encodeKeys(),
	)
	switch {
	case err != nil:
		return err
	case cmd.Flags().Changed("groups") && (len(o.groups) == 0 || slices.Contains(o.groups, "")):
		return errors.New("--groups has an empty name")
	case o.consumer.OutOfRange == consume.ResetLatest:
		return errors.New("restore takes --on-out-of-range earliest or fail")
	}
	if !cmd.Flags().Changed("failed") && !o.producer.DryRun {
		o.failedPath = ""
	}
	// A job that reads a cluster stops at the first record which is too late. An archive can be read past that.
	if o.asOf = o.until(); !o.asOf.IsZero() && !o.verify {
		o.consumer.End = consume.Position{Kind: consume.AtEnd}
	}
	o.shard.WholeTopics = !o.shard.Whole() && o.transforms()
	o.groups, o.consumer.Shard, o.changes = distinct(o.groups), o.shard, topic.Changes{Retimed: o.timestamp == timestampNow, Transformed: o.transforms()}
	if o.producer.Codec == "" {
		o.producer.Source = new(produce.SourceCodec)
	}
	o.resend = slices.Concat([]string{"ksteady", "produce", "--topic-from-input", "--keep-partition"}, a.connection.args(cmd), givenFlags(cmd, "compression"))
	o.targetRegistry, err = a.registryConfig(cmd)
	return err
}

// nameJob makes one job of the runs that take the same records of an archive to the same topics. Times are left
// out, since one that counts back from now must not make a second job of the same command.
func (o *restoreOptions) nameJob(archiveID string) string {
	c := o.consumer
	if c.Start.Kind == consume.AtTime {
		c.Start = consume.Position{}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %d:%d %d:%d %d", append([]string{archiveID, o.mapping.Source, o.mapping.Target}, o.filter.Terms()...),
		c.Partitions, c.Start.Kind, c.Start.N, c.End.Kind, c.End.N, o.archive.generation))
	return cmp.Or(o.jobName, fmt.Sprintf("restore-%x", sum[:6]))
}
