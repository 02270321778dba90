package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/hint"
)

// usualReplicas is the number that hosted clusters insist on.
const usualReplicas = 3

// creation finds a form of one topic that the cluster accepts. A policy cannot be read, so it is found out by asking.
type creation struct {
	*Cluster
	via   kmsg.Requestor
	topic string
}

type createdConfigs = []kmsg.CreateTopicsResponseTopicConfig

// NotAllowed reports whether a cluster has refused a topic for one of its settings, or by a policy.
func NotAllowed(err error) bool {
	return errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig)
}

// ask gives up as little of the spec as it must, and tells of the settings that it leaves out.
func (c creation) ask(ctx context.Context, spec TopicSpec, onlyCheck bool) (createdConfigs, error) {
	configs, err := c.request(ctx, spec, onlyCheck)
	if !NotAllowed(err) {
		return configs, err
	}
	wanted := spec.Optional
	spec.Optional = make(map[string]string)
	_, err = c.request(ctx, spec, true)
	if errors.Is(err, kerr.PolicyViolation) && spec.OrMore && spec.Replicas < usualReplicas {
		spec.Replicas = usualReplicas
		if _, again := c.request(ctx, spec, true); !errors.Is(again, kerr.InvalidReplicationFactor) {
			err = again
		}
	}
	if err != nil {
		return nil, err
	}
	var warnings []event.Event
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		spec.Optional[name] = wanted[name]
		if _, err := c.request(ctx, spec, true); NotAllowed(err) {
			delete(spec.Optional, name)
			why := fmt.Errorf("%s does without %s=%s, since %w", c.topic, name, wanted[name], err)
			warnings = append(warnings, event.Event{Kind: event.Warning, Cause: event.SettingRefused, Err: why})
		} else if err != nil {
			return nil, err
		}
	}
	if configs, err = c.request(ctx, spec, onlyCheck); err == nil {
		c.Publish(warnings...)
	}
	return configs, err
}

// request leaves it to the controller whether there are enough brokers, since that knows of those that are down too.
func (c creation) request(ctx context.Context, spec TopicSpec, onlyCheck bool) (createdConfigs, error) {
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics, req.ValidateOnly = append(req.Topics, spec.request(c.topic)), onlyCheck
	resp, err := req.RequestWith(ctx, c.via)
	if err != nil || len(resp.Topics) == 0 || resp.Topics[0].ErrorCode == kerr.TopicAlreadyExists.Code {
		return nil, err
	}
	answer := resp.Topics[0]
	switch err = refusalOf(fault.Create.OnTopic(c.topic), answer.ErrorCode, answer.ErrorMessage); {
	case answer.ErrorCode != kerr.InvalidReplicationFactor.Code || spec.Replicas <= 1:
		return answer.Configs, err
	case !spec.OrFewer:
		return nil, hint.With(err, "it is to have %d replicas: start any broker that is down, or say how many are meant, as with {replicas} %d", spec.Replicas, len(c.Snapshot().Brokers))
	case c.missesBroker():
		return nil, hint.With(err, "it is to have %d replicas, and a broker is down: start that, or create the topic yourself", spec.Replicas)
	}
	spec.Replicas--
	return c.request(ctx, spec, onlyCheck)
}

// missesBroker reports whether a replica is on a broker that is not listed. A controller on ZooKeeper does not count those.
func (c *Cluster) missesBroker() bool {
	s := c.Snapshot()
	for _, p := range s.Partitions() {
		if slices.ContainsFunc(p.Replicas, func(id int32) bool { _, listed := s.Broker(id); return !listed }) {
			return true
		}
	}
	return false
}
