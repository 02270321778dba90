package sandbox

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type topicID = [16]byte

type topic struct {
	name       string
	id         topicID
	partitions []*partition
}

type partitionKey struct {
	topic string
	index int32
}

// partition returns nil for an unknown index, and for a nil topic.
func (t *topic) partition(index int32) *partition {
	if t == nil || index < 0 || int(index) >= len(t.partitions) {
		return nil
	}
	return t.partitions[index]
}

// CreateTopic creates a topic with three replicas, or one on each broker if
// there are fewer. While all brokers are up, broker 1 leads partition 0, broker
// 2 leads partition 1, and so on round.
func (c *Cluster) CreateTopic(name string, partitions int32, configs map[string]string) error {
	return c.locked(func() error {
		if err := c.backend.fake.CreateTopic(name, partitions, configs); err != nil {
			return fmt.Errorf("create topic %s: %w", name, err)
		}
		c.syncTopic(name)
		return nil
	})
}

// DeleteTopic deletes a topic. One created later under its name has a new ID.
func (c *Cluster) DeleteTopic(name string) error {
	return c.locked(func() error {
		if err := c.backend.fake.DeleteTopic(name); err != nil {
			return fmt.Errorf("delete topic %s: %w", name, err)
		}
		c.syncTopic(name)
		return nil
	})
}

// AddPartitions grows a topic to total partitions. kfake sees it as a
// CreatePartitions request, so it must not be called from a control.
func (c *Cluster) AddPartitions(name string, total int32) error {
	resp, err := askController[*kmsg.CreatePartitionsResponse](c, &kmsg.CreatePartitionsRequest{
		Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: name, Count: total}},
	})
	if err == nil && len(resp.Topics) > 0 {
		err = kerr.ErrorForCode(resp.Topics[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("add partitions to %s: %w", name, err)
	}
	c.ifOpen(func() { c.syncTopic(name) })
	return nil
}

// partitions iterates over every partition of every topic.
func (c *Cluster) partitions(yield func(*partition) bool) {
	for _, t := range c.topics {
		for _, p := range t.partitions {
			if !yield(p) {
				return
			}
		}
	}
}

// findTopic resolves a topic as newer requests name it, by ID, or as older ones do.
func findTopic(topics map[string]*topic, name string, id topicID) *topic {
	if id == (topicID{}) {
		return topics[name]
	}
	for _, t := range topics {
		if t.id == id {
			return t
		}
	}
	return nil
}

// syncTopic catches up with kfake, which decides what exists, and places the
// partitions that are new. It returns nil if there is no such topic.
func (c *Cluster) syncTopic(name string) *topic {
	info := c.backend.fake.TopicInfo(name)
	t := c.topics[name]
	if t != nil && (info == nil || info.TopicID != t.id) {
		for _, p := range t.partitions {
			p.forgetMove()
		}
		delete(c.topics, name)
		c.logChanged.notify()
		t = nil
	}
	if info == nil {
		return nil
	}
	if t == nil {
		t = &topic{name: name, id: info.TopicID}
		c.topics[name] = t
	}
	logs := c.backend.fake.PartitionInfos(name)
	for _, log := range logs[min(len(t.partitions), len(logs)):] {
		key := partitionKey{name, log.Partition}
		replicas := c.planned[key]
		if replicas == nil {
			replicas = c.place(log.Partition, info.NumReplicas)
		}
		p := &partition{partitionKey: key, replicas: replicas, isr: replicas, leader: replicas[0], epoch: log.Epoch}
		t.partitions = append(t.partitions, p)
		c.setLeader(p, p.leader) // kfake chose at random
		c.settle(p)
	}
	return t
}

// syncAllTopics takes in the topics that kfake was seeded with.
func (c *Cluster) syncAllTopics() error {
	resp, err := askController[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Version: 1})
	if err != nil {
		return fmt.Errorf("list topics: %w", err)
	}
	c.ifOpen(func() {
		for _, t := range resp.Topics {
			c.syncTopic(*t.Topic)
		}
	})
	return nil
}

// place deals replicas round the brokers, using absent ones only when it must.
func (c *Cluster) place(index int32, factor int) []int32 {
	ready := c.inSyncOf(c.IDs())
	first := int(index) % max(len(ready), 1)
	return slices.Concat(ready[first:], ready[:first], without(c.IDs(), ready))[:min(max(factor, 1), len(c.brokers))]
}

// validReplicas reports whether ids are one or more distinct brokers.
func (c *Cluster) validReplicas(ids []int32) bool {
	return len(ids) > 0 && len(among(c.IDs(), ids)) == len(ids)
}

// among returns the IDs that are also in set, in their order and in new memory.
func among(ids, set []int32) []int32 {
	return keep(ids, func(id int32) bool { return slices.Contains(set, id) })
}

// without returns the IDs that are not in set, in their order and in new memory.
func without(ids, set []int32) []int32 {
	return keep(ids, func(id int32) bool { return !slices.Contains(set, id) })
}

func keep[E any](all []E, wanted func(E) bool) []E {
	return slices.DeleteFunc(slices.Clone(all), func(e E) bool { return !wanted(e) })
}
