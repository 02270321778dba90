package main

import (
	"cmp"
	"slices"
)

// median returns the middle sample, and the greater of two. It takes no mean,
// since a sample may stand for a wait that was given up.
func median[T cmp.Ordered](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}
