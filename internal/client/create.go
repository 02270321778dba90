package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/client/wire"
	"ksteady/internal/event"
	"ksteady/internal/topology"
)

// TopicSpec is how to create a topic. What is zero is left to the cluster.
type TopicSpec struct {
	Partitions int32
	Replicas   int16
	// OrFewer lets a cluster that has too few brokers, counting those that are down, have a replica on each.
	OrFewer bool
	// OrMore lets a cluster whose policy refuses fewer than three replicas have three.
	OrMore  bool
	Configs map[string]string
	// Optional are settings that the topic can do without, where the cluster refuses them.
	Optional map[string]string
}

// EnsureTopic is RequireTopic, but creates a topic that is missing.
func (c *Cluster) EnsureTopic(ctx context.Context, name string, spec TopicSpec) (*topology.Topic, error) {
	t, err := c.RequireTopic(ctx, name)
	if _, missing := errors.AsType[*MissingTopicError](err); !missing {
		return t, err
	}
	return c.CreateTopic(ctx, name, spec)
}

// CreateTopic creates a topic, unless it exists.
func (c *Cluster) CreateTopic(ctx context.Context, name string, spec TopicSpec) (*topology.Topic, error) {
	return c.change(ctx, "create "+name, name, 1, func(ctx context.Context, via kmsg.Requestor) error {
		_, err := creation{c, via, name}.ask(ctx, spec, false)
		return err
	})
}

// CheckTopic checks that a topic could be created, and returns the settings that it would have. It
// returns none where the cluster is read-only or does not tell: before Kafka 2.4, or without the DESCRIBE_CONFIGS ACL.
func (c *Cluster) CheckTopic(ctx context.Context, name string, spec TopicSpec) (map[string]string, error) {
	settings := make(map[string]string)
	if readOnly := c.cfg.Writable("create "+name) != nil; readOnly {
		return settings, nil
	}
	admin, err := c.NewClient(wire.Tap{})
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	return settings, c.Retry(ctx, "create "+name, func(ctx context.Context) error {
		configs, err := creation{c, admin, name}.ask(ctx, spec, true)
		for _, config := range configs {
			if config.Value != nil {
				settings[config.Name] = *config.Value
			}
		}
		return err
	})
}

// GrowTopic adds partitions to a topic until it has so many.
func (c *Cluster) GrowTopic(ctx context.Context, name string, partitions int) (*topology.Topic, error) {
	return c.change(ctx, "add partitions to "+name, name, partitions, func(ctx context.Context, via kmsg.Requestor) error {
		req := kmsg.NewPtrCreatePartitionsRequest()
		req.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: name, Count: int32(partitions)}}
		resp, err := req.RequestWith(ctx, via)
		// That code says that the topic has as many already.
		if err != nil || len(resp.Topics) == 0 || resp.Topics[0].ErrorCode == kerr.InvalidPartitions.Code {
			return err
		}
		return refusalOf(fault.Alter.OnTopic(name), resp.Topics[0].ErrorCode, resp.Topics[0].ErrorMessage)
	})
}

// change repeats a request until the snapshot has the topic with enough partitions.
func (c *Cluster) change(ctx context.Context, what, name string, partitions int, request func(context.Context, kmsg.Requestor) error) (*topology.Topic, error) {
	if err := c.cfg.Writable(what); err != nil {
		return nil, err
	}
	admin, err := c.NewClient(wire.Tap{})
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	c.changing.Store(name, true)
	defer c.changing.Delete(name)
	var t *topology.Topic
	err = c.Retry(ctx, what, func(ctx context.Context) error {
		if err := request(ctx, admin); err != nil {
			return err
		}
		s, err := c.refresher.Next(ctx)
		if err != nil {
			return err
		}
		if t = s.Topic(name); t == nil || len(t.Partitions) < partitions {
			return errors.New("the change has not appeared yet")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// refusalOf prefers the controller's own words where they name the setting at fault.
func refusalOf(needed fault.ACL, code int16, message *string) error {
	switch err := kerr.ErrorForCode(code); {
	case err == nil:
		return nil
	case message != nil && *message != "" && (code == kerr.InvalidConfig.Code || code == kerr.PolicyViolation.Code || code == kerr.InvalidReplicationFactor.Code):
		return &fault.Error{Text: fmt.Sprintf("the cluster says: %s", strings.TrimSuffix(*message, ".")), Err: err}
	default:
		return needed.Explain(err)
	}
}

func (c *Cluster) ourDoing(e event.Event) bool {
	_, changing := c.changing.Load(e.Topic)
	return changing && (e.Kind == event.TopicCreated || e.Kind == event.PartitionsAdded)
}
