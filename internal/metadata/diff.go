package metadata

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Diff returns what changed from prev to next, brokers first, stamped with the
// time of next. A topic that only one of them can tell of gives no event.
func Diff(prev, next *Snapshot) []Event {
	events := diffBrokers(prev, next)
	if prev.Controller != next.Controller && next.Controller != None {
		events = append(events, Event{Kind: ControllerChanged, From: Number(prev.Controller), To: Number(next.Controller)})
	}
	for _, t := range prev.Topics {
		if next.denies(t.Name) {
			events = append(events, Event{Kind: TopicDeleted, Topic: t.Name})
		}
	}
	for _, t := range next.Topics {
		switch old := prev.Topic(t.Name); {
		case old == nil && prev.Covers(t.Name):
			events = append(events, Event{Kind: TopicCreated, Topic: t.Name, To: Number(len(t.Partitions)), Topics: []*Topic{t}})
		case old == nil:
		case t.ID.Replaces(old.ID) || len(t.Partitions) < len(old.Partitions):
			events = append(events, Event{Kind: TopicRecreated, Topic: t.Name, From: Text(old.ID.String()), To: Text(t.ID.String()), Topics: []*Topic{t}})
		default:
			events = diffTopic(events, old, t)
		}
	}
	for i := range events {
		events[i].Time = next.At
	}
	return events
}

// denies reports whether the snapshot says that the topic does not exist, as
// opposed to saying nothing, or refusing to say.
func (s *Snapshot) denies(topic string) bool {
	if why := s.Absent[topic]; why != nil {
		return errors.Is(why, kerr.UnknownTopicOrPartition)
	}
	return s.Listing && s.Topic(topic) == nil
}

func diffBrokers(prev, next *Snapshot) []Event {
	var events []Event
	for _, b := range prev.Brokers {
		if _, ok := next.Broker(b.ID); !ok {
			events = append(events, Event{Kind: BrokerLeft, Broker: &b.ID, From: place(b)})
		}
	}
	for _, b := range next.Brokers {
		switch old, ok := prev.Broker(b.ID); {
		case !ok:
			events = append(events, Event{Kind: BrokerJoined, Broker: &b.ID, To: place(b), Brokers: []Broker{b}})
		case old != b:
			events = append(events, Event{Kind: BrokerChanged, Broker: &b.ID, From: place(old), To: place(b), Brokers: []Broker{b}})
		}
	}
	return events
}

func place(b Broker) Value {
	if b.Rack == "" {
		return Text(b.Addr())
	}
	return Text(b.Addr() + " rack " + b.Rack)
}

func diffTopic(events []Event, old, t *Topic) []Event {
	if old.MinISR != t.MinISR && t.MinISR != 0 {
		events = append(events, Event{Kind: MinISRChanged, Topic: t.Name, From: Number(old.MinISR), To: Number(t.MinISR)})
	}
	for i := range old.Partitions {
		events = diffPartition(events, TopicPartition{t.Name, int32(i)}, &old.Partitions[i], &t.Partitions[i])
	}
	if len(t.Partitions) > len(old.Partitions) {
		events = append(events, Event{Kind: PartitionsAdded, Topic: t.Name, From: Number(len(old.Partitions)), To: Number(len(t.Partitions)), Topics: []*Topic{t}})
	}
	return events
}

func diffPartition(events []Event, tp TopicPartition, old, p *Partition) []Event {
	if p.Reassignment != nil && !p.Reassignment.equal(old.Reassignment) {
		e := At(tp, ReassignmentStarted, Brokers(Without(p.Replicas, p.Reassignment.Adding)), Brokers(Without(p.Replicas, p.Reassignment.Removing)))
		e.Reassignment = p.Reassignment
		events = append(events, e)
	}
	if !slices.Equal(old.Replicas, p.Replicas) {
		events = append(events, At(tp, ReplicasChanged, Brokers(old.Replicas), Brokers(p.Replicas)))
	}
	if old.Leader != p.Leader {
		kind := LeaderChanged
		if p.Leader == None {
			kind = LeaderLost
		}
		events = append(events, At(tp, kind, Number(old.Leader), Number(p.Leader)))
	}
	if !slices.Equal(old.ISR, p.ISR) {
		events = append(events, At(tp, ISRChanged, Brokers(old.ISR), Brokers(p.ISR)))
	}
	if old.Reassignment != nil && p.Reassignment == nil {
		events = append(events, At(tp, ReassignmentFinished, Value{}, Brokers(p.Replicas)))
	}
	return events
}

// Without returns those of ids that are not in drop.
func Without(ids, drop []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return slices.Contains(drop, id) })
}
