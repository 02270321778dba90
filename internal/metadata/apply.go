package metadata

import (
	"slices"

	"ksteady/internal/event"
	"ksteady/internal/topology"
)

// editor makes a changed snapshot that shares with the original what it leaves
// alone.
type editor struct {
	*Snapshot
	copied map[*topology.Topic]bool
}

func (s *Snapshot) edit() editor {
	next := *s
	next.Brokers, next.Topics = slices.Clone(s.Brokers), slices.Clone(s.Topics)
	return editor{&next, make(map[*topology.Topic]bool)}
}

// topic returns a topic that may be changed, or a spare where there is none.
func (e editor) topic(name string) *topology.Topic {
	i, ok := e.findTopic(name)
	if !ok {
		return new(topology.Topic)
	}
	if !e.copied[e.Topics[i]] {
		t := *e.Topics[i]
		t.Partitions = slices.Clone(t.Partitions)
		e.Topics[i], e.copied[&t] = &t, true
	}
	return e.Topics[i]
}

// partition is to partitions what topic is to topics.
func (e editor) partition(tp topology.TopicPartition) *topology.Partition {
	if e.Partition(tp) == nil {
		return new(topology.Partition)
	}
	return &e.topic(tp.Topic).Partitions[tp.Partition]
}

// Apply is the inverse of Diff: it returns s after the events. It passes over
// those that are not about the cluster. Leader epochs are not carried.
func (s *Snapshot) Apply(events []event.Event) *Snapshot {
	e := s.edit()
	e.essence, e.fingerprint = essence{}, nil
	topic := new(topology.Topic) // the events of one topic come together
	for i := range events {
		change := &events[i]
		e.At = change.Time
		if tp, ok := change.Subject(); ok {
			if topic.Name != tp.Topic {
				topic = e.topic(tp.Topic)
			}
			if tp.Partition >= 0 && int(tp.Partition) < len(topic.Partitions) {
				applyTo(&topic.Partitions[tp.Partition], change)
			}
			continue
		}
		topic = new(topology.Topic)
		switch change.Kind {
		case event.Snapshotted:
			e.ClusterID, e.Controller, e.Brokers, e.Topics = change.ClusterID, topology.None, nil, nil
			if change.Controller != nil {
				e.Controller = *change.Controller
			}
		case event.ControllerChanged:
			e.Controller = int32(change.To.Int())
		case event.MinISRChanged:
			t := e.topic(change.Topic)
			t.MinISR, t.Uncapped = int(change.To.Int()), change.Uncapped
		case event.BrokerLeft:
			e.Brokers = slices.DeleteFunc(e.Brokers, func(b topology.Broker) bool { return change.Broker != nil && b.ID == *change.Broker })
		case event.TopicDeleted:
			e.Topics = slices.DeleteFunc(e.Topics, func(t *topology.Topic) bool { return t.Name == change.Topic })
		}
		for _, b := range change.Brokers {
			i, found := e.findBroker(b.ID)
			e.Brokers = put(e.Brokers, i, found, b)
		}
		for _, t := range change.Topics {
			if t != nil {
				i, found := e.findTopic(t.Name)
				e.Topics = put(e.Topics, i, found, t)
			}
		}
	}
	return e.Snapshot
}

func applyTo(p *topology.Partition, change *event.Event) {
	switch change.Kind {
	case event.LeaderChanged, event.LeaderLost:
		p.Leader = int32(change.To.Int())
	case event.ISRChanged:
		p.ISR = change.To.Brokers
	case event.ReplicasChanged:
		p.Replicas = change.To.Brokers
	case event.ReassignmentStarted, event.ReassignmentFinished:
		p.Reassignment = change.Reassignment
	}
}

func put[T any](list []T, i int, replace bool, v T) []T {
	if replace {
		list[i] = v
		return list
	}
	return slices.Insert(list, i, v)
}
