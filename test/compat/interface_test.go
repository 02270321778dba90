package compat

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"ksteady/internal/event"
	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

func TestReleasedCommandLinesAreAccepted(t *testing.T) {
	accepted := slices.Concat(sample(t, "flags.txt")[1:], lines(t, second, "flags.txt")[1:])
	for _, line := range slices.Compact(slices.Sorted(slices.Values(accepted))) {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			// Flags are parsed first, and one that has come to need a value takes --help for it.
			p := proc.Run(t, proc.Ksteady(t, nil, append(strings.Fields(line), "--help")...), "")
			if !strings.Contains(p.Out.String(), "Usage:") {
				t.Errorf("it printed %q", p.Out.String())
			}
		})
	}
}

func TestReleasedExitCodes(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.run(0, "produce orders", "not Avro\n")
	r.run(0, "consume orders -e", "")
	r.run(0, "watch-metadata --until healthy", "")
	r.run(1, "consume missing", "")
	r.run(1, "produce missing", "")
	r.run(2, "consume orders -o nonsense", "")
	r.run(2, "nonsense", "")
	r.run(3, "produce orders -J", "not JSON\n")
	r.run(3, "consume orders -e --value-schema order.avsc", "")
	r.run(4, "watch-metadata --until safe-to-stop=9", "")
	for signal, code := range map[syscall.Signal]int{syscall.SIGHUP: 129, syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		p := r.start("consume orders")
		proc.Until(t, "it prints", func() bool { return len(p.Out.Lines()) > 0 })
		p.Signal(signal).Expect(code)
	}
}

func TestReleasedReceipts(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	expectJSON(t, r.run(3, "produce orders -p 1 -J --receipts decoded.jsonl - --value-schema order.avsc", "{oops\n").Out.Lines(),
		`{"file":"decoded.jsonl","line":1,"outcome":"delivered","topic":"orders","partition":1,"offset":0}`,
		`{"line":1,"outcome":"failed","error":"*"}`)
}

func TestReleasedClientEvents(t *testing.T) {
	r := newRig(t, sandbox.Options{Brokers: 1})
	r.run(0, "produce orders -p 0", "a\n")
	p := r.start("consume orders -o 5 -p 0 --events json")
	await := func(kind, fields string) {
		t.Helper()
		var line string
		proc.Until(t, kind, func() bool {
			return slices.ContainsFunc(p.Err.Lines(), func(l string) bool {
				line = l
				return strings.Contains(l, `"event":"`+kind+`"`) && (!strings.Contains(fields, "partitions") || strings.Contains(l, "partitions"))
			})
		})
		expectJSON(t, []string{line}, `{"time":"*",`+fields+`}`)
	}
	const about = `"topic":"orders","partition":0,"partitions":[{"topic":"orders","partition":0}],"duration_ms":"*"`
	await("offset_reset", `"topic":"orders","partition":0,"from":5,"to":1,"reason":"*"`)
	must(t, r.Kill(1))
	await("stale", `"reason":"*"`)
	await("stalled", about+`,"reason":"*"`)
	must(t, r.Restart(1))
	await("fresh", `"duration_ms":"*"`)
	await("recovered", about)
}

func TestReleasedEventNames(t *testing.T) {
	var names []string
	for _, kind := range []event.Kind{
		event.Snapshotted, event.BrokerJoined, event.BrokerLeft, event.BrokerChanged, event.BrokerSilent, event.BrokerBehind,
		event.BrokerRecovered, event.ControllerChanged, event.TopicCreated, event.TopicDeleted, event.TopicRecreated,
		event.PartitionsAdded, event.MinISRChanged, event.LeaderChanged, event.LeaderLost, event.ISRChanged, event.ReplicasChanged,
		event.ReassignmentStarted, event.ReassignmentFinished, event.Stale, event.Fresh, event.Summary, event.GroupChanged,
		event.LagChanged, event.Probed, event.Judged, event.Stalled, event.Recovered, event.GaveUp, event.Assigned, event.Revoked,
		event.Truncated, event.OffsetReset, event.Warning,
	} {
		names = append(names, string(kind))
	}
	for _, line := range slices.Concat(sample(t, "stream.jsonl"), sample(t, "rare-events.jsonl")) {
		_, rest, _ := strings.Cut(line, `"event":"`)
		if name, _, _ := strings.Cut(rest, `"`); !slices.Contains(names, name) {
			t.Errorf("no event is called %s", name)
		}
	}
}
