// Package probe writes canary records to a topic and reads them back, to
// measure what any client of the cluster would feel.
package probe

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/record"
)

// canaryEvery is how often each partition gets a canary.
const canaryEvery = 250 * time.Millisecond

// Probe is a producer and a consumer on a connection of their own.
type Probe struct {
	cluster  *client.Cluster
	topic    string
	canaries *canaries
	producer *produce.Producer
	consumer *consume.Consumer
}

// Connect checks that the topic can be written to and read. The events of the
// producer and the consumer go to cfg.Events. A probe never gives up.
func Connect(ctx context.Context, cfg client.Config, topic string) (*Probe, error) {
	cfg.MaxAge, cfg.RetryTimeout = 5*time.Second, 0
	cluster, err := client.Connect(ctx, cfg, metadata.Scope{Topics: []string{topic}})
	if err != nil {
		return nil, err
	}
	p := &Probe{cluster: cluster, topic: topic, canaries: newCanaries(topic)}
	p.consumer, err = consume.New(ctx, cluster, consume.Options{Topics: []string{topic}, Start: consume.Position{Kind: consume.AtEnd}, Uncommitted: true})
	if err == nil {
		p.producer, err = produce.New(ctx, cluster, produce.Options{Topic: topic, Unordered: true, OutlastLoss: true})
	}
	if err != nil {
		cluster.Close()
		return nil, fmt.Errorf("cannot probe: %w", err)
	}
	return p, nil
}

// Run probes until ctx ends, and then closes the connection.
func (p *Probe) Run(ctx context.Context) {
	defer p.cluster.Close()
	ended := func(err error) {
		if err != nil && ctx.Err() == nil {
			p.cluster.Publish(event.Event{Kind: event.Warning, Cause: event.ProbeStopped, Err: err})
		}
	}
	signals := client.Signals{Stop: ctx, Abort: ctx}
	var halves sync.WaitGroup
	halves.Go(func() { ended(p.write(signals)) })
	halves.Go(func() {
		ended(p.consumer.Run(signals, consume.Each(func(r *record.Record) error {
			p.canaries.read(r, time.Now())
			return nil
		})))
	})
	halves.Wait()
}

// Figures returns what the canaries have shown up to now.
func (p *Probe) Figures() *event.Probe { return p.canaries.figures() }

// write sends each canary as a batch of its own, so that each settles alone.
func (p *Probe) write(signals client.Signals) error {
	run, err := p.producer.Start(signals, func(batch record.Batch) error {
		e := &batch.Entries[0]
		p.canaries.written(&e.Record, e.Outcome == record.Delivered, time.Now())
		return nil
	})
	if err != nil {
		return err
	}
	for tick := time.Tick(canaryEvery); ; {
		select {
		case <-run.Stopping().Done():
			return run.Finish(nil)
		case <-tick:
			for canary := range slices.Chunk(p.canaries.round(p.cluster.Snapshot().Topic(p.topic), time.Now()), 1) {
				run.Write(record.Batch{Entries: canary})
			}
		}
	}
}
