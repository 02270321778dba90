package main

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"ksteady/test/chaos/rig"
)

const (
	// never is the delay of a tool that did not recover within the wait.
	never time.Duration = math.MaxInt64
	// settle lets what a tool does as it starts, or as it recovers, die down.
	settle = time.Second
)

// sample is what one trial found of one subject.
type sample struct {
	// outage is the cluster's share of the stall, and delay the tool's.
	outage, delay time.Duration
	// peakMetadata is counted on the sandbox only.
	peakMetadata int
}

// trial is one fault, and the tools that run through it.
type trial struct {
	bed      testbed
	fault    fault
	subjects []*subject
	wait     time.Duration
	victim   int32
}

func (t *trial) topics() (names []string) {
	for _, s := range t.subjects {
		names = append(names, s.topic)
	}
	return names
}

// run returns a sample for each subject, and leaves the cluster as it found it.
func (t *trial) run(ctx context.Context) ([]sample, error) {
	ids := t.bed.IDs()
	t.victim = ids[rand.N(len(ids))]
	samples, err := t.measure(ctx)
	if err != nil {
		return nil, err
	}
	if t.fault.mend != nil {
		if err := t.fault.mend(t); err != nil {
			return nil, err
		}
	}
	for _, topic := range t.topics() {
		if _, err := t.bed.AwaitInSync(ctx, topic); err != nil {
			return nil, err
		}
	}
	return samples, t.bed.DeleteTopics(ctx, t.topics()...)
}

func (t *trial) measure(ctx context.Context) ([]sample, error) {
	for _, s := range t.subjects {
		defer s.close()
		if err := t.prepare(ctx, s); err != nil {
			return nil, err
		}
	}
	if err := rig.Pause(ctx, settle+rand.N(t.fault.spread)); err != nil {
		return nil, err
	}
	if t.bed.sandbox == nil {
		return t.strike(ctx)
	}
	peak := countMetadata(t.bed.sandbox)
	samples, err := t.strike(ctx)
	if err == nil {
		err = rig.Pause(ctx, settle)
	}
	most := peak()
	for i := range samples {
		samples[i].peakMetadata = most
	}
	return samples, err
}

func (t *trial) prepare(ctx context.Context, s *subject) (err error) {
	if s.layout, err = t.bed.CreateTopic(ctx, s.topic, partitions); err != nil {
		return err
	}
	if err := t.fault.aim(ctx, t, s); err != nil {
		return err
	}
	return s.start(ctx, t.bed)
}

// strike injects the fault, with every subject already being watched.
func (t *trial) strike(ctx context.Context) ([]sample, error) {
	samples := make([]sample, len(t.subjects))
	group, ctx := errgroup.WithContext(ctx)
	struck := time.Now()
	for i, s := range t.subjects {
		group.Go(func() error {
			served, err := s.awaitService(ctx)
			if err != nil {
				return err
			}
			samples[i].outage = served.at.Sub(struck)
			samples[i].delay, err = s.awaitRecovery(ctx, served, t.wait)
			return err
		})
	}
	group.Go(func() error { return t.fault.inject(ctx, t) })
	return samples, group.Wait()
}
