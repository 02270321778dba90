package main

import (
	"context"
	"fmt"
	"time"

	"ksteady/test/chaos/rig"
)

// partitions gives each of three brokers two to lead, so a partition's new
// leader is one that the tool is already writing to, or waiting on.
const partitions = 6

// fault is a change that makes a tool's metadata stale.
type fault struct {
	name string
	// spread is the span in which the fault comes at a random moment. It
	// covers the period of the timers that recovery may depend on.
	spread time.Duration
	// aim sets where a subject is watched, before its tool starts.
	aim    func(ctx context.Context, t *trial, s *subject) error
	inject func(ctx context.Context, t *trial) error
	// mend, where set, makes the cluster whole again.
	mend func(t *trial) error
}

var faults = []fault{{
	name: "Leader moves", spread: time.Second, aim: aimAtHandover,
	inject: func(ctx context.Context, t *trial) error { return t.bed.ElectPreferred(ctx) },
}, {
	name: "Leader crashes", spread: time.Second, aim: aimAtVictim,
	inject: func(_ context.Context, t *trial) error { return t.bed.Kill(t.victim) },
	mend:   func(t *trial) error { return t.bed.Restart(t.victim) },
}, {
	name: "Leader freezes", spread: time.Second, aim: aimAtVictim,
	inject: func(_ context.Context, t *trial) error { return t.bed.Freeze(t.victim) },
	mend:   func(t *trial) error { return t.bed.Thaw(t.victim) },
}, {
	name: "Partitions added", spread: 5 * time.Second, aim: aimAtNewPartition,
	inject: func(ctx context.Context, t *trial) error { return t.bed.Grow(ctx, partitions+1, t.topics()...) },
}}

// aimAtVictim watches a partition that the victim leads.
func aimAtVictim(_ context.Context, t *trial, s *subject) error {
	if s.partition, s.heirs = s.layout.LedBy(t.victim), t.bed.Others(t.victim); s.partition < 0 {
		return fmt.Errorf("broker %d leads no partition of %s", t.victim, s.topic)
	}
	return nil
}

// aimAtHandover also makes another broker the partition's preferred leader, so
// that an election moves it.
func aimAtHandover(ctx context.Context, t *trial, s *subject) error {
	if err := aimAtVictim(ctx, t, s); err != nil {
		return err
	}
	if err := t.bed.Reassign(ctx, s.topic, s.partition, append(t.bed.Others(t.victim), t.victim)); err != nil {
		return err
	}
	_, err := t.bed.Await(ctx, t.bed.IDs(), s.topic, "keep its leader", func(l rig.Layout) bool { return l[s.partition].Leader == t.victim })
	return err
}

func aimAtNewPartition(_ context.Context, t *trial, s *subject) error {
	s.partition, s.heirs = partitions, t.bed.IDs()
	return nil
}
