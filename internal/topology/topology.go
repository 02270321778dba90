// Package topology holds the plain facts of a Kafka cluster: its brokers,
// topics, partitions and groups. Their JSON form is part of the event streams.
package topology

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net"
	"slices"
	"strconv"
)

// None stands for no broker: a lost leader, or a controller that is not known.
const None int32 = -1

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
	MinISR int `json:"min_isr,omitempty"`
	// Uncapped is true where MinISR exceeds a partition's replicas, and a broker enforces it all the same.
	Uncapped   bool        `json:"min_isr_uncapped,omitempty"`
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

// Equal reports whether other is the same move.
func (r *Reassignment) Equal(other *Reassignment) bool {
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

// Without returns those of ids that are not in drop.
func Without(ids, drop []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return slices.Contains(drop, id) })
}

// ByTopic groups partitions as Kafka's requests do.
func ByTopic(partitions []TopicPartition) map[string][]int32 {
	topics := make(map[string][]int32)
	for _, tp := range partitions {
		topics[tp.Topic] = append(topics[tp.Topic], tp.Partition)
	}
	return topics
}

// Flatten is the inverse of ByTopic.
func Flatten(topics map[string][]int32) []TopicPartition {
	var partitions []TopicPartition
	for topic, numbers := range topics {
		for _, number := range numbers {
			partitions = append(partitions, TopicPartition{Topic: topic, Partition: number})
		}
	}
	return partitions
}
