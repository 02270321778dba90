package health

import (
	"fmt"
	"maps"
	"slices"

	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// differences says what is not as it was.
func differences(first, last *metadata.Snapshot) []string {
	before := *first
	before.Listing = true // what is in one and not the other has come or gone
	after := *last
	after.Listing = true

	found := []string{}
	partitions := make(map[string][]topology.TopicPartition)
	topics := make(map[string][]string)
	for _, e := range metadata.Diff(&before, &after) {
		tp, _ := e.Subject()
		switch e.Kind {
		case event.BrokerLeft:
			found = append(found, fmt.Sprintf("broker %d is down", *e.Broker))
		case event.BrokerJoined:
			found = append(found, fmt.Sprintf("broker %d has joined", *e.Broker))
		case event.BrokerChanged:
			found = append(found, fmt.Sprintf("broker %d is now at %s", *e.Broker, e.To.Text))
		case event.LeaderLost:
			partitions["no leader"] = append(partitions["no leader"], tp)
		case event.LeaderChanged:
			partitions["another leader"] = append(partitions["another leader"], tp)
		case event.ReplicasChanged:
			partitions["other replicas"] = append(partitions["other replicas"], tp)
		case event.ISRChanged:
			stays := func(id int32) bool { return slices.Contains(last.Partition(tp).Replicas, id) }
			if slices.ContainsFunc(topology.Without(e.From.Brokers, e.To.Brokers), stays) {
				partitions["replicas out of sync"] = append(partitions["replicas out of sync"], tp)
			}
		case event.MinISRChanged:
			if e.From.Int() != 0 && e.From.Int() != e.To.Int() { // or else it was merely not known at the start
				topics["another minimum ISR"] = append(topics["another minimum ISR"], e.Topic)
			}
		case event.TopicCreated, event.TopicDeleted, event.TopicRecreated, event.PartitionsAdded:
			if e.Topic != topology.RollTopic {
				topics[e.Kind.Words()] = append(topics[e.Kind.Words()], e.Topic)
			}
		}
	}
	for _, what := range slices.Sorted(maps.Keys(partitions)) {
		found = append(found, topology.Name(partitions[what])+": "+what)
	}
	for _, what := range slices.Sorted(maps.Keys(topics)) {
		found = append(found, topology.NameTopics(topics[what])+": "+what)
	}
	return found
}
