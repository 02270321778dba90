package produce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// destination is a topic that the current kgo client writes to.
type destination struct {
	name        string
	id          topology.TopicID
	limits      limits
	partitioner partitioner
	partitions  []*partitionState // one for each partition that kgo knows, or will on first use
	lastSend    time.Time
	// askedForPartitions is when the cluster last told that there are no more.
	askedForPartitions time.Time
	// growable is true of a topic that this producer has created without being told its size.
	growable bool
	used     bool // whether kgo has been given a record for it
}

// destinations is written by the producer's loop alone, which may therefore
// read it without the lock. kgo's goroutines read it through the methods.
type destinations struct {
	mu     sync.RWMutex
	byName map[string]*destination
	byID   map[topology.TopicID]*destination
}

func (ds *destinations) reset() {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.byName, ds.byID = make(map[string]*destination), make(map[topology.TopicID]*destination)
}

func (ds *destinations) add(d *destination) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.byName[d.name], ds.byID[d.id] = d, d
}

func (ds *destinations) widen(d *destination, partitions int) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	for len(d.partitions) < partitions {
		d.partitions = append(d.partitions, &partitionState{tp: topology.TopicPartition{Topic: d.name, Partition: int32(len(d.partitions))}})
	}
}

// partition finds a partition as a request names it: by ID where it has no name.
func (ds *destinations) partition(name string, id topology.TopicID, partition int32) *partitionState {
	ds.mu.RLock()
	defer ds.mu.RUnlock()
	d := ds.byName[name]
	if name == "" {
		d = ds.byID[id]
	}
	if d == nil || partition < 0 || int(partition) >= len(d.partitions) {
		return nil
	}
	return d.partitions[partition]
}

func (ds *destinations) maxBatchBytes(topic string) int32 {
	ds.mu.RLock()
	defer ds.mu.RUnlock()
	if d := ds.byName[topic]; d != nil {
		return int32(d.limits.batchBytes())
	}
	return defaultMaxBytes
}

