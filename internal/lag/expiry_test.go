package lag

import (
	"math"
	"testing"
	"time"

	"ksteady/internal/client/fetch"
	"ksteady/internal/topology"
)

func TestExpiry(t *testing.T) {
	const hour, none = int64(time.Hour / time.Millisecond), -1
	now := time.Now()
	// The group has 100 offsets to read, of 10 bytes each where that is known.
	sized := sizedLog{offsetBytes: 10, end: 300, at: now}
	for name, c := range map[string]struct {
		cleanup       string
		millis, bytes int64
		log           sizedLog
		age           time.Duration
		unread        bool
		nextBytes     float64
		want          string
	}{
		"by time":                      {cleanup: "delete", millis: 3 * hour, bytes: none, age: time.Hour, want: "2h0m0s"},
		"overdue":                      {cleanup: "compact,delete", millis: hour, bytes: none, age: 2 * time.Hour, want: "0s"},
		"stamped ahead":                {cleanup: "delete", millis: hour, bytes: none, age: -time.Hour, want: "2h0m0s"},
		"only compacted":               {cleanup: "compact", millis: hour, bytes: 1, want: "never"},
		"no limit":                     {cleanup: "delete", millis: none, bytes: none, unread: true, want: "never"},
		"the highest limit":            {cleanup: "delete", millis: math.MaxInt64, bytes: none, age: -time.Hour, want: "never"},
		"settings that are not known":  {millis: none, bytes: none, want: "unknown"},
		"a record that cannot be read": {cleanup: "delete", millis: hour, bytes: none, unread: true, want: "unknown"},
		"a size that is not known":     {cleanup: "delete", millis: hour, bytes: 4000, want: "unknown"},
		"by size, sooner":              {cleanup: "delete", millis: 9 * hour, bytes: 4000, log: sized, age: time.Hour, want: "3h0m0s"},
		"by time, sooner":              {cleanup: "delete", millis: 2 * hour, bytes: 4000, log: sized, age: time.Hour, want: "1h0m0s"},
		"one batch is no flood":        {cleanup: "delete", millis: none, bytes: 4000, log: sized, age: time.Millisecond, want: "3m0s"},
		"more unread than is kept":     {cleanup: "delete", millis: none, bytes: 900, log: sized, age: time.Hour, want: "0s"},
		"records that have grown":      {cleanup: "delete", millis: none, bytes: 4000, log: sized, age: time.Hour, nextBytes: 20, want: "1h0m0s"},
		"one large record":             {cleanup: "delete", millis: none, bytes: 9000, log: sized, age: time.Hour, nextBytes: 999, want: "2h0m0s"},
		"a flood behind old records": {
			cleanup: "delete", millis: none, bytes: 4000, log: sizedLog{offsetBytes: 10, end: 300, at: now, lately: 60}, age: time.Hour, want: "5m0s",
		},
		"old records that come fast": {
			cleanup: "delete", millis: none, bytes: 4000, log: sizedLog{offsetBytes: 10, end: 250, at: now.Add(-5 * time.Second)}, age: time.Hour, want: "30s",
		},
	} {
		l, stamp := topology.Lag{Committed: 200, End: 300, Lag: 100}, now.Add(-c.age)
		if c.unread {
			stamp = time.Time{}
		}
		r := retention{
			topics: map[string]*topology.TopicHolding{"": {Cleanup: c.cleanup, RetentionMillis: c.millis, RetentionBytes: c.bytes}},
			logs:   map[topology.TopicPartition]sizedLog{{}: c.log},
		}
		r.addExpiry(&l, fetch.First{Timestamp: stamp, OffsetBytes: c.nextBytes}, now)
		got := map[bool]string{true: "never", false: "unknown"}[l.Kept]
		if l.ExpiresMillis != nil {
			got = (time.Duration(*l.ExpiresMillis) * time.Millisecond).Round(time.Second).String()
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
