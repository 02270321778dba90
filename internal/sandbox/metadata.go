package sandbox

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// metadata keeps kfake's say on what the client may see, and on injected
// errors, and takes the rest from the broker's view.
func (s *session) metadata(req request, body *kmsg.MetadataRequest) (frame, error) {
	c := s.cluster
	return amend(s, s.broker.id, req, func(resp *kmsg.MetadataResponse) {
		hasRacks := resp.Version >= 1
		if len(resp.Brokers) == 0 || hasRacks && !isFakeRack(resp.Brokers[0].Rack) {
			return
		}
		for _, rt := range resp.Topics {
			t := c.topics[text(rt.Topic)]
			if rt.ErrorCode == 0 && (t == nil || t.id != rt.TopicID || len(t.partitions) != len(rt.Partitions)) {
				c.syncTopic(text(rt.Topic)) // created behind the sandbox's back
			}
		}

		v := c.viewOf(s.broker)
		resp.ControllerID, resp.Brokers = v.controller, nil
		for _, b := range v.brokers {
			if !b.fenced {
				resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{NodeID: b.id, Host: b.host, Port: b.port, Rack: b.rack})
			}
		}
		if body.Topics == nil {
			resp.Topics = c.topicsKnownTo(v, resp.Topics)
		}
		for i := range resp.Topics {
			c.describeTopic(v, &resp.Topics[i])
		}
	})
}

// topicsKnownTo turns kfake's list of all topics into a view's, which may be held.
func (c *Cluster) topicsKnownTo(v *view, listed []kmsg.MetadataResponseTopic) []kmsg.MetadataResponseTopic {
	known := keep(listed, func(rt kmsg.MetadataResponseTopic) bool { return v.topics[text(rt.Topic)] != nil })
	for name := range v.topics {
		if c.topics[name] == nil {
			deleted := kmsg.NewMetadataResponseTopic()
			deleted.Topic = &name
			known = append(known, deleted)
		}
	}
	slices.SortFunc(known, func(a, b kmsg.MetadataResponseTopic) int { return cmp.Compare(*a.Topic, *b.Topic) })
	return known
}

func (c *Cluster) describeTopic(v *view, rt *kmsg.MetadataResponseTopic) {
	t := v.topics[text(rt.Topic)]
	deletedSince := t != nil && c.topics[t.name] == nil && rt.ErrorCode == kerr.UnknownTopicOrPartition.Code
	if rt.ErrorCode != 0 && !deletedSince {
		return
	}
	if t == nil {
		rt.ErrorCode, rt.TopicID, rt.Partitions = kerr.UnknownTopicOrPartition.Code, topicID{}, nil
		return
	}

	partitions := make([]kmsg.MetadataResponseTopicPartition, len(t.partitions))
	for i, p := range t.partitions {
		partitions[i] = kmsg.MetadataResponseTopicPartition{
			ErrorCode:       p.errorCode(),
			Partition:       p.index,
			Leader:          p.leader,
			LeaderEpoch:     p.epoch,
			Replicas:        p.replicas,
			ISR:             p.isr,
			OfflineReplicas: v.offline(p),
		}
	}
	for _, injected := range rt.Partitions {
		if injected.ErrorCode != 0 && t.partition(injected.Partition) != nil {
			rp := &partitions[injected.Partition]
			rp.ErrorCode = injected.ErrorCode
			if rp.ErrorCode == kerr.LeaderNotAvailable.Code {
				rp.Leader = nobody
			}
		}
	}
	rt.ErrorCode, rt.TopicID, rt.Partitions = 0, t.id, partitions
}

func (s *session) describeCluster(req request, body *kmsg.DescribeClusterRequest) (frame, error) {
	return amend(s, s.broker.id, req, func(resp *kmsg.DescribeClusterResponse) {
		if len(resp.Brokers) == 0 || !isFakeRack(resp.Brokers[0].Rack) {
			return
		}
		v := s.cluster.viewOf(s.broker)
		resp.ControllerID, resp.Brokers = v.controller, nil
		for _, b := range v.brokers {
			if !b.fenced || body.IncludeFencedBrokers {
				resp.Brokers = append(resp.Brokers, kmsg.DescribeClusterResponseBroker{
					NodeID: b.id, Host: b.host, Port: b.port, Rack: b.rack, IsFenced: b.fenced,
				})
			}
		}
	})
}

// describeTopicPartitions leaves paging to kfake, so a held view cannot show
// topics here that have since been deleted.
func (s *session) describeTopicPartitions(req request) (frame, error) {
	return amend(s, s.broker.id, req, func(resp *kmsg.DescribeTopicPartitionsResponse) {
		v := s.cluster.viewOf(s.broker)
		for i := range resp.Topics {
			rt := &resp.Topics[i]
			if rt.ErrorCode != 0 {
				continue
			}
			s.cluster.syncTopic(text(rt.Topic))
			t := v.topics[text(rt.Topic)]
			if t == nil {
				rt.ErrorCode, rt.TopicID, rt.Partitions = kerr.UnknownTopicOrPartition.Code, topicID{}, nil
				continue
			}
			page := rt.Partitions
			rt.TopicID, rt.Partitions = t.id, nil
			for _, rp := range page {
				if p := t.partition(rp.Partition); p != nil {
					rp.ErrorCode = cmp.Or(rp.ErrorCode, p.errorCode())
					rp.LeaderID, rp.LeaderEpoch = p.leader, p.epoch
					rp.Replicas, rp.ISR, rp.OfflineReplicas = p.replicas, p.isr, v.offline(p)
					rt.Partitions = append(rt.Partitions, rp)
				}
			}
		}
	})
}
