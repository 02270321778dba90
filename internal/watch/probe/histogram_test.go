package probe

import (
	"testing"
	"time"
)

func TestPercentilesAreOfTheWholeRun(t *testing.T) {
	var h histogram
	for i := range 100_000 {
		if d := 1234 * time.Microsecond; i < 2000 {
			h.add(d + 4*time.Second)
		} else {
			h.add(d)
		}
	}
	if l := h.latency(); l.P50 != 1.24 || l.P99 != 4001.234 || l.Count != 100_000 || len(l.Histogram) != 2 {
		t.Errorf("%+v", l)
	}
}
