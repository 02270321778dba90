package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/render"
	"ksteady/internal/stream"
	"ksteady/internal/topology"
)

// maxJobName leaves room in a file's name for what is put around it.
const maxJobName = 200

// timestampMode is the value of --timestamp.
type timestampMode string

const (
	timestampKeep timestampMode = "keep"
	timestampNow  timestampMode = "now"
)

// writing is the flags of every command that writes to topics.
type writing struct {
	producer      produce.Options
	rate          float64
	timestamp     timestampMode
	failedPath    string
	receipts      bool
	job, jobTopic string
	shard         topology.Shard
	changes       topic.Changes
	naming        *topic.Naming

	create               bool
	partitions, replicas int64
	configs              [][2]string
}

// register adds the flags. job is the help of --job, and like says what a new topic is like by default.
func (w *writing) register(cmd *cobra.Command, job, like string) {
	f, p := cmd.Flags(), &w.producer
	p.Partitioner, p.Codec, p.Acks, p.FlushTimeout, w.timestamp = produce.Murmur2, produce.NoCodec, produce.AcksAll, 10*time.Second, timestampKeep
	f.StringVar(&w.job, "job", "", job+", as the job `NAME`; run again, it goes on where it was")
	f.StringVar(&w.jobTopic, "job-topic", topic.DefaultJobTopic, "keep the job's checkpoint in this compacted `TOPIC`")
	f.Var(span(&p.TransactionTimeout), "transaction-timeout", "how long a transaction may stay open (default 1m for a job, else 5m)")
	f.BoolVar(&w.create, "create", false, "create the topic where it is missing, by default like "+like)
	f.Var(parsed(&w.partitions, "N", parseLimit), "partitions", "with --create, give it N partitions")
	f.Var(parsed(&w.replicas, "N", parseLimit), "replicas", "with --create, give it N replicas")
	f.Var(repeated(&w.configs, "KEY=VALUE", parseTopicConfig), "topic-config", "with --create, give it this setting; may be repeated")
	choice(cmd, f, &w.timestamp, "timestamp", "", "which timestamp to write, where a record has one", timestampKeep, timestampNow)
	choice(cmd, f, &p.Partitioner, "partitioner", "", "how keys are placed", produce.Murmur2, produce.CRC32, produce.FNV1a, produce.RoundRobin)
	choice(cmd, f, &p.Codec, "compression", "z", "codec", produce.NoCodec, produce.Gzip, produce.Snappy, produce.LZ4, produce.Zstd)
	f.Var(parsed(&w.rate, "N", parseRate), "rate", "send at most N records a second")
	f.BoolVar(&p.DryRun, "dry-run", false, "read, parse, encode and check everything, and send nothing")
	f.BoolVar(&w.receipts, "receipts", false, "print a JSON line for each record's outcome")
	f.StringVar(&w.failedPath, "failed", "", "append undelivered records to `FILE` (default a file in the state folder)")
	f.Var(span(&p.FlushTimeout), "flush-timeout", "how long to wait for outstanding records after a signal")
}

// registerShard adds --shard. The source has to be given w.shard too.
func (w *writing) registerShard(cmd *cobra.Command) {
	cmd.Flags().Var(parsed(&w.shard, "I/N", topology.ParseShard), "shard", "take share I of N of the partitions, I from 0; N processes with the same job do all of it")
}

func parseRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(rate) || rate < 1e-6 {
		return 0, errors.New("write a number above 0")
	}
	return rate, nil
}

func parseTopicConfig(text string) ([2]string, error) {
	key, value, ok := strings.Cut(text, "=")
	if key = strings.TrimSpace(key); !ok || key == "" {
		return [2]string{}, errors.New("write a setting such as retention.ms=-1")
	}
	return [2]string{key, strings.TrimSpace(value)}, nil
}

// preset gives a job its own defaults. Call it before properties are inherited.
func (w *writing) preset(cmd *cobra.Command) {
	inherit(cmd, "transaction-timeout", &w.producer.TransactionTimeout, 5*time.Minute)
	if w.job != "" {
		w.producer.Transaction = true
		inherit(cmd, "transaction-timeout", &w.producer.TransactionTimeout, topic.JobTimeout)
	}
}

