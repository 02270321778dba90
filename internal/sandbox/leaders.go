package sandbox

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// partition is the controller's record of a partition. Its slices are replaced,
// never changed in place, so a shallow copy is a snapshot.
type partition struct {
	partitionKey
	replicas []int32 // the first is the preferred leader
	isr      []int32
	leader   int32
	epoch    int32 // kept equal to kfake's, which stamps it on batches
	move     *reassignment
}

// Leader returns a partition's leader, or -1 if it has none or does not exist.
func (c *Cluster) Leader(topic string, partition int32) int32 {
	leader := nobody
	c.ifOpen(func() {
		if p := c.syncTopic(topic).partition(partition); p != nil {
			leader = p.leader
		}
	})
	return leader
}

// MoveLeader hands a partition to one of its in-sync replicas. The leader epoch
// rises even if that replica leads already.
func (c *Cluster) MoveLeader(topic string, partition, to int32) error {
	return c.locked(func() error {
		p := c.syncTopic(topic).partition(partition)
		if p == nil {
			return fmt.Errorf("there is no partition %d of topic %s", partition, topic)
		}
		if !c.canLead(p, to) {
			return fmt.Errorf("broker %d is not an in-sync replica of partition %d of topic %s", to, partition, topic)
		}
		c.setLeader(p, to)
		c.settle(p)
		return nil
	})
}

// ElectPreferred returns each partition to its first replica, and coordinators
// and the controller to where they started, wherever that broker is in sync.
func (c *Cluster) ElectPreferred() {
	c.ifOpen(func() {
		for p := range c.partitions {
			c.electPreferred(p)
		}
		c.recallDeputies()
	})
}

// electPreferred returns the error code that ElectLeaders gives for p.
func (c *Cluster) electPreferred(p *partition) int16 {
	switch {
	case p == nil:
		return kerr.UnknownTopicOrPartition.Code
	case p.leader == p.replicas[0]:
		return kerr.ElectionNotNeeded.Code
	case !c.canLead(p, p.replicas[0]):
		return kerr.PreferredLeaderNotAvailable.Code
	}
	c.setLeader(p, p.replicas[0])
	c.settle(p)
	return 0
}

func (c *Cluster) canLead(p *partition, id int32) bool {
	return slices.Contains(c.inSyncOf(p.isr), id)
}

func (c *Cluster) inSyncOf(ids []int32) []int32 {
	return keep(ids, func(id int32) bool { return c.broker(id).standing == inSync })
}

// settle brings a partition's ISR and leader in line with the brokers' standing.
func (c *Cluster) settle(p *partition) {
	if len(c.inSyncOf(p.isr)) == 0 {
		// The last leader stays in the ISR: only it is known to have every record.
		if p.leader != nobody {
			p.isr = []int32{p.leader}
			c.setLeader(p, nobody)
		}
	} else {
		p.isr = without(c.inSyncOf(p.replicas), p.stillCopying())
		p.finishMove()
		if !slices.Contains(p.isr, p.leader) {
			c.setLeader(p, p.isr[0])
		}
	}

	var readable []int32
	if c.opts.FollowerFetch {
		readable = c.inSyncOf(p.isr)
	}
	c.backend.fake.SetFollowers(p.topic, p.index, readable)
	c.logChanged.notify()
}

// setLeader starts a new leader epoch. kfake cannot leave a partition without a
// leader, so there it stays put, and produce and fetch refuse it themselves.
func (c *Cluster) setLeader(p *partition, to int32) {
	node := to
	if to == nobody {
		node = p.leader
	}
	// This fails only for a topic that kfake has just deleted.
	_ = c.backend.fake.MoveTopicPartition(p.topic, p.index, node)
	p.leader = to
	p.epoch++
}

func (s *session) electLeaders(req request, body *kmsg.ElectLeadersRequest) (frame, error) {
	const preferredElection = 0
	c := s.cluster
	// kfake would rotate the leaders. Given no topics it only checks permission.
	check := *body
	check.Topics = []kmsg.ElectLeadersRequestTopic{}

	return amend(s, s.broker.id, req.with(&check), func(resp *kmsg.ElectLeadersResponse) {
		if resp.ErrorCode != 0 || len(resp.Topics) > 0 {
			return
		}
		if body.ElectionType != preferredElection {
			resp.ErrorCode = kerr.InvalidRequest.Code
			return
		}
		asked := body.Topics
		if asked == nil {
			asked = c.misledTopics()
			c.recallDeputies()
		}
		for _, rt := range asked {
			result := kmsg.ElectLeadersResponseTopic{Topic: rt.Topic}
			t := c.syncTopic(rt.Topic)
			for _, index := range rt.Partitions {
				result.Partitions = append(result.Partitions, kmsg.ElectLeadersResponseTopicPartition{
					Partition: index,
					ErrorCode: c.electPreferred(t.partition(index)),
				})
			}
			resp.Topics = append(resp.Topics, result)
		}
	})
}

// misledTopics lists the partitions that their preferred replica does not lead.
func (c *Cluster) misledTopics() []kmsg.ElectLeadersRequestTopic {
	var topics []kmsg.ElectLeadersRequestTopic
	for _, t := range c.topics {
		misled := kmsg.ElectLeadersRequestTopic{Topic: t.name}
		for _, p := range t.partitions {
			if p.leader != p.replicas[0] {
				misled.Partitions = append(misled.Partitions, p.index)
			}
		}
		if misled.Partitions != nil {
			topics = append(topics, misled)
		}
	}
	return topics
}
