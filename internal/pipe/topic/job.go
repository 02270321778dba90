package topic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/logfile"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// JobTimeout is the default of a job's transaction timeout. It is how long one that is killed,
// and not run again, can hold up the readers of its target.
const JobTimeout = time.Minute

// Job is a pipe.Sink that writes to topics in transactions, each with the checkpoint that
// follows its records. It commits what it has been given even after a signal or a fault of the source.
type Job struct {
	Target
	// Name is the key of its checkpoint in Topic.
	Name, Topic string
	// Shard is the part of the source that it is given. Each shard has its own checkpoint and transactions.
	Shard topology.Shard
	// MayStartOver accepts that its checkpoint has been lost, and MayLeaveUndelivered that
	// the bad records of earlier runs never arrive.
	MayStartOver, MayLeaveUndelivered bool
	// Afresh, with a Naming, starts a topic over whose target has been deleted since the last run.
	Afresh bool
	// Vet, where set, may refuse the checkpoint that a run starts from, once no other instance can write.
	Vet func(context.Context, Checkpoint) error

	instance Instance
	// checkpoint is as of the last transaction, which is unresolved where it failed, and may
	// yet have been committed. intake is the account's as of the last that surely was.
	checkpoint Checkpoint
	unresolved *jobTransaction
	intake     pipe.Intake
	// lost counts the transactions that have failed in a row, and rewound is true after any.
	lost    int
	rewound bool
	// start is where a new copy began.
	start pipe.Position
	// peeked has the records that Peek has read, and committed the last checkpoint that surely is.
	peeked    map[string][]byte
	committed atomic.Pointer[Checkpoint]

	attempt
}

// attempt is the state of a Job from one Open to its Close.
type attempt struct {
	outbox
	flow     *pipe.Flow
	ledger   *ledger
	store    *store
	producer *produce.Producer
	// from is the checkpoint that it began with, and unwritten what its records lack.
	from      Checkpoint
	unwritten pipe.Position
	adopted   []copyChange
	// writing ends the open transaction unfinished. A signal only stops the source, and
	// leaves the flush timeout to commit what has been read.
	writing    context.Context
	abandon    context.CancelCauseFunc
	background *sync.WaitGroup

	// steps is closed once cause is set, and result then has that of the transactions.
	steps   chan step
	started bool
	cause   error
	result  chan error
}

// step is records that are committed together, and how far they take the source.
type step struct {
	batches []record.Batch
	moved   pipe.Position
	intake  pipe.Intake
	// pinned names topics whose pair is to be made right after this step.
	pinned []string
}

// Checkpoint implements Writer. It may be called at any time.
func (j *Job) Checkpoint() Checkpoint { return *cmp.Or(j.committed.Load(), new(Checkpoint)) }

// Pin implements Writer.
func (j *Job) Pin(topics []string) {
	j.steps <- step{intake: j.flow.Account.Totals().Intake, pinned: topics}
}

func (j *Job) key() string { return ShardName(j.Name, j.Shard) }

// Open fences any earlier instance, and only then reads the checkpoint.
func (j *Job) Open(f *pipe.Flow) (terms pipe.Terms, err error) {
	j.instance = cmp.Or(j.instance, newInstance())
	j.attempt = attempt{
		outbox: outbox{rate: j.Rate}, flow: f, ledger: &ledger{Target: &j.Target, account: f.Account}, store: newStore(j.Cluster, j.Topic, j.key(), j.instance),
		background: new(sync.WaitGroup), steps: make(chan step, 2), result: make(chan error, 1),
	}
	j.store.claim = j.claim(f.Subject)
	if err := j.Check(f.Stop, f.Subject); err != nil {
		return terms, cmp.Or(err, j.resolve(record.Unknown))
	}
	j.writing, j.abandon = context.WithCancelCause(f.Abort)
	if err = j.store.prepare(f.Stop); err == nil {
		j.background.Go(func() { j.abandon(j.store.follow(j.writing)) })
		j.background.Go(j.relayStops)
		err = j.fence()
	}
	if err == nil {
		err = j.load()
	}
	if err != nil {
		return terms, j.conclude(err)
	}
	terms.From, terms.Resumed = maps.Clone(j.from.Position), j.from.Version > 0
	terms.MaxSize, terms.SizeHint = j.producer.RecordLimit()
	go j.commitSteps()
	return terms, nil
}

