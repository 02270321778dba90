package probe

import (
	"maps"
	"slices"
	"time"

	"ksteady/internal/event"
)

// histogram counts times rounded up to three figures, so a night's worth takes a
// few thousand entries at most.
type histogram struct {
	counts       map[time.Duration]uint64
	sum, longest time.Duration
}

func (h *histogram) add(d time.Duration) {
	if h.counts == nil {
		h.counts = make(map[time.Duration]uint64)
	}
	unit := time.Microsecond
	for d > 1000*unit {
		unit *= 10
	}
	h.counts[(d+unit-1)/unit*unit]++
	h.sum, h.longest = h.sum+d, max(h.longest, d)
}

func (h *histogram) latency() (l event.Latency) {
	for _, d := range slices.Sorted(maps.Keys(h.counts)) {
		l.Count += h.counts[d]
		l.Histogram = append(l.Histogram, event.Bucket{AtMost: d, Count: l.Count})
	}
	millis := func(d time.Duration) float64 { return float64(min(d, h.longest).Microseconds()) / 1000 }
	percentile := func(p uint64) float64 {
		for _, b := range l.Histogram {
			if b.Count*100 >= l.Count*p {
				return millis(b.AtMost)
			}
		}
		return 0
	}
	l.P50, l.P99, l.Max, l.Sum = percentile(50), percentile(99), millis(h.longest), h.sum
	return l
}
