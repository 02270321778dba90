package client

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/wire"
)

// maxCreated bounds the partitions and settings of one request. A controller refuses more than 10,000.
const maxCreated = 5000

// LookUp brings all of some topics that exist into the snapshot together.
func (c *Cluster) LookUp(ctx context.Context, names []string) error {
	c.refresher.Track(names...)
	if s := c.Snapshot(); slices.ContainsFunc(names, func(name string) bool { return s.Topic(name) == nil }) {
		if err := c.Retry(ctx, "look up topics", func(ctx context.Context) error { _, err := c.refresher.Next(ctx); return err }); err != nil {
			return err
		}
	}
	for _, name := range names {
		if why := c.Snapshot().Absent[name]; why != nil && !errors.Is(why, kerr.UnknownTopicOrPartition) {
			if _, err := c.RequireTopic(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// CreateTopics is CreateTopic for topics that have been looked up, in a few round trips however many they
// are. Only one that the cluster does not take as it is goes through CreateTopic by itself.
func (c *Cluster) CreateTopics(ctx context.Context, specs map[string]TopicSpec) error {
	names := slices.Sorted(maps.Keys(specs))
	if len(names) > 1 && c.cfg.Writable("create topics") == nil {
		for _, name := range names {
			c.changing.Store(name, true)
			defer c.changing.Delete(name)
		}
		if err := c.createTogether(ctx, names, specs); err != nil {
			return err
		}
	}
	for _, name := range names {
		if c.Snapshot().Topic(name) == nil {
			if _, err := c.CreateTopic(ctx, name, specs[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// createTogether asks once for each topic, and waits for those that were accepted.
func (c *Cluster) createTogether(ctx context.Context, names []string, specs map[string]TopicSpec) error {
	admin, err := c.NewClient(wire.Tap{})
	if err != nil {
		return err
	}
	defer admin.Close()
	var accepted []string
	for len(names) > 0 {
		req := kmsg.NewPtrCreateTopicsRequest()
		for size := 0; len(names) > 0 && size < maxCreated; names = names[1:] {
			topic := specs[names[0]].request(names[0])
			req.Topics, size = append(req.Topics, topic), size+1+max(int(topic.NumPartitions), 1)+len(topic.Configs)
		}
		var resp *kmsg.CreateTopicsResponse
		if err := c.Retry(ctx, "create topics", func(ctx context.Context) (err error) { resp, err = req.RequestWith(ctx, admin); return err }); err != nil {
			return err
		}
		for _, answer := range resp.Topics {
			if answer.ErrorCode == 0 || answer.ErrorCode == kerr.TopicAlreadyExists.Code {
				accepted = append(accepted, answer.Topic)
			}
		}
	}
	return c.Retry(ctx, "create topics", func(ctx context.Context) error {
		s, err := c.refresher.Next(ctx)
		if err == nil && slices.ContainsFunc(accepted, func(name string) bool { return s.Topic(name) == nil }) {
			err = errors.New("the change has not appeared yet")
		}
		return err
	})
}

func (spec TopicSpec) request(name string) kmsg.CreateTopicsRequestTopic {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: cmp.Or(spec.Partitions, -1), ReplicationFactor: cmp.Or(spec.Replicas, -1)}
	for _, configs := range []map[string]string{spec.Configs, spec.Optional} {
		for key, value := range configs {
			topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
		}
	}
	return topic
}
