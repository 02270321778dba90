//go:build kafka

package rolling

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ksteady/internal/event"
	"ksteady/test/kafka"
	"ksteady/test/proc"
)

func says(t *testing.T, p *proc.Process, words string) {
	t.Helper()
	if !strings.Contains(p.Err.String(), words) {
		t.Errorf("%q is not in: %s", words, p.Err.String())
	}
}

func (r *rig) expectCalls(want ...string) {
	r.t.Helper()
	if got := r.takeCalls(); !slices.Equal(got, want) {
		r.t.Fatalf("the commands were %v, want %v", got, want)
	}
}

// wholeRoll checks that each node is restarted once, and the active controller last.
func (r *rig) wholeRoll(nodes int, args ...string) {
	r.t.Helper()
	p := r.roll(append(args, "--probe", "canary", "--restart", r.command("restart"))...)
	r.await(p, event.RollStepped, "restarting")
	says(r.t, r.roll().Expect(1), "locked by a roll by")
	r.finishes(p)
	calls, plan, summary := r.takeCalls(), lines(p, event.RollPlanned)[0], lines(p, event.Summary)[0]
	// An election on a busy machine can move the controller meanwhile.
	if len(slices.Compact(slices.Sorted(slices.Values(calls)))) != nodes || len(calls) != nodes || !slices.Contains(plan.Roll.Steps[len(plan.Roll.Steps)-1].IDs(), *plan.Controller) {
		r.t.Errorf("the commands were %v, of the plan %+v with controller %d", calls, plan.Roll, *plan.Controller)
	}
	if len(summary.Steps) != len(plan.Roll.Steps) || len(summary.Absences) != len(r.IDs()) || summary.Probe.Sent == 0 || summary.Probe.Lost > 0 {
		r.t.Errorf("the report is %+v, with the probe %+v", summary.Report, summary.Probe)
	}
	replay := proc.Run(r.t, proc.Ksteady(r.t, nil, "watch-metadata", "--replay", "-", "-J"), p.Out.String())
	if got := replay.Expect(0).Out.Lines(); !slices.Equal(got, p.Out.Lines()) {
		r.t.Errorf("the replay differs, and ends with %s", got[len(got)-1])
	}
}

// The parts share a cluster, and the last leaves it without a quorum.
func TestCombinedNodes(t *testing.T) {
	r := newRig(t, kafka.Options{})
	r.wholeRoll(3)
	says(t, r.roll("1", "--restart", "true", "--timeout", "6s").Expect(1), "did not go away")
	r.blockedRoll()
	r.killInEachPhase()
	r.failedPatchAndSecondFault()
	r.pause("2", event.BrokerLeft, "")
	r.conclude()
	r.outage()
}

func TestDedicatedControllers(t *testing.T) {
	r := newRig(t, kafka.Options{Brokers: 4, Controllers: 3})
	// Brokers 1 and 4 share a rack.
	r.wholeRoll(7, "--by-rack")
	plan := lines(r.roll("--dry-run", "--by-rack").Expect(0), event.RollPlanned)[0]
	if first := plan.Roll.Steps[0]; first.Name() != "brokers 1,4" {
		t.Errorf("the first step is %s", first.Name())
	}
	standby := plan.Roll.Steps[3].Nodes[0]
	if !standby.ControllerOnly || standby.Host == "" {
		t.Errorf("the fourth step is %+v", standby)
	}
	id := fmt.Sprint(standby.ID)
	says(t, r.roll(id, "--restart", "true", "--timeout", "6s").Expect(1), "controller "+id+" did not go away")

	r.failStarts.Store(true)
	p := r.roll(id)
	r.await(p, event.RollBlocked, "controller "+id+" is not caught up")
	says(t, p.Signal(syscall.SIGINT).Expect(130), "controller "+id+": down after its command was run")
	r.failStarts.Store(false)
	r.finishes(r.roll("--resume"))
	r.expectCalls("stop"+id, "start"+id, "start"+id)
	r.pause(id, event.HealthChanged, "controller "+id+" is not caught up")
	r.conclude()
}
