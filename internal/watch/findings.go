package watch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/metadata"
	"ksteady/internal/roll/rolllock"
	"ksteady/internal/topology"
)

const (
	// refusalMaxAge keeps a missing permission from filling the brokers' logs.
	refusalMaxAge = 30 * time.Second

	needsClusterACL = metadata.Unanswerable("it needs the DESCRIBE ACL on the cluster")
)

// question keeps the answer to something that a survey asks.
type question[T any] struct {
	metadata.Finding[T]
	askedAt time.Time
}

func (q *question[T]) ask(ctx context.Context, c *client.Cluster, timeout, maxAge time.Duration, anew bool, fetch func(context.Context) (T, error)) metadata.Finding[T] {
	if _, refused := errors.AsType[metadata.Unanswerable](q.Err); refused {
		maxAge = refusalMaxAge
	} else if q.Err != nil {
		maxAge = 0
	}
	if !anew && time.Since(q.askedAt) < maxAge {
		return q.Finding
	}
	q.askedAt = time.Now()
	ctx, cancel := c.WithTimeout(ctx, timeout)
	defer cancel()
	switch value, err := fetch(ctx); {
	case err == nil:
		q.Finding = metadata.Finding[T]{Value: value, At: q.askedAt}
	case ctx.Err() != nil:
		q.Err = metadata.ErrNoAnswer
	case errors.Is(err, kerr.ClusterAuthorizationFailed):
		q.Err = needsClusterACL
	case errors.Is(err, metadata.ErrLockUndecided):
		q.Err = err
	default:
		q.Err = fault.Explain(err)
	}
	return q.Finding
}

type movesFinding = metadata.Finding[map[topology.TopicPartition]*topology.Reassignment]

// orTooOld replaces the failure of a request with what it needs, where the
// broker does not know that request.
func orTooOld(err error, needs string) error {
	if errors.Is(err, kerr.UnsupportedVersion) {
		return metadata.Unanswerable("it needs " + needs)
	}
	return err
}

func (v *surveyor) listReassignments(s *metadata.Snapshot) func(context.Context) (map[topology.TopicPartition]*topology.Reassignment, error) {
	return func(ctx context.Context) (map[topology.TopicPartition]*topology.Reassignment, error) {
		req := kmsg.NewPtrListPartitionReassignmentsRequest()
		resp, err := req.RequestWith(ctx, v.cluster.Controller(s.Source))
		// Under ZooKeeper brokers do not forward it.
		if controller, ok := s.Broker(s.Forwarder); ok && err == nil && resp.ErrorCode == kerr.NotController.Code {
			resp, err = req.RequestWith(ctx, v.cluster.Controller(controller.Addr()))
		}
		if err != nil {
			return nil, orTooOld(err, "Kafka 2.4 or later")
		}
		moves := make(map[topology.TopicPartition]*topology.Reassignment)
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				moves[topology.TopicPartition{Topic: t.Topic, Partition: p.Partition}] = &topology.Reassignment{
					Adding: append([]int32{}, p.AddingReplicas...), Removing: append([]int32{}, p.RemovingReplicas...),
				}
			}
		}
		return moves, kerr.ErrorForCode(resp.ErrorCode)
	}
}

// askEach puts a question to every listed broker, beside the rest of the survey,
// which saves a round trip. It leaves out the brokers that the survey finds silent.
func askEach[T any](ctx context.Context, c *client.Cluster, s *metadata.Snapshot, views brokerViews, ask func(context.Context, int32, kmsg.Requestor) (T, error)) (map[int32]T, error) {
	var mu sync.Mutex
	answers := make(map[int32]T)
	var asking errgroup.Group
	asking.SetLimit(surveyWidth)
	for _, b := range s.Brokers {
		asking.Go(func() error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			go func() {
				if views()[b.ID].err != nil {
					cancel()
				}
			}()
			answer, err := ask(ctx, b.ID, c.SlowBroker(b.Addr()))
			if err != nil {
				if views()[b.ID].err != nil {
					return nil
				}
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			answers[b.ID] = answer
			return nil
		})
	}
	err := asking.Wait()
	return answers, err
}

func (v *surveyor) readLock(ctx context.Context) (metadata.RollLock, error) {
	last, _, err := rolllock.Last(ctx, v.cluster)
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return metadata.RollLock{}, metadata.Unanswerable("it needs the READ ACL on " + rolllock.Topic)
	case err != nil && fault.Permanent(err):
		return metadata.RollLock{}, metadata.Unanswerable(err.Error())
	case err != nil:
		return metadata.RollLock{}, err
	}
	return v.holder.Judge(last, time.Now())
}
