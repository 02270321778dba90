package consume

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"time"

	"ksteady/internal/stream"

	"ksteady/internal/client"
	"ksteady/internal/client/fetch"
	"ksteady/internal/topology"
)

// source is where a run takes its records from: the fetcher, or a share group.
type source interface {
	// deliver waits for at most a tick, and then prints and flushes what has come.
	deliver(ctx context.Context, out *output) error
	status(tp topology.TopicPartition) fetch.Status
}

// Run reads into sink until the end, ErrEnough, a fault or a signal, then
// commits what was flushed and leaves the group. After a signal it returns the
// signal's cause. The Consumer cannot be used again.
func (c *Consumer) Run(signals client.Signals, sink Sink) error {
	defer c.close()
	out := &output{consumer: c, sink: sink, idleSince: time.Now()}
	ctx, fail := context.WithCancelCause(signals.Stop)
	defer fail(nil)
	if c.group != nil {
		c.group.start(fail)
	}
	err := c.reportReached()
	for err == nil {
		err = c.step(ctx, out)
	}
	if errors.Is(err, ErrEnough) {
		err = c.checkRecoveries()
	}
	if c.fetcher != nil {
		c.fetcher.Close() // the last commit need not share the line
	}
	if c.group != nil && errors.Is(err, stream.ErrClosed) {
		c.group.withhold()
	}
	if c.kafka != nil {
		// A commit that failed matters more than a signal or a closed pipe.
		err = cmp.Or(c.leave(signals.Abort), err)
	}
	return err
}

func (c *Consumer) step(ctx context.Context, out *output) error {
	if c.finished() {
		return ErrEnough
	}
	if err := cmp.Or(c.source.deliver(ctx, out), context.Cause(ctx)); err != nil || !c.checksDue() {
		return err
	}
	if err := cmp.Or(c.follow(ctx), c.reportReached()); err != nil {
		return err
	}
	return c.checkStalls(ctx, out)
}

func (c *Consumer) checksDue() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stalls.Due(len(c.cursors))
}

// output is the sink, and when it was last given something.
type output struct {
	consumer *Consumer
	sink     Sink
	// idleSince is the last time that a record came, or could not have come.
	idleSince time.Time
	// flushedAt is the last time that a record came.
	flushedAt time.Time
}

// flushError is a failure of the sink, after which nothing more can be put out.
type flushError struct{ error }

func (e flushError) Unwrap() error { return e.error }

// flush empties the sink, and only then calls flushed, under the consumer's lock.
// written must have each cursor whose records the sink has been given since the last time.
func (o *output) flush(flushed func(), written iter.Seq[*cursor]) error {
	if err := o.sink.Flush(); errors.Is(err, ErrKept) {
		return nil
	} else if err != nil {
		return flushError{err}
	}
	o.idleSince, o.flushedAt = time.Now(), time.Now()
	c := o.consumer
	c.mu.Lock()
	flushed()
	c.mu.Unlock()
	if err := c.reportAmong(written); err != nil {
		return flushError{err}
	}
	return nil
}

// finish flushes what was written before err, unless the sink itself has failed.
func (o *output) finish(err error, flushed func()) error {
	if _, broken := errors.AsType[flushError](err); broken {
		return err
	}
	return cmp.Or(o.flush(flushed, maps.Values(o.consumer.cursors)), err)
}
