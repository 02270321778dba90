package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"ksteady/internal/client/produce"
	"ksteady/internal/filter"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/jq"
	"ksteady/internal/pipe/file"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/record"
)

type produceOptions struct {
	writing
	input    file.Source
	route    stage.Route
	filter   filter.Filter
	jq       *jq.Program
	schemas  schemaFlags
	register bool
	types    format.Converter

	whole, prefixed, envelopes, csv, topicFromInput bool
	// keyField is at keyPath, where that is in a JSON value.
	keyPath  string
	keyField *format.Field
	// resend is the flags that a failed file has to be sent again with.
	resend []string
}

func (a *app) produceCommand() *cobra.Command {
	o := new(produceOptions)
	cmd := &cobra.Command{
		Use:   "produce TOPIC [FILE...]",
		Short: "Write records to a topic, and account for each one",
		Long: `Reads records from the files, or from stdin, a line each by default. Exits 0 only
when every record is acknowledged. Any other is saved to a file that -J can send
again, and the exit code is 3. With --job, files are sent exactly once, however
often the command is killed and run again.`,
		Example: `  seq 1000 | ksteady produce numbers --create
  ksteady produce orders -K: -H source=import orders.txt
  ksteady produce customers --csv --key-field id customers.csv
  ksteady produce images --whole *.png
  ksteady produce logs --job app-log --follow /var/log/app.log
  ksteady produce orders -J --keep-partition backup.jsonl`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 || o.topicFromInput {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return a.completeTopics()(cmd, args, prefix)
		},
		RunE: a.run(func(cmd *cobra.Command, args []string) error { return a.checkProduce(cmd, o, args) }, func() error { return a.produce(o) }),
	}
	f, p := cmd.Flags(), &o.producer
	p.Acks = produce.AcksAll
	f.VarP(delimiter(&o.input.Format.Delimiter), "delimiter", "D", `split the input on these exact bytes, such as \0 or \x1e`)
	f.BoolVar(&o.whole, "whole", false, "send each file as one record")
	f.BoolVar(&o.prefixed, "length-prefixed", false, "read a big-endian int32 length before each record")
	f.BoolVarP(&o.envelopes, "json", "J", false, "read JSON envelopes: ours, or the dump of another tool")
	o.registerCSV(cmd)
	f.VarP(delimiter(&o.input.Format.KeyDelimiter), "key-delimiter", "K", "take the key from before the first DELIM")
	f.VarP(literal(&o.route.Key, "KEY"), "key", "k", "the key of records that have none")
	f.VarP(headers(&o.route.Headers), "header", "H", "add a header to every record; may be repeated")
	f.VarP(parsed(&p.Partition, "N", parsePartition), "partition", "p", "write to this partition")
	f.BoolVarP(&o.input.Format.EmptyIsNull, "tombstones", "Z", false, "send an empty value as a tombstone")
	f.BoolVar(&o.route.KeepPartition, "keep-partition", false, "with -J, write to the partition that an envelope names")
	f.BoolVar(&o.topicFromInput, "topic-from-input", false, "with -J, write to the topic that an envelope names; give no TOPIC")
	choice(cmd, f, &p.Acks, "acks", "", "how many replicas must have a record", produce.AcksAll, produce.AcksLeader, produce.AcksNone)
	f.BoolVar(&o.input.Follow, "follow", false, "keep reading the file as it grows and is rotated; implies --wait-for-cluster")
	f.BoolVar(&p.Transaction, "transaction", false, "make all of the input visible, or none")
	f.BoolVar(&p.FailFast, "fail-fast", false, "stop at the first bad record")
	registerValueFilters(cmd, &o.filter)
	registerJQ(cmd, &o.jq, "write")
	o.writing.register(cmd, "send the files exactly once", "the cluster's, or as wide as the records need")
	registerTypes(cmd, &o.types)
	o.schemas.register(cmd, "SCHEMA", encodeUsage)
	f.BoolVar(&o.register, "register", false, "register the file of --value-schema or --key-schema as TOPIC-value or TOPIC-key, and use its ID")
	a.moving.register(cmd, waiveExpired, waiveKeyless, waiveTotals, waiveAbsent, waiveMisspelt, waiveSimilar, waiveUnknownFields, waiveChanged, waiveLostCheckpoint, waiveUndelivered)
	return cmd
}

