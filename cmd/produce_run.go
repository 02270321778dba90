package cmd

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/record"
	"ksteady/internal/render"
	"ksteady/internal/stream"
)

func (a *app) produce(o *produceOptions) error {
	defer a.beginMoving()()
	cluster, err := a.connect(metadata.Scope{Topics: o.topics()})
	if err != nil {
		return err
	}
	defer cluster.Close()
	if err := o.checkShape(cluster.Snapshot().Topic(o.producer.Topic)); err != nil {
		return err
	}
	settings := o.describe()
	encoder, err := a.encoder(o, cluster)
	if err != nil {
		return err
	}
	if err := o.typeColumns(encoder.Value); err != nil {
		return err
	}
	p := &pipe.Pipe{Source: &o.input, Stages: []pipe.Stage{o.route.Apply}, Account: &a.account, Settings: settings}
	if !o.filter.Empty() {
		p.Stages = append(p.Stages, stage.Filter(&o.filter))
	}
	if o.keyField != nil {
		p.Stages = append(p.Stages, stage.KeyFrom(o.keyField, o.keyPath))
	}
	if guard := a.guardOf(o.jq); guard != nil {
		keyed := []pipe.Stage{o.route.Apply}
		if o.keyField != nil {
			keyed = append(keyed, stage.KeyFrom(o.keyField, o.keyPath))
		}
		if err := a.survey(guard, &o.input, keyed); err != nil {
			return err
		}
		o.input.Doubt = func(b *record.Batch) error {
			guard.See(b)
			return guard.Err()
		}
		p.Stages = append(p.Stages, stage.Guard(guard))
	}
	if cmp.Or(encoder.Key, encoder.Value) != nil || o.types.Converts() {
		o.input.Growth = jsonGrowth // the producer checks the encoded size
	}
	if o.jq != nil {
		run := &stage.JQ{Program: o.jq, MayRoute: o.topicFromInput}
		p.Stages = append(p.Stages, run.Rewrite(nil))
	}
	if o.input.Growth > 0 || o.envelopes || o.jq != nil {
		p.Stages = append(p.Stages, stage.Encode(encoder, &o.types))
	}
	var r *report
	p.Sink, r = a.topicSink(&o.writing, cluster, "delivered")
	r.filter, r.jq, r.resend = &o.filter, o.jq, append([]string{"ksteady", "produce"}, o.resend...)
	typed := render.IsTerminal(a.stdin) && slices.Contains(o.input.Names, stream.Stdin)
	if typed {
		r.showProgress = false
		a.console.Note("type records for " + cmp.Or(o.producer.Topic, "their topics") + "; Ctrl-D ends")
	}
	err = a.move(p, r)
	if t := a.account.Totals(); o.input.Place() != "" && t.Written > 0 && t.Failed+t.Unanswered == 0 && !typed && o.job == "" {
		a.console.Warn(errors.New("reading stopped " + o.input.Place()))
	}
	if _, missing := errors.AsType[*client.MissingTopicError](err); missing && isFile(o.producer.Topic) {
		err = hint.With(err, "that is a file; write 'ksteady produce TOPIC %s'", o.producer.Topic)
	}
	return err
}

// resendFlags returns the arguments that send a failed file where its records
// were meant to go.
func (a *app) resendFlags(cmd *cobra.Command, o *produceOptions) []string {
	args := []string{cmp.Or(o.producer.Topic, "--topic-from-input")}
	if o.route.KeepPartition || o.producer.Partition != nil || o.jq != nil {
		args = append(args, "--keep-partition")
	}
	if o.producer.Transaction && o.job == "" {
		args = append(args, "--transaction")
	}
	if a.moving.waives(waiveExpired) {
		args = append(args, "--waive", string(waiveExpired))
	}
	if o.keyField != nil {
		args = append(args, "--key-field", o.keyPath)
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
