package metadata

import "slices"

// editor makes a changed snapshot that shares with the original what it leaves
// alone.
type editor struct {
	*Snapshot
	copied map[*Topic]bool
}

func (s *Snapshot) edit() editor {
	next := *s
	next.Brokers, next.Topics = slices.Clone(s.Brokers), slices.Clone(s.Topics)
	return editor{&next, make(map[*Topic]bool)}
}

// topic returns a topic that may be changed, or a spare where there is none.
func (e editor) topic(name string) *Topic {
	i, ok := e.findTopic(name)
	if !ok {
		return new(Topic)
	}
	if !e.copied[e.Topics[i]] {
		t := *e.Topics[i]
		t.Partitions = slices.Clone(t.Partitions)
		e.Topics[i], e.copied[&t] = &t, true
	}
	return e.Topics[i]
}

// partition is to partitions what topic is to topics.
func (e editor) partition(tp TopicPartition) *Partition {
	if e.Partition(tp) == nil {
		return new(Partition)
	}
	return &e.topic(tp.Topic).Partitions[tp.Partition]
}

// Apply is the inverse of Diff: it returns s after the events. It passes over
// those that are not about the cluster. Leader epochs are not carried.
func (s *Snapshot) Apply(events []Event) *Snapshot {
	e := s.edit()
	for _, event := range events {
		e.At = event.Time
		if tp, ok := event.Subject(); ok {
			event.applyTo(e.partition(tp))
			continue
		}
		switch event.Kind {
		case Snapshotted:
			e.ClusterID, e.Controller, e.Brokers, e.Topics = event.ClusterID, None, nil, nil
			if event.Controller != nil {
				e.Controller = *event.Controller
			}
		case ControllerChanged:
			e.Controller = int32(event.To.Int())
		case MinISRChanged:
			e.topic(event.Topic).MinISR = int(event.To.Int())
		case BrokerLeft:
			e.Brokers = slices.DeleteFunc(e.Brokers, func(b Broker) bool { return event.Broker != nil && b.ID == *event.Broker })
		case TopicDeleted:
			e.Topics = slices.DeleteFunc(e.Topics, func(t *Topic) bool { return t.Name == event.Topic })
		}
		for _, b := range event.Brokers {
			i, found := e.findBroker(b.ID)
			e.Brokers = put(e.Brokers, i, found, b)
		}
		for _, t := range event.Topics {
			if t != nil {
				i, found := e.findTopic(t.Name)
				e.Topics = put(e.Topics, i, found, t)
			}
		}
	}
	return e.Snapshot
}

func (event Event) applyTo(p *Partition) {
	switch event.Kind {
	case LeaderChanged, LeaderLost:
		p.Leader = int32(event.To.Int())
	case ISRChanged:
		p.ISR = event.To.Brokers
	case ReplicasChanged:
		p.Replicas = event.To.Brokers
	case ReassignmentStarted, ReassignmentFinished:
		p.Reassignment = event.Reassignment
	}
}

func put[T any](list []T, i int, replace bool, v T) []T {
	if replace {
		list[i] = v
		return list
	}
	return slices.Insert(list, i, v)
}
