package demo

import (
	"context"
	"fmt"
	"time"

	"ksteady/internal/sandbox"
)

// step is something done to the cluster, and how many beats to wait after it.
type step struct {
	title string
	do    func() error
	beats int
}

func script(c *sandbox.Cluster) []step {
	steps := []step{{"produce 2,000 records a second, and read them in a group", func() error { return nil }, 1}}
	steps = append(steps, rollingRestart(c)...)
	return append(steps,
		step{"crash broker 2; the cluster takes a moment to notice", func() error { return c.Kill(2) }, 3},
		step{"start broker 2 again", func() error { return c.Restart(2) }, 1},
		step{"add two partitions", func() error { return c.AddPartitions(Topic, partitions+2) }, 2},
	)
}

func rollingRestart(c *sandbox.Cluster) []step {
	var steps []step
	for _, id := range c.IDs() {
		steps = append(steps,
			step{fmt.Sprintf("restart broker %d", id), func() error { return c.Stop(id) }, 1},
			step{"", func() error { return c.Restart(id) }, 1},
		)
	}
	return append(steps, step{"return leaders to their preferred brokers", func() error { c.ElectPreferred(); return nil }, 1})
}

func play(ctx context.Context, steps []step, beat time.Duration, announce func(string)) error {
	for _, s := range steps {
		if s.title != "" {
			announce(s.title)
		}
		if err := s.do(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Duration(s.beats) * beat):
		}
	}
	return nil
}

// Roll restarts the brokers in turn until ctx ends.
func Roll(ctx context.Context, c *sandbox.Cluster, beat time.Duration, announce func(title string)) error {
	rest := step{do: func() error { return nil }, beats: 1}
	for {
		if err := play(ctx, append([]step{rest}, rollingRestart(c)...), beat, announce); err != nil {
			return err
		}
	}
}