// findDestination checks a topic, and returns a destination that has yet to be
// added. It touches nothing that the producer's loop owns. described may have its settings.
func (p *Producer) findDestination(ctx context.Context, name string, described map[string]topicConfigs) (*destination, error) {
	d := &destination{name: name, partitioner: newPartitioner(p.opts), lastSend: time.Now()}
	if spec, planned := p.opts.Planned[name]; planned {
		return p.imagine(ctx, d, spec), nil
	}
	t, err := p.cluster.RequireTopic(ctx, name)
	creates := p.opts.Create != nil && p.opts.Planned == nil && (name == p.opts.Topic || p.opts.Topic == "" && !slices.Contains(p.opts.OtherTopics, name))
	if missing, ok := errors.AsType[*client.MissingTopicError](err); ok {
		switch spec := p.opts.Create; {
		case spec != nil && !creates:
			return nil, missing
		case spec == nil:
			return nil, missing.Hinted("{create} creates it")
		case p.opts.DryRun:
			return p.imagine(ctx, d, *spec), nil
		default:
			d.growable = spec.Partitions == 0
			t, err = p.create(ctx, name)
		}
	} else if err == nil && creates {
		err = p.requireConfigs(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	if _, known := described[name]; !known {
		if described, err = describeTopics(ctx, p.cluster, []string{name}); err != nil {
			return nil, err
		}
	}
	d.id, d.limits = t.ID, newLimits(name, described[name], &p.opts)
	p.topics.widen(d, len(t.Partitions))
	return d, p.checkOldest(name, d.limits.timeLimits)
}

// imagine completes the destination of a dry run as if its topic had been created.
func (p *Producer) imagine(ctx context.Context, d *destination, spec client.TopicSpec) *destination {
	if d.limits = newLimits(d.name, describeNewTopic(ctx, p.cluster, spec.Configs), &p.opts); p.opts.MaxBytes == 0 {
		d.limits.advice = "the topic does not exist yet, so the limit is Kafka's default"
	}
	p.topics.widen(d, cmp.Or(int(spec.Partitions), maxGrowth))
	p.cluster.Refresher().Forget(d.name)
	return d
}

// checkOldest refuses a topic that would lose a record which is known to come.
func (p *Producer) checkOldest(topic string, l timeLimits) error {
	if p.opts.Oldest == nil || topic != p.opts.Topic || p.opts.DryRun {
		return nil
	}
	oldest := *p.opts.Oldest
	oldest.Topic = topic
	return l.loses(&oldest, time.Now())
}

func (p *Producer) create(ctx context.Context, topic string) (*topology.Topic, error) {
	if p.opts.Oldest != nil && topic == p.opts.Topic {
		l := newTimeLimits(topic, describeNewTopic(ctx, p.cluster, p.opts.Create.Configs), &p.opts)
		// A retention that only the topic itself will tell of is checked then.
		if err := p.checkOldest(topic, l); err != nil && l.retention != 0 {
			return nil, fmt.Errorf("%s was not created: %w", topic, err)
		}
	}
	return p.cluster.CreateTopic(ctx, topic, *p.opts.Create)
}

// requireConfigs refuses a topic that exists already, with other settings than it was to be created with.
func (p *Producer) requireConfigs(ctx context.Context, topic string) error {
	wanted := p.opts.Create.Configs
	if len(wanted) == 0 {
		return nil
	}
	has, err := inspect.TopicConfigs(ctx, p.cluster, topic)
	return cmp.Or(err, has.Require(topic, wanted))
}

// maxGrowth is the most partitions that a topic is given on the word of its records.
const maxGrowth = 4096

func (d *destination) mayGrowTo(partitions int) bool { return d.growable && partitions <= maxGrowth }

// widen starts to use added partitions, once kgo knows them too: until then it
// would fail their records.
func (p *Producer) widen(d *destination, t *topology.Topic) {
	if t == nil || t.ID != d.id || len(t.Partitions) <= len(d.partitions) {
		return
	}
	if d.used {
		if leader, _, _ := p.kafka.PartitionLeader(d.name, int32(len(t.Partitions)-1)); leader == topology.None {
			return
		}
	}
	p.topics.widen(d, len(t.Partitions))
}

// findPartitions makes added partitions known, and first adds those that are needed
// where it may. The second refresh gives kgo the time to learn from the first.
func (p *Producer) findPartitions(ctx context.Context, d *destination, needed int) error {
	if d.mayGrowTo(needed) {
		if _, err := p.cluster.GrowTopic(ctx, d.name, needed); err != nil {
			return hint.With(err, "delete the topic, and give it enough from the start with {partitions}")
		}
	}
	for range 2 {
		_, _ = p.cluster.Refresher().Next(ctx) // after an error the last snapshot stands
	}
	return nil
}

// idle reports whether nothing has been sent to d for the idle time, and
// nothing is outstanding.
func (d *destination) idle(maxIdle time.Duration) bool {
	for _, ps := range d.partitions {
		if ps.entered > ps.left.Load() {
			return false
		}
	}
	return maxIdle > 0 && time.Since(d.lastSend) >= maxIdle
}

// recreated reports whether the snapshot holds a later topic of d's name.
func (d *destination) recreated(s *metadata.Snapshot) bool {
	t := s.Topic(d.name)
	return t != nil && t.ID.Replaces(d.id)
}

// renew replaces the kgo client, which must be drained. That is the one safe
// way to make it forget a topic: after a purge it would restart the topic's
// sequence numbers under the same producer ID, and the broker would drop new
// records as duplicates.
func (p *Producer) renew() error {
	p.kafka.Close()
	s, old := p.cluster.Snapshot(), p.topics.byName
	p.topics.reset()
	for name, d := range old {
		switch {
		case d.recreated(s):
		case d.idle(p.cluster.Config().MaxIdle):
			p.cluster.Refresher().Forget(name)
		default:
			partitions := len(d.partitions)
			d.partitions, d.used = nil, false
			p.topics.widen(d, partitions)
			p.topics.add(d)
		}
	}
	return p.connect()
}
