package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/client/produce"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/command"
	"ksteady/internal/pipe/copier"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/render"
	"ksteady/internal/schema"
)

func (a *app) copy(o *copyOptions) error {
	defer a.beginMoving()()
	source, target, err := a.connectBoth(o)
	if err != nil {
		return err
	}
	defer source.Close()
	defer target.Close()
	o.producer.SourceRetention, err = produce.RetentionOf(a.signals.Stop, source, o.source)
	if err = cmp.Or(source.Config().Blame(err), o.checkShape(target)); err != nil {
		return err
	}
	c := &copier.Copier{
		Source: copier.Side{Cluster: source, Topic: o.source}, Target: copier.Side{Cluster: target, Topic: o.producer.Topic},
		Consumer: o.consumer, Create: o.producer.Create, Repartition: o.repartition, DryRun: o.producer.DryRun, Comparing: o.verify, Warn: a.console.Alert,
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
		err = job.CheckTarget(a.signals.Stop)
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

// planCopy gives the pipe its stages, and puts any command before its sink.
func (a *app) planCopy(o *copyOptions, c *copier.Copier, p *pipe.Pipe) error {
	d := &decoding{which: o.decode, policy: stage.SetAside, keepsBytes: o.exec == ""}
	d.registry, d.key.name, d.value.name = o.sourceRegistry, "key", "value"
	decode, decodeErr := a.decodeStages(d, c.Source.Cluster, false, false)
	translate, err := a.translateStages(o, c)
	if p.Stages, c.Sift = append(decode, o.stages(p.Account)...), p.Sift; !o.repartition && !o.verify {
		p.Stages = append(p.Stages, c.Widen)
	}
	route := (&stage.Route{Topic: c.Target.Topic, KeepPartition: !o.repartition, Now: o.timestamp == timestampNow}).Apply
	if o.exec == "" {
		if o.decode != "" {
			p.Stages = append(p.Stages, stage.Undecode)
		}
		if p.Stages = append(p.Stages, translate...); !o.verify {
			p.Stages = append(p.Stages, route)
		}
		return cmp.Or(decodeErr, err)
	}
	// What was decoded is encoded as on the source, and only then translated.
	registry, _ := d.openRegistry(c.Source.Cluster) // as for decoding
	then := []pipe.Stage{stage.Encode(&schema.Encoder{Registry: registry}, new(format.Converter))}
	if o.decode == "" {
		p.Stages, translate = append(p.Stages, translate...), nil
	}
	p.Sink = &command.Transform{
		Command: a.execCommand(o.exec, "nothing of that batch was written"), Sink: p.Sink,
		Then: append(append(then, translate...), route), MayDrop: a.moving.waives(waiveDropped), IgnoreUnknown: a.moving.waives(waiveUnknownFields),
	}
	return cmp.Or(decodeErr, err)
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

// translateStages returns those that translate schema IDs where the two sides have
// different registries, or warn where that is not known.
func (a *app) translateStages(o *copyOptions, c *copier.Copier) ([]pipe.Stage, error) {
	from, to := o.sourceRegistry, o.targetRegistry
	shared := slices.ContainsFunc(from.URLs, func(f *url.URL) bool {
		return slices.ContainsFunc(to.URLs, func(t *url.URL) bool { return schema.Public(f) == schema.Public(t) })
	})
	if o.verify && len(from.URLs)+len(to.URLs) == 0 || shared || len(from.URLs)+len(to.URLs) == 0 && !o.target.elsewhere {
		return nil, nil
	}
	told := false
	if len(from.URLs) == 0 || len(to.URLs) == 0 {
		return []pipe.Stage{stage.Each(func(_ context.Context, e *record.Entry) error {
			if key, value := schema.LooksFramed(&e.Record); !told && (key || value) {
				told = true
				a.console.Alert(hint.With(errors.New("the records seem to have schema IDs, which are not translated"),
					"name the registries of both sides with --registry and --to-registry; the same URL twice says that they share one"))
			}
			return nil
		})}, nil
	}
	t := &schema.Translator{FromTopic: c.Source.Topic, ToTopic: c.Target.Topic, ReadOnly: o.verify || o.producer.DryRun}
	t.OnUntranslated = func(why error) {
		if !told {
			a.console.Alert(why)
		}
		told = true
	}
	var fromErr, toErr error
	t.From, fromErr = schema.NewRegistry(from, c.Source.Cluster.RetryService)
	t.To, toErr = schema.NewRegistry(to, c.Target.Cluster.RetryService)
	return []pipe.Stage{stage.Translate(t)}, cmp.Or(fromErr, toErr)
}

func (a *app) verify(o *copyOptions, c *copier.Copier, r *report) error {
	r.watch(a)
	stop := a.console.ShowProgress("compared", func() render.Progress { return render.Progress{Records: c.Compared()} })
	results, err := c.Verify(a.signals.Stop)
	stop()
	if r.doubtFilter(a.account.Totals().Untested); err != nil {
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
	if err = a.print(lines); differing > 0 {
		return codedError{fmt.Errorf("the target %s differs from its source in %d of %s", c.Target.Topic, differing, render.Count(len(results), "partition")), exitNotMet}
	}
	return err
}
