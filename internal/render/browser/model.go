package browser

import (
	"context"
	"slices"
	"sync"
	"time"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"ksteady/internal/browse/view"
	"ksteady/internal/render"
)

const (
	tickEvery = 200 * time.Millisecond
	// noticeFor is how long news of the cluster stays, unless a job may be waiting for more, or a key is pressed.
	noticeFor = 10 * time.Second
)

// screen is one of the things that fill the terminal.
type screen interface {
	// actions are what its keys do.
	actions(*model) []action
	// draw returns what is below the title, in at most so many lines.
	draw(m *model, height int) []string
}

// action is what a key does. One with a brief name is listed at the foot of the screen.
type action struct {
	key.Binding
	brief string
	do    func()
}

func on(keys []string, shown, brief, help string, do func()) action {
	return action{key.NewBinding(key.WithKeys(keys...), key.WithHelp(shown, help)), brief, do}
}

func letter(k, brief, help string, do func()) action { return on([]string{k}, k, brief, help, do) }

// job is what the store is doing for the user. There is one at a time.
type job struct {
	// doing is shown meanwhile.
	doing  string
	cancel context.CancelFunc
	// firm is true where no key but Ctrl-C may end it.
	firm bool
	// loss, unless empty, is said where it is cancelled.
	loss string
}

// later is a message that changes the model.
type later func()

type tick struct{}

type model struct {
	Options
	ctx   context.Context
	store view.Store

	width, height int
	// screens is a stack. list is nil until a topic has been chosen, and is then at its bottom.
	screens []screen
	list    *list
	// answer is nil unless a question is being answered in input.
	input  textinput.Model
	answer func(string) error
	// earlier are the answers that Up recalls, and recalled is the index of the one on show.
	earlier  []string
	recalled int
	// searches are those made so far, the latest last.
	searches []string

	job  *job
	jobs sync.WaitGroup
	// commands are for bubbletea, at the end of this update.
	commands []tea.Cmd

	// message stays until the next key.
	message  string
	tone     render.Tone
	notices  notices
	notice   string
	noticeAt time.Time

	interrupted bool
	// unsent is the fault of a send that the screen has not lived to show.
	unsent error
}

func newModel(ctx context.Context, store view.Store, opts Options) *model {
	m := &model{Options: opts, ctx: ctx, store: store, width: 80, height: 24, input: newInput("")}
	if opts.Topic == "" {
		m.pickTopic()
	} else if err := m.open(opts.Topic, opts.Search); err != nil {
		m.pickTopic()
		m.fail(err)
	}
	return m
}

func newInput(prompt string) textinput.Model {
	input := textinput.New()
	input.Prompt = prompt
	input.SetStyles(textinput.Styles{})
	input.SetVirtualCursor(false)
	input.KeyMap.Paste.SetEnabled(false) // the terminal pastes, also over ssh
	input.Focus()
	return input
}

func (m *model) Init() tea.Cmd { return func() tea.Msg { return tick{} } }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = max(msg.Width, 1), max(msg.Height, 1)
	case tick:
		m.run(tea.Tick(tickEvery, func(time.Time) tea.Msg { return tick{} }))
		if news := m.notices.take(); news != "" {
			m.notice, m.noticeAt = news, time.Now()
		} else if time.Since(m.noticeAt) > noticeFor && m.job == nil {
			m.notice = ""
		}
	case later:
		msg()
	case tea.KeyPressMsg:
		m.press(msg)
	case tea.PasteMsg:
		m.enter(msg)
	}
	if m.list != nil {
		m.list.refresh(m)
	}
	commands := m.commands
	m.commands = nil
	return m, tea.Batch(commands...)
}

func (m *model) press(k tea.KeyPressMsg) {
	switch pressed := k.String(); {
	case pressed == "ctrl+c":
		m.interrupted = true
		m.run(tea.Quit)
	case m.job != nil && m.job.firm:
	case m.answer != nil && pressed == "esc":
		m.answer, m.message = nil, ""
	case m.answer != nil && pressed == "enter":
		m.message = ""
		if err := m.answer(m.input.Value()); err != nil {
			m.fail(err)
		} else {
			m.answer = nil
		}
	case m.answer != nil && pressed == "up":
		m.recall(-1)
	case m.answer != nil && pressed == "down":
		m.recall(1)
	case m.answer != nil:
		m.enter(k)
	default:
		m.message, m.notice = "", ""
		for _, a := range m.top().actions(m) {
			if key.Matches(k, a.Binding) {
				a.do()
				return
			}
		}
		m.enter(k)
	}
}

// enter gives typed text to the input that is on show, if any.
func (m *model) enter(msg tea.Msg) {
	if m.answer != nil {
		m.input, _ = m.input.Update(msg)
	} else if p, picking := m.top().(*picker); picking {
		p.enter(msg)
	}
}

// ask puts a question, which stays while answer refuses what is typed.
func (m *model) ask(prompt, preset, advice string, answer func(string) error) {
	m.input, m.answer, m.earlier = newInput(prompt), answer, nil
	m.input.SetWidth(max(m.width-len(prompt)-1, 1))
	m.input.SetValue(preset)
	m.say(render.Neutral, advice)
}

// offer lets Up and Down go through earlier answers to the question on show.
func (m *model) offer(answers []string) {
	m.earlier = remember(slices.Clone(answers), m.input.Value())
	m.recalled = len(m.earlier) - 1
}

// remember makes text the last of a list.
func remember(list []string, text string) []string {
	return append(slices.DeleteFunc(list, func(s string) bool { return s == text }), text)
}

func (m *model) recall(by int) {
	if to := m.recalled + by; to >= 0 && to < len(m.earlier) {
		m.earlier[m.recalled], m.recalled = m.input.Value(), to
		m.input.SetValue(m.earlier[to])
		m.input.CursorEnd()
	}
}

func (m *model) run(cmd tea.Cmd) { m.commands = append(m.commands, cmd) }
func (m *model) quit()           { m.run(tea.Quit) }

func (m *model) top() screen   { return m.screens[len(m.screens)-1] }
func (m *model) push(s screen) { m.screens = append(m.screens, s) }

func (m *model) pop() { m.screens = m.screens[:len(m.screens)-1] }

func (m *model) back() {
	m.cancel()
	m.pop()
}

func (m *model) say(tone render.Tone, text string) { m.message, m.tone = text, tone }
func (m *model) fail(err error)                    { m.say(render.Bad, m.Console.Explain(err)) }

// start replaces the job. Unless work is cancelled, its error is shown, and then is told of it.
func (m *model) start(doing string, work func(context.Context) error, then func(error)) {
	m.cancel()
	ctx, cancel := context.WithCancel(m.ctx)
	j, done := &job{doing: doing, cancel: cancel}, make(chan error, 1)
	m.job = j
	m.jobs.Go(func() { done <- work(ctx) })
	m.run(func() tea.Msg {
		err := <-done
		return later(func() {
			if m.job != j {
				return
			}
			cancel()
			if m.job = nil; err != nil {
				m.fail(err)
			}
			then(err)
		})
	})
}

func (m *model) cancel() {
	if m.job == nil {
		return
	} else if m.job.loss != "" {
		m.say(render.Warn, m.job.loss)
	}
	m.job.cancel()
	m.job = nil
}
