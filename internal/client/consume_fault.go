package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/hint"
	"ksteady/internal/metadata"
)

// errorGap is the longest that a lasting fetch error goes without recurring.
const errorGap = 2*maxBackoff + tickEvery

// handle acts on an error that came with a poll. It returns those that end
// the read.
func (r *reading) handle(ctx context.Context, tp metadata.TopicPartition, err error) error {
	if session, ok := errors.AsType[*kgo.ErrGroupSession](err); ok {
		return r.groupFailed(session.Err)
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return nil // the poll's own
	}
	if loss, ok := errors.AsType[*kgo.ErrDataLoss](err); ok {
		// kgo has already gone back to where the logs part.
		r.moveTo(tp, kgo.EpochOffset{Epoch: loss.ResetToEpoch, Offset: loss.ResetTo})
		return r.reportJump(metadata.Truncated, tp, loss.ConsumedTo, loss.ResetTo, "the new leader's log lacks records that were already read")
	}
	if errors.Is(err, kerr.OffsetOutOfRange) {
		return r.reset(ctx, tp)
	}
	if _, huge := errors.AsType[*kgo.ErrDecompressTooLarge](err); huge || permanent(err) {
		subject := tp.String()
		if tp.Partition < 0 {
			subject = tp.Topic
		}
		return fmt.Errorf("cannot read %s: %w", subject, explain(err))
	}
	if classOf(err)&refresh != 0 {
		r.cluster.suspect()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if cur, now := r.cursors[tp], time.Now(); cur != nil {
		if cur.err == nil || now.Sub(cur.lastError) > errorGap {
			cur.firstError = now
		}
		cur.err, cur.lastError = explain(err), now
	}
	return nil
}

func (r *reading) moveTo(tp metadata.TopicPartition, at kgo.EpochOffset) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cursor(tp).moveTo(at)
}

// reset answers a leader that does not have the offset asked for. kgo has
// already put a follower's word for that to the leader.
func (r *reading) reset(ctx context.Context, tp metadata.TopicPartition) error {
	r.mu.Lock()
	from := r.cursor(tp).asked
	r.mu.Unlock()
	if from < 0 {
		return nil // the answer to a fetch from before the last reset
	}
	// A recreated topic looks the same to a fetch by name.
	if s, _ := r.cluster.refresher.Next(ctx); s == nil || s.Topic(tp.Topic) == nil || s.Topic(tp.Topic).ID != r.ids[tp.Topic] {
		return nil
	}
	x, err := r.measure(ctx, []metadata.TopicPartition{tp})
	if err != nil {
		return err
	}
	to := x.start[tp]
	if r.opts.OutOfRange == ResetLatest {
		to = x.end[tp]
	}
	if err := r.reportReset(tp, from, to, x); err != nil {
		return err
	}
	at := kgo.EpochOffset{Epoch: -1, Offset: to}
	r.route.SetOffsets(map[string]map[int32]kgo.EpochOffset{tp.Topic: {tp.Partition: at}})
	r.moveTo(tp, at)
	r.mu.Lock()
	defer r.mu.Unlock()
	if cur := r.cursor(tp); r.bounded {
		cur.end = min(cur.end, x.end[tp]) // the log may have shrunk below it
	}
	return nil
}

// reportJump tells that reading goes on somewhere else than it should have, or
// fails where that is not allowed.
func (c *Consumer) reportJump(kind metadata.Kind, tp metadata.TopicPartition, from, to int64, why string) error {
	if c.opts.OutOfRange == ResetFail {
		return hint.With(fmt.Errorf("%s: %s", tp, why), "--on-out-of-range earliest or latest goes on from there")
	}
	e := metadata.At(tp, kind, metadata.Number(from), metadata.Number(to))
	e.Reason = why
	c.cluster.emit(e)
	return nil
}

// takeStock reports or gives up on stalls, and ends a read that is idle.
func (r *reading) takeStock(ctx context.Context) error {
	troubles, ready := r.troubles()
	if err := r.stalls.observe(troubles); err != nil {
		return err
	}
	// Silence counts only while records could have come.
	if len(troubles) > 0 || !ready {
		r.quiet = 0
	}
	r.mu.Lock()
	r.progress.CaughtUp = r.quiet >= stallAfter/2
	r.mu.Unlock()
	if r.opts.IdleTimeout > 0 && r.quiet >= r.opts.IdleTimeout {
		return errFinished
	}
	if r.group != nil {
		r.group.takeStock(ctx)
	}
	return nil
}

// troubles returns what is in the way, and whether every partition of ours is
// being fetched.
func (r *reading) troubles() (troubles map[metadata.TopicPartition]trouble, ready bool) {
	troubles = make(map[metadata.TopicPartition]trouble)
	s, now := r.cluster.Snapshot(), time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	ready, reading := r.group == nil || r.group.joined, false
	for tp, cur := range r.cursors {
		if !cur.owned || cur.done {
			continue
		}
		reading = true
		ready = ready && (cur.asked >= 0 || r.opts.ShareGroup != "")
		if now.Sub(cur.lastRecord) < tickEvery {
			continue
		}
		cause := r.cluster.obstacle(s, tp)
		if cause == nil && now.Sub(cur.lastError) < errorGap && cur.lastError.Sub(cur.firstError) > errorGap {
			cause = cur.err
		}
		if cause != nil {
			troubles[tp] = trouble{cause: cause}
		}
	}
	var general error
	if r.group != nil {
		general = r.group.trouble
	}
	if !reading || len(troubles) > 0 {
		general = cmp.Or(r.cluster.lost(), general)
	}
	if general != nil {
		troubles[whole] = trouble{cause: general}
	}
	return troubles, ready
}
