package sandbox

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// view is the cluster as a broker describes it. Every response that describes
// the cluster is built from one, so that they agree.
type view struct {
	brokers    []listing // brokers[i] has ID i+1
	controller int32
	topics     map[string]*topic
}

type listing struct {
	id     int32
	host   string
	port   int32
	rack   *string
	fenced bool
}

func (b *broker) listing() listing {
	return listing{id: b.id, host: b.host, port: b.port, rack: &b.rack, fenced: b.standing == fenced}
}

// currentView shares the cluster's topics, so it is valid only under the lock.
func (c *Cluster) currentView() *view {
	v := &view{controller: c.controller(), topics: c.topics}
	for _, b := range c.brokers {
		v.brokers = append(v.brokers, b.listing())
	}
	return v
}

func (c *Cluster) viewOf(b *broker) *view {
	if b.held != nil {
		return b.held
	}
	return c.currentView()
}

// clone returns a view that later changes to the cluster do not reach.
func (v *view) clone() *view {
	topics := make(map[string]*topic, len(v.topics))
	for name, t := range v.topics {
		partitions := slices.Clone(t.partitions)
		for i, p := range partitions {
			partitions[i] = new(*p)
		}
		topics[name] = &topic{name: name, id: t.id, partitions: partitions}
	}
	return &view{brokers: v.brokers, controller: v.controller, topics: topics}
}

func (v *view) offline(p *partition) []int32 {
	return keep(p.replicas, func(id int32) bool { return v.brokers[id-1].fenced })
}

func (p *partition) errorCode() int16 {
	if p.leader == nobody {
		return kerr.LeaderNotAvailable.Code
	}
	return 0
}

// leaderHints collects the brokers that a produce or fetch response points to (KIP-951).
type leaderHints []listing

// to returns the leader and epoch to give for p, which may be nil, and notes
// that leader's address.
func (h *leaderHints) to(c *Cluster, p *partition) (leader, epoch int32) {
	if p == nil || p.leader == nobody {
		return nobody, -1
	}
	if !slices.ContainsFunc(*h, func(l listing) bool { return l.id == p.leader }) {
		*h = append(*h, c.broker(p.leader).listing())
	}
	return p.leader, p.epoch
}
