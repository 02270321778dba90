package cmd

import (
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/client/produce"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/command"
	"ksteady/internal/pipe/copier"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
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
	// A target that is named only by its brokers has no settings of its own to say that it may be changed.
	bare, writes := o.target.elsewhere && o.target.file+o.target.profile == "", !o.producer.DryRun && !o.verify && o.translate == ""
	if bare && writes && sharesBrokers(source.Snapshot(), target.Snapshot()) {
		if err := source.Config().Writable("copy to the source's own cluster"); err != nil {
			return err
		}
	}
	sink, r := a.topicSink(&o.writing, target, "copied")
	r.filter, r.jq, r.acceptsGone, r.resend = &o.filter, o.jq, o.acceptsGone, o.resend
	c := &copier.Copier{
		Source: source, Target: target, Mapping: o.mapping, Consumer: o.consumer, Sink: sink, Groups: o.groups, AllGroups: o.allGroups,
		Repartition: o.repartition, KeepPartition: o.keepPartition, Restamp: o.timestamp == timestampNow, Comparing: o.verify || o.translate != "",
		CheckShape: o.checkShape, Warn: a.console.Alert,
	}
	p := &pipe.Pipe{Account: &a.account, Settings: o.describe()}
	steps, err := a.copySteps(o, source)
	if err == nil {
		err = c.Prepare(a.signals.Stop, p, steps)
	}
	if err == nil && o.producer.DryRun && o.regex {
		err = a.printPlan(o, c)
	}
	switch {
	case errors.Is(err, copier.ErrSameTopic):
		return codedError{err, exitUsage}
	case err != nil:
		return err
	case o.verify:
		return a.verify(o, c, r)
	case o.translate != "":
		return a.translate(o, c)
	}
	moved, err := c.Run(a.signals.Stop, func() error { return a.move(p, r) })
	if len(moved.Set) > 0 {
		a.console.Note("on the target, the commits of " + topology.NameGroups(moved.Set) + " are set")
	}
	return err
}

// sharesBrokers goes by more than the ID, which clusters that are made from one image have in common.
func sharesBrokers(a, b *metadata.Snapshot) bool {
	return a.ClusterID == b.ClusterID && slices.ContainsFunc(a.Brokers, func(ours topology.Broker) bool {
		return slices.ContainsFunc(b.Brokers, func(theirs topology.Broker) bool { return ours.Addr() == theirs.Addr() })
	})
}

func (a *app) copySteps(o *copyOptions, source *client.Cluster) (copier.Steps, error) {
	d := &decoding{which: o.decode, policy: stage.SetAside, keepsBytes: !o.transforms()}
	if o.readsKeys() {
		d.types.Key = o.keyType
	}
	d.registry, d.key.name, d.value.name = o.sourceRegistry, "key", "value"
	decode, err := a.decodeStages(d, source.RetryService, false, false)
	steps := copier.Steps{
		Choose: slices.Concat(decode, o.filterStages()), SourceRegistry: o.sourceRegistry, TargetRegistry: o.targetRegistry,
		OtherCluster: o.target.elsewhere, KeepUntranslated: a.moving.waives(waiveUntranslated), Decoded: d.asked() || o.jq != nil, Transforms: o.transforms(),
	}
	if guard := a.guardOf(o.jq); guard != nil {
		steps.Choose = slices.Insert(steps.Choose, len(decode), stage.Guard(guard))
		steps.Survey = func(from pipe.Previewer) error { return a.survey(guard, from, decode) }
	}
	steps.Encoder.Registry, _ = d.openRegistry(source.RetryService) // as for decoding
	if o.jq != nil {
		run := &stage.JQ{Program: o.jq}
		steps.Choose = append(steps.Choose, run.Rewrite(new(steps.Encoder)))
	}
	if o.exec != "" {
		steps.Exec = &command.Transform{Command: a.execCommand(o.exec, "nothing of that batch was written"), MayDrop: a.moving.waives(waiveDropped), IgnoreUnknown: a.moving.waives(waiveUnknownFields)}
	}
	return steps, err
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
	if !o.target.separate() && !o.regex {
		source, err = a.connectTo(a.signals.Stop, o.target.connection, metadata.Scope{Topics: append(written, o.mapping.Source)})
		return source, source, err
	}
	connecting, ctx := errgroup.WithContext(a.signals.Stop)
	connecting.Go(func() (err error) {
		source, err = a.connectTo(ctx, a.connection.connection, o.mapping.Scope())
		return err
	})
	connecting.Go(func() (err error) {
		target, err = a.connectTo(ctx, o.target.connection, metadata.Scope{Topics: written})
		return err
	})
	err = connecting.Wait()
	return source, target, err
}
