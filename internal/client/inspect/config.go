package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/hint"
	"ksteady/internal/topology"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// DescribeConfigs returns the named settings of each resource that may be
// described. The error is the first refusal, if there was one, and is that of an
// unknown topic only where there was no other.
func DescribeConfigs(ctx context.Context, via kmsg.Requestor, kind kmsg.ConfigResourceType, resources []string, names ...string) (map[string]map[string]string, error) {
	all, err := describeConfigs(ctx, via, kind, resources, names)
	values := make(map[string]map[string]string, len(all))
	for resource, configs := range all {
		values[resource] = configs.Values
	}
	return values, err
}

// Configs is the settings of one resource.
type Configs struct {
	Values map[string]string
	// Own names those that were set on a topic itself.
	Own []string
}

func describeConfigs(ctx context.Context, via kmsg.Requestor, kind kmsg.ConfigResourceType, resources, names []string) (map[string]Configs, error) {
	req := kmsg.NewPtrDescribeConfigsRequest()
	for _, resource := range resources {
		req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kind, ResourceName: resource, ConfigNames: names,
		})
	}
	resp, err := req.RequestWith(ctx, via)
	if err != nil {
		return nil, err
	}
	all := make(map[string]Configs)
	for _, r := range resp.Resources {
		if r.ErrorCode != 0 {
			if err == nil || errors.Is(err, kerr.UnknownTopicOrPartition) {
				err = kerr.ErrorForCode(r.ErrorCode)
			}
			continue
		}
		configs := Configs{Values: make(map[string]string)}
		for _, config := range r.Configs {
			if config.Value == nil {
				continue
			}
			if configs.Values[config.Name] = *config.Value; config.Source == kmsg.ConfigSourceDynamicTopicConfig {
				configs.Own = append(configs.Own, config.Name)
			}
		}
		all[r.ResourceName] = configs
	}
	return all, err
}

// TopicConfigs returns a topic's settings, and which of them are its own rather than defaults.
func TopicConfigs(ctx context.Context, c *client.Cluster, topic string) (Configs, error) {
	all, err := ConfigsOfTopics(ctx, c, []string{topic})
	return all[topic], err
}

// ConfigsOfTopics is TopicConfigs for many in one request. It leaves out a topic that is deleted meanwhile.
func ConfigsOfTopics(ctx context.Context, c *client.Cluster, topics []string) (map[string]Configs, error) {
	if len(topics) == 0 {
		return nil, nil
	}
	return Ask(ctx, c, "describe "+topology.NameTopics(topics), func(ctx context.Context) (map[string]Configs, error) {
		all, err := describeConfigs(ctx, c.Broker(c.Snapshot().Source), kmsg.ConfigResourceTypeTopic, topics, nil)
		refused := slices.IndexFunc(topics, func(topic string) bool { return all[topic].Values == nil && c.Snapshot().Topic(topic) != nil })
		if refused < 0 && errors.Is(err, kerr.UnknownTopicOrPartition) {
			return all, nil
		}
		return all, fault.DescribeConfigs.OnTopic(topics[max(refused, 0)]).Explain(err)
	})
}

// Require refuses a topic that exists already, with other settings than it was to be created with.
func (has Configs) Require(topic string, wanted map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if value := has.Values[name]; value != wanted[name] {
			return hint.With(fmt.Errorf("%s exists already, and its %s is %s, not %s", topic, name, cmp.Or(value, "not set"), wanted[name]), "change that on the topic, or leave out {topic-config}")
		}
	}
	return nil
}

// TopicSettings asks once for some settings of some topics. It leaves out those that cannot be read.
func TopicSettings(ctx context.Context, c *client.Cluster, topics []string, names ...string) map[string]map[string]string {
	ctx, cancel := c.WithTimeout(ctx, client.StallAfter)
	defer cancel()
	configs, _ := DescribeConfigs(ctx, c.Broker(c.Snapshot().Source), kmsg.ConfigResourceTypeTopic, topics, names...)
	return configs
}

// TopicSetting asks once for one of a topic's settings. It returns "" where that cannot be read.
func TopicSetting(ctx context.Context, c *client.Cluster, topic, name string) string {
	return TopicSettings(ctx, c, []string{topic}, name)[topic][name]
}
