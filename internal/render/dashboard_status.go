package render

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"ksteady/internal/health"
)

// verdictLine says how the cluster is, and how far to trust that.
func (d *dashboard) verdictLine() string {
	t, s := d.theme, d.scene()
	word, tone := healthWord(s.View)
	left := t.badge(word, tone) + " "
	if d.held != nil {
		left = t.badge("PAUSED", neutral) + " " + left
	}

	// The age is always the true one, also while paused.
	right := elapsed(d.clock().Sub(s.Snapshot.At)) + " ago"
	if room := d.width - ansi.StringWidth(left+right); room >= 45 && s.Snapshot.Source != "" {
		right += " from " + clipName(s.Snapshot.Source, max(room/3, 21))
	}
	ink := t.faint
	if s.Stale != nil {
		ink = t.bad
	}
	room := d.width - ansi.StringWidth(left+right)
	return left + pad(clip(d.grounds(), room-2), room) + ink.Render(right)
}

// grounds gives the reasons for the verdict. It counts partitions where the
// checks name them, since the names would fill the line.
func (d *dashboard) grounds() string {
	s := d.scene()
	if s.Stale != nil {
		return safe(s.Stale.Error())
	}
	if s.Health.Result == health.Yes {
		return d.theme.series(d.census(), d.troubleSummary())
	}
	var brokers, doubts []string
	for _, c := range s.Health.Checks {
		if c.Result == health.Unchecked {
			doubts = append(doubts, safe(c.Detail))
		} else if c.Name == health.CheckBrokers {
			brokers = append(brokers, safe(c.Detail))
		}
	}
	if len(brokers) > 1 {
		brokers = []string{Count(len(brokers), "broker") + " are missing"}
	}
	return d.theme.series(slices.Concat(brokers, []string{d.troubleSummary()}, doubts)...)
}

func healthWord(v *health.View) (string, tone) {
	switch {
	case v.Stale != nil:
		return "STALE", bad
	case v.Health.Result == health.Yes:
		return "HEALTHY", good
	case v.Health.Result == health.Unchecked:
		return "UNSURE", warn
	case len(v.Troubles) > 0 && v.Troubles[0].Severity >= health.UnderMinimum:
		return "FAILING", bad
	}
	return "DEGRADED", warn
}

// badge stands out in reverse video, or in brackets where there is no colour.
func (t Theme) badge(word string, tone tone) string {
	if drawn := t.style(tone).Bold(true).Reverse(true).Render(" " + word + " "); drawn != " "+word+" " {
		return drawn
	}
	return "[" + word + "]"
}

func (d *dashboard) census() string {
	s, partitions := d.scene().Snapshot, 0
	for _, t := range s.Topics {
		partitions += len(t.Partitions)
	}
	return Count(len(s.Topics), "topic") + ", " + Count(partitions, "partition")
}

// footer shows the filter, and as many of the keys as fit.
func (d *dashboard) footer() string {
	t := d.theme
	type key struct{ name, does string }
	keys := []key{{"tab", "panel"}, {"↑↓", "scroll"}, {"enter", "open"}, {"/", "filter"}, {"p", "pause"}, {"z", "zoom"}, {"v", "verdict"}}
	last := []key{{"?", "help"}, {"q", "quit"}}
	var state string
	switch {
	case d.typing:
		state, keys, last = t.accent.Render("/")+clipName(d.filter, d.width/2)+"▏  ", nil, []key{{"enter", "keep"}, {"esc", "clear"}}
	case d.page != nil:
		keys = []key{{"esc", "back"}, {"↑↓", "scroll"}, {"p", "pause"}}
	case d.filter != "":
		state, keys = t.accent.Render("/"+clipName(d.filter, d.width/4))+"  ", append([]key{{"esc", "clear"}}, keys...)
	case d.zoomed:
		keys = append([]key{{"esc", "back"}}, keys...)
	}
	if d.held != nil && !d.typing {
		resume := key{"p", "resume"}
		if d.missed > 0 {
			resume.does += " (" + Number(int64(d.missed)) + " new)"
		}
		keys = append([]key{resume}, slices.DeleteFunc(keys, func(k key) bool { return k.name == "p" })...)
	}
	for {
		var hints []string
		for _, k := range slices.Concat(keys, last) {
			hints = append(hints, k.name+" "+t.faint.Render(k.does))
		}
		if line := state + strings.Join(hints, "  "); len(keys) == 0 || ansi.StringWidth(line) <= d.width {
			return line
		}
		keys = keys[:len(keys)-1]
	}
}
