package render

import (
	"fmt"
	"strings"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// StreamTime is the time on a line that may be kept, and read days later.
const StreamTime = "2006-01-02T15:04:05.000Z07:00"

// WatchLine draws a line of a watch as text. Each line of the result makes
// sense alone, for grep.
func (t Theme) WatchLine(l health.Line) string {
	stamp := t.Faint.Render(l.Time.Local().Format(StreamTime)) + " "
	switch {
	case l.Kind == event.Snapshotted:
		return stamp + t.snapshot(new(metadata.Snapshot).Apply([]event.Event{l.Event}))
	case l.Verdict != nil:
		style := map[health.Result]Tone{health.Yes: Good, health.No: Bad, health.Unchecked: Warn}[l.Result]
		return stamp + t.Style(style).Render("verdict") + " " + Safe(l.Condition+": "+VerdictText(*l.Verdict)) + "\n"
	case l.Report != nil:
		return t.report(l)
	case l.Kind == event.RollPlanned && l.Roll != nil:
		return stamp + t.Bold.Render(string(l.Kind)) + " " + Describe(l.Event).Text + "\n" + plan(l.Event)
	}
	line := Describe(l.Event)
	return stamp + t.Style(line.Tone).Render(Safe(string(l.Kind))) + " " + line.Text + "\n"
}

// VerdictText is the answer, and all that stands in the way of a yes.
func VerdictText(v health.Verdict) string {
	var parts []string
	if v.Result != health.Unchecked {
		parts = append(parts, string(v.Result))
	}
	if left := v.Left; left != nil {
		text := Count(left.Replicas, "replica")
		if left.Bytes >= 0 {
			text += " and " + Size(left.Bytes)
		}
		if text += " left"; left.Estimate > 0 {
			text += ", about " + Duration(left.Estimate.Duration())
		}
		parts = append(parts, text)
	}
	for _, check := range v.Checks {
		parts = append(parts, check.Detail)
	}
	return strings.Join(parts, "; ")
}

func (t Theme) snapshot(s *metadata.Snapshot) string {
	var out strings.Builder
	partitions, nameWidth := 0, 0
	for _, topic := range s.Topics {
		partitions += len(topic.Partitions)
		nameWidth = max(nameWidth, len(topic.Name)+len(fmt.Sprint("/", len(topic.Partitions)-1)))
	}
	out.WriteString(t.Bold.Render(fmt.Sprintf("cluster %s: %s, %s, %s",
		Safe(s.ClusterID), Count(len(s.Brokers), "broker"), Count(len(s.Topics), "topic"), Count(partitions, "partition"))) + "\n")
	for _, b := range s.Brokers {
		fmt.Fprintf(&out, "broker %d  %s", b.ID, Safe(b.Addr()))
		if b.Rack != "" {
			out.WriteString("  rack " + Safe(b.Rack))
		}
		if b.ID == s.Controller {
			out.WriteString("  controller")
		}
		out.WriteByte('\n')
	}
	for tp, p := range s.Partitions() {
		fmt.Fprintf(&out, "%-*s  leader %s  replicas %s  isr %s", nameWidth, Safe(tp.String()), side(event.Number(p.Leader)), topology.IDs(p.Replicas), topology.IDs(p.ISR))
		if severity := health.Listed(s.Topic(tp.Topic), p); severity != health.Fine {
			out.WriteString("  " + t.Warn.Render(severity.String()))
		}
		out.WriteByte('\n')
	}
	return out.String()
}
