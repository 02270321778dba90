package job

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"ksteady/internal/client/produce"
	"ksteady/internal/pipeline"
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
)

// transaction is the produce.Input of one of a job's transactions: the source's steps
// until it is time to commit, and then the checkpoint that follows them.
type transaction struct {
	*run
	ctx    context.Context
	cancel context.CancelFunc
	began  time.Time
	// waited is how much of the time since then the source had nothing ready.
	waited time.Duration
	ready  []record.Batch
	// claim is true until the checkpoint has been sent ahead of the records too.
	claim bool
	// last is true where the source has ended, and sealed once the checkpoint is sent.
	last, sealed bool
	unsettled    sync.WaitGroup

	mu    sync.Mutex
	stage *pipeline.Stage
	// allBad is true once the job's first records have all been bad, which stops it.
	allBad bool
}

// Next implements produce.Input.
func (t *transaction) Next() (record.Batch, error) {
	if t.claim {
		t.claim = false
		return t.checkpointBatch()
	}
	for !t.sealed {
		if batch, ok := takeBatch(&t.ready); ok {
			t.unsettled.Add(1)
			return batch, nil
		}
		if t.last || t.due() {
			return t.seal()
		}
		waiting := time.Now()
		select {
		case step, ok := <-t.feed.steps:
			t.take(step, ok)
		case <-time.After(commitQuickly / 4):
		case <-t.ctx.Done():
			return record.Batch{}, t.ctx.Err()
		}
		t.waited += time.Since(waiting)
	}
	return record.Batch{}, io.EOF
}

// Stop implements produce.Input.
func (t *transaction) Stop() { t.cancel() }

func (t *transaction) take(step Step, ok bool) {
	if t.ready, t.last = step.Batches, !ok; ok {
		step.Advance(&t.checkpoint)
	}
}

func (t *transaction) due() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	age := time.Since(t.began)
	longest := min(max(commitEvery, commitTrips*t.cluster.Line().RoundTrip()), t.opts.Producer.TransactionTimeout/4)
	return age >= longest || t.stage.Full() || age >= commitQuickly && t.waited > age/2 && t.stage.Bytes < littleBytes
}

// seal returns the checkpoint once every record has its outcome, so that the bad
// ones are in the failed file and are counted.
func (t *transaction) seal() (record.Batch, error) {
	t.unsettled.Wait()
	if err := t.ctx.Err(); err != nil {
		return record.Batch{}, err
	}
	c := &t.checkpoint
	c.Records += t.stage.Delivered
	c.Failed = Failed{c.Failed.Records + t.stage.Bad, c.Failed.Unreported + t.stage.Bad, t.opts.Ledger.Failed.Length()}
	if t.last {
		c.Failed.Unreported, c.Finished = 0, t.feed.err == io.EOF //nolint:errorlint // a fault may wrap it
	}
	t.sealed = true
	return t.checkpointBatch()
}

// checkpointBatch is told from the source's batches by having no name.
func (t *transaction) checkpointBatch() (record.Batch, error) {
	t.checkpoint.Time = time.Now().UTC()
	value, err := json.Marshal(t.checkpoint)
	return record.Batch{Entries: []record.Entry{{Record: record.Record{Topic: t.opts.Topic, Key: []byte(t.opts.Name), Value: value}}}}, err
}

func (t *transaction) settle(batch record.Batch) (err error) {
	if batch.Origin == (record.Origin{}) {
		if err := batch.Entries[0].Err; err != nil {
			return fmt.Errorf("cannot write the checkpoint: %w", err)
		}
		return nil
	}
	defer t.unsettled.Done()
	t.mu.Lock()
	defer t.mu.Unlock()
	// The checkpoint stays before a record that stops the job, so that is not saved.
	if t.allBad || t.opts.Producer.FailFast && slices.ContainsFunc(batch.Entries, func(e record.Entry) bool { return e.Bad }) {
		Step{Batches: []record.Batch{batch}}.release()
		return nil
	}
	err = t.stage.Settle(batch)
	if t.allBad = t.recordsBefore+t.stage.Delivered == 0 && t.stage.Bad >= produce.MaxLeadingBad; t.allBad {
		t.stage.TakeBack()
		err = cmp.Or(err, produce.AllBad(t.stage.LastBad))
	}
	return err
}
