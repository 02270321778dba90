package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/topology"
)

const reportTime = "2006-01-02 15:04:05 MST"

func (t Theme) report(l health.Line) string {
	lines := []string{t.Bold.Render("report on " + Duration(l.Duration.Duration()) + " of watching")}
	add := func(tone Tone, format string, args ...any) {
		lines = append(lines, "  "+t.Style(tone).Render(Safe(fmt.Sprintf(format, args...))))
	}
	add(Neutral, "from %s to %s", l.Began.Local().Format(reportTime), l.Ended.Local().Format(reportTime))
	if r := l.RollResult; r != nil {
		tone := Bad
		if r.Outcome == "finished" {
			tone = Good
		}
		add(tone, "the roll: %s, with %d of %s done", cmp.Or(r.Outcome, "not seen to end"), r.Done, Count(r.Planned, "step"))
	}
	if l.Missed > 0 {
		add(Warn, "the stream lacks %s, so any figure below may be too low", Count(l.Missed, "event"))
	}
	for _, s := range l.Steps {
		if took := Duration(s.Duration.Duration()); s.Phase == topology.Done {
			add(Neutral, "step for %s: %s, of which %s until it was safe", s.Name(), took, Duration(s.Waited.Duration()))
		} else {
			add(Bad, "step for %s: not done after %s, and left while %s", s.Name(), took, s.Phase)
		}
	}
	for _, a := range l.Absences {
		text, tone := absence(a)
		add(tone, "broker %d: %s", a.Broker, text)
	}
	for _, s := range l.Silences {
		add(Neutral, "broker %d: listed but not answering for %s%s", s.Broker, Duration(s.Duration.Duration()), over(s.Times, "silence"))
	}
	add(Neutral, "leader changes: %s", Number(int64(l.LeaderChanges)))
	add(Neutral, "longest without a leader: %s", period(l.Offline))
	add(Neutral, "longest with a silent leader: %s", period(l.SilentLeader))
	add(Neutral, "longest under the minimum ISR: %s", period(l.Unwritable))
	if l.UnderReplicated > 0 {
		add(Neutral, "under-replicated: %s in all", Duration(l.UnderReplicated.Duration()))
	} else {
		add(Neutral, "under-replicated: %s", period(nil))
	}
	if l.Blind > 0 {
		add(Warn, "no broker answered for %s, and what happened then was not seen", Duration(l.Blind.Duration()))
	}
	for _, p := range l.PeakLags {
		add(Neutral, "peak lag of group %s: %s", p.Group, peak(p))
	}
	if l.Probe != nil {
		totals := *l.Probe
		totals.Brokers = nil
		text, tone := probePhrase(&totals)
		add(tone, "probe: %s", text)
		for _, b := range l.Probe.Brokers {
			add(Neutral, "probe of broker %d: write %s; end to end %s; %s", b.Broker, probeLatency(b.Write), probeLatency(b.EndToEnd), Count(b.Stalls, "stall"))
		}
	}
	for _, difference := range l.Differences {
		add(Warn, "not as at the start: %s", difference)
	}
	if len(l.Differences) == 0 {
		add(Good, "all is as it was at the start")
	}
	return strings.Join(lines, "\n") + "\n"
}

func probeLatency(l event.Latency) string {
	switch {
	case l.Max == 0:
		return "not measured"
	case l.Count == 0:
		return fmt.Sprintf("p50 %.1fms, p99 %.1fms of the last 256, max %.1fms", l.P50, l.P99, l.Max)
	}
	return fmt.Sprintf("p50 %.1fms, p99 %.1fms, max %.1fms", l.P50, l.P99, l.Max)
}

func peak(p health.PeakLag) string {
	text := Number(p.Lag)
	if p.Lag > 0 {
		text += " at " + p.At.Local().Format(time.TimeOnly)
	}
	if p.AgeMillis != nil {
		text += ", and up to " + LagAge(p.AgeMillis) + " behind"
	}
	if p.Partial {
		text += "; at times it was not known"
	}
	return text
}

func over(times int, noun string) string {
	if times < 2 {
		return ""
	}
	return " over " + Count(times, noun)
}

func absence(a health.Absence) (string, Tone) {
	text := "away " + Duration(a.Away.Duration()) + over(a.Times, "absence")
	switch catchUp := Duration(a.CatchUp.Duration()); a.State {
	case health.Down:
		return text + ", and still down", Bad
	case health.CatchingUp:
		return text + ", and still catching up after " + catchUp, Warn
	default:
		return text + ", caught up in " + catchUp, Neutral
	}
}

func period(s *health.Period) string {
	if s == nil {
		return "none seen"
	}
	return fmt.Sprintf("%s (%s)", Duration(s.Duration.Duration()), s.TopicPartition)
}
