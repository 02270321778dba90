package dashboard

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"ksteady/internal/health"
	"ksteady/internal/render"
)

// verdictLine says how the cluster is, and how far to trust that.
func (d *model) verdictLine() string {
	t, s := d.theme, d.scene()
	word, tone := healthWord(s.View)
	left := t.badge(word, tone) + " "
	if d.held != nil {
		left = t.badge("PAUSED", render.Neutral) + " " + left
	}

	// The age is always the true one, also while paused.
	right := render.Age(d.clock().Sub(s.Snapshot.At)) + " ago"
	grounds := d.grounds()
	if source := " from " + render.Safe(s.Snapshot.Source); s.Snapshot.Source != "" && ansi.StringWidth(left+grounds+right+source)+2 <= d.width {
		right += source
	}
	ink := t.Faint
	if s.Stale != nil {
		ink = t.Bad
	}
	room := d.width - ansi.StringWidth(left+right)
	return left + render.Pad(clip(grounds, room-2), room) + ink.Render(right)
}

// grounds gives the reasons for the verdict. It counts partitions where the
// checks name them, since the names would fill the line.
func (d *model) grounds() string {
	s := d.scene()
	if s.Stale != nil {
		return render.Safe(s.Stale.Error())
	}
	if s.Health.Result == health.Yes {
		return d.theme.series(d.census(), d.troubleSummary())
	}
	var brokers, caveats []string
	noun := "broker"
	for _, c := range s.Health.Checks {
		if c.Result == health.Unchecked {
			caveats = append(caveats, render.Safe(c.Detail))
		} else if c.Name == health.CheckBrokers || c.Name == health.CheckQuorum {
			if brokers = append(brokers, render.Safe(c.Detail)); c.Name == health.CheckQuorum {
				noun = "node"
			}
		}
	}
	if len(brokers) > 1 {
		brokers = []string{render.Count(len(brokers), noun) + " are missing"}
	}
	return d.theme.series(slices.Concat(brokers, []string{d.troubleSummary()}, caveats)...)
}

func healthWord(v *health.View) (string, render.Tone) {
	return strings.ToUpper(string(v.Status())), render.StatusTone(v.Status())
}

// badge stands out in reverse video, or in brackets where there is no colour.
func (t theme) badge(word string, tone render.Tone) string {
	if drawn := t.Style(tone).Bold(true).Reverse(true).Render(" " + word + " "); drawn != " "+word+" " {
		return drawn
	}
	return "[" + word + "]"
}

func (d *model) census() string {
	s, partitions := d.scene().Snapshot, 0
	for _, t := range s.Topics {
		partitions += len(t.Partitions)
	}
	return render.Count(len(s.Topics), "topic") + ", " + render.Count(partitions, "partition")
}

// footer shows the filter, and as many of the keys as fit.
func (d *model) footer() string {
	t := d.theme
	type key struct{ name, does string }
	keys := []key{{"tab", "panel"}, {"↑↓", "scroll"}, {"enter", "open"}, {"/", "filter"}, {"p", "pause"}, {"z", "zoom"}, {"v", "verdict"}}
	last := []key{{"?", "help"}, {"q", "quit"}}
	if len(d.scene().roll.steps) > 0 {
		last[1].does = "stop the roll"
	}
	var state string
	switch {
	case d.typing:
		state, keys, last = t.Accent.Render("/")+clipName(d.filter, d.width/2)+"▏  ", nil, []key{{"enter", "keep"}, {"esc", "clear"}}
	case d.page != nil:
		keys = []key{{"esc", "back"}, {"↑↓", "scroll"}, {"p", "pause"}}
	case d.filter != "":
		state, keys = t.Accent.Render("/"+clipName(d.filter, d.width/4))+"  ", append([]key{{"esc", "clear"}}, keys...)
	case d.zoomed:
		keys = append([]key{{"esc", "back"}}, keys...)
	}
	if d.held != nil && !d.typing {
		resume := key{"p", "resume"}
		if d.missed > 0 {
			resume.does += " (" + render.Number(int64(d.missed)) + " new)"
		}
		keys = append([]key{resume}, slices.DeleteFunc(keys, func(k key) bool { return k.name == "p" })...)
	}
	for {
		var hints []string
		for _, k := range slices.Concat(keys, last) {
			hints = append(hints, k.name+" "+t.Faint.Render(k.does))
		}
		if line := state + strings.Join(hints, "  "); len(keys) == 0 || ansi.StringWidth(line) <= d.width {
			return line
		}
		keys = keys[:len(keys)-1]
	}
}
