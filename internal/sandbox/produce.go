package sandbox

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	acksAll      = -1
	acksNone     = 0
	minISRConfig = "min.insync.replicas"
)

// produce passes the client's bytes on as they are, unless a partition has to
// be cut from them.
func (s *session) produce(req request, body *kmsg.ProduceRequest) (frame, error) {
	c := s.cluster
	var refused []kmsg.ProduceResponseTopic
	c.ifOpen(func() { refused = c.refuseWrites(s.broker, body) })
	if refused != nil {
		req = req.with(withoutRefused(body, refused))
	}

	defer c.logChanged.notify()
	if body.Acks == acksNone {
		return nil, s.produceUnanswered(req)
	}
	return amend(s, s.broker.id, req, func(resp *kmsg.ProduceResponse) {
		if len(resp.Brokers) > 0 && isFakeRack(resp.Brokers[0].Rack) {
			c.correctProduceHints(resp)
		}
		addRefusals(resp, refused)
	})
}

// produceUnanswered returns once the records are in the log, so that a fetch
// woken for them finds them. kfake answers a link's requests in order.
func (s *session) produceUnanswered(req request) error {
	l, err := s.link(s.broker.id)
	if err != nil {
		return err
	}
	if err := l.send(req.frame); err != nil {
		return err
	}
	_, err = ask[*kmsg.ApiVersionsResponse](l, &kmsg.ApiVersionsRequest{})
	return err
}

// refuseWrites returns answers for the partitions that kfake would wrongly accept.
func (c *Cluster) refuseWrites(b *broker, req *kmsg.ProduceRequest) []kmsg.ProduceResponseTopic {
	var refused []kmsg.ProduceResponseTopic
	for _, rt := range req.Topics {
		t := findTopic(c.topics, rt.Topic, rt.TopicID)
		answer := kmsg.ProduceResponseTopic{Topic: rt.Topic, TopicID: rt.TopicID}
		for _, rp := range rt.Partitions {
			if code := c.writeError(b, t.partition(rp.Partition), req.Acks); code != 0 {
				refusal := kmsg.NewProduceResponseTopicPartition()
				refusal.Partition, refusal.ErrorCode, refusal.BaseOffset = rp.Partition, code, -1
				answer.Partitions = append(answer.Partitions, refusal)
			}
		}
		if answer.Partitions != nil {
			refused = append(refused, answer)
		}
	}
	return refused
}

func (c *Cluster) writeError(b *broker, p *partition, acks int16) int16 {
	switch {
	case p == nil:
		return 0
	case p.leader == nobody:
		return kerr.NotLeaderForPartition.Code
	// A full ISR is always enough: Kafka caps the minimum at the replica count.
	case p.leader == b.id && acks == acksAll && len(p.isr) < len(without(p.replicas, p.adding())) && len(p.isr) < c.minISR(p.topic):
		return kerr.NotEnoughReplicas.Code
	default:
		return 0
	}
}

func (c *Cluster) minISR(topic string) int {
	if info := c.backend.fake.TopicInfo(topic); info != nil {
		if n, err := strconv.Atoi(text(info.Configs[minISRConfig])); err == nil {
			return n
		}
	}
	return c.defaultMinISR
}

// readDefaultMinISR keeps the value it had if kfake does not give one.
func (c *Cluster) readDefaultMinISR() {
	resp, err := askController[*kmsg.DescribeConfigsResponse](c, &kmsg.DescribeConfigsRequest{
		Resources: []kmsg.DescribeConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeBroker,
			ResourceName: strconv.Itoa(int(c.backend.controller())),
			ConfigNames:  []string{minISRConfig},
		}},
	})
	if err != nil || len(resp.Resources) == 0 || len(resp.Resources[0].Configs) == 0 {
		return
	}
	if n, err := strconv.Atoi(text(resp.Resources[0].Configs[0].Value)); err == nil {
		c.ifOpen(func() { c.defaultMinISR = n })
	}
}

func indexOfTopic(topics []kmsg.ProduceResponseTopic, name string, id topicID) int {
	return slices.IndexFunc(topics, func(t kmsg.ProduceResponseTopic) bool { return t.Topic == name && t.TopicID == id })
}

func withoutRefused(req *kmsg.ProduceRequest, refused []kmsg.ProduceResponseTopic) *kmsg.ProduceRequest {
	rest := *req
	rest.Topics = nil
	for _, rt := range req.Topics {
		if i := indexOfTopic(refused, rt.Topic, rt.TopicID); i >= 0 {
			rt.Partitions = keep(rt.Partitions, func(rp kmsg.ProduceRequestTopicPartition) bool {
				return !slices.ContainsFunc(refused[i].Partitions, func(r kmsg.ProduceResponseTopicPartition) bool {
					return r.Partition == rp.Partition
				})
			})
		}
		if len(rt.Partitions) > 0 {
			rest.Topics = append(rest.Topics, rt)
		}
	}
	return &rest
}

func addRefusals(resp *kmsg.ProduceResponse, refused []kmsg.ProduceResponseTopic) {
	for _, rt := range refused {
		if i := indexOfTopic(resp.Topics, rt.Topic, rt.TopicID); i >= 0 {
			resp.Topics[i].Partitions = append(resp.Topics[i].Partitions, rt.Partitions...)
		} else {
			resp.Topics = append(resp.Topics, rt)
		}
	}
}

func (c *Cluster) correctProduceHints(resp *kmsg.ProduceResponse) {
	var hints leaderHints
	for _, rt := range resp.Topics {
		t := findTopic(c.topics, rt.Topic, rt.TopicID)
		for i := range rt.Partitions {
			if hint := &rt.Partitions[i].CurrentLeader; hint.LeaderID != nobody {
				hint.LeaderID, hint.LeaderEpoch = hints.to(c, t.partition(rt.Partitions[i].Partition))
			}
		}
	}
	resp.Brokers = nil
	for _, b := range hints {
		resp.Brokers = append(resp.Brokers, kmsg.ProduceResponseBroker{NodeID: b.id, Host: b.host, Port: b.port, Rack: b.rack})
	}
}
