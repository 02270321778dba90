package main

import (
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/sandbox"
	"ksteady/test/chaos/rig"
)

// countMetadata watches the Metadata requests that brokers read from a tool,
// which leaves out any sent to a frozen one. The function that it returns stops
// watching, and gives the most in any one second.
func countMetadata(cluster *sandbox.Cluster) (peak func() int) {
	var mu sync.Mutex
	var times []time.Time
	stop := cluster.Observe(func(_ int32, req kmsg.Request) {
		if metadata, ok := req.(*kmsg.MetadataRequest); ok && !rig.Sent(metadata) {
			mu.Lock()
			defer mu.Unlock()
			times = append(times, time.Now())
		}
	})
	return func() int {
		stop()
		mu.Lock()
		defer mu.Unlock()
		return busiestSecond(times)
	}
}

// busiestSecond counts the most of the ordered times that lie within a second.
func busiestSecond(times []time.Time) (most int) {
	for i, from := range times {
		within, _ := slices.BinarySearchFunc(times[i:], from.Add(time.Second), time.Time.Compare)
		most = max(most, within)
	}
	return most
}
