package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

func (b *recoveryBench) report() string {
	heading := []string{"Fault"}
	for _, t := range b.tools {
		heading = append(heading, t.title()+" produce / consume")
	}
	cluster := "real Kafka"
	if b.sandbox {
		cluster = fmt.Sprintf("the sandbox, with an election delay of %s", b.election)
		heading = append(heading, "ksteady's peak Metadata requests a second")
	}
	rows := table{heading}
	for _, f := range b.faults {
		row := []string{f.name}
		for _, t := range b.tools {
			row = append(row, b.byRole(f, t.name, b.delay))
		}
		if b.sandbox {
			row = append(row, b.byRole(f, ksteadyName, peakMetadata))
		}
		rows = append(rows, row)
	}
	return fmt.Sprintf("Milliseconds to recover on %s, %s away: medians of %d trials, with their range.\n\n%s", cluster, b.line.RoundTrip, b.trials, rows)
}

func (b *recoveryBench) byRole(f fault, tool string, summarize func([]sample) string) string {
	var figures []string
	for _, r := range roles {
		figures = append(figures, summarize(b.samples[cell{f.name, tool, r}]))
	}
	return strings.Join(figures, " / ")
}

func (b *recoveryBench) delay(samples []sample) string {
	var delays []time.Duration
	for _, s := range samples {
		delays = append(delays, s.delay)
	}
	return withSpread(delays, b.format)
}

// peakMetadata takes the worst trial, since the limit is a promise.
func peakMetadata(samples []sample) string {
	peak := 0
	for _, s := range samples {
		peak = max(peak, s.peakMetadata)
	}
	return strconv.Itoa(peak)
}

func (b *recoveryBench) format(d time.Duration) string {
	if d == never {
		return "over " + inMilliseconds(b.wait)
	}
	return inMilliseconds(d)
}
