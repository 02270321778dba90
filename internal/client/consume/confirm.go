package consume

import (
	"context"
	"maps"
	"slices"
	"sync"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// measureFor is measure for a read that has come as far as some offsets. A broker that wakes from a pause
// still takes itself for the leader, so a log that ends before them counts only once the other brokers agree on who leads.
func (c *Consumer) measureFor(ctx context.Context, partitions []topology.TopicPartition, reached inspect.Offsets) (extent, error) {
	for {
		s := c.cluster.Snapshot()
		x, err := c.measure(ctx, partitions)
		short := slices.DeleteFunc(slices.Clone(partitions), func(tp topology.TopicPartition) bool { return reached[tp] <= x.highWatermark[tp] })
		if err != nil || len(short) == 0 {
			return x, err
		}
		scope := metadata.Scope{Topics: slices.Collect(maps.Keys(topology.ByTopic(short)))}
		stale, err := inspect.Ask(ctx, c.cluster, "confirm the leader of "+topology.Name(short), func(ctx context.Context) (bool, error) {
			views := c.askOthers(ctx, s, scope)
			switch now, err := c.cluster.Refresher().Next(ctx); {
			case err != nil:
				return false, err
			case len(views) == 0 && len(s.Brokers) > 1:
				return false, metadata.ErrNoAnswer
			case slices.ContainsFunc(views, now.Behind):
				c.cluster.Suspect()
				return false, fault.New(event.NoLeader, "the broker at %s has yet to learn of a new leader", now.Source)
			}
			return slices.ContainsFunc(views, s.Behind), nil
		})
		if err != nil || !stale {
			return x, err
		}
	}
}

// askOthers returns the views of those brokers that soon answer, besides the source of a snapshot.
func (c *Consumer) askOthers(ctx context.Context, s *metadata.Snapshot, scope metadata.Scope) []*metadata.Snapshot {
	ctx, cancel := c.cluster.WithTimeout(ctx, 2*client.StallAfter)
	defer cancel()
	var asking sync.WaitGroup
	views := make([]*metadata.Snapshot, len(s.Brokers))
	for i, b := range s.Brokers {
		if b.Addr() != s.Source {
			asking.Go(func() { views[i], _ = metadata.Ask(ctx, c.cluster.Broker(b.Addr()), scope, b.Addr()) }) // one that fails has none
		}
	}
	asking.Wait()
	return slices.DeleteFunc(views, func(view *metadata.Snapshot) bool { return view == nil })
}
