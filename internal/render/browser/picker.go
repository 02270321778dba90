package browser

import (
	"context"
	"slices"
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"ksteady/internal/render"
	"ksteady/internal/topology"
)

// picker is the screen that chooses a topic.
type picker struct {
	input textinput.Model
	// all is nil until the topics have been listed.
	all, shown []*topology.Topic
	at, height int
}

func (m *model) pickTopic() {
	p := &picker{input: newInput("topic: ")}
	m.push(p)
	p.load(m)
}

func (p *picker) load(m *model) {
	var found []*topology.Topic
	m.start("listing", func(ctx context.Context) (err error) {
		found, err = m.store.Topics(ctx)
		return err
	}, func(err error) {
		if err == nil {
			p.all = append([]*topology.Topic{}, found...)
			p.narrow()
		}
	})
}

func (p *picker) enter(msg tea.Msg) {
	p.input, _ = p.input.Update(msg)
	p.narrow()
}

// narrow keeps the topics that have each word in their names. One of that very name comes
// first, and Kafka's own come last.
func (p *picker) narrow() {
	typed := strings.TrimSpace(p.input.Value())
	words := strings.Fields(strings.ToLower(typed))
	p.at, p.shown = 0, slices.DeleteFunc(slices.Clone(p.all), func(t *topology.Topic) bool {
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(t.Name), word) })
	})
	rank := func(t *topology.Topic) int {
		if t.Name == typed {
			return -1
		} else if strings.HasPrefix(t.Name, "__") {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(p.shown, func(a, b *topology.Topic) int { return rank(a) - rank(b) })
}

func (p *picker) actions(m *model) []action {
	move := func(by int) func() { return func() { p.at = max(min(p.at+by, len(p.shown)-1), 0) } }
	leave := on([]string{"esc"}, "Esc", "back", "go back", m.back)
	if len(m.screens) == 1 {
		leave = on([]string{"esc"}, "Esc", "quit", "quit", m.quit)
	}
	return []action{
		on([]string{"enter"}, "Enter", "open", "open the topic; type parts of its name to narrow the list", func() {
			if len(p.shown) == 0 {
				return
			}
			if err := m.open(p.shown[p.at].Name, m.Search); err != nil {
				m.fail(err)
			}
		}),
		on([]string{"up", "ctrl+p"}, "↑", "", "the topic above", move(-1)),
		on([]string{"down", "ctrl+n"}, "↓", "", "the topic below", move(1)),
		on([]string{"pgup"}, "PgUp", "", "a page up", move(-p.height)),
		on([]string{"pgdown"}, "PgDn", "", "a page down", move(p.height)),
		on([]string{"ctrl+r"}, "Ctrl-R", "", "list the topics again", func() { p.load(m) }),
		leave, m.helpAction(),
	}
}

func (p *picker) draw(m *model, height int) []string {
	p.height = max(height-2, 1)
	first := p.at / p.height * p.height
	var table [][]string
	for _, t := range p.shown[first:min(first+p.height, len(p.shown))] {
		table = append(table, []string{render.Safe(t.Name), m.Theme.Faint.Render(render.Count(len(t.Partitions), "partition"))})
	}
	lines := []string{p.input.View()}
	for i, line := range render.Align(table) {
		lines = append(lines, m.mark(line, first+i == p.at))
	}
	if p.all != nil {
		lines = append(lines, m.Theme.Faint.Render(render.Number(int64(len(p.shown)))+" of "+render.Count(len(p.all), "topic")))
	}
	return lines
}
