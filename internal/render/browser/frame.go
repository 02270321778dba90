package browser

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"ksteady/internal/render"
)

// maxMessageLines leaves most of the screen to the records, however long a message is.
const maxMessageLines = 4

func (m *model) View() tea.View {
	foot := m.foot()
	height := max(m.height-1-len(foot), 1)
	body := m.top().draw(m, height)
	lines := slices.Concat([]string{m.title()}, body, make([]string, max(height-len(body), 0)), foot)
	lines = lines[max(len(lines)-m.height, 0):]
	for i := range lines {
		lines[i] = m.cut(lines[i])
	}
	v := tea.NewView(strings.Join(lines, "\n"))
	v.AltScreen = true
	if m.answer != nil {
		v.Cursor = tea.NewCursor(m.input.Cursor().X, len(lines)-1)
	} else if p, picking := m.top().(*picker); picking {
		v.Cursor = tea.NewCursor(p.input.Cursor().X, 1)
	}
	return v
}

func (m *model) cut(line string) string { return ansi.Truncate(line, m.width, "…") }

func (m *model) title() string {
	name := "ksteady"
	if m.list != nil {
		name = render.Safe(m.list.topic)
	}
	return m.Theme.Bold.Render(name) + "  " + m.Theme.Faint.Render(render.Safe(m.store.Name()))
}

// wrap draws text on as many lines as it needs.
func (m *model) wrap(style render.Style, text string) []string {
	if text == "" {
		return nil
	}
	lines := strings.Split(ansi.Wrap(render.Safe(text), m.width, ""), "\n")
	for i := range lines {
		lines[i] = style.Render(lines[i])
	}
	return lines
}

func (m *model) foot() []string {
	lines := m.wrap(m.Theme.Style(m.tone), m.message)
	if lines == nil {
		lines = m.wrap(m.Theme.Warn, m.notice)
	}
	lines = lines[:min(len(lines), maxMessageLines)]
	if m.answer != nil {
		return append(lines, m.input.View())
	}
	var keys []string
	if m.job != nil && m.job.doing != "" {
		keys = append(keys, m.Theme.Warn.Render(m.job.doing+"…"))
	}
	for _, a := range m.top().actions(m) {
		if a.brief != "" && (m.job == nil || !m.job.firm) {
			shown, _, _ := strings.Cut(a.Help().Key, " ")
			keys = append(keys, m.Theme.Accent.Render(shown)+" "+a.brief)
		}
	}
	// The last one names the key that lists the others.
	for len(keys) > 2 && ansi.StringWidth(strings.Join(keys, "  ")) > m.width {
		keys = slices.Delete(keys, len(keys)-2, len(keys)-1)
	}
	return append(lines, strings.Join(keys, "  "))
}

// mark draws a line that can be chosen. The sign shows the choice where there is no colour.
func (m *model) mark(line string, chosen bool) string {
	if !chosen {
		return "  " + line
	}
	return m.Theme.Accent.Reverse(true).Render(render.Pad(m.cut("> "+ansi.Strip(line)), m.width))
}
