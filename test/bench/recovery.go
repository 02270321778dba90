package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"ksteady/internal/sandbox"
	"ksteady/test/kafka"
	"ksteady/test/proxy"
)

// recoveryBench measures the time from the cluster being able to serve a
// partition again until a tool writes to it, or prints from it.
type recoveryBench struct {
	options
	election, wait time.Duration
	line           proxy.Line
	faults         []fault
	tools          []tool

	topics  int
	samples map[cell][]sample
}

// cell is what one figure of the table is about.
type cell struct {
	fault, tool string
	role        role
}

func recovery(ctx context.Context, args []string) error {
	b := &recoveryBench{faults: faults, samples: make(map[cell][]sample)}
	flags := flag.NewFlagSet("recovery", flag.ExitOnError)
	flags.DurationVar(&b.election, "election", time.Second, "the sandbox's election delay; each trial adds up to a quarter")
	flags.DurationVar(&b.wait, "wait", 10*time.Second, "how long a tool is given to recover")
	flags.DurationVar(&b.line.RoundTrip, "rtt", 0, "the round trip between the tools and the cluster")
	flags.Func("fault", "measure only the faults with `WORD` in their name", b.selectFaults)
	if err := b.parse(flags, args); err != nil {
		return err
	}
	dir, tools, err := prepare(ctx, b.options)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b.tools = tools

	measure := b.onSandbox
	if !b.sandbox {
		bed, err := startKafka(ctx, kafka.Options{})
		if err != nil {
			return err
		}
		defer bed.Close()
		b.tools = append(b.tools, javaTool(ctx, bed.kafka))
		// A fault costs many seconds here, so the subjects share it.
		measure = func(ctx context.Context, f fault) error { return b.record(ctx, bed, f, b.subjects()) }
	}
	for _, f := range b.faults {
		for range b.trials {
			if err := measure(ctx, f); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
		}
	}
	fmt.Print(b.report())
	return nil
}

func (b *recoveryBench) selectFaults(word string) error {
	b.faults = slices.DeleteFunc(slices.Clone(faults), func(f fault) bool {
		return !strings.Contains(strings.ToLower(f.name), strings.ToLower(word))
	})
	if len(b.faults) == 0 {
		return fmt.Errorf("no fault is named after %q", word)
	}
	return nil
}

// subjects returns every tool in every role, each with a new topic.
func (b *recoveryBench) subjects() (all []*subject) {
	for _, t := range b.tools {
		for _, r := range roles {
			b.topics++
			all = append(all, &subject{tool: t, role: r, line: b.line, topic: fmt.Sprintf("recovery-%d", b.topics)})
		}
	}
	return all
}

// onSandbox gives each subject a cluster to itself, so that every request there
// is its own.
func (b *recoveryBench) onSandbox(ctx context.Context, f fault) error {
	for _, s := range b.subjects() {
		// A fixed delay would always meet a tool's retries in the same phase.
		bed, err := startSandbox(sandbox.Options{ElectionDelay: b.election + rand.N(max(b.election/4, 1))})
		if err != nil {
			return err
		}
		err = b.record(ctx, bed, f, []*subject{s})
		if bed.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (b *recoveryBench) record(ctx context.Context, bed testbed, f fault, subjects []*subject) error {
	t := &trial{bed: bed, fault: f, subjects: subjects, wait: b.wait}
	samples, err := t.run(ctx)
	for i, sample := range samples {
		key := cell{f.name, subjects[i].tool.name, subjects[i].role}
		b.samples[key] = append(b.samples[key], sample)
		log.Printf("%s: %s %s: %s ms, after an outage of %s ms", key.fault, key.tool, key.role, b.format(sample.delay), b.format(sample.outage))
	}
	return err
}
