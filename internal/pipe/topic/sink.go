package topic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/record"
)

const (
	// maxLeadingBad is how many bad entries, with none good, end the run.
	maxLeadingBad = 100
	// signalLag is how long a commit waits for a signal that may be on its way.
	signalLag = 250 * time.Millisecond
)

// Target says where and how a sink writes.
type Target struct {
	Cluster  *client.Cluster
	Producer produce.Options
	// Naming, where set, replaces Producer.Topic. The targets that are known at the start belong in Producer.OtherTopics.
	Naming *Naming
	// Rate, unless zero, limits records a second.
	Rate   float64
	Failed *failed.File
	// Receipts, where set, is given a line for each record's outcome.
	Receipts io.Writer
	// OnOutcome, where set, is shown each record that is settled outside a transaction.
	OnOutcome func(*record.Entry)
	// Changes are those that this run makes.
	Changes Changes
}

// Writer is a Sink or a Job.
type Writer interface {
	pipe.Sink
	// Checkpoint returns what has been written, once a run whose source is tracked has ended.
	Checkpoint() Checkpoint
	// Pin makes and keeps a pair of offsets for each of these topics of the source, as of the last Commit.
	Pin(topics []string)
	// Options returns those of the producer, which may be changed until it is opened.
	Options() *produce.Options
}

// Options implements Writer.
func (t *Target) Options() *produce.Options { return &t.Producer }

// targetOf returns "" where each record names its topic.
func (t *Target) targetOf(source string) string {
	if t.Naming != nil && source != "" {
		return t.Naming.Target(source)
	}
	return t.Producer.Topic
}

func (t *Target) identity() Identity {
	if t.Naming != nil {
		return Identity{Name: t.Naming.Rule}
	}
	if topic := t.Cluster.Snapshot().Topic(t.Producer.Topic); topic != nil {
		return Identity{topic.Name, topic.ID}
	}
	return Identity{Name: t.Producer.Topic}
}

// blame names the target's cluster in an error, unless that is the one which ended the reading.
func (t *Target) blame(err, cause error) error {
	if cause != nil && errors.Is(err, cause) {
		return err
	}
	return t.Cluster.Config().Blame(err)
}

// Sink is a pipe.Sink that writes to topics, and saves each record that is not delivered.
// With Producer.Transaction, the whole run is one transaction.
type Sink struct {
	Target

	outbox
	flow     *pipe.Flow
	ledger   *ledger
	producer *produce.Producer
	run      *produce.Run
	// transaction is nil outside one.
	transaction *transaction
	// cutShort is true once a stop has ended the wait for a turn.
	cutShort bool
	// unsettled counts the batches that have been sent.
	unsettled sync.WaitGroup
	position  pipe.Position
	copied    map[string]Copy
}

// Checkpoint implements Writer.
func (s *Sink) Checkpoint() Checkpoint {
	s.Pin(nil)
	return Checkpoint{Changes: s.Changes, Position: s.position, Copies: s.copied}
}

// Pin implements Writer.
func (s *Sink) Pin(topics []string) {
	s.unsettled.Wait()
	s.ledger.copies.add(s.copied, s.position, s.flow.Account.Totals().Missing, topics)
}

// Open implements pipe.Sink.
func (s *Sink) Open(f *pipe.Flow) (terms pipe.Terms, err error) {
	s.flow, s.rate, s.ledger = f, s.Rate, &ledger{Target: &s.Target, account: f.Account, flow: f, copies: newCopies(&s.Target, false, nil)}
	opts, settle := s.Producer, s.ledger.settle
	opts.FailFast, opts.MaxLeadingBad = opts.FailFast || opts.Transaction, maxLeadingBad
	s.ledger.unnamed = opts.FailFast
	if s.producer, err = produce.New(f.Stop, s.Cluster, opts); err != nil {
		return terms, s.blame(err, nil)
	}
	terms.MaxSize, terms.SizeHint = s.producer.RecordLimit()
	if opts.Transaction {
		s.transaction, err = s.ledger.begin(false)
		settle = s.transaction.settle
	}
	if err == nil {
		s.run, err = s.producer.Start(f.Signals, func(batch record.Batch) error {
			defer s.unsettled.Done()
			return settle(batch)
		})
	}
	if err != nil {
		s.producer.Close()
		return terms, s.blame(err, nil)
	}
	context.AfterFunc(s.run.Stopping(), func() { f.Fail(s.blame(context.Cause(s.run.Stopping()), nil)) })
	return terms, nil
}

// Commit implements pipe.Sink. It sends the records, and does not wait for their outcomes.
func (s *Sink) Commit(moved pipe.Position) error {
	if s.position == nil && moved != nil {
		s.position, s.copied = make(pipe.Position), make(map[string]Copy)
		s.ledger.copies.pair()
	}
	s.position.Apply(moved)
	for _, batch := range s.take(s.flow.Stop) {
		for i := 0; s.cutShort && i < len(batch.Entries); i++ { // their turns could take far too long
			if e := &batch.Entries[i]; e.Outcome == 0 {
				e.Outcome, e.Err = record.Failed, fmt.Errorf("not sent: %w", context.Cause(s.flow.Stop))
			}
		}
		s.unsettled.Add(1)
		s.run.Write(batch)
	}
	if s.cutShort = s.Rate > 0 && s.flow.Stop.Err() != nil; s.cutShort {
		s.rate = 0
	}
	if err := s.checkTarget(); err != nil {
		s.flow.Fail(err)
	}
	return nil
}

// checkTarget ends a copy whose target has lost what was written.
func (s *Sink) checkTarget() error {
	target := s.ledger.copies.recreated()
	if target == "" {
		return nil
	}
	return hint.With(fmt.Errorf("the target %s has been deleted and created again, and lacks what was copied before that", target), "empty it, and copy again")
}

// Close implements pipe.Sink.
func (s *Sink) Close(cause error) error {
	defer s.producer.Close()
	_ = s.Commit(nil) // it cannot fail
	// Ctrl-C also ends the writer of a pipe, so after a signal even the end of
	// the input is no proof that it was whole. And that end can come first.
	if s.transaction != nil && cause == nil {
		sleep(s.flow.Stop, signalLag)
	}
	err := s.run.Finish(cause)
	if s.transaction != nil {
		if err == nil {
			s.producer.AwaitMarkers(s.flow.Abort)
		}
		err = cmp.Or(err, s.transaction.end(outcomeOf(err), err))
	}
	if s.flow.Leftover != nil {
		late := s.flow.Leftover()
		s.flow.Account.Update(func(t *pipe.Totals) { t.Read += int64(len(late.Entries)) })
		err = cmp.Or(err, s.ledger.settle(late))
	}
	return s.blame(cmp.Or(s.checkTarget(), err), cause)
}

// outcomeOf returns that of the records in a transaction which has ended with err.
func outcomeOf(err error) record.Outcome {
	if ended, ok := errors.AsType[*produce.TransactionError](err); ok {
		return ended.Outcome
	}
	return record.Delivered
}
