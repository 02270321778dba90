package sandbox

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// reassignment is a partition's move between two replica sets. Until it ends
// the partition has the replicas of both.
type reassignment struct {
	from, to    []int32
	copied      bool // CatchUp has passed
	cancelTimer func()
}

func (m *reassignment) removing() []int32 { return without(m.from, m.to) }

// adding returns the replicas that a reassignment is bringing in.
func (p *partition) adding() []int32 {
	if p.move == nil {
		return nil
	}
	return without(p.move.to, p.move.from)
}

// stillCopying returns the new replicas that cannot be in the ISR yet.
func (p *partition) stillCopying() []int32 {
	if p.move == nil || p.move.copied {
		return nil
	}
	return p.adding()
}

// finishMove ends a reassignment once its new replicas are all in sync.
func (p *partition) finishMove() {
	m := p.move
	if m == nil || !m.copied || len(without(p.adding(), p.isr)) > 0 || len(among(m.to, p.isr)) == 0 {
		return
	}
	p.replicas, p.isr, p.move = m.to, among(m.to, p.isr), nil
}

func (p *partition) forgetMove() {
	if p.move != nil {
		p.move.cancelTimer()
		p.move = nil
	}
}

// reassign starts a move, or cancels one if to is nil, and returns the error code.
func (c *Cluster) reassign(p *partition, to []int32) int16 {
	switch {
	case p == nil:
		return kerr.UnknownTopicOrPartition.Code
	case to == nil && p.move == nil:
		return kerr.NoReassignmentInProgress.Code
	case to != nil && !c.validReplicas(to):
		return kerr.InvalidReplicaAssignment.Code
	}
	if p.move != nil {
		isr := among(p.isr, p.move.from)
		if len(isr) == 0 { // going back would need an unclean election
			return kerr.InvalidReplicaAssignment.Code
		}
		p.replicas, p.isr = p.move.from, isr
		p.forgetMove()
	}
	if to != nil {
		m := &reassignment{from: p.replicas, to: to}
		m.cancelTimer = c.after(c.opts.CatchUp, func() {
			m.copied = true
			c.settle(p)
		})
		p.replicas, p.move = slices.Concat(to, m.removing()), m
	}
	c.settle(p)
	return 0
}

func (s *session) alterAssignments(req request, body *kmsg.AlterPartitionAssignmentsRequest) (frame, error) {
	targets := make(map[partitionKey][]int32)
	for _, rt := range body.Topics {
		for _, rp := range rt.Partitions {
			targets[partitionKey{rt.Topic, rp.Partition}] = rp.Replicas
		}
	}
	return amend(s, s.broker.id, req, func(resp *kmsg.AlterPartitionAssignmentsResponse) {
		for _, rt := range resp.Topics {
			t := s.cluster.syncTopic(rt.Topic)
			for i := range rt.Partitions {
				// kfake accepts every move, and knows of none to cancel.
				if rp := &rt.Partitions[i]; rp.ErrorCode == 0 || rp.ErrorCode == kerr.NoReassignmentInProgress.Code {
					rp.ErrorCode = s.cluster.reassign(t.partition(rp.Partition), targets[partitionKey{rt.Topic, rp.Partition}])
				}
			}
		}
	})
}

func (s *session) listReassignments(req request, body *kmsg.ListPartitionReassignmentsRequest) (frame, error) {
	asked := func(p *partition) bool {
		return body.Topics == nil || slices.ContainsFunc(body.Topics, func(rt kmsg.ListPartitionReassignmentsRequestTopic) bool {
			return rt.Topic == p.topic && slices.Contains(rt.Partitions, p.index)
		})
	}
	return amend(s, s.broker.id, req, func(resp *kmsg.ListPartitionReassignmentsResponse) {
		if resp.ErrorCode != 0 || len(resp.Topics) > 0 {
			return
		}
		for _, t := range s.cluster.topics {
			moving := kmsg.ListPartitionReassignmentsResponseTopic{Topic: t.name}
			for _, p := range t.partitions {
				if p.move != nil && asked(p) {
					moving.Partitions = append(moving.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{
						Partition:        p.index,
						Replicas:         p.replicas,
						AddingReplicas:   p.adding(),
						RemovingReplicas: p.move.removing(),
					})
				}
			}
			if moving.Partitions != nil {
				resp.Topics = append(resp.Topics, moving)
			}
		}
	})
}
