package browser

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"ksteady/internal/browse/view"
	"ksteady/internal/format"
	"ksteady/internal/render"
)

func (l *list) draw(m *model, height int) []string {
	status, rows := l.status(m), l.state.Rows
	l.height = max(height-1-len(status), 1)
	l.line = min(max(l.line, 0), l.height-1)
	first := max(min(l.at-l.line, len(rows)-l.height), 0)
	if rows = rows[first:min(first+l.height, len(rows))]; first > 0 || l.state.AtStart { // otherwise the room above is still to be filled
		l.line = l.at - first
	}

	// The date is left out where it is today's on every row.
	layout, today := "15:04:05.000", time.Now().Format(time.DateOnly)
	if slices.ContainsFunc(rows, func(r view.Row) bool { return r.HasTime() && r.Timestamp.Local().Format(time.DateOnly) != today }) {
		layout = time.DateTime
	}
	table := [][]string{{"TIME (" + zonesOf(rows) + ")", "P", "OFFSET", "KEY", "VALUE"}}
	for _, r := range rows {
		when := "-"
		if r.HasTime() {
			when = r.Timestamp.Local().Format(layout)
		}
		table = append(table, []string{
			m.Theme.Faint.Render(when), strconv.Itoa(int(r.Partition)), strconv.FormatInt(r.Offset, 10),
			m.preview(m.Theme.Warn, r.Key, "-", max(m.width/5, 8)), m.preview(m.Theme.Plain, r.Value, "(tombstone)", m.width),
		})
	}
	lines := render.Align(table, 1, 2)
	lines[0] = m.Theme.Bold.Render(lines[0])
	for i := range lines {
		lines[i] = m.mark(lines[i], i > 0 && first+i-1 == l.at)
	}
	return slices.Concat(lines, make([]string, l.height-len(rows)), status)
}

// zonesOf names the time zone of the rows, of which summer time can make two.
func zonesOf(rows []view.Row) string {
	var zones []string
	for _, r := range rows {
		if zone, _ := r.Timestamp.Local().Zone(); r.HasTime() && !slices.Contains(zones, zone) {
			zones = append(zones, zone)
		}
	}
	return cmp.Or(strings.Join(zones, "/"), time.Now().Format("MST"))
}

// preview draws the start of a key or value on one line.
func (m *model) preview(style render.Style, data []byte, null string, width int) string {
	var text string
	switch {
	case data == nil:
		return m.Theme.Faint.Render(null)
	case len(data) == 0:
		return m.Theme.Faint.Render("(empty)")
	case !format.IsText(data):
		text = "0x" + hex.EncodeToString(data[:min(len(data), width)])
	default:
		text = render.Safe(strings.Join(strings.Fields(string(data)), " "))
	}
	return style.Render(ansi.Truncate(text, width, "…"))
}

// status says how much has been read or searched, and what has been passed over.
func (l *list) status(m *model) []string {
	s := l.state
	var text string
	switch {
	case s.Saving.Total > 0:
		text = "saving: " + searched(s.Saving)
	case s.Total == 0 && !s.AtStart:
		text = "nothing has been read yet"
	case l.search != "":
		text = searched(s.Tally)
	case len(s.Rows) == 0 && s.AtStart && s.AtEnd:
		text = "the topic has no records"
	default:
		text = render.Count(s.Total, "offset") + " in the topic"
	}
	switch {
	case l.following:
		text += "; following"
	case l.halted:
		text += "; stopped, and r goes on"
	case l.placed && s.AtEnd && l.at == len(s.Rows)-1:
		text += "; at the newest"
	case l.placed && s.AtStart && l.at == 0:
		text += "; at the oldest"
	}
	lines := m.wrap(m.Theme.Bold, text)
	doubt := shortfall(m, s.Tally)
	if s.Advice != nil {
		doubt = cmp.Or(doubt, m.Console.Explain(s.Advice))
	}
	doubts := m.wrap(m.Theme.Warn, doubt)
	if lines = append(lines, doubts[:min(len(doubts), maxMessageLines)]...); l.search != "" {
		lines = append(lines, m.Theme.Accent.Render("!")+" "+m.Theme.Faint.Render(render.Safe(l.window.Command())))
	}
	return lines
}

func searched(t view.Tally) string {
	matches := render.Number(t.Matches) + " matches"
	if t.Matches == 1 {
		matches = "1 match"
	}
	if t.Searched == t.Total {
		return fmt.Sprintf("%s in all %s", matches, render.Count(t.Total, "offset"))
	}
	return fmt.Sprintf("%s in %s of %s (%d%%)", matches, render.Number(t.Searched), render.Count(t.Total, "offset"), 100*t.Searched/t.Total)
}

// shortfall names what could not be read or tested, or is empty.
func shortfall(m *model, t view.Tally) string {
	var parts []string
	if len(t.Missing) > 0 {
		parts = append(parts, "missing: "+render.Gaps(t.Missing...))
	}
	if t.Untested > 0 {
		parts = append(parts, render.Count(t.Untested, "record")+" could not be tested, such as "+m.Console.Explain(t.Why))
	}
	return strings.Join(parts, "; ")
}
