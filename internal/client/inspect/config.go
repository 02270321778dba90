package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"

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
	return Ask(ctx, c, "describe "+topic, func(ctx context.Context) (Configs, error) {
		all, err := describeConfigs(ctx, c.Broker(c.Snapshot().Source), kmsg.ConfigResourceTypeTopic, []string{topic}, nil)
		return all[topic], fault.DescribeConfigs.OnTopic(topic).Explain(err)
	})
}

// AllTopicConfigs is TopicConfigs for many topics, in one request. It leaves out those that have left the snapshot.
func AllTopicConfigs(ctx context.Context, c *client.Cluster, topics []string) (map[string]Configs, error) {
	return Ask(ctx, c, "describe the topics", func(ctx context.Context) (map[string]Configs, error) {
		s := c.Snapshot()
		topics := slices.DeleteFunc(slices.Clone(topics), func(name string) bool { return s.Topic(name) == nil })
		all, err := describeConfigs(ctx, c.Broker(s.Source), kmsg.ConfigResourceTypeTopic, topics, nil)
		for _, name := range topics {
			if _, described := all[name]; !described {
				return nil, fault.DescribeConfigs.OnTopic(name).Explain(cmp.Or[error](err, kerr.UnknownTopicOrPartition))
			}
		}
		return all, nil
	})
}

// TopicSetting asks once for one of a topic's settings. It returns "" where that cannot be read.
func TopicSetting(ctx context.Context, c *client.Cluster, topic, name string) string {
	ctx, cancel := c.WithTimeout(ctx, client.StallAfter)
	defer cancel()
	configs, _ := DescribeConfigs(ctx, c.Broker(c.Snapshot().Source), kmsg.ConfigResourceTypeTopic, []string{topic}, name)
	return configs[topic][name]
}