func parsePartition(text string) (*int32, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return nil, errors.New("partitions are numbered from 0")
	}
	return new(int32(n)), nil
}

func (a *app) checkProduce(cmd *cobra.Command, o *produceOptions, args []string) error {
	o.preset(cmd)
	inherit(cmd, "wait-for-cluster", &a.connection.config.Wait, o.input.Follow)
	if err := a.configureProducer(cmd, &o.producer); err != nil {
		return err
	}
	err := cmp.Or(
		atMostOne(cmd, "delimiter", "whole", "length-prefixed", "json"),
		atMostOne(cmd, "key-delimiter", "json"),
		a.checkCSV(cmd, o),
		atMostOne(cmd, "partition", "keep-partition"),
		atMostOne(cmd, "partition", "partitioner"),
		needs(cmd, o.envelopes, "-J", "keep-partition", "topic-from-input"),
		atMostOne(cmd, "transaction", "job"),
		atMostOne(cmd, "transaction", "follow"),
		atMostOne(cmd, "whole", "follow"),
		atMostOne(cmd, "dry-run", "follow"),
		needs(cmd, o.producer.Transaction, "--transaction or --job", "transaction-timeout"),
		needs(cmd, o.producer.Acks == produce.AcksAll, "--acks all", "transaction", "job"),
	)
	if err != nil {
		return err
	}
	if o.input.Names = args; !o.topicFromInput {
		if len(args) == 0 {
			return hint.With(errors.New("no topic given"), "write 'ksteady produce TOPIC'")
		}
		o.producer.Topic, o.input.Names = args[0], args[1:]
		if err := checkTopic(args[0]); err != nil {
			return err
		}
	}
	o.route.Topic, o.route.Partition, o.route.Now = o.producer.Topic, o.producer.Partition, o.timestamp == timestampNow
	if err := cmp.Or(o.checkLikelyMistakes(cmd), o.checkTypes(), o.check(cmd)); err != nil {
		return err
	}
	switch {
	case o.input.Format.Delimiter != nil:
		o.input.Format.Framing = format.Delimited
	case o.whole:
		o.input.Format.Framing = format.Whole
	case o.prefixed:
		o.input.Format.Framing = format.LengthPrefixed
	case o.csv:
		o.input.Format.Framing = format.CSV
	case o.envelopes:
		o.input.Format.Framing = format.Envelopes
	case o.types.Value == record.JSON && o.input.Format.KeyDelimiter == nil:
		o.input.Format.Framing = format.JSONDocuments
	}
	if a.readsFrom(o.input.Names, o.failedPath) {
		return hint.With(fmt.Errorf("%s is both the input and the failed file", o.failedPath), "give --failed another name")
	}
	o.resend = a.resendFlags(cmd, o)
	if err := a.checkEncoding(cmd, o); err != nil {
		return err
	}
	o.input.Stdin, o.input.Warn = a.stdin, a.console.Alert
	o.input.Format.IgnoreUnknown, o.input.Format.CSV.KeepTotals = a.moving.waives(waiveUnknownFields), a.moving.waives(waiveTotals)
	o.input.Meant = file.Meant{Values: cmd.Flags().Changed("value-type"), Keyless: a.moving.waives(waiveKeyless)}
	if err := o.input.Check(o.job != ""); err != nil {
		return err
	}
	oldest, err := o.input.Vet()
	if !o.route.Now && o.filter.Empty() && o.jq == nil {
		o.producer.Oldest = oldest
	}
	return err
}
