package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/client/produce"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/job"
	"ksteady/internal/metadata"
	"ksteady/internal/pipeline"
	"ksteady/internal/render"
	"ksteady/internal/stream"
)

func (a *app) produce(o *produceOptions) error {
	a.carryRecords()
	scope := metadata.Scope{Topics: o.job.topics()}
	if !o.topicFromInput {
		scope.Topics = append(scope.Topics, o.producer.Topic)
	}
	cluster, err := a.connect(scope)
	if err != nil {
		return err
	}
	defer cluster.Close()
	o.parser, o.warn = pipeline.Parser{Format: o.format, Prepare: o.prepare}, a.console.Warn
	if slices.Contains([]format.Framing{format.Lines, format.Delimited, format.JSONDocuments}, o.format.Framing) {
		o.strayEnvelopes = envelopeCheck{keyDelimiter: o.format.KeyDelimiter, warn: a.console.Warn}
	}
	if err := a.encodeInput(o, cluster); err != nil {
		return err
	}
	o.convertInput()
	d := a.newDelivery(o.failedPath, o.resend)
	defer d.Failed.Close()
	d.unnamed = o.producer.FailFast || o.producer.Transaction && o.job.name == ""
	if d.dryRun = o.producer.DryRun; d.dryRun && o.failedPath == "" {
		d.Failed.Path = os.DevNull
	}
	if t := cluster.Snapshot().Topic(o.producer.Topic); t != nil && o.partitions > 0 && int64(len(t.Partitions)) != o.partitions {
		a.console.Warn(fmt.Errorf("%s exists already, with %s", t.Name, render.Count(len(t.Partitions), "partition")))
	}
	if o.receipts {
		d.Receipts = stream.NewWriter(a.signals.Stop, a.stdout)
	}
	if o.resumable != nil {
		err = a.produceResumably(o, cluster, d)
	} else {
		err = a.produceOnce(o, cluster, d)
	}
	if _, missing := errors.AsType[*client.MissingTopicError](err); missing && isFile(o.producer.Topic) {
		err = hint.With(err, "that is a file; write 'ksteady produce TOPIC %s'", o.producer.Topic)
	}
	return err
}

func (a *app) produceOnce(o *produceOptions, cluster *client.Cluster, d *delivery) error {
	producer, err := produce.New(a.signals.Stop, cluster, o.producer)
	if err != nil {
		return err
	}
	o.input.Parser = o.parser
	o.input.Limit(producer.RecordLimit())
	typed := render.IsTerminal(a.stdin) && (len(o.files) == 0 || slices.Contains(o.files, pipeline.Stdin))
	if typed {
		a.console.Note("type records for " + cmp.Or(o.producer.Topic, "their topics") + "; Ctrl-D ends")
	}
	progress := func() render.Progress {
		t := d.Totals()
		read, size := o.input.Progress()
		// Reading runs ahead of delivery, by much at a low rate.
		settled := t.Delivered + t.Undelivered()
		share := float64(settled) / float64(max(settled+producer.Waiting(), 1))
		return d.progress(int64(float64(read)*share), size)
	}
	showProgress := !typed && (!o.receipts || !render.IsTerminal(a.stdout))
	verb := "delivered"
	if d.dryRun {
		verb = "checked"
	}
	err = a.timed(verb, showProgress, progress, func() error { return pipeline.Deliver(a.signals, producer, o.input, &d.Ledger) })
	o.strayEnvelopes.conclude()
	place, cut := o.input.Reached()
	if place = "after " + place; !cut {
		place = ""
	}
	if t := d.Totals(); cut && t.Undelivered() == 0 && t.Delivered > 0 && (len(o.files) > 0 || !render.IsTerminal(a.stdin)) {
		a.console.Warn(errors.New("reading stopped " + place))
	}
	return d.conclude(err, place)
}

func (a *app) produceResumably(o *produceOptions, cluster *client.Cluster, d *delivery) error {
	o.resumable.Parser, o.resumable.Warn = o.parser, a.console.Alert
	opts := job.Options{Name: o.job.name, Topic: o.job.topic, Source: o.resumable, Producer: o.producer, Ledger: &d.Ledger}
	if err := job.CheckTarget(a.signals.Stop, cluster, opts); err != nil {
		return err
	}
	progress := func() render.Progress { return d.progress(o.resumable.Progress()) }
	err := a.timed("delivered", !o.receipts || !render.IsTerminal(a.stdout), progress, func() error {
		return job.Run(a.signals, cluster, opts)
	})
	o.strayEnvelopes.conclude()
	return d.conclude(o.job.advise(a.console, err), "")
}

// resendFlags returns the arguments that send a failed file where its records
// were meant to go.
func (a *app) resendFlags(cmd *cobra.Command, o *produceOptions) []string {
	args := []string{cmp.Or(o.producer.Topic, "--topic-from-input")}
	if o.keepPartition || o.producer.Partition != nil {
		args = append(args, "--keep-partition")
	}
	if o.producer.Transaction && o.job.name == "" {
		args = append(args, "--transaction")
	}
	// The codec decides whether a large record fits.
	return slices.Concat(args, a.connection.args(cmd), givenFlags(cmd, "partitioner", "compression", "key-type", "value-type"))
}

var plainWord = regexp.MustCompile(`^[\w./:,=@+-]+$`)

func shellJoin(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range quoted {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
