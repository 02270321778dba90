package topic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/produce"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/record"
)

const (
	// A transaction ends after commitQuickly where the source has little to give, so
	// that a line is soon readable.
	commitQuickly = 200 * time.Millisecond
	littleBytes   = 1 << 20
	// Otherwise it lasts commitEvery, or commitTrips round trips where that is longer.
	// Nothing is sent during a commit, which takes about four.
	commitEvery = 500 * time.Millisecond
	commitTrips = 40
	// takeoverGrace is how long another instance is given to show itself, after a
	// transaction has failed. Kafka refuses one that has timed out in the same words.
	takeoverGrace = 2 * time.Second
	// maxLost is how many transactions in a row may fail.
	maxLost = 5
)

// commitSteps runs transactions until there are no more steps, or one fails.
func (j *Job) commitSteps() {
	s, more := <-j.steps
	if !more { // the source has refused the checkpoint
		j.result <- nil
		return
	}
	j.announce()
	more, err := j.transact(s, true, true)
	for more && err == nil {
		s, more = <-j.steps
		more, err = j.transact(s, more, false)
	}
	if err == nil {
		j.producer.AwaitMarkers(j.writing)
		j.result <- nil
		return
	}
	if j.lost++; produce.TransactionLost(err) && j.lost < maxLost {
		sleep(j.flow.Stop, takeoverGrace)
		if _, err = j.store.read(j.flow.Stop); err == nil {
			err = cmp.Or(j.writing.Err(), pipe.ErrRewind)
		}
	}
	j.flow.Fail(j.blame(err, nil))
	for s := range j.steps {
		for _, batch := range s.batches {
			batch.Recycle()
		}
	}
	j.result <- err
}

// jobTransaction is the source's steps until it is time to commit, and then the checkpoint that follows them.
type jobTransaction struct {
	*transaction
	job   *Job
	run   *produce.Run
	moved pipe.Position
	// unwritten has entries of the position that are to be stored even where they have not moved.
	unwritten pipe.Position
	pinned    []string
	// intake is that of its last step, and outcome how it seems to have ended.
	intake    pipe.Intake
	outcome   record.Outcome
	unsettled sync.WaitGroup
	// first is true where no transaction of the job has delivered a record, and allBad once
	// the first records have all been bad, which stops it.
	first, allBad bool
}

// transact runs the transaction that starts with s, unless there is no more, and reports
// whether the source goes on. With claim, the checkpoint is sent ahead of the records too.
func (j *Job) transact(s step, more, claim bool) (_ bool, err error) {
	c := &j.checkpoint
	t := &jobTransaction{job: j, moved: maps.Clone(j.unwritten), unwritten: j.unwritten, intake: j.intake, outcome: record.Failed, first: c.Records == 0}
	j.unwritten = make(pipe.Position)
	j.Failed.Mark()
	if t.transaction, err = j.ledger.begin(true); err != nil {
		return false, err
	}
	j.unresolved, c.Sequence = t, c.Sequence+1
	if t.run, err = j.producer.Start(client.Signals{Stop: j.writing, Abort: j.writing}, t.settle); err != nil {
		return false, err
	}
	if claim {
		t.unsettled.Add(1)
		if t.run.Write(c.encode(j.Topic, j.key(), nil, nil)); j.from.Version == 0 {
			select { // a job that cannot keep a checkpoint, or does not fit another shard, leaves its target untouched
			case <-j.store.admitted:
			case <-t.run.Stopping().Done():
			}
		}
	}
	if claim && len(c.Position) == 0 && len(c.Source.Topics) > 0 {
		t.take(s) // where a copy starts may depend on when, so that is committed at once
		j.start = s.moved
	} else {
		more = more && t.send(s)
	}
	// The checkpoint follows once every record has its outcome, so that the bad ones are saved and counted.
	t.unsettled.Wait()
	refusal := cmp.Or(j.checkTargets(), c.checkSources(t.moved))
	if refusal == nil && t.run.Stopping().Err() == nil {
		t.unsettled.Add(1)
		t.run.Write(t.seal(more))
	}
	if ended, lost := errors.AsType[*produce.TransactionError](t.run.Finish(refusal)); lost {
		t.outcome = ended.Outcome
		return false, ended.Cause // the next run learns from the checkpoint how it ended
	}
	if !claim || t.outcomes.Written > 0 {
		j.lost = 0
	}
	if t.outcomes.Written > 0 && j.flow.Account.Totals().Written == 0 {
		failed.Stamp(j.key(), j.stamp())
	}
	j.unresolved, j.intake = nil, t.intake
	j.committed.Store(new(c.clone()))
	return more, t.end(record.Delivered, nil)
}

