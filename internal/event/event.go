// Package event defines all that ksteady reports as it runs, with its JSON
// form, and the stream that carries it. Putting events into words is
// the job of render.
package event

import (
	"slices"
	"strings"
	"time"

	"ksteady/internal/topology"
)

// Kind names an event. The names are part of the JSON streams.
type Kind string

// Events that tell of the cluster.
const (
	Snapshotted          Kind = "snapshot"
	BrokerJoined         Kind = "broker_joined"
	BrokerLeft           Kind = "broker_left"
	BrokerChanged        Kind = "broker_changed"
	ControllerChanged    Kind = "controller_changed"
	TopicCreated         Kind = "topic_created"
	TopicDeleted         Kind = "topic_deleted"
	TopicRecreated       Kind = "topic_recreated"
	PartitionsAdded      Kind = "partitions_added"
	MinISRChanged        Kind = "min_isr_changed"
	LeaderChanged        Kind = "leader_changed"
	LeaderLost           Kind = "leader_lost"
	ISRChanged           Kind = "isr_changed"
	ReplicasChanged      Kind = "replicas_changed"
	ReassignmentStarted  Kind = "reassignment_started"
	ReassignmentFinished Kind = "reassignment_finished"
	Stale                Kind = "stale"
	Fresh                Kind = "fresh"
	Summary              Kind = "summary"
)

// Events that only a watcher gives.
const (
	BrokerSilent    Kind = "broker_silent"
	BrokerBehind    Kind = "broker_behind"
	BrokerRecovered Kind = "broker_recovered"
	GroupChanged    Kind = "group_changed"
	LagChanged      Kind = "lag_changed"
	Probed          Kind = "probe"
	Judged          Kind = "verdict"
	HealthChanged   Kind = "health_changed"
)

// Events of a roll.
const (
	RollPlanned Kind = "roll_planned"
	RollStepped Kind = "roll_step"
	RollBlocked Kind = "roll_blocked"
	RollOutput  Kind = "roll_output"
	RollEnded   Kind = "roll_ended"
)

// Events that tell of a client.
const (
	Stalled     Kind = "stalled"
	Recovered   Kind = "recovered"
	GaveUp      Kind = "gave_up"
	Assigned    Kind = "assigned"
	Revoked     Kind = "revoked"
	Truncated   Kind = "truncated"
	OffsetReset Kind = "offset_reset"
	CommitMoved Kind = "commit_moved"
	Warning     Kind = "warning"
	Throttled   Kind = "throttled"
	Resumed     Kind = "resumed"
	// Missed stands for the events that a slow subscriber has missed.
	Missed Kind = "events_missed"
)

// OfCluster reports whether events of this kind make or change a snapshot.
func (k Kind) OfCluster() bool {
	switch k {
	case Snapshotted, BrokerJoined, BrokerLeft, BrokerChanged, ControllerChanged,
		TopicCreated, TopicDeleted, TopicRecreated, PartitionsAdded, MinISRChanged,
		LeaderChanged, LeaderLost, ISRChanged, ReplicasChanged, ReassignmentStarted, ReassignmentFinished:
		return true
	}
	return false
}

// Words is the name as it reads after a topic or partition.
func (k Kind) Words() string {
	return strings.ReplaceAll(strings.TrimPrefix(string(k), "topic_"), "_", " ")
}

// Role says which of two clusters is meant. It is empty where a run has one.
type Role string

// The clusters of a copy.
const (
	Source Role = "source"
	Target Role = "target"
)

// Event is one line of a JSON stream. A field that does not apply to the kind
// is zero, and is left out.
type Event struct {
	Time      time.Time `json:"time"`
	Kind      Kind      `json:"event"`
	Topic     string    `json:"topic,omitempty"`
	Partition *int32    `json:"partition,omitempty"`
	Broker    *int32    `json:"broker,omitempty"`
	Group     string    `json:"group,omitempty"`
	Job       string    `json:"job,omitempty"`
	Cluster   Role      `json:"cluster,omitempty"`
	From      Value     `json:"from,omitzero"`
	To        Value     `json:"to,omitzero"`

	Cause Cause `json:"cause,omitempty"`
	// Err is the fault behind the cause, where there is one.
	Err error `json:"-"`
	// Reason is the cause in words. It is empty until render fills it in, or
	// the event is read from a saved stream.
	Reason string `json:"reason,omitempty"`

	// Partitions lists those that share one cause.
	Partitions []topology.TopicPartition `json:"partitions,omitempty"`
	Quota      Quota                     `json:"quota,omitempty"`
	// Count is how many events were missed, how many records a resumed job has behind
	// it, or how many an inexact commit may repeat.
	Count int `json:"count,omitempty"`
	// Waiting counts the records held up, or behind an open transaction the offsets.
	Waiting  int          `json:"waiting,omitempty"`
	Duration Milliseconds `json:"duration_ms,omitempty"`

	// These carry what is new, so that a stream can be replayed.
	ClusterID    string                 `json:"cluster_id,omitempty"`
	Controller   *int32                 `json:"controller,omitempty"`
	Brokers      []topology.Broker      `json:"brokers,omitzero"`
	Topics       []*topology.Topic      `json:"topics,omitzero"`
	Reassignment *topology.Reassignment `json:"reassignment,omitempty"`
	Uncapped     bool                   `json:"min_isr_uncapped,omitempty"`

	Members []topology.Member `json:"members,omitzero"`
	Lags    []topology.Lag    `json:"lags,omitempty"`
	// These are set while a group keeps rebalancing.
	Rebalances int                `json:"rebalances,omitempty"`
	Rejoining  *topology.Rejoiner `json:"rejoining,omitempty"`

	Probe *Probe `json:"probe,omitempty"`

	Roll *topology.Roll     `json:"roll,omitempty"`
	Step *topology.RollStep `json:"step,omitempty"`
	// Output is one line from a roll's command.
	Output string `json:"output,omitempty"`

	*Account
}

// At returns an event about one partition.
func At(tp topology.TopicPartition, kind Kind, from, to Value) Event {
	return Event{Kind: kind, Topic: tp.Topic, Partition: new(tp.Partition), From: from, To: to}
}

// Subject is the partition that the event is about, if it is about just one.
func (e *Event) Subject() (topology.TopicPartition, bool) {
	if e.Partition == nil {
		return topology.TopicPartition{}, false
	}
	return topology.TopicPartition{Topic: e.Topic, Partition: *e.Partition}, true
}

// About returns e with its partitions sorted, and with its topic and partition
// set where they all share them.
func (e Event) About(partitions ...topology.TopicPartition) Event {
	e.Partitions = slices.SortedFunc(slices.Values(partitions), topology.TopicPartition.Compare)
	if n := len(e.Partitions); n > 0 && e.Partitions[0].Topic == e.Partitions[n-1].Topic {
		if e.Topic = e.Partitions[0].Topic; n == 1 {
			e.Partition = &e.Partitions[0].Partition
		}
	}
	return e
}
