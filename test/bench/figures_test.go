package main

import (
	"testing"
	"time"
)

func TestMedianKeepsAWaitThatWasGivenUp(t *testing.T) {
	if got := median([]time.Duration{never, 1, 2}); got != 2 {
		t.Errorf("one of three given up: got %d, want 2", got)
	}
	if got := median([]time.Duration{never, 1}); got != never {
		t.Errorf("one of two given up: got %d, want never", got)
	}
}

func TestBusiestSecondSlides(t *testing.T) {
	var times []time.Time
	for _, ms := range []int64{0, 900, 950, 1100, 1200, 1900} {
		times = append(times, time.UnixMilli(ms))
	}
	if got := busiestSecond(times); got != 4 {
		t.Errorf("got %d, want 4", got)
	}
}

func TestTableLinesUp(t *testing.T) {
	const want = "" +
		"| Fault   |  Time |\n" +
		"|---------|------:|\n" +
		"| Crashes | 12 ms |\n"
	if got := (table{{"Fault", "Time"}, {"Crashes", "12 ms"}}).String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestASpreadIsShownWhereThereIsOne(t *testing.T) {
	if got := withSpread([]float64{3, 1, 2}, times); got != "2.00 (1.00–3.00)" {
		t.Errorf("of three: got %q", got)
	}
	if got := withSpread([]float64{2, 2.001}, times); got != "2.00" {
		t.Errorf("of two that look the same: got %q", got)
	}
}
