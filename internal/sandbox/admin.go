package sandbox

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// assignment is the replicas that a request names for one topic's new partitions.
type assignment map[partitionKey][]int32

// plan records an assignment before kfake creates its partitions, because a
// concurrent Metadata request may be the first to find them. It reports false,
// and records nothing, if the assignment is invalid.
func (c *Cluster) plan(a assignment) bool {
	for _, replicas := range a {
		if !c.validReplicas(replicas) {
			return false
		}
	}
	c.ifOpen(func() { maps.Copy(c.planned, a) })
	return true
}

func (c *Cluster) unplan(a assignment) {
	c.ifOpen(func() {
		for key := range a {
			delete(c.planned, key)
		}
	})
}

func (s *session) createTopics(req request, body *kmsg.CreateTopicsRequest) (frame, error) {
	c := s.cluster
	valid := *body
	valid.Topics = nil
	var refused []kmsg.CreateTopicsResponseTopic
	for _, rt := range body.Topics {
		a := make(assignment)
		for _, ra := range rt.ReplicaAssignment {
			a[partitionKey{rt.Topic, ra.Partition}] = ra.Replicas
		}
		if c.plan(a) {
			defer c.unplan(a)
			valid.Topics = append(valid.Topics, rt)
			continue
		}
		refusal := kmsg.NewCreateTopicsResponseTopic()
		refusal.Topic, refusal.ErrorCode = rt.Topic, kerr.InvalidReplicaAssignment.Code
		refused = append(refused, refusal)
	}
	return amend(s, s.controllerNode(), req.with(&valid), func(resp *kmsg.CreateTopicsResponse) {
		for _, rt := range resp.Topics {
			c.syncTopic(rt.Topic)
		}
		resp.Topics = append(resp.Topics, refused...)
	})
}

func (s *session) createPartitions(req request, body *kmsg.CreatePartitionsRequest) (frame, error) {
	c := s.cluster
	valid := *body
	valid.Topics = nil
	var refused []kmsg.CreatePartitionsResponseTopic
	for _, rt := range body.Topics {
		a := make(assignment)
		first := rt.Count - int32(len(rt.Assignment))
		for i, ra := range rt.Assignment {
			a[partitionKey{rt.Topic, first + int32(i)}] = ra.Replicas
		}
		if c.plan(a) {
			defer c.unplan(a)
			valid.Topics = append(valid.Topics, rt)
			continue
		}
		refused = append(refused, kmsg.CreatePartitionsResponseTopic{Topic: rt.Topic, ErrorCode: kerr.InvalidReplicaAssignment.Code})
	}
	return amend(s, s.controllerNode(), req.with(&valid), func(resp *kmsg.CreatePartitionsResponse) {
		for _, rt := range resp.Topics {
			c.syncTopic(rt.Topic)
		}
		resp.Topics = append(resp.Topics, refused...)
	})
}

func (s *session) deleteTopics(req request) (frame, error) {
	return amend(s, s.controllerNode(), req, func(resp *kmsg.DeleteTopicsResponse) {
		for _, rt := range resp.Topics {
			if t := findTopic(s.cluster.topics, text(rt.Topic), rt.TopicID); t != nil {
				s.cluster.syncTopic(t.name)
			}
		}
	})
}

// describeLogDirs cuts kfake's answer, which has every partition, down to this
// broker's replicas.
func (s *session) describeLogDirs(req request) (frame, error) {
	return amend(s, s.broker.id, req, func(resp *kmsg.DescribeLogDirsResponse) {
		for i := range resp.Dirs {
			dir := &resp.Dirs[i]
			for j := range dir.Topics {
				rt := &dir.Topics[j]
				t := s.cluster.syncTopic(rt.Topic)
				rt.Partitions = keep(rt.Partitions, func(rp kmsg.DescribeLogDirsResponseDirTopicPartition) bool {
					p := t.partition(rp.Partition)
					return p != nil && slices.Contains(p.replicas, s.broker.id)
				})
			}
			dir.Topics = keep(dir.Topics, func(rt kmsg.DescribeLogDirsResponseDirTopic) bool { return len(rt.Partitions) > 0 })
		}
	})
}
