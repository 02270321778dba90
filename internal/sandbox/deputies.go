package sandbox

import "slices"

// kfake ties each group, each transactional ID and the controller's work to one
// node for good. When that node's broker fails, another broker becomes its
// deputy: clients are sent there, and the deputy passes their requests on to the
// node, where all the state still is.

// Coordinator returns the broker that coordinates a group or transactional ID,
// or -1 if no broker can.
func (c *Cluster) Coordinator(group string) int32 {
	id := nobody
	c.ifOpen(func() { id = c.broker(c.backend.fake.CoordinatorFor(group)).deputy })
	return id
}

func (c *Cluster) controller() int32 { return c.broker(c.backend.controller()).deputy }

func (c *Cluster) setDeputy(b *broker, deputy int32) {
	if b.id == c.backend.controller() && b.deputy != deputy {
		c.quorumEpoch++
	}
	b.deputy = deputy
}

func (c *Cluster) replaceFailedDeputies() {
	ids := c.IDs()
	for i, b := range c.brokers {
		if b.deputy != nobody && c.broker(b.deputy).standing == inSync {
			continue
		}
		candidates := append(c.inSyncOf(slices.Concat(ids[i:], ids[:i])), nobody)
		c.setDeputy(b, candidates[0])
	}
}

func (c *Cluster) recallDeputies() {
	for _, b := range c.brokers {
		if b.standing == inSync {
			c.setDeputy(b, b.id)
		}
	}
}

// nodeFor picks the node for work that kfake ties to home. A broker that does
// not hold that work picks a wrong node, and kfake words the refusal.
func (s *session) nodeFor(home int32) int32 {
	switch me := s.broker.id; {
	case s.cluster.broker(home).deputy == me:
		return home
	case home == me:
		return me%int32(len(s.cluster.brokers)) + 1
	default:
		return me
	}
}

func (s *session) controllerNode() int32 {
	node := s.broker.id
	s.cluster.ifOpen(func() { node = s.nodeFor(s.cluster.backend.controller()) })
	return node
}

func (s *session) coordinatorNode(key string) int32 {
	node := s.broker.id
	s.cluster.ifOpen(func() { node = s.nodeFor(s.cluster.backend.fake.CoordinatorFor(key)) })
	return node
}

// heldNodes returns the nodes whose work this broker does.
func (s *session) heldNodes() []int32 {
	c := s.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	return keep(c.IDs(), func(id int32) bool { return c.broker(id).deputy == s.broker.id })
}
