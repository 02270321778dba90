package render

import (
	"fmt"
	"strings"

	"ksteady/internal/metadata"
)

// streamTime is the time on a line that may be kept, and read days later.
const streamTime = "2006-01-02T15:04:05.000Z07:00"

// Snapshot draws a snapshot as lines that each make sense alone, for grep.
func (t Theme) Snapshot(s *metadata.Snapshot) string {
	var out strings.Builder
	partitions, nameWidth := 0, 0
	for tp := range s.Partitions() {
		partitions++
		nameWidth = max(nameWidth, len(tp.String()))
	}
	fmt.Fprintf(&out, "%s %s\n", t.faint.Render(s.At.Format(streamTime)), t.bold.Render(fmt.Sprintf("cluster %s: %s, %s, %s",
		safe(s.ClusterID), Count(len(s.Brokers), "broker"), Count(len(s.Topics), "topic"), Count(partitions, "partition"))))
	for _, b := range s.Brokers {
		fmt.Fprintf(&out, "broker %d  %s", b.ID, safe(b.Addr()))
		if b.Rack != "" {
			out.WriteString("  rack " + safe(b.Rack))
		}
		if b.ID == s.Controller {
			out.WriteString("  controller")
		}
		out.WriteByte('\n')
	}
	for tp, p := range s.Partitions() {
		fmt.Fprintf(&out, "%-*s  leader %s  replicas %s  isr %s\n", nameWidth, safe(tp.String()), side(metadata.Number(p.Leader)), metadata.IDs(p.Replicas), metadata.IDs(p.ISR))
	}
	return out.String()
}

// Change draws one event as a line of a stream: time, kind, words.
func (t Theme) Change(e metadata.Event) string {
	line := Describe(e)
	return fmt.Sprintf("%s %s %s\n", t.faint.Render(e.Time.Format(streamTime)), t.style(line.tone).Render(safe(string(e.Kind))), line.Text)
}
