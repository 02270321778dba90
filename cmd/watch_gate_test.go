package cmd

import (
	"testing"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/health"
	"ksteady/internal/metadata"
)

func TestRefereeGivesNoYesOnOldOrBrokenEvidence(t *testing.T) {
	type step struct {
		second, surveyAge int
		result            health.Result
		thorough          bool
		want              ruling
	}
	const yes, no = health.Yes, health.No
	wait, recheck, met := ruling{}, ruling{recheck: true, passing: true}, ruling{decided: true, met: true}
	for name, c := range map[string]struct {
		referee referee
		steps   []step
	}{
		"a yes is confirmed":    {referee{}, []step{{0, 0, yes, false, recheck}, {1, 0, no, true, wait}, {2, 0, yes, true, met}}},
		"we were held up":       {referee{}, []step{{60, 59, yes, true, recheck}, {61, 0, yes, true, met}}},
		"--once takes a no":     {referee{once: true}, []step{{0, 0, no, true, ruling{decided: true}}}},
		"a no resets the clock": {referee{stableFor: 5 * time.Second}, []step{{0, 0, yes, true, wait}, {3, 0, no, false, wait}, {4, 0, yes, false, wait}, {8, 0, yes, true, wait}, {9, 0, yes, true, met}}},
		"so does a blind spell": {referee{stableFor: 5 * time.Second}, []step{{0, 0, yes, true, wait}, {60, 0, yes, true, wait}, {65, 0, yes, true, met}}},
	} {
		c.referee.maxGap = 10 * time.Second
		for _, s := range c.steps {
			seen := client.Observation{Thorough: s.thorough, Survey: &metadata.Survey{Ended: time.Unix(int64(s.second-s.surveyAge), 0)}}
			if got := c.referee.rule(health.Verdict{Result: s.result}, seen, time.Unix(int64(s.second), 0)); got != s.want {
				t.Errorf("%s, at second %d: %+v, want %+v", name, s.second, got, s.want)
			}
		}
	}
}
