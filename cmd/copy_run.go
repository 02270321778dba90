package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/hint"
	"ksteady/internal/job"
	"ksteady/internal/job/copier"
	"ksteady/internal/metadata"
	"ksteady/internal/render"
	"ksteady/internal/schema"
)

func (a *app) copy(o *copyOptions) error {
	a.carryRecords()
	source, target, err := a.connectBoth(o)
	if err != nil {
		return err
	}
	defer source.Close()
	defer target.Close()
	c := &copier.Copier{
		Source: copier.Side{Cluster: source, Topic: o.source}, Target: copier.Side{Cluster: target, Topic: o.producer.Topic},
		Consumer: o.consumer, Filter: o.filter, Create: o.create, ReadOnly: o.verify, Repartition: o.repartition, Warn: a.console.Alert,
	}
	defer func() { a.warnOfFilter(&c.Filter, c.Untested) }()
	if o.exec != "" {
		c.Exec = a.execCommand(o.exec, "nothing of that batch was written")
	}
	if err := a.translateSchemas(o, c); err != nil {
		return err
	}
	var groups *copier.Groups
	if len(o.groups) > 0 {
		if groups, err = c.Groups(a.signals.Stop, o.groups); err != nil {
			return err
		}
	}
	opts := job.Options{Name: o.job.name, Topic: o.job.topic, Source: c, Producer: o.producer}
	if err := job.CheckTarget(a.signals.Stop, target, opts); err != nil {
		return err
	}
	if err := c.Prepare(a.signals.Stop); errors.Is(err, copier.ErrSameTopic) {
		return codedError{err, exitUsage}
	} else if err != nil {
		return err
	}
	if o.verify {
		return a.verify(o, c)
	}
	if err := a.copyRecords(o, c, opts); err != nil || groups == nil {
		if groups != nil {
			a.console.Warn(errors.New("no group was moved, since the copy is not whole"))
		}
		return err
	}
	if err = groups.Move(a.signals.Stop); err == nil {
		a.console.Note("on the target, the commits of " + strings.Join(o.groups, ", ") + " are set")
	}
	return err
}

// connectBoth returns one cluster twice where one connection serves both sides.
func (a *app) connectBoth(o *copyOptions) (source, target *client.Cluster, err error) {
	written := append(o.job.topics(), o.producer.Topic)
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

func (a *app) copyRecords(o *copyOptions, c *copier.Copier, opts job.Options) error {
	d := a.newDelivery(o.failedPath, o.resend)
	defer d.Failed.Close()
	opts.Ledger, d.before = &d.Ledger, o.target.environment()
	progress := func() render.Progress {
		read := c.Progress()
		shown := d.progress(read.Done, read.Total)
		if read.CaughtUp {
			shown.Remark = caughtUp
		}
		return shown
	}
	err := a.timed("copied", true, progress, func() error {
		return job.Run(a.signals, c.Target.Cluster, opts)
	})
	if o.job.name == "" {
		return d.conclude(err, "at "+c.Place())
	}
	return d.conclude(o.job.advise(a.console, err), "")
}

// translateSchemas has the copy translate schema IDs where the two sides have
// different registries, or warn where that is not known.
func (a *app) translateSchemas(o *copyOptions, c *copier.Copier) error {
	from, to := o.sourceRegistry, o.targetRegistry
	shared := slices.ContainsFunc(from.URLs, func(f *url.URL) bool {
		return slices.ContainsFunc(to.URLs, func(t *url.URL) bool { return schema.Public(f) == schema.Public(t) })
	})
	if o.verify && len(from.URLs)+len(to.URLs) == 0 || shared || len(from.URLs)+len(to.URLs) == 0 && !o.target.elsewhere {
		return nil
	}
	if len(from.URLs) == 0 || len(to.URLs) == 0 {
		c.OnFramed = func() {
			a.console.Alert(hint.With(errors.New("the records seem to have schema IDs, which are not translated"),
				"name the registries of both sides with --registry and --to-registry; the same URL twice says that they share one"))
		}
		return nil
	}
	t := &schema.Translator{FromTopic: c.Source.Topic, ToTopic: c.Target.Topic, ReadOnly: o.verify}
	told := false
	t.OnUntranslated = func(why error) {
		if !told {
			a.console.Alert(why)
		}
		told = true
	}
	var fromErr, toErr error
	t.From, fromErr = schema.NewRegistry(from, c.Source.Cluster.RetryService)
	t.To, toErr = schema.NewRegistry(to, c.Target.Cluster.RetryService)
	c.Schemas = t
	return cmp.Or(fromErr, toErr)
}

func (a *app) verify(o *copyOptions, c *copier.Copier) error {
	stop := a.console.ShowProgress("compared", func() render.Progress { return render.Progress{Records: c.Compared()} })
	results, err := c.Verify(a.signals.Stop)
	if stop(); err != nil {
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
