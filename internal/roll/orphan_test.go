//go:build unix

package roll

import (
	"testing"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/sandbox"
)

func TestACommandThatWasCutShortNeedsAWaiver(t *testing.T) {
	const endless = "echo begun; exec sleep 600"
	for name, c := range map[string]struct {
		line, failure string
		timeout       time.Duration
		resume        bool
	}{
		"a signal":                 {line: endless, failure: "interrupted", resume: true},
		"a timeout":                {line: endless, failure: "did not end within", timeout: time.Second, resume: true},
		"ssh loses its connection": {line: "exit 255", failure: "exit status 255"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, sandbox.Options{})
			stop, command := r.opts.Stop, Command("stop", c.line)
			r.opts.IDs, r.opts.Stop.Run = []int32{1}, func(call Call) error {
				call.Timeout = c.timeout
				return command.Run(call)
			}
			r.on = func(e event.Event) {
				if e.Kind == event.RollOutput && c.timeout == 0 {
					r.interrupt()
				}
			}
			_ = r.expect("", c.failure)
			r.opts.Stop = stop
			for _, r.opts.Resume = range []bool{false, true} {
				_ = r.expect("", "had its command cut short")
			}
			r.opts.Resume, r.opts.Waived = c.resume, []health.CheckName{health.CheckOrphan}
			r.interruptAt(event.RollStepped, "rejoining")
			_ = r.expect("stop1 start1", "interrupted")

			// The waiver is needed only once.
			r.opts.Resume, r.opts.Waived = true, nil
			if err := r.roll(); err != nil {
				t.Error(err)
			}
		})
	}
}
