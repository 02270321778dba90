package cmd

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/archive"
	"ksteady/internal/pipe/command"
	"ksteady/internal/pipe/file"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/render"
	"ksteady/internal/schema"
	"ksteady/internal/shell"
	"ksteady/internal/stream"
)

const defaultMaxFailures = 10

func (a *app) consume(o *consumeOptions) error {
	defer a.beginMoving()()
	if o.archive.location != "" {
		return a.consumeArchive(o)
	}
	cluster, err := a.connect(o.scope)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if o.regex && len(cluster.Snapshot().Topics) == 0 {
		if o.consumer.End.Kind != consume.Unset || o.consumer.IdleTimeout > 0 || o.tail > 0 || o.latest {
			return noMatch("topic")
		}
		a.console.Warn(noMatch("topic"))
	}
	if o.appendTo != "" { // a misspelt topic must not leave an empty file behind
		if err := cluster.RequireTopics(a.signals.Stop, o.consumer.Topics); err != nil {
			return err
		}
	}
	return a.consumeFrom(o, &topic.Source{Cluster: cluster, Options: o.consumer}, cluster.RetryService)
}

func (a *app) consumeArchive(o *consumeOptions) error {
	log, err := a.savedLog(o)
	if err != nil {
		return err
	}
	return a.consumeFrom(o, &topic.Source{Archive: log, Options: o.consumer}, a.retry().Do)
}

// savedLog opens the topics of an archive, and has them decoded with its schemas.
func (a *app) savedLog(o *consumeOptions) (*archive.Log, error) {
	if o.appendTo == "" { // which goes on from its position
		o.archive.within = archive.Range{Start: o.consumer.Start, End: o.consumer.End}
	}
	log, err := a.openLog(&o.archive, o.scope, o.until())
	if err != nil {
		return nil, err
	} else if len(log.Topics()) == 0 {
		return nil, noMatch("topic")
	}
	if d := &o.decoding; d.fromArchive {
		if d.registry, err = a.savedRegistry(log, d.registry); err == nil && !d.registry.Named() {
			err = hint.With(errors.New("--decode needs schemas, and the backup has saved none"), "name a registry with --registry URL")
		}
	}
	return log, err
}

func (a *app) consumeFrom(o *consumeOptions, from *topic.Source, retry schema.Retry) (err error) {
	onScreen := o.prints() && render.IsTerminal(a.stdout)
	p := &pipe.Pipe{Source: a.source(o, from), Sink: a.output(o, from.Cluster), Account: &a.account, Settings: o.describe()}
	if p.Stages, err = a.decodeStages(&o.decoding, retry, o.pretty, onScreen); err != nil {
		return err
	}
	if guard := a.guardOf(o.jq); guard != nil {
		if err := a.survey(guard, from, p.Stages); err != nil {
			return err
		}
		p.Stages = append(p.Stages, stage.Guard(guard))
	}
	_, sorted := p.Source.(*topic.Sorted)
	p.Stages = slices.Concat(p.Stages, o.filterStages(), o.shaping)
	if o.deadLetter != "" && o.tail == 0 && !sorted { // these choose among the records that pass, and commit nothing
		p.Stages = append(p.Stages, command.KeepUnprintable)
	}
	if o.consumer.Limit > 0 && !sorted {
		p.Stages = append(p.Stages, stage.Limit(o.consumer.Limit, p.Account))
	}
	r := &report{verb: "read", filter: &o.filter, jq: o.jq, columns: o.columns, acceptsGone: o.acceptsGone, deadLetter: o.deadLetter, stopsAtDamage: o.appendTo != "" && !a.moving.waives(waiveDamaged)}
	if o.decoding.asked() {
		r.decoding = o.decoding.policy
	}
	// A progress line would run into records on the screen, or those that a pipe's reader prints there.
	r.showProgress = o.appendTo != "" || o.prints() && !onScreen && !stream.IsPipe(a.stdout)
	return a.move(p, r)
}

func (a *app) source(o *consumeOptions, source *topic.Source) pipe.Source {
	if o.regex {
		source.Patterns = o.topics
	}
	switch {
	case o.tail > 0:
		return &topic.Tail{Source: source, N: int(o.tail), Sifted: o.sifts()}
	case o.consumer.ByTime && (o.sifts() || source.Archive != nil):
		return &topic.Sorted{Source: source, N: o.consumer.Limit}
	case o.latest:
		return &topic.Latest{Source: source, Warn: a.console.Warn}
	}
	return source
}

func (a *app) output(o *consumeOptions, cluster *client.Cluster) pipe.Sink {
	group := cmp.Or(o.consumer.Group.Name, o.consumer.ShareGroup)
	switch {
	case o.appendTo != "":
		return &file.Append{Path: o.appendTo, Format: o.format, Header: o.header, Layout: o.layout(), Events: &a.events, Warn: a.console.Alert}
	case o.exec == "":
		return &file.Output{To: a.stdout, Format: o.format, Header: o.header, AwaitReader: group != "" && !o.consumer.Group.NoCommit}
	}
	sink := command.Sink{Command: a.execCommand(o.exec, "that batch was not committed, so a group reads it again"), Format: o.format}
	if sink.MaxRecords = int(o.batch); o.deadLetter == "" {
		return &sink
	}
	// A commit follows the acknowledgement, so no property may weaken that.
	p := a.connection.settings.Producer
	return &command.DeadLetters{
		Sink: sink, Cluster: cluster, Producer: produce.Options{Topic: o.deadLetter, Codec: produce.Codec(p.Codec), MaxBytes: int(p.MaxBytes), FlushTimeout: 10 * time.Second},
		Group: group, MaxFailures: int(cmp.Or(o.maxFailures, defaultMaxFailures)), Trusted: o.maxFailures > 0, MayWait: o.consumer.ShareGroup == "" && o.tail == 0,
	}
}

func (a *app) execCommand(line, fate string) command.Command {
	return command.Command{Command: shell.Command{Name: "the --exec command", Line: line, Stdout: a.stdout, Stderr: a.stderr, Warn: a.console.Warn}, Fate: fate}
}
