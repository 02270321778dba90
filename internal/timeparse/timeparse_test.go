package timeparse

import (
	"testing"
	"time"
)

func TestTimesAsOtherProgramsWriteThem(t *testing.T) {
	now := time.Date(2025, 7, 21, 12, 0, 0, 0, time.FixedZone("IST", 5*3600+1800))
	want := time.Date(2025, 7, 21, 3, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2025-07-21T05:00:00+0200", "2025-07-21T03:00:00.000+0000", "2025-07-21 05:00:00+02", "2025-07-21 08:30:00+05:30", "2025-07-20T23:00-04:00",
		"2025-07-21 05:00:00 +0200", "2025-07-21 05:00:00,000 CEST", "2025-07-21 03:00:00 UTC", "2025-07-21T03:00Z", "2025-07-21T03:00:00z",
		"2025-07-21T05:00+02:00[Europe/Paris]", "2025-07-21 05:00:00 +0200 CEST", "2025-07-21 05:00 GMT+2", "2025-07-21 08:30:00 IST",
		"Mon Jul 21 05:00:00 CEST 2025", "Mon Jul 21 03:00:00 AM UTC 2025", "Mon 21 Jul 2025 03:00:00 AM UTC", "Mon, 21 Jul 2025 05:00:00 +0200",
		"08:30", "8:30:00", "03:00Z", "03:00 UTC", "today 08:30", "3h30m ago",
	} {
		if got, err := Time(text, now); err != nil || !got.Equal(want) {
			t.Errorf("%q is %v, %v", text, got.UTC(), err)
		}
	}
	for text, hoursAgo := range map[string]time.Duration{"today": 12, "Yesterday": 36, "yesterday 23:00": 13, "13:00": 23, "12:00": 0} {
		if got, err := Time(text, now); err != nil || now.Sub(got) != hoursAgo*time.Hour {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"2025-07-21 10:00:00 CST", "2025-07-21 10:00 XYZ", "2025-07-21T10:00+2500", "25:00", "today at noon", "21/07/2025"} {
		if got, err := Time(text, now); err == nil {
			t.Errorf("%q was taken for %v", text, got)
		}
	}
}

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"15m":                       "2026-03-10T10:45:00Z",
		"1d12h":                     "2026-03-08T23:00:00Z",
		"1w":                        "2026-03-03T11:00:00Z",
		"2026-01-31":                "2026-01-30T23:00:00Z",
		"2026-01-31 08:30":          "2026-01-31T07:30:00Z",
		"2026-01-31T08:30:00.5Z":    "2026-01-31T08:30:00.5Z",
		"2026-01-31T08:30:00-05:00": "2026-01-31T13:30:00Z",
		"1700000000":                "2023-11-14T22:13:20Z",
		"1700000000123":             "2023-11-14T22:13:20.123Z",
	} {
		if got, err := Time(text, now); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("Time(%q) = %v, %v; want %s", text, got.UTC(), err, want)
		}
	}
	for _, text := range []string{"", "15", "20260131", "-5m", "01/02/2026", "1d-5h", "1700000000123456"} {
		if got, err := Time(text, now); err == nil {
			t.Errorf("Time(%q) = %v, want an error", text, got)
		}
	}
}
