package topic

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"ksteady/internal/client"
	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/record"
)

// load takes over the stored checkpoint, once it is clear that this run continues it.
func (j *Job) load() (err error) {
	records, err := j.store.read(j.flow.Stop)
	if err != nil {
		return err
	}
	j.store.admitting.Store(true)
	if j.from, j.unwritten, err = decodeCheckpoint(j.key(), records); err != nil {
		return unreadable(j.key(), j.Topic, err)
	}
	if j.Afresh {
		j.forgetReplaced(records)
	}
	if len(j.from.Position) == 0 { // its first transaction was lost
		maps.Copy(j.from.Position, j.start)
		maps.Copy(j.unwritten, j.start)
	}
	c, target := j.from.clone(), j.identity()
	j.ledger.copies = newCopies(&j.Target, true, c.Copies)
	if err := cmp.Or(c.checkTarget(target), c.checkSource(j.flow.Subject), j.store.claim.checkShards(headsOf(records)), j.checkTargets(), j.checkNotLost()); err != nil {
		return err
	}
	if j.Vet != nil && !j.rewound {
		if err := j.Vet(j.flow.Stop, c); err != nil {
			return err
		}
	}
	changed := c.Settings.Check(j.flow.Settings)
	if changed != nil && !j.flow.MayChange {
		return fmt.Errorf("job %s cannot go on: %w", j.Name, changed)
	} else if changed != nil {
		c.Settings = j.flow.Settings
	}
	switch { // the checkpoint says how an unresolved transaction has ended
	case !j.rewound:
		j.carryOver(&c.Failed)
	case c.Instance == j.instance && c.Sequence == j.checkpoint.Sequence:
		err = j.resolve(record.Delivered)
	default:
		err = j.resolve(record.Failed)
	}
	if err == nil && c.Version == 1 {
		err = j.adopt(&c)
	}
	j.Failed.Resume(c.Failed.FileLength)
	c.Version, c.Instance, c.Source, c.Target, c.Finished, c.Stopped = pipe.Version, j.instance, j.flow.Subject, Identity{target.Name, cmp.Or(target.ID, c.Target.ID)}, false, false
	c.Changes = Changes{Repartitioned: c.Repartitioned || j.Changes.Repartitioned, Retimed: c.Retimed || j.Changes.Retimed, Transformed: c.Transformed || j.Changes.Transformed || changed != nil}
	c.Shard = j.Shard
	j.checkpoint = c
	return err
}

// adopt gives the copy of a checkpoint of version 1 its first pairs.
func (j *Job) adopt(c *Checkpoint) error {
	for source, entry := range c.Position {
		if entry.Topic == nil {
			continue
		}
		ends, err := j.targetEnds()
		if err != nil {
			return err
		}
		j.adopted = []copyChange{{source, Copy{Pairs: j.ledger.copies.of(source).adopt(entry.Topic, ends)}}}
	}
	return nil
}

// checkTargets refuses to go on where any target has lost what was sent.
func (j *Job) checkTargets() error {
	if target := j.ledger.copies.recreated(); target != "" {
		return errRecreated(target)
	}
	return nil
}

func (j *Job) targetEnds() (inspect.Offsets, error) {
	return inspect.OffsetsAt(j.flow.Stop, j.Cluster, j.Cluster.Snapshot().PartitionsOf(append([]string{j.Producer.Topic}, j.Producer.OtherTopics...)), inspect.Latest)
}

// carryOver keeps the bad records of earlier runs in the account, until they have been dealt with.
func (j *Job) carryOver(f *Failures) {
	if f.File = cmp.Or(f.File, j.Failed.Path); f.Outstanding == 0 || j.MayLeaveUndelivered || f.Host == j.instance.Host && failed.Cleared(f.File) {
		*f = Failures{Records: f.Records, FileLength: f.FileLength}
	}
	j.flow.Account.Update(func(t *pipe.Totals) { t.CarriedOver, t.CarriedFile = f.Outstanding, f.File })
}

// addFailures enters bad records that have been saved.
func (j *Job) addFailures(bad int64) {
	f := &j.checkpoint.Failed
	if f.Records, f.Outstanding, f.FileLength = f.Records+bad, f.Outstanding+bad, j.Failed.Length(); bad > 0 {
		f.File, _ = filepath.Abs(j.Failed.Path) // without it, the next run's is taken
		f.Host = j.instance.Host
	}
}

// stamp is what this machine keeps of a job that has written, in case the cluster forgets it.
func (j *Job) stamp() string {
	return fmt.Sprintln(j.Cluster.Snapshot().ClusterID, j.identity().Name, j.identity().ID)
}

// ranBefore reports whether the coordinator has met the job's transactional ID, or this machine the job.
func (j *Job) ranBefore() bool { return j.producer.Epoch() > 0 || failed.Stamped(j.key(), j.stamp()) }

// checkNotLost refuses a job that has run before, and of which the job topic has no trace.
// A reset leaves one. Nothing can be doubled in a target that has never held a record.
func (j *Job) checkNotLost() error {
	if j.store.known.Load() || j.MayStartOver || !j.ranBefore() {
		return nil
	}
	ends, err := j.targetEnds()
	if err != nil || len(ends) > 0 && slices.Max(slices.Collect(maps.Values(ends))) == 0 {
		return err
	}
	return hint.With(fmt.Errorf("job %s has run before, and %s has no checkpoint of it, so it might send everything again", j.Name, j.Topic),
		"name the topic that has it with {job-topic}; {waive} lost-checkpoint starts over, which is safe where the earlier runs wrote nothing")
}

// leaveTrace writes a record for a new job that ends before its first transaction, so that
// its next run does not take the checkpoint for lost.
func (j *Job) leaveTrace() {
	if j.producer == nil || j.started || j.store.known.Load() {
		return
	}
	ctx, cancel := j.Cluster.WithTimeout(j.flow.Abort, client.StallAfter)
	defer cancel()
	run, err := j.producer.Start(client.Signals{Stop: ctx, Abort: ctx}, func(record.Batch) error { return nil })
	if err != nil {
		return
	}
	if !j.ranBefore() {
		run.Write(record.Batch{Entries: []record.Entry{{Record: record.Record{Topic: j.Topic, Key: []byte(j.key() + ":")}}}})
	}
	_ = run.Finish(nil) // at worst the next run asks
}
