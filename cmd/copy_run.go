package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/command"
	"ksteady/internal/pipe/copier"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/render"
	"ksteady/internal/topology"
)

func (a *app) copy(o *copyOptions) error {
	defer a.beginMoving()()
	source, target, err := a.connectBoth(o)
	if err != nil {
		return err
	}
	defer source.Close()
	defer target.Close()
	if o.consumer.End.Kind <= consume.AtEnd && o.consumer.Limit == 0 && o.exec == "" { // newer records then keep the old ones, as on the source
		o.producer.SourceRetention, err = produce.RetentionOf(a.signals.Stop, source, o.source)
	}
	if err = cmp.Or(source.Config().Blame(err), o.checkShape(target)); err != nil {
		return err
	}
	c := &copier.Copier{
		Source: copier.Side{Cluster: source, Topic: o.source}, Target: copier.Side{Cluster: target, Topic: o.producer.Topic},
		Consumer: o.consumer, Create: o.producer.Create, Repartition: o.repartition, KeepPartition: o.keepPartition,
		Restamp: o.timestamp == timestampNow, DryRun: o.producer.DryRun, Comparing: o.verify, Warn: a.console.Alert,
	}
	from := &topic.Source{Cluster: source, Options: o.consumer, Tracked: len(o.groups) > 0}
	sink, r := a.topicSink(&o.writing, target, "copied")
	r.filter, r.acceptsGone, r.resend = &o.filter, o.acceptsGone, o.resend
	p := &pipe.Pipe{Source: from, Sink: sink, Account: &a.account, Settings: o.describe()}
	if err := a.planCopy(o, c, p); err != nil {
		return err
	}
	var groups *copier.Groups
	if len(o.groups) > 0 {
		if groups, err = c.Groups(a.signals.Stop, o.groups); err != nil {
			return err
		}
	}
	if job, isJob := sink.(*topic.Job); isJob {
		err = job.Check(a.signals.Stop, from.Subject())
	}
	if err == nil {
		err = c.Prepare(a.signals.Stop)
	}
	switch {
	case errors.Is(err, copier.ErrSameTopic):
		return codedError{err, exitUsage}
	case err != nil:
		return err
	case o.verify:
		return a.verify(o, c, r)
	}
	if err := a.move(p, r); err != nil || groups == nil {
		if groups != nil {
			a.console.Warn(errors.New("no group was moved, since the copy is not whole"))
		}
		return err
	}
	if err = groups.Move(a.signals.Stop, sink.Checkpoint()); err == nil {
		a.console.Note("on the target, the commits of " + strings.Join(o.groups, ", ") + " are set")
	}
	return err
}

func (a *app) planCopy(o *copyOptions, c *copier.Copier, p *pipe.Pipe) error {
	d := &decoding{which: o.decode, policy: stage.SetAside, keepsBytes: o.exec == ""}
	d.registry, d.key.name, d.value.name = o.sourceRegistry, "key", "value"
	decode, err := a.decodeStages(d, c.Source.Cluster.RetryService, false, false)
	steps := copier.Steps{
		Choose: append(decode, o.filterStages()...), SourceRegistry: o.sourceRegistry, TargetRegistry: o.targetRegistry,
		OtherCluster: o.target.elsewhere, KeepUntranslated: a.moving.waives(waiveUntranslated), Decoded: o.decode != "",
	}
	steps.Encoder.Registry, _ = d.openRegistry(c.Source.Cluster.RetryService) // as for decoding
	if o.exec != "" {
		steps.Exec = &command.Transform{Command: a.execCommand(o.exec, "nothing of that batch was written"), MayDrop: a.moving.waives(waiveDropped), IgnoreUnknown: a.moving.waives(waiveUnknownFields)}
	}
	if codec := o.producer.Source; codec != nil {
		p.Stages = append(p.Stages, codec.See)
	}
	return cmp.Or(err, c.Plan(p, steps))
}

// sourceCodecFlag returns the flag for the codec that a copy has taken from its source, without which a large record may not fit.
func sourceCodecFlag(t *topic.Target) []string {
	if source := t.Producer.Source; source != nil && source.Codec() != produce.NoCodec {
		return []string{"--compression", string(source.Codec())}
	}
	return nil
}

// connectBoth returns one cluster twice where one connection serves both sides.
func (a *app) connectBoth(o *copyOptions) (source, target *client.Cluster, err error) {
	written := o.topics()
	if !o.target.separate() {
		source, err = a.connectTo(a.signals.Stop, o.target.connection, metadata.Scope{Topics: append(written, o.source)})
		return source, source, err
	}
	connecting, ctx := errgroup.WithContext(a.signals.Stop)
	connecting.Go(func() (err error) {
		source, err = a.connectTo(ctx, a.connection.connection, metadata.Scope{Topics: []string{o.source}})
		return err
	})
	connecting.Go(func() (err error) {
		target, err = a.connectTo(ctx, o.target.connection, metadata.Scope{Topics: written})
		return err
	})
	err = connecting.Wait()
	return source, target, err
}

func (a *app) verify(o *copyOptions, c *copier.Copier, r *report) error {
	r.watch(a)
	stop := a.console.ShowProgress("compared", func() render.Progress { return render.Progress{Records: c.Compared()} })
	results, err := c.Verify(a.signals.Stop, &a.account)
	stop()
	if r.doubtFilter(a.account.Totals().Untested); errors.Is(err, copier.ErrNothingCompared) {
		return codedError{err, exitNotMet}
	} else if err != nil {
		return err
	}
	theme, differing := render.NewTheme(a.stdout, a.display.Color), 0
	var lines []byte
	for _, result := range results {
		if result.Difference != "" {
			differing++
		}
		if o.json {
			lines = render.AppendJSONLine(lines, result)
		} else {
			lines = append(lines, theme.Comparison(result)...)
		}
	}
	if err = a.print(lines); differing == 0 {
		return err
	}
	err = fmt.Errorf("the target %s differs from its source in %d of %s", c.Target.Topic, differing, render.Count(len(results), "partition"))
	if slices.ContainsFunc(results, func(r topology.Comparison) bool { return r.Difference == topology.OtherTimestamp }) {
		err = hint.With(err, "where the copies were meant to get new timestamps, --timestamp now compares all else")
	}
	return codedError{err, exitNotMet}
}
