package watch

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/inspect"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

const (
	minISRConfig    = "min.insync.replicas"
	placementConfig = "confluent.placement.constraints"
	topicsPerAsk    = 2000
)

// topicConfigs is the settings that a gate weighs, by topic.
type topicConfigs struct {
	minISR    map[string]int
	observers map[string]metadata.Observers
}

func newTopicConfigs() topicConfigs {
	return topicConfigs{make(map[string]int), make(map[string]metadata.Observers)}
}

// merge adds what another broker said, and keeps the stricter minimum.
func (c topicConfigs) merge(other topicConfigs) {
	for topic, minimum := range other.minISR {
		c.minISR[topic] = max(c.minISR[topic], minimum)
	}
	maps.Copy(c.observers, other.observers)
}

// describeConfigs asks each broker about the topics that it holds. Where a topic
// has no setting of its own, a broker tells its own default, and enforces that
// one when it leads.
func (v *surveyor) describeConfigs(s *metadata.Snapshot, views brokerViews) func(context.Context) (topicConfigs, error) {
	return func(ctx context.Context) (topicConfigs, error) {
		held := make(map[int32][]string)
		for tp, p := range s.Partitions() {
			for _, id := range p.Replicas {
				if topics := held[id]; len(topics) == 0 || topics[len(topics)-1] != tp.Topic {
					held[id] = append(topics, tp.Topic)
				}
			}
		}
		all := newTopicConfigs()
		answers, err := askEach(ctx, v.cluster, s, views, func(ctx context.Context, id int32, via kmsg.Requestor) (topicConfigs, error) {
			return askConfigs(ctx, via, held[id])
		})
		if err != nil {
			return all, err
		}
		for _, answer := range answers {
			all.merge(answer)
		}
		var offline []string
		for _, t := range s.Topics {
			if all.minISR[t.Name] == 0 {
				offline = append(offline, t.Name)
			}
		}
		rest, err := askConfigs(ctx, v.cluster.SlowBroker(s.Source), offline)
		all.merge(rest)
		return all, err
	}
}

// askConfigs leaves out the topics that the broker does not know.
func askConfigs(ctx context.Context, via kmsg.Requestor, topics []string) (topicConfigs, error) {
	found := newTopicConfigs()
	for some := range slices.Chunk(topics, topicsPerAsk) {
		configs, err := inspect.DescribeConfigs(ctx, via, kmsg.ConfigResourceTypeTopic, some, minISRConfig, placementConfig)
		if errors.Is(err, kerr.TopicAuthorizationFailed) {
			return found, metadata.Unanswerable("it needs the DESCRIBE_CONFIGS ACL on every topic")
		}
		if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return found, orTooOld(err, "a cluster that offers DescribeConfigs")
		}
		for topic, config := range configs {
			if found.minISR[topic], err = strconv.Atoi(config[minISRConfig]); err != nil {
				return found, metadata.Unanswerable("the cluster does not tell the " + minISRConfig + " of " + topic)
			}
			if observers := readObservers(config[placementConfig]); len(observers) > 0 {
				found.observers[topic] = observers
			}
		}
	}
	return found, nil
}

// readObservers reads a replica placement. One that cannot be read places no
// observers, so every replica is expected in the ISR.
func readObservers(placement string) metadata.Observers {
	var parsed struct {
		Observers []struct {
			Count       int
			Constraints struct{ Rack string }
		}
	}
	if json.Unmarshal([]byte(placement), &parsed) != nil {
		return nil
	}
	observers := make(metadata.Observers)
	for _, o := range parsed.Observers {
		if o.Count > 0 {
			observers[o.Constraints.Rack] += o.Count
		}
	}
	return observers
}

// uncapped reports whether the broker is from before Kafka 3.7, which brought both the cap
// on the minimum ISR and version 10 of Produce.
func (v *surveyor) uncapped(ctx context.Context, b topology.Broker) (bool, error) {
	capped, err := v.cluster.Offers(ctx, b.Addr(), kmsg.Produce, 10)
	return !capped && err == nil, err
}
