package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/client/produce"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/job"
	"ksteady/internal/pipeline"
	"ksteady/internal/record"
)

// timestampMode is the value of --timestamp.
type timestampMode string

const (
	timestampKeep timestampMode = "keep"
	timestampNow  timestampMode = "now"
)

type produceOptions struct {
	producer produce.Options
	format   format.ReadOptions
	files    []string
	schemas  schemaFlags
	register bool
	types    format.Converter

	partitions, replicas          int64
	create                        bool
	whole, prefixed, envelopes    bool
	key                           []byte
	headers                       []record.Header
	keepPartition, topicFromInput bool
	timestamp                     timestampMode
	receipts                      bool
	failedPath                    string

	job    jobFlags
	follow bool

	parser pipeline.Parser
	// Records come from resumable with --job or --follow, and otherwise from input.
	input     *pipeline.Input
	resumable *job.Files
	// warn is nil once prepare has warned.
	warn           func(error)
	strayEnvelopes envelopeCheck
	// resend is the flags that a failed file has to be sent again with.
	resend []string
}

func (a *app) produceCommand() *cobra.Command {
	o := &produceOptions{timestamp: timestampKeep, producer: produce.Options{
		Partitioner: produce.Murmur2, Codec: produce.NoCodec, Acks: produce.AcksAll,
		FlushTimeout: 10 * time.Second, TransactionTimeout: 5 * time.Minute,
	}}
	cmd := &cobra.Command{
		Use:   "produce TOPIC [FILE...]",
		Short: "Write records to a topic, and account for each one",
		Long: `Reads records from the files, or from stdin, a line each by default. Exits 0 only
when every record is acknowledged. Any other is saved to a file that -J can send
again, and the exit code is 3. With --job, files are sent exactly once, however
often the command is killed and run again.`,
		Example: `  seq 1000 | ksteady produce numbers --create
  ksteady produce orders -K: -H source=import orders.txt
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
	f.VarP(delimiter(&o.format.Delimiter), "delimiter", "D", `split the input on these exact bytes, such as \0 or \x1e`)
	f.BoolVar(&o.whole, "whole", false, "send each file as one record")
	f.BoolVar(&o.prefixed, "length-prefixed", false, "read a big-endian int32 length before each record")
	f.BoolVarP(&o.envelopes, "json", "J", false, "read JSON envelopes: ours, or the dump of another tool")
	f.VarP(delimiter(&o.format.KeyDelimiter), "key-delimiter", "K", "take the key from before the first DELIM")
	f.VarP(literal(&o.key, "KEY"), "key", "k", "the key of records that have none")
	f.VarP(headers(&o.headers), "header", "H", "add a header to every record; may be repeated")
	f.VarP(parsed(&p.Partition, "N", parsePartition), "partition", "p", "write to this partition")
	f.BoolVarP(&o.format.EmptyIsNull, "tombstones", "Z", false, "send an empty value as a tombstone")
	f.BoolVar(&o.keepPartition, "keep-partition", false, "with -J, write to the partition that an envelope names")
	f.BoolVar(&o.topicFromInput, "topic-from-input", false, "with -J, write to the topic that an envelope names; give no TOPIC")
	choice(cmd, f, &o.timestamp, "timestamp", "", "with -J, which timestamp to write", timestampKeep, timestampNow)
	choice(cmd, f, &p.Acks, "acks", "", "how many replicas must have a record", produce.AcksAll, produce.AcksLeader, produce.AcksNone)
	choice(cmd, f, &p.Partitioner, "partitioner", "", "how keys are placed", produce.Murmur2, produce.CRC32, produce.FNV1a, produce.RoundRobin)
	registerWriting(cmd, p, &o.failedPath)
	o.job.register(cmd, "send the files exactly once, as the job `NAME`; run again, it goes on where it was")
	f.BoolVar(&o.follow, "follow", false, "keep reading the file as it grows and is rotated; implies --wait-for-cluster")
	f.BoolVar(&p.Transaction, "transaction", false, "make all of the input visible, or none")
	f.Var(span(&p.TransactionTimeout), "transaction-timeout", "how long a transaction may stay open; 1m for a job")
	f.BoolVar(&o.create, "create", false, "create the topic where it is missing")
	f.Var(parsed(&o.partitions, "N", parseLimit), "partitions", "with --create, give it N partitions (default the cluster's, or as many as the records name)")
	f.Var(parsed(&o.replicas, "N", parseLimit), "replicas", "with --create, give it N replicas (default the cluster's)")
	f.BoolVar(&p.DryRun, "dry-run", false, "read, parse, encode and check everything, and send nothing")
	f.BoolVar(&o.receipts, "receipts", false, "print a JSON line for each record's outcome")
	f.BoolVar(&p.FailFast, "fail-fast", false, "stop at the first bad record")
	registerTypes(cmd, &o.types)
	o.schemas.register(cmd, "SCHEMA", encodeUsage)
	f.BoolVar(&o.register, "register", false, "register the file of --value-schema or --key-schema as TOPIC-value or TOPIC-key, and use its ID")
	return cmd
}

func parsePartition(text string) (*int32, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return nil, errors.New("partitions are numbered from 0")
	}
	return new(int32(n)), nil
}

func parseRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(rate) || rate < 1e-6 {
		return 0, errors.New("write a number above 0")
	}
	return rate, nil
}

func (a *app) checkProduce(cmd *cobra.Command, o *produceOptions, args []string) error {
	o.job.presetProducer(cmd, &o.producer)
	inherit(cmd, "wait-for-cluster", &a.connection.config.Wait, o.follow)
	if err := a.configureProducer(cmd, &o.producer); err != nil {
		return err
	}
	err := cmp.Or(
		atMostOne(cmd, "delimiter", "whole", "length-prefixed", "json"),
		atMostOne(cmd, "key-delimiter", "json"),
		atMostOne(cmd, "partition", "keep-partition"),
		atMostOne(cmd, "partition", "partitioner"),
		needs(cmd, o.envelopes, "-J", "keep-partition", "topic-from-input"),
		atMostOne(cmd, "transaction", "job"),
		atMostOne(cmd, "transaction", "follow"),
		atMostOne(cmd, "whole", "follow"),
		atMostOne(cmd, "dry-run", "follow"),
		atMostOne(cmd, "dry-run", "receipts"),
		needs(cmd, o.create, "--create", "partitions", "replicas"),
		needs(cmd, o.producer.Transaction, "--transaction or --job", "transaction-timeout"),
		needs(cmd, o.producer.Acks == produce.AcksAll, "--acks all", "transaction", "job"),
	)
	if err != nil {
		return err
	}
	if o.files = args; !o.topicFromInput {
		if len(args) == 0 {
			return hint.With(errors.New("no topic given"), "write 'ksteady produce TOPIC'")
		}
		o.producer.Topic, o.files = args[0], args[1:]
		if err := checkTopic(args[0]); err != nil {
			return err
		}
	}
	if o.create {
		o.producer.Create = &client.TopicSpec{Partitions: int32(o.partitions), Replicas: int16(o.replicas)}
	}
	if o.partitions > math.MaxInt32 || o.replicas > math.MaxInt16 {
		return errors.New("--partitions or --replicas is larger than Kafka allows")
	}
	if err := cmp.Or(o.checkLikelyMistakes(cmd), o.checkTypes(), o.job.check(cmd, o.producer.Topic)); err != nil {
		return err
	}
	switch {
	case o.format.Delimiter != nil:
		o.format.Framing = format.Delimited
	case o.whole:
		o.format.Framing = format.Whole
	case o.prefixed:
		o.format.Framing = format.LengthPrefixed
	case o.envelopes:
		o.format.Framing = format.Envelopes
	case o.types.Value == record.JSON && o.format.KeyDelimiter == nil:
		o.format.Framing = format.JSONDocuments
	}
	if p := &o.producer; p.DryRun { // it checks all of the input, and leaves a job's checkpoint alone
		p.Transaction, p.Rate, o.job.name = false, 0, ""
	}
	if o.failedPath = o.job.failedPath(o.failedPath); a.readsFrom(o.files, o.failedPath) {
		return hint.With(fmt.Errorf("%s is both the input and the failed file", o.failedPath), "give --failed another name")
	}
	o.resend = a.resendFlags(cmd, o)
	if err := a.checkEncoding(cmd, o); err != nil {
		return err
	}
	if o.job.name != "" || o.follow {
		o.resumable, err = job.NewFiles(o.files, o.follow)
	} else {
		o.input, err = pipeline.NewInput(a.stdin, o.files)
	}
	return err
}

// prepare applies the flags to a record as it was read.
func (o *produceOptions) prepare(e *record.Entry) error {
	o.strayEnvelopes.see(e)
	if o.producer.Partition != nil {
		e.Partition = *o.producer.Partition
	} else if !o.keepPartition {
		e.Partition = record.AnyPartition
	}
	if e.Key == nil {
		e.Key = o.key
	}
	if len(e.Headers) == 0 {
		e.Headers = o.headers
	} else if len(o.headers) > 0 {
		e.Headers = slices.Concat(e.Headers, o.headers)
	}
	if o.timestamp == timestampNow {
		e.Timestamp = time.Time{}
	} else if o.envelopes && o.warn != nil && e.Timestamp.After(time.UnixMilli(minEpochSeconds)) && e.Timestamp.Before(time.UnixMilli(minEpochMillis)) {
		err := fmt.Errorf("line %d: the timestamp is in %d, so retention may delete the record at once", e.Line, e.Timestamp.Year())
		o.warn(hint.With(err, "timestamps are in milliseconds, not seconds; --timestamp now replaces them"))
		o.warn = nil
	}
	if !o.topicFromInput {
		e.Topic = o.producer.Topic
	} else if e.Topic == "" {
		return errors.New("the envelope names no topic")
	}
	return nil
}