func (j *Job) relayStops() {
	select {
	case <-j.flow.Stop.Done():
		sleep(j.writing, j.Producer.FlushTimeout)
		j.abandon(context.Cause(j.flow.Stop))
	case <-j.writing.Done():
		j.flow.Fail(context.Cause(j.writing))
	}
}

func (j *Job) fence() (err error) {
	opts := j.Producer
	opts.Transaction, opts.OtherTopics, opts.Acks, opts.NotIdempotent, opts.TransactionID = true, append(slices.Clip(opts.OtherTopics), j.Topic), produce.AcksAll, false, "ksteady-job-"+j.key()
	if j.Cluster.Snapshot().Topic(opts.Topic) != nil {
		opts.Oldest = nil // an earlier run may have sent it
	}
	if j.Topic != DefaultJobTopic {
		opts.TransactionID += "@" + j.Topic
	}
	if j.producer, err = produce.Open(j.Cluster, opts); err != nil {
		return err
	}
	setup, ctx := errgroup.WithContext(j.flow.Stop)
	setup.Go(func() error { return j.store.checkPolicy(ctx) })
	setup.Go(func() error { return j.producer.Check(ctx) })
	return setup.Wait()
}

// resolve ends any unresolved transaction, and takes what will be read again out of the account.
func (j *Job) resolve(outcome record.Outcome) (err error) {
	if t := j.unresolved; t != nil {
		if err = t.end(outcome, nil); outcome != record.Failed {
			j.intake = t.intake
		}
	}
	j.unresolved = nil
	j.flow.Account.Update(func(t *pipe.Totals) { t.Intake = j.intake })
	return err
}

// Commit implements pipe.Sink. It queues the records with their position.
func (j *Job) Commit(moved pipe.Position) error {
	if batches := j.take(j.flow.Stop); len(batches)+len(moved) > 0 || !j.started {
		j.started = true
		j.steps <- step{batches: batches, moved: moved, intake: j.flow.Account.Totals().Intake}
	}
	return nil
}

// Close implements pipe.Sink. What was written after the last Commit is left for the next run.
func (j *Job) Close(cause error) error {
	j.cause = cause
	close(j.steps)
	err := <-j.result
	for _, batch := range j.batches {
		batch.Recycle()
	}
	if errors.Is(cause, pipe.ErrOtherSource) {
		cause = j.from.otherSource()
	}
	return j.conclude(cmp.Or(err, cause))
}

// conclude ends an attempt, and returns its error.
func (j *Job) conclude(err error) error {
	if err != nil && !errors.Is(err, pipe.ErrRewind) {
		err = cmp.Or(context.Cause(j.writing), err)
	}
	j.leaveTrace()
	j.abandon(nil)
	if j.background.Wait(); j.producer != nil {
		j.producer.Close()
	}
	if j.rewound = errors.Is(err, pipe.ErrRewind); j.rewound {
		return err
	}
	outcome := record.Failed
	if j.unresolved != nil {
		outcome = j.unresolved.outcome
	}
	return j.explain(j.blame(cmp.Or(err, j.resolve(outcome)), j.cause))
}

func (j *Job) announce() {
	from := &j.from
	e := event.Event{Kind: event.Resumed, Job: j.key(), Count: int(from.Records), To: event.Text(from.Position.String())}
	switch {
	case j.rewound:
		e.Cause = event.TransactionLost
	case from.Version == 0:
		return
	case !from.Finished && !from.Stopped:
		e.Cause = event.Unfinished
	}
	j.Cluster.Config().Events.Publish(e)
}

// explain adds the way out to the error of a job that cannot go on as it is.
func (j *Job) explain(err error) error {
	_, changed := errors.AsType[*logfile.ChangedError](err)
	if other, ok := errors.AsType[mismatch](err); ok {
		err = other
	} else if !changed && !errors.Is(err, consume.ErrRecreated) {
		return err
	}
	if j.Naming != nil && (errors.Is(err, consume.ErrRecreated) || errors.Is(err, errTargetLost)) {
		return hint.With(fmt.Errorf("job %s cannot go on: %w", j.Name, err), "a new {job} can copy that topic into an empty target; {exclude} lets this one go on without it")
	}
	return hint.With(fmt.Errorf("job %s cannot go on: %w", j.Name, err),
		"to start from the beginning, name a new job with {job}, or reset this one on the cluster that it writes to: echo %s: | ksteady produce %s -p 0 -K: -Z", j.key(), j.Topic)
}
