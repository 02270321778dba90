package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"ksteady/internal/client/fault"
	"ksteady/internal/client/wire"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

var (
	errNoLeader = fault.New(event.NoLeader, "no leader")
	errNoTopic  = fault.New(event.NoTopic, "the topic does not exist")
)

// PartitionFault returns what the snapshot and the connections show to be in the way
// of a partition, or nil.
func (c *Cluster) PartitionFault(s *metadata.Snapshot, tp topology.TopicPartition) error {
	p := s.Partition(tp)
	if p == nil {
		if why := s.Absent[tp.Topic]; why != nil && fault.Permanent(why) {
			return fault.Describe.OnTopic(tp.Topic).Explain(why)
		}
		return errNoTopic
	}
	leader, ok := s.Broker(p.Leader)
	if ok {
		return c.BrokerFault(leader)
	}
	if lost := c.Unreachable(); errors.Is(lost, metadata.ErrBehind) { // it may well have one by now
		return lost
	}
	return errNoLeader
}

// Unreachable returns why the last refresh reached no broker, or nil.
func (c *Cluster) Unreachable() error {
	if err := c.refresher.Latest().Err; err != nil {
		return fmt.Errorf("cannot reach the cluster: %w", err)
	}
	return nil
}

// probe returns nil if a broker of this cluster answers at addr.
func (c *Cluster) probe(ctx context.Context, addr string) error {
	ctx, cancel := c.WithTimeout(ctx, wire.LostAfter)
	defer cancel()
	s, err := metadata.Ask(ctx, c.Broker(addr), metadata.Scope{}, addr)
	if err != nil {
		return err
	}
	if known := c.Snapshot(); known != nil {
		return known.SameCluster(s)
	}
	return nil
}

// Health returns how a broker is answering.
func (c *Cluster) Health(b topology.Broker) wire.Health { return c.network.Health(b.Addr()) }

// BrokerFault returns why b answers nothing, or nil. A broker that is slow with
// one request and answers others has no fault.
func (c *Cluster) BrokerFault(b topology.Broker) error {
	err := c.Health(b).Fault
	if err == nil {
		return nil
	}
	return cmp.Or(c.Unreachable(), fmt.Errorf("broker %d at %s: %w", b.ID, b.Addr(), fault.Explain(err)))
}

// Probe finds out, for Health to tell, whether a broker that is not in use answers.
func (c *Cluster) Probe(b topology.Broker) { c.network.Probe(b.Addr()) }
