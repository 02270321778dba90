package lag

import (
	"context"
	"math"
	"time"

	"ksteady/internal/client/inspect"
	"ksteady/internal/health"
)

const (
	// stepTimeout is how long a broker has for one step of a sample that is retried.
	stepTimeout = 5 * time.Second
	// samplesOver is how many samples a window has, unless they would be under minGap apart.
	samplesOver = 30
	minGap      = 200 * time.Millisecond
)

// Whole is Read, repeated while waiting may fill in what is missing. With an error it
// returns the last sample, which is empty where there was none.
func (r *Reader) Whole(ctx context.Context, names []string) (Sample, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return inspect.Ask(ctx, r.cluster, "read the lag", func(context.Context) (Sample, error) {
		sample := r.Read(ctx, names, stepTimeout) // its steps have their own timeouts
		return sample, sample.Trouble()
	})
}

// Over goes on from a first sample for a time, and returns a last one that has each
// partition's status. It tells passed how much of the time has.
func (r *Reader) Over(ctx context.Context, first Sample, names []string, window time.Duration, passed func(time.Duration)) (Sample, error) {
	tracker := health.LagTracker{Window: math.MaxInt64}
	observe := func(s Sample) {
		for i := range s.Groups {
			tracker.Observe(&s.Groups[i], s.At)
		}
	}
	observe(first)
	gap, sampled := max(window/samplesOver, minGap), first.At
	for pause := minGap; ; {
		left := window - time.Since(first.At)
		select {
		case <-ctx.Done():
			return Sample{}, context.Cause(ctx)
		case <-time.After(min(pause, left)):
		}
		began := time.Now()
		switch passed(began.Sub(first.At)); {
		case left <= pause:
			last, err := r.Whole(ctx, names)
			observe(last)
			return last, err
		case began.Sub(sampled) >= gap:
			observe(r.Read(ctx, names, stepTimeout))
			sampled = began
		default: // a member can come and go between two samples
			ctx, cancel := r.cluster.WithTimeout(ctx, stepTimeout)
			for _, g := range r.Describe(ctx, names) {
				tracker.ObserveMembers(&g, time.Now())
			}
			cancel()
			pause = min(max(minGap, 4*time.Since(began)), gap)
		}
	}
}
