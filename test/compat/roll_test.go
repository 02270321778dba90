package compat

import (
	"strings"
	"testing"

	"ksteady/internal/sandbox"
)

// The sample has nine records of a roll that finished, and then those of one whose --stop command failed.
func TestReleasedRollsAreResumed(t *testing.T) {
	r, records := newRig(t, sandbox.Options{}), lines(t, second, "roll.jsonl")
	must(t, r.CreateTopic("ksteady-roll", 1, nil))
	r.run(0, "produce ksteady-roll", strings.Join(records[:9], "\n"))
	if said := r.run(1, "roll --resume --dry-run", "").Err.String(); !strings.Contains(said, "by root on vm (process 25100), has finished") {
		t.Errorf("after the first roll it said %q", said)
	}
	r.run(0, "produce ksteady-roll", strings.Join(records[9:], "\n"))
	if said := r.run(1, "roll --resume --restart false --stable-for 0s", "").Err.String(); !strings.Contains(said, "command failed for broker 1") {
		t.Errorf("after the second roll it said %q", said)
	}
}
