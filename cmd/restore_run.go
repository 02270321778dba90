package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/archive"
	"ksteady/internal/pipe/copier"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/schema"
	"ksteady/internal/topology"
)

func (a *app) restore(o *restoreOptions) error {
	defer a.beginMoving()()
	log, err := a.openRestored(o)
	if err != nil {
		return err
	}
	target, err := a.connect(metadata.Scope{Topics: []string{o.jobTopic}})
	if err != nil {
		return err
	}
	defer target.Close()
	name := o.nameJob(log.ID())
	if !o.producer.DryRun {
		o.job, o.failedPath = name, cmp.Or(o.failedPath, failed.JobPath(topic.ShardName(name, o.shard)))
	}
	sink, r := a.topicSink(&o.writing, target, "restored")
	r.filter, r.acceptsGone, r.resend, r.stopsAtDamage = &o.filter, o.acceptsGone, o.resend, !log.PassDamage && !o.producer.DryRun
	r.jq = o.jq
	job, writes := sink.(*topic.Job)
	if !writes { // a dry run only looks at the checkpoint
		job = &topic.Job{Target: *r.target, Name: name, Topic: o.jobTopic, Shard: o.shard}
	}
	job.Afresh = true
	c := &copier.Copier{
		Archive: log, Job: job, Append: o.append, Target: target, Mapping: o.mapping, Consumer: o.consumer, Sink: sink, Groups: o.groups, AllGroups: o.allGroups,
		KeepPartition: o.keepPartition, Restamp: o.timestamp == timestampNow, Comparing: o.verify, CheckShape: o.checkShape, Warn: a.console.Alert,
	}
	p := &pipe.Pipe{Account: &a.account, Settings: o.describe()}
	steps, err := a.copySteps(&o.copyOptions, target)
	if steps.OtherCluster = log.ClusterID() != target.Snapshot().ClusterID; err == nil {
		err = c.Prepare(a.signals.Stop, p, steps)
	}
	if err == nil && o.producer.DryRun {
		err = a.printPlan(&o.copyOptions, c)
	}
	switch {
	case err != nil:
		return err
	case o.verify:
		o.regex = true // for the wording
		return a.verify(&o.copyOptions, c, r)
	}
	var incomplete error
	moved, err := c.Run(a.signals.Stop, func() error {
		err := a.move(p, r)
		if _, changed := errors.AsType[pipe.ChangedError](err); changed {
			err = hint.With(err, "give that again to go on with the earlier run; to restore anew, delete its topics, or add {append} and name another job with {job}")
		}
		// What the archive lacks will not come, so the groups are put on the records that there are.
		if t := a.account.Totals(); job.Checkpoint().Finished && len(t.Missing) > 0 && t.Failed+t.Unanswered+t.CarriedOver == 0 && a.signals.Stop.Err() == nil {
			incomplete, err = err, nil
		}
		return err
	})
	if writes && err == nil && !o.asOf.IsZero() && job.Checkpoint().Records == 0 {
		a.console.Alert(fmt.Errorf("nothing was restored: no record that was asked for is from before %s", o.asOf.Format(time.RFC3339)))
	}
	if len(moved.Set) > 0 {
		a.console.Note("the commits of " + topology.NameGroups(moved.Set) + " are set")
	}
	if err != nil && incomplete != nil {
		a.console.Error(err)
	}
	return cmp.Or(incomplete, err)
}

// openRestored opens what is to be restored, with its schemas.
func (a *app) openRestored(o *restoreOptions) (*archive.Log, error) {
	if matches := o.scope.Match; matches != nil {
		o.scope.Match = func(name string, _ bool) bool { return matches(name, false) && !o.mapping.Exclude(name) }
	}
	// A job goes on from its position, and is held only to its times.
	if o.consumer.Start.Kind == consume.AtTime && !a.moving.waives(waiveChanged) {
		o.archive.within.Start = o.consumer.Start
	}
	if !o.asOf.IsZero() {
		o.archive.within.End = consume.Position{Kind: consume.AtTime, Time: o.asOf}
	}
	log, err := a.openLog(&o.archive, o.scope, o.asOf)
	if err != nil {
		return nil, err
	}
	if len(log.Topics()) == 0 {
		return nil, noMatch("topic")
	}
	log.AsOf, log.Restoring = o.asOf, &o.consumer.Start
	if saved := log.Finished(); o.asOf.After(saved) {
		a.console.Alert(fmt.Errorf("the archive is of %s, and has nothing that was written between then and --until", saved.Format(time.RFC3339)))
	} else if o.asOf.IsZero() {
		a.console.Note("as saved at " + saved.Local().Format(time.DateTime))
	}
	if o.sourceRegistry, err = a.savedRegistry(log, schema.Config{}); err != nil && !a.moving.waives(waiveUntranslated) {
		return nil, hint.With(err, "{waive} untranslated restores the records with the schema IDs that they have")
	}
	if o.decode != "" && !o.sourceRegistry.Named() {
		return nil, errors.New("--decode needs schemas, and the backup has saved none")
	}
	return log, nil
}

// describe has what decides the records, and is not in the job's name.
func (o *restoreOptions) describe() pipe.Settings {
	const exact = "2006-01-02T15:04:05.999Z07:00"
	return settingsOf(&o.filter, o.settings(false), pipe.Settings{
		"--since": when(o.consumer.Start.Kind == consume.AtTime, o.consumer.Start.Time.UTC().Format(exact)), "--until": when(!o.asOf.IsZero(), o.asOf.UTC().Format(exact)),
		jqSetting: o.jq.String(), "key type": when(o.readsKeys(), string(o.keyType)),
		"decoding": string(o.decode), "translation of schema IDs": when(o.sourceRegistry.Named() && o.targetRegistry.Named(), "to a registry"),
	})
}
