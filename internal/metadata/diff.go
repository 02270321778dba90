package metadata

import (
	"errors"
	"slices"

	"ksteady/internal/event"
	"ksteady/internal/topology"

	"github.com/twmb/franz-go/pkg/kerr"
)

// spareEvents is room for the few that come with a large change.
const spareEvents = 8

// Diff returns what changed from prev to next, brokers first, stamped with the
// time of next. A topic that only one of them can tell of gives no event.
func Diff(prev, next *Snapshot) []event.Event { return diff(prev, next, true) }

func diff(prev, next *Snapshot, ofPartitions bool) []event.Event {
	// An event is large, and a rack that leaves can make 100,000 of them.
	events := diffBrokers(prev, next)
	if leaders, isrs := countChanges(prev, next); ofPartitions && leaders+isrs > 0 {
		events = slices.Grow(events, leaders+isrs+spareEvents)
	}
	if prev.Controller != next.Controller && next.Controller != topology.None {
		events = append(events, event.Event{Kind: event.ControllerChanged, From: event.Number(prev.Controller), To: event.Number(next.Controller)})
	}
	for _, t := range prev.Topics {
		if next.denies(t.Name) {
			events = append(events, event.Event{Kind: event.TopicDeleted, Topic: t.Name})
		}
	}
	for _, t := range next.Topics {
		switch old := prev.Topic(t.Name); {
		case old == nil && prev.Covers(t.Name):
			events = append(events, event.Event{Kind: event.TopicCreated, Topic: t.Name, To: event.Number(len(t.Partitions)), Topics: []*topology.Topic{t}})
		case old == nil:
		case t.ID.Replaces(old.ID) || len(t.Partitions) < len(old.Partitions):
			events = append(events, event.Event{Kind: event.TopicRecreated, Topic: t.Name, From: event.Text(old.ID.String()), To: event.Text(t.ID.String()), Topics: []*topology.Topic{t}})
		default:
			events = diffTopic(events, old, t, ofPartitions)
		}
	}
	for i := range events {
		events[i].Time = next.At
	}
	return events
}

// countChanges counts the leaders and the ISRs that differ.
func countChanges(prev, next *Snapshot) (leaders, isrs int) {
	for _, t := range next.Topics {
		old := prev.Topic(t.Name)
		for i := 0; old != nil && !samePartitions(old, t) && i < min(len(old.Partitions), len(t.Partitions)); i++ {
			if old.Partitions[i].Leader != t.Partitions[i].Leader {
				leaders++
			}
			if !slices.Equal(old.Partitions[i].ISR, t.Partitions[i].ISR) {
				isrs++
			}
		}
	}
	return leaders, isrs
}

// samePartitions reports whether two annotations of one answer share a topic's partitions.
func samePartitions(a, b *topology.Topic) bool {
	return len(a.Partitions) > 0 && len(b.Partitions) > 0 && &a.Partitions[0] == &b.Partitions[0]
}

// denies reports whether the snapshot says that the topic does not exist, as
// opposed to saying nothing, or refusing to say.
func (s *Snapshot) denies(topic string) bool {
	if why := s.Absent[topic]; why != nil {
		return errors.Is(why, kerr.UnknownTopicOrPartition)
	}
	return s.Listing && s.Topic(topic) == nil
}

func diffBrokers(prev, next *Snapshot) []event.Event {
	var events []event.Event
	for _, b := range prev.Brokers {
		if _, ok := next.Broker(b.ID); !ok {
			events = append(events, event.Event{Kind: event.BrokerLeft, Broker: &b.ID, From: place(b)})
		}
	}
	for _, b := range next.Brokers {
		switch old, ok := prev.Broker(b.ID); {
		case !ok:
			events = append(events, event.Event{Kind: event.BrokerJoined, Broker: &b.ID, To: place(b), Brokers: []topology.Broker{b}})
		case old != b:
			events = append(events, event.Event{Kind: event.BrokerChanged, Broker: &b.ID, From: place(old), To: place(b), Brokers: []topology.Broker{b}})
		}
	}
	return events
}

func place(b topology.Broker) event.Value {
	if b.Rack == "" {
		return event.Text(b.Addr())
	}
	return event.Text(b.Addr() + " rack " + b.Rack)
}

func diffTopic(events []event.Event, old, t *topology.Topic, ofPartitions bool) []event.Event {
	if (old.MinISR != t.MinISR || old.Uncapped != t.Uncapped) && t.MinISR != 0 {
		events = append(events, event.Event{Kind: event.MinISRChanged, Topic: t.Name, From: event.Number(old.MinISR), To: event.Number(t.MinISR), Uncapped: t.Uncapped})
	}
	for i := 0; ofPartitions && !samePartitions(old, t) && i < len(old.Partitions); i++ {
		events = diffPartition(events, topology.TopicPartition{Topic: t.Name, Partition: int32(i)}, &old.Partitions[i], &t.Partitions[i])
	}
	if len(t.Partitions) > len(old.Partitions) {
		events = append(events, event.Event{Kind: event.PartitionsAdded, Topic: t.Name, From: event.Number(len(old.Partitions)), To: event.Number(len(t.Partitions)), Topics: []*topology.Topic{t}})
	}
	return events
}

func diffPartition(events []event.Event, tp topology.TopicPartition, old, p *topology.Partition) []event.Event {
	// Setting the few fields in place is far quicker than copying a whole event.
	add := func(kind event.Kind, from, to event.Value) *event.Event {
		events = slices.Grow(events, 1)[:len(events)+1]
		e := &events[len(events)-1]
		e.Kind, e.Topic, e.Partition, e.From, e.To = kind, tp.Topic, new(tp.Partition), from, to
		return e
	}
	if r := p.Reassignment; r != nil && !r.Equal(old.Reassignment) {
		add(event.ReassignmentStarted, event.Brokers(topology.Without(p.Replicas, r.Adding)), event.Brokers(topology.Without(p.Replicas, r.Removing))).Reassignment = r
	}
	if !slices.Equal(old.Replicas, p.Replicas) {
		add(event.ReplicasChanged, event.Brokers(old.Replicas), event.Brokers(p.Replicas))
	}
	if old.Leader != p.Leader {
		kind := event.LeaderChanged
		if p.Leader == topology.None {
			kind = event.LeaderLost
		}
		add(kind, event.Number(old.Leader), event.Number(p.Leader))
	}
	if !slices.Equal(old.ISR, p.ISR) {
		add(event.ISRChanged, event.Brokers(old.ISR), event.Brokers(p.ISR))
	}
	if old.Reassignment != nil && p.Reassignment == nil {
		add(event.ReassignmentFinished, event.Value{}, event.Brokers(p.Replicas))
	}
	return events
}
