package rolllock

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/wire"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

const (
	// renewals is how often the lock is renewed within one lease, at least, and maxRenewalGap the longest time between two.
	renewals, maxRenewalGap = 6, 2500 * time.Millisecond
	// writeTimeout is how long the leader has for a renewal or the release.
	writeTimeout = 3 * time.Second
	pollEvery    = 250 * time.Millisecond
)

func renewEvery(lease time.Duration) time.Duration { return min(lease/renewals, maxRenewalGap) }

// HeldError says that another roll has the lock.
type HeldError struct{ Roll *topology.Roll }

func (e *HeldError) Error() string { return "the cluster is locked by " + e.Roll.String() }

// Permanent implements fault.Classified.
func (*HeldError) Permanent() bool { return true }

// Lock is the lock of one cluster, which may not have been taken yet.
type Lock struct {
	// Previous is the last entry before ours, or nil.
	Previous *Entry

	cluster *client.Cluster
	kafka   *client.ManagedClient
	// follows is the offset of the previous roll's last entry. Any later one of another holder has beaten us.
	follows int64
	entry   atomic.Pointer[Entry]
	changed chan struct{}

	writing sync.Mutex
	next    int64

	stopRenewing context.CancelFunc
	renewing     sync.WaitGroup
}

// Await creates the topic on up to three of so many brokers if need be, and returns once the
// lock is free. Where it was not released, that takes a whole lease without a renewal, timed here,
// so that no clocks are compared. held is told of such a wait. A renewal is a HeldError.
func Await(ctx context.Context, c *client.Cluster, brokers int, held func(*Entry)) (*Lock, error) {
	if c.Snapshot().Topic(Topic) == nil {
		// A minimum ISR of one lets the topic stand in the way of no restart.
		spec := client.TopicSpec{Partitions: 1, Replicas: int16(min(brokers, 3)), Configs: map[string]string{"cleanup.policy": "delete"}, Optional: map[string]string{
			"min.insync.replicas": "1", "message.timestamp.type": "LogAppendTime",
			"retention.ms": "-1", "retention.bytes": "16777216", "segment.bytes": "52428800",
		}}
		if _, err := c.CreateTopic(ctx, Topic, spec); err != nil && fault.Permanent(err) {
			return nil, hint.With(err, "a roll keeps its lock there; grant the CREATE ACL on it, or create it with one partition and three replicas")
		} else if err != nil {
			return nil, err
		}
	}
	l := &Lock{cluster: c, follows: -1, changed: make(chan struct{}, 1)}
	told := false
	// Only the time between good answers counts, since the holder cannot renew in an outage.
	for quiet := time.Duration(0); ; quiet += pollEvery {
		last, end, err := l.read(ctx)
		if err != nil {
			return nil, err
		}
		if l.next = end; last == nil {
			return l, nil
		}
		if quiet > 0 && last.Offset != l.follows && last.Lease > 0 {
			return nil, &HeldError{last.Roll}
		}
		if l.Previous, l.follows = last, last.Offset; quiet >= last.Lease.Duration() {
			return l, nil
		}
		if !told && quiet >= last.Lease.Duration()/3 { // a live holder has renewed by now
			told = true
			held(last)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pollEvery):
		}
	}
}

func (l *Lock) read(ctx context.Context) (last *Entry, end int64, err error) {
	err = l.cluster.Retry(ctx, "read the lock", func(ctx context.Context) (err error) {
		last, end, err = Last(ctx, l.cluster)
		return err
	})
	return last, end, err
}

// Take takes the lock for a roll, and renews it until Release. lost is told if another takes it.
func (l *Lock) Take(ctx context.Context, roll *topology.Roll, lease time.Duration, lost func(error)) (err error) {
	// A record that is written twice counts at most once.
	l.kafka, err = l.cluster.NewClient(wire.Tap{}, kgo.DisableIdempotentWrite(), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	l.entry.Store(&Entry{Version: version, Lease: event.Millis(lease), Roll: roll.Clone()})
	if err := l.Confirm(ctx); err != nil {
		return err
	}
	// An empty topic has not shown that we may read it, which a lost answer would make us do.
	if l.Previous == nil {
		if _, _, err := l.read(ctx); err != nil {
			_ = l.free(ctx) // or else it lapses
			return err
		}
	}
	ctx, l.stopRenewing = context.WithCancel(context.WithoutCancel(ctx))
	l.renewing.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-l.changed:
			case <-time.After(renewEvery(lease)):
			}
			attempt, cancel := l.cluster.WithTimeout(ctx, writeTimeout)
			held, taken := errors.AsType[*HeldError](l.write(attempt))
			if cancel(); taken {
				lost(held)
				return
			}
		}
	})
	return nil
}

// Save has the roll's progress written soon. It does not wait, since the broker that
// has to take it may be the one that is down.
func (l *Lock) Save(roll *topology.Roll) {
	e := *l.entry.Load()
	e.Roll = roll.Clone()
	l.entry.Store(&e)
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// Confirm returns once what was saved has been written, which proves that the lock is ours.
func (l *Lock) Confirm(ctx context.Context) error {
	err := l.cluster.Retry(ctx, "write to the lock", l.write)
	if held, taken := errors.AsType[*HeldError](err); taken {
		return held
	}
	return err
}

// Release writes what was saved, and frees the lock. Where it fails, the lock lapses.
func (l *Lock) Release(ctx context.Context) error {
	l.stopRenewing()
	l.renewing.Wait()
	return l.free(ctx)
}

func (l *Lock) free(ctx context.Context) error {
	e := *l.entry.Load()
	e.Lease = 0
	l.entry.Store(&e)
	ctx, cancel := l.cluster.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return l.Confirm(ctx)
}

// write appends the entry until it counts, or another holder's does.
func (l *Lock) write(ctx context.Context) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	for {
		e := *l.entry.Load()
		e.Offset = l.next
		value, err := json.Marshal(e)
		if err != nil {
			return err
		}
		offset, err := l.append(ctx, value)
		if err != nil {
			return fault.Write.OnTopic(Topic).Explain(err)
		}
		if offset == e.Offset {
			l.next++
			return nil
		}
		last, end, err := Last(ctx, l.cluster)
		if err != nil {
			return fmt.Errorf("cannot read it back: %w", err)
		}
		if last != nil && last.Offset != l.follows && last.Roll.Holder.ID != e.Roll.Holder.ID {
			return &HeldError{last.Roll}
		}
		l.next = end
	}
}

// append gives way to ctx also while the record is in flight, which kgo does not.
func (l *Lock) append(ctx context.Context, value []byte) (offset int64, err error) {
	results := make(chan kgo.ProduceResult, 1)
	l.kafka.Produce(ctx, &kgo.Record{Topic: Topic, Key: []byte("roll"), Value: value}, func(r *kgo.Record, err error) {
		results <- kgo.ProduceResult{Record: r, Err: err}
	})
	select {
	case result := <-results:
		return result.Record.Offset, result.Err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}
