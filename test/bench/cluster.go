package main

import (
	"context"

	"ksteady/internal/sandbox"
	"ksteady/test/chaos/rig"
	"ksteady/test/kafka"
)

// testbed is a running cluster of either kind.
type testbed struct {
	*rig.Rig
	// One of these is nil.
	sandbox *sandbox.Cluster
	kafka   *kafka.Cluster
}

func startSandbox(opts sandbox.Options) (testbed, error) {
	cluster, err := sandbox.Start(opts)
	if err != nil {
		return testbed{}, err
	}
	r, err := rig.New(cluster)
	return testbed{Rig: r, sandbox: cluster}, err
}

func startKafka(ctx context.Context, opts kafka.Options) (testbed, error) {
	cluster, err := kafka.Start(ctx, opts)
	if err != nil {
		return testbed{}, err
	}
	r, err := rig.New(cluster)
	return testbed{Rig: r, kafka: cluster}, err
}
