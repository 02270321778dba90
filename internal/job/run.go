package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/logfile"
	"ksteady/internal/pipeline"
)

const (
	// TransactionTimeout is a job's default. It is how long one that is killed, and
	// not run again, can hold up the readers of its target.
	TransactionTimeout = time.Minute
	// takeoverGrace is how long another instance is given to show itself, after a
	// transaction has failed. Kafka refuses one that has timed out in the same words.
	takeoverGrace = 2 * time.Second
	// maxLost is how many transactions in a row may fail.
	maxLost = 5
)

// Options describes the sending of a Source.
type Options struct {
	// Name makes it a job, with its checkpoint in Topic. Without one it is a single
	// pass, whose undelivered records all go to the failed file.
	Name, Topic string
	Source      Source
	Producer    produce.Options
	Ledger      *pipeline.Ledger
}

// Run sends the source to the cluster until its end, a fault or a signal. A job
// commits what it has read by then, unless the fault is the cluster's. An error of
// the source is returned as it is, and the rest are blamed on the cluster.
func Run(signals client.Signals, cluster *client.Cluster, opts Options) error {
	r := &run{cluster: cluster, opts: opts, rate: opts.Producer.Rate, instance: newInstance()}
	r.opts.Producer.Rate = 0 // the feed keeps it, outside the transactions
	if opts.Name == "" {
		return r.once(signals)
	}
	p := &r.opts.Producer
	p.Transaction, p.JobTopic, p.Acks, p.NotIdempotent, p.TransactionID = true, opts.Topic, produce.AcksAll, false, "ksteady-job-"+opts.Name
	if opts.Topic != DefaultTopic {
		p.TransactionID += "@" + opts.Topic
	}
	return opts.explain(r.job(signals))
}

// run is one instance of a job.
type run struct {
	cluster  *client.Cluster
	opts     Options
	rate     float64
	instance Instance
	store    *store
	feed     *feed
	// checkpoint is as of the last step taken, and recordsBefore as of the last commit.
	checkpoint    Checkpoint
	recordsBefore int64
	// lost counts the transactions that have failed in a row, and resumes is true after any.
	lost    int
	resumes bool
	// unresolved is the stage of a transaction that failed, and may have been committed.
	unresolved *pipeline.Stage
}

func (r *run) blame(err error) error {
	if r.feed != nil && r.feed.err != nil && errors.Is(err, r.feed.err) {
		return err
	}
	return r.cluster.Config().Blame(err)
}

func (r *run) once(signals client.Signals) error {
	producer, err := produce.New(signals.Stop, r.cluster, r.opts.Producer)
	if err != nil {
		return r.blame(err)
	}
	defer producer.Close()
	r.feed = startFeed(signals, r.opts.Source, Checkpoint{}, producer, r.rate)
	err = producer.Run(signals, &pass{feed: r.feed}, r.opts.Ledger.Settle)
	r.feed.close()
	return r.blame(err)
}

func (r *run) job(signals client.Signals) error {
	r.store = newStore(r.cluster, r.opts.Topic, r.opts.Name, r.instance)
	if err := r.store.prepare(signals.Stop); err != nil {
		return r.blame(err)
	}
	// writing ends the open transaction unfinished. A signal only stops the source, and
	// leaves the flush timeout to commit what has been read.
	writing, fail := context.WithCancelCause(signals.Abort)
	reading, stopReading := context.WithCancelCause(signals.Stop)
	var background sync.WaitGroup
	defer background.Wait()
	defer fail(nil)
	background.Go(func() { fail(r.store.follow(writing)) })
	background.Go(func() {
		select {
		case <-signals.Stop.Done():
			sleep(writing, r.opts.Producer.FlushTimeout)
			fail(context.Cause(signals.Stop))
		case <-writing.Done():
		}
		stopReading(context.Cause(writing))
	})
	for {
		err := r.attempt(writing, client.Signals{Stop: reading, Abort: signals.Abort})
		if r.lost++; produce.TransactionLost(err) && r.lost < maxLost {
			r.resumes = true
			sleep(reading, takeoverGrace)
			if _, err = r.store.latest(reading); err == nil && writing.Err() == nil {
				continue
			}
		}
		if r.unresolved != nil {
			r.unresolved.Abort()
		}
		if err != nil || !r.checkpoint.Finished {
			err = cmp.Or(context.Cause(writing), err)
		}
		return r.blame(err)
	}
}