// seal brings the checkpoint up to date, and returns its records.
func (t *jobTransaction) seal(more bool) record.Batch {
	j, c := t.job, &t.job.checkpoint
	c.Records += t.outcomes.Written
	for name := range t.unwritten {
		delete(c.Position, name)
	}
	entries := split(t.moved, c.Position)
	c.Position.Apply(t.moved)
	if j.addFailures(t.outcomes.Bad); !more {
		c.Finished, c.Stopped = j.cause == nil, j.cause != nil && errors.Is(j.cause, context.Cause(j.flow.Stop))
	}
	if t.intake.Read > 0 {
		c.Settings = j.flow.Settings
	}
	changes := slices.Concat(j.adopted, t.copies.add(c.Copies, t.moved, t.account.Totals().Missing, t.pinned))
	j.adopted = nil
	return c.encode(j.Topic, j.key(), entries, changes)
}

// send sends s and the steps after it until it is time to commit, and reports whether the source goes on.
func (t *jobTransaction) send(s step) (more bool) {
	j, began, waited := t.job, time.Now(), time.Duration(0)
	t.take(s)
	for more = true; more && t.pinned == nil; {
		age := time.Since(began)
		if age >= min(max(commitEvery, commitTrips*j.Cluster.Line().RoundTrip()), j.Producer.TransactionTimeout/4) || t.run.Stopping().Err() != nil ||
			age >= commitQuickly && waited > age/2 && t.account.Totals().Pending.Bytes < littleBytes {
			break
		}
		waiting := time.Now()
		select {
		case s, more = <-j.steps:
			if waited += time.Since(waiting); more {
				t.take(s)
			}
		case <-time.After(commitQuickly / 4):
			waited += time.Since(waiting)
		}
	}
	return more
}

func (t *jobTransaction) take(s step) {
	for _, batch := range s.batches {
		t.unsettled.Add(1)
		t.run.Write(batch)
	}
	maps.Copy(t.moved, s.moved)
	t.intake, t.pinned = s.intake, s.pinned
}

func (t *jobTransaction) settle(batch record.Batch) error {
	defer t.unsettled.Done()
	if batch.Origin == (record.Origin{}) {
		if i := slices.IndexFunc(batch.Entries, func(e record.Entry) bool { return e.Err != nil }); i >= 0 {
			return fmt.Errorf("cannot write the checkpoint: %w", batch.Entries[i].Err)
		}
		return nil
	}
	var lastBad error
	for i := range batch.Entries {
		if batch.Entries[i].Bad {
			lastBad = batch.Entries[i].Err
		}
	}
	// The checkpoint stays before a record that stops the job, so that is not saved.
	if t.allBad || t.Producer.FailFast && lastBad != nil {
		batch.Recycle()
		return nil
	}
	err := t.transaction.settle(batch)
	if t.allBad = t.first && t.outcomes.Written == 0 && t.outcomes.Bad >= maxLeadingBad; t.allBad {
		t.Failed.TakeBack() // the next run may be able to deliver them
		err = cmp.Or(err, produce.AllBad(maxLeadingBad, lastBad))
	}
	return err
}
