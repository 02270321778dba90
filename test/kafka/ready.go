package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	readyTimeout = 2 * time.Minute
	probeTimeout = 2 * time.Second
	pollInterval = 100 * time.Millisecond
)

// awaitServing waits until the running brokers all list each other, and fails as soon as one of
// those just launched exits. Each is asked because each answers from its own cache.
func (c *Cluster) awaitServing(ctx context.Context, launched ...*broker) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		up := runningOf(c.brokers)
		for _, b := range launched {
			if st, proc := b.status(); st == down {
				return b.withLog(fmt.Errorf("broker %d ended while starting (%s)", b.id, proc.cmd.ProcessState))
			}
		}
		behind, reason := firstBehind(ctx, up)
		if behind == nil {
			return nil
		}
		if err := pause(ctx); err != nil {
			return behind.withLog(fmt.Errorf("%w: broker %d is not ready: %w", err, behind.id, reason))
		}
	}
}

// firstBehind returns the first of the brokers that does not list them all, and why.
func firstBehind(ctx context.Context, brokers []*broker) (*broker, error) {
	for _, b := range brokers {
		listed, err := listedBy(ctx, b.addrs[clientListener])
		if err != nil {
			return b, err
		}
		for _, peer := range brokers {
			if !slices.Contains(listed, peer.id) {
				return b, fmt.Errorf("it lists only %v", listed)
			}
		}
	}
	return nil, nil
}

// listedBy returns the IDs in the metadata of the broker at addr.
func listedBy(ctx context.Context, addr string) ([]int32, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.WithContext(ctx), kgo.DisableClientMetrics())
	if err != nil {
		return nil, err
	}
	defer client.Close()

	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for every topic
	resp, err := req.RequestWith(ctx, client.SeedBrokers()[0])
	if err != nil {
		return nil, err
	}
	var ids []int32
	for _, b := range resp.Brokers {
		ids = append(ids, b.NodeID)
	}
	return ids, nil
}

func runningOf(brokers []*broker) []*broker {
	return slices.DeleteFunc(slices.Clone(brokers), func(b *broker) bool { return !b.is(running) })
}

// pause waits out the time between two polls, unless ctx ends first.
func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}
