package stats

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"ksteady/internal/topology"
)

// sizes describes the sizes of values.
type sizes struct {
	// quantiles is right to a hundredth, and exact for small sizes.
	quantiles *hdrhistogram.Histogram
	// classes counts the sizes by how many bits they have.
	classes  [33]int64
	min, max int64
}

func (s *sizes) add(size int) {
	n := int64(size)
	if s.quantiles == nil {
		s.quantiles, s.min = hdrhistogram.New(1, math.MaxInt32, 2), n
	}
	_ = s.quantiles.RecordValue(n) // Kafka's lengths are in its range
	s.classes[bits.Len32(uint32(size))]++
	s.min, s.max = min(s.min, n), max(s.max, n)
}

func (s *sizes) describe(stats *topology.TopicStats) {
	if s.quantiles == nil {
		return
	}
	exact := true
	at := func(percent float64) int64 {
		size := s.quantiles.ValueAtPercentile(percent) // the highest that it could be
		exact = exact && (s.min == s.max || size == 0 || !s.quantiles.ValuesAreEquivalent(size-1, size))
		return min(size, s.max)
	}
	stats.ValueSize = &topology.Sizes{Min: s.min, P50: at(50), P99: at(99), Max: s.max}
	for class := bits.Len64(uint64(s.min)); class <= bits.Len64(uint64(s.max)); class++ {
		stats.ValueSize.Histogram = append(stats.ValueSize.Histogram, topology.SizeClass{From: 1 << class >> 1, To: 1<<class - 1, Count: s.classes[class]})
	}
	if !exact {
		stats.Estimated = append(stats.Estimated, topology.ValueSize)
	}
}

const maxSteps = 60

// Each of roundSteps divides the next, so that counts can be joined. Longer steps double.
var roundSteps = []time.Duration{
	10 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond, time.Second, 5 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
}

// timeline counts timestamps in the shortest steps of which maxSteps cover them.
type timeline struct {
	topology.Timeline
	// last is the step of the last record, which is mostly that of the next.
	last int
}

// add passes over a record that has no time.
func (t *timeline) add(millis int64) {
	if millis < 0 {
		return
	}
	if t.Counts == nil {
		t.Timeline = topology.Timeline{Oldest: millis, Newest: millis, Start: millis, Step: 1, Counts: []int64{0}}
	}
	t.Oldest, t.Newest = min(t.Oldest, millis), max(t.Newest, millis)
	if since := millis - t.Start - int64(t.last)*t.Step; since < 0 || since >= t.Step {
		if millis < t.Start || (millis-t.Start)/t.Step >= int64(len(t.Counts)) {
			t.widen()
		}
		t.last = int((millis - t.Start) / t.Step)
	}
	t.Counts[t.last]++
}

func (t *timeline) widen() {
	step := t.Step
	for t.Newest/step-t.Oldest/step >= maxSteps {
		if i := slices.IndexFunc(roundSteps, func(d time.Duration) bool { return d.Milliseconds() > step }); i >= 0 {
			step = roundSteps[i].Milliseconds()
		} else {
			step *= 2
		}
	}
	start, counts := t.Oldest/step*step, make([]int64, t.Newest/step-t.Oldest/step+1)
	for i, n := range t.Counts {
		counts[(t.Start+int64(i)*t.Step-start)/step] += n
	}
	t.Start, t.Step, t.Counts = start, step, counts
}

func (t *timeline) result() *topology.Timeline {
	if t.Counts == nil {
		return nil
	}
	return &t.Timeline
}