// attempt fences any earlier instance, and only then reads the checkpoint and goes on from it.
func (r *run) attempt(writing context.Context, signals client.Signals) error {
	var producer *produce.Producer
	setup, ctx := errgroup.WithContext(signals.Stop)
	setup.Go(func() error { return r.store.checkPolicy(ctx) })
	setup.Go(func() (err error) {
		producer, err = produce.New(ctx, r.cluster, r.opts.Producer)
		return err
	})
	err := setup.Wait()
	if producer != nil {
		defer producer.Close()
	}
	if err != nil {
		return err
	}
	from, err := r.load(signals.Stop)
	if err != nil {
		return err
	}
	r.feed = startFeed(signals, r.opts.Source, from, producer, r.rate)
	defer r.feed.close()
	for first := true; ; first = false {
		step, more := <-r.feed.steps
		if first && !more { // the source has refused the checkpoint
			return r.feed.err
		}
		if first {
			r.announce(from)
		}
		last, err := r.commit(writing, producer, step, more, first)
		if err != nil {
			return err
		}
		if last {
			if producer.AwaitMarkers(writing); r.checkpoint.Finished {
				return nil
			}
			return r.feed.err
		}
	}
}

// commit runs the transaction that starts with step, and reports whether the source ended in it.
func (r *run) commit(writing context.Context, producer *produce.Producer, step Step, more, first bool) (last bool, err error) {
	t := &transaction{run: r, began: time.Now(), claim: first, stage: r.opts.Ledger.Stage()}
	t.ctx, t.cancel = context.WithCancel(writing)
	defer t.cancel()
	r.checkpoint.Sequence++
	r.recordsBefore = r.checkpoint.Records
	t.take(step, more)
	if err := producer.Run(client.Signals{Stop: writing, Abort: writing}, t, t.settle); err != nil {
		r.unresolved, r.checkpoint.Finished = t.stage, false
		if ended, ok := errors.AsType[*produce.TransactionError](err); ok {
			err = ended.Cause // the checkpoint says how it ended
		}
		return false, err
	}
	if !first || t.stage.Delivered > 0 {
		r.lost = 0
	}
	return t.last, t.stage.Commit()
}

// load reads the checkpoint into the run, and returns a copy of it for the source.
func (r *run) load(ctx context.Context) (from Checkpoint, err error) {
	var c Checkpoint
	if err := r.store.load(ctx, &c, &from); err != nil {
		return from, err
	}
	target := Topic{Name: r.opts.Producer.Topic}
	if t := r.cluster.Snapshot().Topic(target.Name); t != nil {
		target.ID = t.ID
	}
	if err := c.checkTarget(target); err != nil {
		return from, err
	}
	switch {
	case r.unresolved != nil && c.Instance == r.instance && c.Sequence == r.checkpoint.Sequence:
		err = r.unresolved.Commit()
	case r.unresolved != nil:
		r.unresolved.Abort()
	case !r.resumes:
		r.opts.Ledger.CarryOver(c.Failed.Unreported)
	}
	r.opts.Ledger.Failed.Resume(c.Failed.FileLength)
	c.Version, c.Instance, c.Target, c.Finished = version, r.instance, Topic{target.Name, cmp.Or(target.ID, c.Target.ID)}, false
	r.checkpoint, r.unresolved = c, nil
	return from, err
}

func (r *run) announce(from Checkpoint) {
	e := event.Event{Kind: event.Resumed, Job: r.opts.Name, Count: int(from.Records), To: event.Text(from.place())}
	switch {
	case r.resumes:
		e.Cause = event.TransactionLost
	case from.Version == 0:
		return
	case !from.Finished:
		e.Cause = event.Unfinished
	}
	r.cluster.Config().Events.Publish(e)
	// A kill between the last commit and the exit leaves this as the only sign of them.
	if failed := r.opts.Ledger.Failed; !r.resumes && from.Failed.Records > 0 && from.Failed.Unreported == 0 && failed.Length() > 0 {
		err := fmt.Errorf("earlier runs of job %s saved records that they could not deliver in %s; remove it once they have been dealt with", r.opts.Name, failed.Path)
		r.cluster.Config().Events.Publish(event.Event{Kind: event.Warning, Job: r.opts.Name, Cause: event.RecordsSaved, Err: err})
	}
}

// explain adds the way out to the error of a job that cannot go on as it is.
func (o Options) explain(err error) error {
	_, changed := errors.AsType[*logfile.ChangedError](err)
	if mismatch, ok := errors.AsType[*MismatchError](err); ok {
		err = mismatch
	} else if !changed && !errors.Is(err, consume.ErrRecreated) {
		return err
	}
	return hint.With(fmt.Errorf("job %s cannot go on: %w", o.Name, err),
		"to start from the beginning, name a new job with {job}, or reset this one on the cluster that it writes to: echo %s: | ksteady produce %s -p 0 -K: -Z", o.Name, o.Topic)
}
