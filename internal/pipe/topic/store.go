package topic

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/fetch"
	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// DefaultJobTopic is where checkpoints are kept unless another topic is named.
const DefaultJobTopic = "ksteady-jobs"

// jobTopicSpec keeps the topic short where it may, since every start reads it, and leaves
// room for a job with tens of thousands of files or partitions.
var jobTopicSpec = client.TopicSpec{
	Partitions: 1, Replicas: 3, OrFewer: true,
	Configs:  map[string]string{"cleanup.policy": "compact"},
	Optional: map[string]string{"segment.bytes": "52428800", "max.message.bytes": "8388608"},
}

// store follows one job's records in the job topic, for as long as the job runs.
//
// It reads uncommitted and applies the markers itself. A reader of committed
// records would be held back by the open transaction of any other job, for as long
// as that takes to time out.
type store struct {
	cluster   *client.Cluster
	partition topology.TopicPartition
	job       string
	instance  Instance
	// allShards keeps all records of the job's other shards, and not only their heads.
	allShards bool
	// claim, where set, is checked against the other shards when it is read.
	claim *Checkpoint
	// transaction is that of the batch being read.
	transaction fetch.Transaction
	// open has the job's records in each transaction that has not ended, and committed the others.
	open map[int64]map[string][]byte
	// claimed is true once a record of this instance has been read.
	claimed bool
	// admitting is set once the checkpoint is loaded, and admitted closed once the next such record has passed admit.
	admitted  chan struct{}
	admitting atomic.Bool

	// known is true once any record of the job has been read, even one that was aborted.
	known atomic.Bool

	mu        sync.Mutex
	committed map[string][]byte
	offset    int64
	// moved is closed, and replaced, when offset changes.
	moved chan struct{}
}

func newStore(cluster *client.Cluster, topic, job string, instance Instance) *store {
	return &store{
		cluster: cluster, partition: topology.TopicPartition{Topic: topic}, job: job, instance: instance,
		open: make(map[int64]map[string][]byte), committed: make(map[string][]byte), offset: -1, moved: make(chan struct{}), admitted: make(chan struct{}),
	}
}

// prepare creates the job topic, or checks that it keeps its records.
func (s *store) prepare(ctx context.Context) error {
	_, err := s.cluster.EnsureTopic(ctx, s.partition.Topic, jobTopicSpec)
	if err != nil && hint.Of(err) == "" {
		return hint.With(err, "jobs keep their checkpoints there; create it with one partition and cleanup.policy=compact")
	}
	return err
}

func (s *store) checkPolicy(ctx context.Context) error {
	topic := s.partition.Topic
	// A topic whose settings may not be read was set up by someone who was asked to.
	if policy := inspect.TopicSetting(ctx, s.cluster, topic, "cleanup.policy"); policy != "" && policy != "compact" {
		return hint.With(fmt.Errorf("topic %q has cleanup.policy=%s, so retention would delete a job's checkpoint", topic, policy),
			"set cleanup.policy=compact on it, or name another with {job-topic}")
	}
	return nil
}

// follow reads until ctx ends, a fault, or another instance takes the job over.
func (s *store) follow(ctx context.Context) error {
	consumer, err := consume.New(ctx, s.cluster, consume.Options{
		Topics: []string{s.partition.Topic}, Partitions: []int32{s.partition.Partition}, Uncommitted: true,
		OnBatch: s.enter, Resume: &consume.Resume{Reached: s.reached},
	})
	if err != nil {
		return err
	}
	return consumer.Run(client.Signals{Stop: ctx, Abort: ctx}, consume.Each(s.take))
}

func (s *store) enter(_ topology.TopicPartition, t fetch.Transaction) {
	s.transaction = t
	if records, ours := s.open[t.Producer]; ours && t.Marker != 0 {
		if delete(s.open, t.Producer); t.Marker == fetch.Commit {
			s.commit(records)
		}
	}
}

func (s *store) commit(records map[string][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, value := range records {
		if s.committed[key] = value; len(value) == 0 {
			delete(s.committed, key)
		}
	}
}

func (s *store) take(r *record.Record) error {
	job, _, isEntry := bytes.Cut(r.Key, []byte(":"))
	ours := string(job) == s.job
	if jobOf(string(job)) != jobOf(s.job) || isEntry && !ours && !s.allShards {
		return nil
	}
	if ours {
		s.known.Store(true)
	}
	switch producer, one := s.transaction.Producer, map[string][]byte{string(r.Key): bytes.Clone(r.Value)}; {
	case producer == fetch.NoProducer: // as when the job is reset
		s.commit(one)
	case s.open[producer] == nil:
		s.open[producer] = one
	default:
		maps.Copy(s.open[producer], one)
	}
	var other Checkpoint
	switch {
	case isEntry || !ours:
	case bytes.Contains(r.Value, []byte(s.instance.ID)):
		if s.claimed = true; s.admitting.Swap(false) {
			return s.admit()
		}
	case !s.claimed:
	case len(r.Value) == 0:
		return hint.With(fmt.Errorf("job %s was reset while it ran", s.job), "run it again to start from the beginning")
	case json.Unmarshal(r.Value, &other) == nil:
		return hint.With(fmt.Errorf("job %s has been taken over by another instance, process %d on %s, which has fenced this one", s.job, other.Instance.PID, other.Instance.Host),
			"that one goes on from the checkpoint; jobs that are to run side by side need different names")
	}
	return nil
}

// admit decides between shards that start together and do not fit: the one whose first record comes first
// in the topic goes on. Whichever has committed has passed this test, so then only those count.
func (s *store) admit() error {
	heads := headsOf(s.committed) // only this goroutine writes that
	if len(heads) == 0 {
		for _, records := range s.open {
			maps.Copy(heads, headsOf(records))
		}
	}
	err := s.claim.checkShards(heads)
	if err == nil {
		close(s.admitted)
	}
	return err
}

// headsOf returns the records that have only a name as their key.
func headsOf(records map[string][]byte) map[string][]byte {
	heads := make(map[string][]byte)
	for key, value := range records {
		if !strings.Contains(key, ":") {
			heads[key] = value
		}
	}
	return heads
}

func (s *store) reached(moved []consume.Next) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, next := range moved {
		close(s.moved)
		s.offset, s.moved = next.Offset, make(chan struct{})
	}
	return nil
}

// read returns the last committed records, once all that the topic holds now has been
// read. Only after fencing are they sure to stay the last.
func (s *store) read(ctx context.Context) (map[string][]byte, error) {
	ends, err := inspect.OffsetsAt(ctx, s.cluster, []topology.TopicPartition{s.partition}, inspect.Latest)
	for err == nil {
		s.mu.Lock()
		if s.offset >= ends[s.partition] {
			defer s.mu.Unlock()
			return maps.Clone(s.committed), nil
		}
		moved := s.moved
		s.mu.Unlock()
		select {
		case <-moved:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return nil, err
}

func unreadable(job, topic string, err error) error {
	return fmt.Errorf("cannot read the checkpoint of job %s in %s: %w", job, topic, err)
}
