package browser

import (
	"strconv"
	"strings"

	"charm.land/bubbles/v2/viewport"
	"github.com/charmbracelet/x/ansi"

	"ksteady/internal/render"
)

// pager is a screen of text that scrolls.
type pager struct {
	// heading stays in view, and more has the actions besides scrolling.
	heading string
	more    []action

	text string
	// port has the text as wrapped for its width.
	port viewport.Model
}

func newPager(heading, text string, more ...action) *pager {
	p := &pager{heading: heading, more: more}
	p.show(text)
	return p
}

func (p *pager) show(text string) {
	p.text, p.port = strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\t", "    "), viewport.New()
}

func (p *pager) actions(*model) []action {
	return append([]action{
		on([]string{"up", "k"}, "↑ k", "", "scroll up", func() { p.port.ScrollUp(1) }),
		on([]string{"down", "j"}, "↓ j", "", "scroll down", func() { p.port.ScrollDown(1) }),
		on([]string{"pgup", "b"}, "PgUp b", "", "a page up", p.port.PageUp),
		on([]string{"pgdown", "space"}, "PgDn Space", "", "a page down", p.port.PageDown),
		on([]string{"home", "g"}, "Home g", "", "the top", func() { p.port.GotoTop() }),
		on([]string{"end", "G"}, "End G", "", "the bottom", func() { p.port.GotoBottom() }),
	}, p.more...)
}

func (p *pager) draw(m *model, height int) []string {
	lines := m.wrap(m.Theme.Bold, p.heading)
	if p.port.SetHeight(max(height-len(lines)-1, 1)); p.port.Width() != m.width {
		p.port.SetWidth(m.width)
		p.port.SetContent(ansi.Hardwrap(p.text, m.width, true))
	}
	lines = append(lines, strings.Split(p.port.View(), "\n")...)
	if below := p.port.TotalLineCount() - p.port.YOffset() - p.port.Height(); below > 0 {
		lines = append(lines, m.Theme.Faint.Render("↓ "+strconv.Itoa(below)+" more"))
	}
	return lines
}

func (m *model) backAction() action {
	return on([]string{"esc", "q"}, "Esc q", "back", "go back", m.back)
}

// helpAction lists the keys of the screen that is on show.
func (m *model) helpAction() action {
	return letter("?", "keys", "list the keys", func() {
		var table [][]string
		for _, a := range m.top().actions(m) {
			if a.Help().Key != "" { // otherwise it shares the line of its opposite
				table = append(table, []string{m.Theme.Accent.Render(a.Help().Key), a.Help().Desc})
			}
		}
		m.push(newPager("Keys", strings.Join(render.Align(table), "\n"), on([]string{"esc", "q", "?"}, "Esc", "back", "", m.pop)))
	})
}