// check completes the options, once the producer has its topic.
func (w *writing) check(cmd *cobra.Command) error {
	p := &w.producer
	err := cmp.Or(
		notEmpty(cmd, "job", "job-topic"), needs(cmd, w.job != "", "--job", "job-topic"), checkTopic(w.jobTopic),
		needs(cmd, w.create, "--create", "partitions", "replicas", "topic-config"),
		atMostOne(cmd, "dry-run", "receipts"),
	)
	switch {
	case err != nil:
		return err
	case w.partitions > math.MaxInt32 || w.replicas > math.MaxInt16:
		return errors.New("--partitions or --replicas is larger than Kafka allows")
	case w.job == "":
	case len(w.job) > maxJobName || !topology.IsTopicName(w.job):
		return hint.With(fmt.Errorf("%q is not a job name", w.job), "names hold up to %d letters, digits, dots, dashes and underscores", maxJobName)
	case p.Topic == w.jobTopic:
		return errors.New("a job cannot write its records to the topic that keeps its checkpoint")
	}
	if w.create {
		p.Create = &client.TopicSpec{Partitions: int32(w.partitions), Replicas: int16(w.replicas), Configs: make(map[string]string)}
		for _, setting := range w.configs {
			p.Create.Configs[setting[0]] = setting[1]
		}
	}
	if p.DryRun { // it checks all of the input, and leaves a job's checkpoint alone
		p.Transaction, w.rate, w.job, w.failedPath = false, 0, "", cmp.Or(w.failedPath, os.DevNull)
	}
	if w.job != "" {
		w.failedPath = cmp.Or(w.failedPath, failed.JobPath(topic.ShardName(w.job, w.shard)))
	}
	return nil
}

// topics returns those that are known to be written to.
func (w *writing) topics() (names []string) {
	if w.job != "" {
		names = append(names, w.jobTopic)
	}
	if w.producer.Topic != "" {
		names = append(names, w.producer.Topic)
	}
	return names
}

// checkShape refuses a topic that exists already, and is not as --partitions and --replicas say.
func (w *writing) checkShape(t *topology.Topic) error {
	switch {
	case t == nil || len(t.Partitions) == 0:
	case w.partitions > 0 && int64(len(t.Partitions)) != w.partitions:
		return hint.With(fmt.Errorf("%s exists already, with %s", t.Name, render.Count(len(t.Partitions), "partition")), "leave out --partitions to write to it as it is")
	case w.replicas > 0 && int64(len(t.Partitions[0].Replicas)) != w.replicas:
		return hint.With(fmt.Errorf("%s exists already, with %s", t.Name, render.Count(len(t.Partitions[0].Replicas), "replica")), "leave out --replicas to write to it as it is")
	}
	return nil
}

// topicSink returns the sink that the flags describe, and the beginning of its report.
func (a *app) topicSink(w *writing, cluster *client.Cluster, verb string) (topic.Writer, *report) {
	w.producer.AllowExpired = a.moving.waives(waiveExpired)
	target := topic.Target{Cluster: cluster, Producer: w.producer, Naming: w.naming, Rate: w.rate, Changes: w.changes}
	target.Failed = &failed.File{Path: w.failedPath, Fallback: a.console.Writer(a.signals.Abort), OnError: func(err error) {
		a.console.Error(hint.With(err, "the undelivered records follow here instead"))
	}}
	if w.receipts {
		target.Receipts = stream.NewWriter(a.signals.Stop, a.stdout)
	}
	if w.producer.DryRun {
		verb = "checked"
	}
	r := &report{verb: verb, showProgress: !w.receipts || !render.IsTerminal(a.stdout), target: &target, job: w.job}
	if w.job == "" {
		return &topic.Sink{Target: target}, r
	}
	return &topic.Job{Target: target, Name: w.job, Topic: w.jobTopic, Shard: w.shard, MayStartOver: a.moving.waives(waiveLostCheckpoint), MayLeaveUndelivered: a.moving.waives(waiveUndelivered)}, r
}
