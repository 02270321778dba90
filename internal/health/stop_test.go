package health

import (
	"fmt"
	"slices"
	"testing"

	"ksteady/internal/topology"
)

// Kafka elects an eligible leader replica only once the ISR is empty, so no yes
// can depend on one.
func TestNoWaiverLetsTheISREmpty(t *testing.T) {
	subset := func(of []int32, mask int) (some []int32) {
		for i, id := range of {
			if mask>>i&1 == 1 {
				some = append(some, id)
			}
		}
		return some
	}
	opened := 0
	for _, replicas := range [][]int32{ids(1, 2), ids(1, 2, 3), ids(1, 2, 3, 4)} {
		sets := 1 << len(replicas)
		for n := range 4 * sets * sets {
			minISR, isr, stopping := 1+n%4, subset(replicas, n/4%sets), subset(replicas, n/4/sets)
			if len(stopping) == 0 {
				continue
			}
			s := newScene()
			s.Snapshot.Topics = nil
			s.topic("t", minISR, replicas...).ISR = isr
			if newGate(t, fmt.Sprint("safe-to-stop=", topology.IDs(stopping)), WatchWaivers...).Judge(s.evidence()).Result != Yes {
				continue
			}
			if opened++; len(topology.Without(isr, stopping)) == 0 {
				t.Errorf("%v may stop, with replicas %v, ISR %v and a minimum of %d", stopping, replicas, isr, minISR)
			}
		}
	}
	if opened == 0 {
		t.Error("the gate never opened")
	}
}

func TestEveryWaiverNamesItsRisk(t *testing.T) {
	for _, name := range slices.Concat(WatchWaivers, RollWaivers) {
		if name.Risk() == "" {
			t.Errorf("%s names none", name)
		}
	}
}
