// Package metadata keeps a fresh, immutable picture of a cluster and says, as
// typed events, how each picture differs from the one before.
package metadata

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"iter"
	"net"
	"slices"
	"strconv"
	"time"
)

// None stands for no broker: a lost leader, or a controller that is not known.
const None int32 = -1

// Snapshot is what one broker said of the cluster at one time. Nothing in it
// changes once it has been published.
type Snapshot struct {
	At        time.Time
	ClusterID string
	// Source is the address that answered.
	Source string
	// Controller is the leader of the metadata quorum. A Metadata answer does
	// not tell it, so it is None unless an annotation has set it.
	Controller int32
	// Forwarder is the broker that takes requests meant for the controller.
	Forwarder int32
	Brokers   []Broker // by ID
	Topics    []*Topic // by name
	// Absent says why a topic that was asked for by name is not in Topics.
	Absent map[string]error
	// Listing is true where all topics were asked for.
	Listing bool
}

// Broker is a broker that the cluster lists as alive.
type Broker struct {
	ID   int32  `json:"id"`
	Host string `json:"host"`
	Port int32  `json:"port"`
	Rack string `json:"rack,omitempty"`
}

// Addr is the address that the broker advertises.
func (b Broker) Addr() string { return net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port))) }

// Topic is a topic and its partitions, which are indexed by number.
type Topic struct {
	Name     string  `json:"name"`
	ID       TopicID `json:"id,omitzero"`
	Internal bool    `json:"internal,omitempty"`
	// MinISR is min.insync.replicas where an annotation has set it, or 0.
	MinISR     int         `json:"min_isr,omitempty"`
	Partitions []Partition `json:"partitions"`
}

// Partition is the placement of one partition.
type Partition struct {
	ID int32 `json:"partition"`
	// Leader is a listed broker, or None.
	Leader   int32   `json:"leader"`
	Epoch    int32   `json:"leader_epoch"`
	Replicas []int32 `json:"replicas"`
	ISR      []int32 `json:"isr"`
	// Reassignment is set by an annotation while one runs.
	Reassignment *Reassignment `json:"reassignment,omitempty"`
}

// Reassignment is a move of replicas that has not finished.
type Reassignment struct {
	Adding   []int32 `json:"adding"`
	Removing []int32 `json:"removing"`
}

func (r *Reassignment) equal(other *Reassignment) bool {
	return other != nil && slices.Equal(r.Adding, other.Adding) && slices.Equal(r.Removing, other.Removing)
}

// TopicID tells a topic from an earlier one of the same name. It is zero on
// brokers before Kafka 2.8.
type TopicID [16]byte

func (id TopicID) String() string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// MarshalText spells the ID as Kafka's tools do.
func (id TopicID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (id *TopicID) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.DecodeString(string(text))
	if err != nil || len(raw) != len(id) {
		return fmt.Errorf("%q is not a topic ID", text)
	}
	*id = TopicID(raw)
	return nil
}

// Replaces reports whether id belongs to another incarnation than old.
func (id TopicID) Replaces(old TopicID) bool {
	return id != old && id != TopicID{} && old != TopicID{}
}

// TopicPartition names a partition.
type TopicPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

func (tp TopicPartition) String() string { return tp.Topic + "/" + strconv.Itoa(int(tp.Partition)) }

// Compare orders by topic, then by number.
func (tp TopicPartition) Compare(other TopicPartition) int {
	return cmp.Or(cmp.Compare(tp.Topic, other.Topic), cmp.Compare(tp.Partition, other.Partition))
}

// Topic returns the topic of that name, or nil.
func (s *Snapshot) Topic(name string) *Topic {
	if i, ok := s.findTopic(name); ok {
		return s.Topics[i]
	}
	return nil
}

func (s *Snapshot) findTopic(name string) (int, bool) {
	return slices.BinarySearchFunc(s.Topics, name, func(t *Topic, name string) int { return cmp.Compare(t.Name, name) })
}

// Partition returns the partition of that name, or nil.
func (s *Snapshot) Partition(tp TopicPartition) *Partition {
	t := s.Topic(tp.Topic)
	if t == nil || tp.Partition < 0 || int(tp.Partition) >= len(t.Partitions) {
		return nil
	}
	return &t.Partitions[tp.Partition]
}

// Broker returns the broker with that ID, if it is listed.
func (s *Snapshot) Broker(id int32) (Broker, bool) {
	if i, ok := s.findBroker(id); ok {
		return s.Brokers[i], true
	}
	return Broker{}, false
}

func (s *Snapshot) findBroker(id int32) (int, bool) {
	return slices.BinarySearchFunc(s.Brokers, id, func(b Broker, id int32) int { return cmp.Compare(b.ID, id) })
}

// Partitions yields every partition, in order.
func (s *Snapshot) Partitions() iter.Seq2[TopicPartition, *Partition] {
	return func(yield func(TopicPartition, *Partition) bool) {
		for _, t := range s.Topics {
			for i := range t.Partitions {
				if !yield(TopicPartition{t.Name, int32(i)}, &t.Partitions[i]) {
					return
				}
			}
		}
	}
}

// Covers reports whether the snapshot can tell if the topic exists.
func (s *Snapshot) Covers(topic string) bool {
	return s.Listing || s.Absent[topic] != nil || s.Topic(topic) != nil
}

// complete reports whether every topic asked for is there, with every leader.
func (s *Snapshot) complete() bool {
	for _, p := range s.Partitions() {
		if p.Leader == None {
			return false
		}
	}
	return len(s.Absent) == 0
}

// Behind reports whether s has an older leader epoch than other for some
// partition, or fewer partitions, in the same incarnation of a topic.
func (s *Snapshot) Behind(other *Snapshot) bool {
	for _, t := range s.Topics {
		o := other.Topic(t.Name)
		if o == nil || o.ID != t.ID || t.ID == (TopicID{}) {
			continue
		}
		if len(t.Partitions) < len(o.Partitions) {
			return true
		}
		for i, p := range o.Partitions {
			if epoch := t.Partitions[i].Epoch; epoch >= 0 && epoch < p.Epoch {
				return true
			}
		}
	}
	return false
}
