package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// median returns the middle sample, and the greater of two. It takes no mean,
// since a sample may stand for a wait that was given up.
func median[T cmp.Ordered](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// withSpread gives the median of samples, and after it the least and the greatest where they differ.
func withSpread[T cmp.Ordered](samples []T, format func(T) string) string {
	middle, least, greatest := format(median(samples)), format(slices.Min(samples)), format(slices.Max(samples))
	if least == greatest {
		return middle
	}
	return fmt.Sprintf("%s (%s–%s)", middle, least, greatest)
}

func medians(samples []usage) usage {
	var cpu []time.Duration
	var peak []int64
	for _, u := range samples {
		cpu, peak = append(cpu, u.CPU), append(peak, u.Peak)
	}
	return usage{Wall: median(walls(samples)), CPU: median(cpu), Peak: median(peak)}
}

func walls(samples []usage) (all []time.Duration) {
	for _, u := range samples {
		all = append(all, u.Wall)
	}
	return all
}

func inMilliseconds(d time.Duration) string {
	return fmt.Sprint(d.Round(time.Millisecond).Milliseconds())
}

func milliseconds(d time.Duration) string { return inMilliseconds(d) + " ms" }

func mebibytes(bytes int64) string { return fmt.Sprintf("%d MiB", bytes>>20) }

func times(ratio float64) string { return fmt.Sprintf("%.2f", ratio) }
