package consume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/wire"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

const (
	commitEvery = time.Second
	// commitTimeout bounds a commit. It leaves time to find an answer lost, and
	// to ask again.
	commitTimeout = 3 * wire.LostAfter
	leaveTimeout  = 2 * time.Second
)

// start commits in the background until leave, so that a slow coordinator never
// holds up the output. It calls fail with a fault that ends the read.
func (g *group) start(fail func(error)) {
	c := g.consumer
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	g.stop = func() {
		cancel()
		running.Wait()
	}
	running.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(commitEvery):
				attempt, cancel := c.cluster.WithTimeout(ctx, commitTimeout)
				g.recordCommit(g.commit(attempt))
				cancel()
			}
		}
	})
	// kgo has no records for us, but a poll is how it tells of errors.
	running.Go(func() {
		for polled := kgo.Fetches(nil); ctx.Err() == nil && !polled.IsClientClosed(); {
			polled = c.kafka.PollFetches(ctx)
			polled.EachError(func(topic string, partition int32, err error) {
				if err = c.membership.failure(topology.TopicPartition{Topic: topic, Partition: partition}, err); err != nil {
					fail(err)
				}
			})
		}
	})
}

func (g *group) recordCommit(err error) {
	g.consumer.mu.Lock()
	defer g.consumer.mu.Unlock()
	switch {
	case !g.joined:
	case err == nil, errors.Is(err, kerr.RebalanceInProgress), errors.Is(err, kerr.IllegalGeneration),
		errors.Is(err, kerr.StaleMemberEpoch):
		g.trouble = nil
	default:
		g.trouble = g.commitError(err)
	}
}

func (g *group) commitError(err error) error {
	if errors.Is(err, context.Canceled) {
		err = errors.New("it is still rebalancing, or its coordinator does not answer")
	}
	return fmt.Errorf("cannot commit to group %s: %w", g.opts.Name, fault.Read.OnGroup(g.opts.Name).Explain(err))
}

func (g *group) commit(ctx context.Context) error {
	g.committing.Lock()
	defer g.committing.Unlock()
	return g.commitLocked(ctx)
}

// commitLocked commits how far each of our partitions has been flushed.
func (g *group) commitLocked(ctx context.Context) error {
	c := g.consumer
	dirty := make(map[string]map[int32]kgo.EpochOffset)
	c.mu.Lock()
	for tp, cur := range c.cursors {
		if next := cur.reached(); cur.placed && next.Offset >= 0 && next != cur.committed && !g.withheld {
			nest(dirty, tp, next)
		}
	}
	c.mu.Unlock()
	if len(dirty) == 0 {
		return nil
	}
	var failure error
	c.kafka.CommitOffsetsSync(ctx, dirty, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse, err error) {
		if failure = err; err != nil {
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, t := range resp.Topics {
			topic := cmp.Or(t.Topic, c.names[t.TopicID])
			for _, p := range t.Partitions {
				if p.ErrorCode != 0 {
					failure = kerr.ErrorForCode(p.ErrorCode)
				} else if cur := c.cursors[topology.TopicPartition{Topic: topic, Partition: p.Partition}]; cur != nil {
					cur.committed = dirty[topic][p.Partition]
				}
			}
		}
	})
	return failure
}

// withhold ends the committing, where the reader of the output has gone before the read
// was done. It may have dropped the last records that it took.
func (g *group) withhold() {
	g.consumer.mu.Lock()
	defer g.consumer.mu.Unlock()
	g.withheld = true
}

// finalCommit tries until the commit is made or the time is up, since a
// rebalance under way refuses it for a moment.
func (g *group) finalCommit(ctx context.Context) error {
	g.stop()
	ctx, cancel := g.consumer.cluster.WithTimeout(ctx, commitTimeout)
	defer cancel()
	for last := error(nil); ; {
		err := g.commit(ctx)
		if err == nil {
			return nil
		}
		if topic := g.deletedTopic(); topic != "" && fault.StaleMetadata(err) {
			return fmt.Errorf("cannot commit to group %s: topic %q has been deleted, with any records that were not read yet", g.opts.Name, topic)
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if fault.Permanent(err) || ctx.Err() != nil {
			err = g.commitError(last)
			return hint.With(err, "%s", cmp.Or(hint.Of(err), "nothing is lost: the group will read the last records again"))
		}
		select {
		case <-ctx.Done():
		case <-time.After(client.TickEvery):
		}
	}
}

// deletedTopic returns a topic that is being read and exists no more, or "".
func (g *group) deletedTopic() string {
	c := g.consumer
	c.cluster.Suspect()
	c.mu.Lock()
	defer c.mu.Unlock()
	for name := range c.ids {
		if s := c.cluster.Snapshot(); s.Topic(name) == nil && !fault.Permanent(s.Absent[name]) {
			return name
		}
	}
	return ""
}

// leave saves what was flushed and leaves the group, within a bounded time.
func (c *Consumer) leave(ctx context.Context) (err error) {
	if c.group != nil {
		err = c.group.finalCommit(ctx)
	} else {
		err = c.share.flushAcks(ctx)
	}
	// Even after a second signal, a moment spent on leaving spares the group a session timeout.
	wait := leaveTimeout
	if ctx.Err() != nil {
		ctx, wait = context.WithoutCancel(ctx), leaveTimeout/8
	}
	ctx, cancel := c.cluster.WithTimeout(ctx, wait)
	defer cancel()
	_ = c.kafka.LeaveGroupContext(ctx) // failing that, the session times out
	return err
}

// nest puts a value into the map of maps that kgo takes.
func nest[V any](m map[string]map[int32]V, tp topology.TopicPartition, v V) {
	if m[tp.Topic] == nil {
		m[tp.Topic] = make(map[int32]V)
	}
	m[tp.Topic][tp.Partition] = v
}
