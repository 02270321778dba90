// Package inspect asks a cluster one-off questions: offsets, settings, what topics hold,
// and the members and commits of groups.
package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// Offsets holds one offset for each of some partitions.
type Offsets map[topology.TopicPartition]int64

// Question is what to ask of a partition's leader: a time, or one of the constants
// below. With Committed, the end is the last stable offset.
type Question struct {
	At        int64
	Committed bool
	// unreplicated also looks past the high watermark.
	unreplicated bool
}

// Answer has an offset for each partition that could be listed, and for a question
// about time that record's timestamp. Both are -1 where there is no such record.
type Answer struct {
	Offsets    Offsets
	Timestamps map[topology.TopicPartition]int64
	// Err is why some partition is missing.
	Err error
}

// What ListOffsets takes in place of a time.
const (
	Latest   int64 = -1
	Earliest int64 = -2
	// newest asks for the record with the highest timestamp, from Kafka 3.0 on.
	newest int64 = -3
)

// debuggingReplica is the replica ID with which a tool asks about a broker's whole log.
const debuggingReplica = -2

// ListOffsets asks one broker once.
func ListOffsets(ctx context.Context, via kmsg.Requestor, partitions []topology.TopicPartition, q Question) Answer {
	req := kmsg.NewPtrListOffsetsRequest()
	if q.Committed {
		req.IsolationLevel = 1
	}
	if q.unreplicated {
		req.ReplicaID = debuggingReplica
	}
	for topic, numbers := range topology.ByTopic(partitions) {
		t := kmsg.ListOffsetsRequestTopic{Topic: topic}
		for _, number := range numbers {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = number, q.At
			t.Partitions = append(t.Partitions, p)
		}
		req.Topics = append(req.Topics, t)
	}
	a := newAnswer()
	resp, failure := req.RequestWith(ctx, via)
	if resp != nil {
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode != 0 {
					failure = fault.OfRead(kerr.ErrorForCode(p.ErrorCode))
					continue
				}
				tp := topology.TopicPartition{Topic: t.Topic, Partition: p.Partition}
				if a.Offsets[tp] = p.Offset; q.aboutTime() {
					a.Timestamps[tp] = p.Timestamp
				}
			}
		}
	}
	for _, tp := range partitions {
		if _, ok := a.Offsets[tp]; !ok {
			a.Err = fmt.Errorf("%s: %w", tp, fault.Explain(cmp.Or[error](failure, kerr.UnknownTopicOrPartition)))
			break
		}
	}
	return a
}

func newAnswer() Answer {
	return Answer{Offsets: make(Offsets), Timestamps: make(map[topology.TopicPartition]int64)}
}

func (q Question) aboutTime() bool { return q.At != Latest && q.At != Earliest }

// ByLeader groups partitions by their leaders' addresses. It leaves out those whose
// leader is known to have failed, and returns the first such fault.
func ByLeader(c *client.Cluster, s *metadata.Snapshot, partitions []topology.TopicPartition) (led map[string][]topology.TopicPartition, failure error) {
	led = make(map[string][]topology.TopicPartition)
	for _, tp := range partitions {
		if err := c.PartitionFault(s, tp); err != nil {
			failure = cmp.Or(failure, fmt.Errorf("%s: %w", tp, err))
			continue
		}
		leader, _ := s.Broker(s.Partition(tp).Leader)
		led[leader.Addr()] = append(led[leader.Addr()], tp)
	}
	return led, failure
}

// AskLeaders puts each question once to the leaders in a snapshot, all in one round
// trip. The error is the first of the answers'.
func AskLeaders(ctx context.Context, c *client.Cluster, s *metadata.Snapshot, partitions []topology.TopicPartition, questions ...Question) (answers []Answer, err error) {
	led, failure := ByLeader(c, s, partitions)
	var mu sync.Mutex
	var asking sync.WaitGroup
	answers = make([]Answer, len(questions))
	for i, q := range questions {
		all := &answers[i]
		*all = newAnswer()
		all.Err = failure
		for addr, partitions := range led {
			broker := c.Broker(addr)
			if q.aboutTime() { // that reads the disk, or remote storage
				broker = c.SlowBroker(addr)
			}
			asking.Go(func() {
				some := ListOffsets(ctx, broker, partitions, q)
				mu.Lock()
				defer mu.Unlock()
				maps.Copy(all.Offsets, some.Offsets)
				maps.Copy(all.Timestamps, some.Timestamps)
				all.Err = cmp.Or(all.Err, some.Err)
			})
		}
	}
	asking.Wait()
	for _, a := range answers {
		err = cmp.Or(err, a.Err)
	}
	return answers, err
}

// List is AskLeaders with the newest snapshot, and retries.
func List(ctx context.Context, c *client.Cluster, partitions []topology.TopicPartition, questions ...Question) ([]Answer, error) {
	return Ask(ctx, c, "list offsets", func(ctx context.Context) ([]Answer, error) {
		return AskLeaders(ctx, c, c.Snapshot(), partitions, questions...)
	})
}

// OffsetsAt is List for one question, as a reader of uncommitted records.
func OffsetsAt(ctx context.Context, c *client.Cluster, partitions []topology.TopicPartition, at int64) (Offsets, error) {
	answers, err := List(ctx, c, partitions, Question{At: at})
	if err != nil {
		return nil, err
	}
	return answers[0].Offsets, nil
}
