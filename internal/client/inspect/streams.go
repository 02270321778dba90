package inspect

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/topology"
)

// describeStreams finds the coordinators itself, since kgo would send this request to any broker.
func (a *Admin) describeStreams(ctx context.Context, names []string, into described) error {
	found, failure := sharded[*kmsg.FindCoordinatorResponse](ctx, a, &kmsg.FindCoordinatorRequest{CoordinatorKeys: names})
	byCoordinator := make(map[string][]string)
	for _, answer := range found {
		for _, c := range answer.Coordinators {
			if c.ErrorCode != 0 {
				into.add(topology.Group{Name: c.Key}, c.ErrorCode)
				continue
			}
			addr := topology.Broker{Host: c.Host, Port: c.Port}.Addr()
			byCoordinator[addr] = append(byCoordinator[addr], c.Key)
		}
	}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for addr, names := range byCoordinator {
		asking.Go(func() {
			answer, err := (&kmsg.StreamsGroupDescribeRequest{Groups: names}).RequestWith(ctx, a.cluster.SlowBroker(addr))
			mu.Lock()
			defer mu.Unlock()
			if failure = cmp.Or(failure, err); err == nil {
				for _, g := range answer.Groups {
					into.add(streamsGroup(g), g.ErrorCode)
				}
			}
		})
	}
	asking.Wait()
	return failure
}

// streamsGroup gives each member the partitions of its active tasks. A task reads one
// partition of each source of its subtopology.
func streamsGroup(g kmsg.StreamsGroupDescribeResponseGroup) topology.Group {
	sources := make(map[string][]string)
	if g.Topology != nil {
		for _, sub := range g.Topology.Subtopologies {
			sources[sub.SubtopologyID] = slices.Clone(sub.SourceTopics)
			for _, t := range sub.RepartitionSourceTopics {
				sources[sub.SubtopologyID] = append(sources[sub.SubtopologyID], t.Topic)
			}
		}
	}
	group := topology.Group{Name: g.Group, Type: topology.StreamsGroup, State: g.State, Epoch: g.Epoch}
	for _, m := range g.Members {
		assigned := make(map[string][]int32)
		for _, tasks := range m.Assignment.ActiveTasks {
			for _, topic := range sources[tasks.SubtopologyID] {
				assigned[topic] = append(assigned[topic], tasks.Partitions...)
			}
		}
		group.Members = append(group.Members, newMember(m.MemberID, m.InstanceID, m.ClientID, m.ClientHost, assigned))
	}
	return group
}
