package health

import (
	"fmt"

	"ksteady/internal/event"
)

// LostCanaries returns the obstacle of a probe that has lost a record. p may be nil.
func LostCanaries(p *event.Probe) []Check {
	if p == nil || p.Lost == 0 {
		return nil
	}
	return []Check{{Name: CheckProbe, Result: No, Final: true, Detail: fmt.Sprintf("the probe has lost %d of its canaries", p.Lost)}}
}
