package render

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"ksteady/internal/event"
	"ksteady/internal/hint"
)

// EventMode is the value of --events.
type EventMode string

// The ways to show events.
const (
	EventsText EventMode = "text"
	EventsJSON EventMode = "json"
	EventsOff  EventMode = "off"
)

// ConsoleOptions says how much a Console shows, and how.
type ConsoleOptions struct {
	Color  ColorMode
	Events EventMode
	// Quiet leaves only errors, alerts, and events as JSON.
	Quiet   bool
	Verbose bool
	// Spelling turns the settings that hints name into flags.
	Spelling hint.Spelling
}

// maxUnwritten is how much text may wait for a blocked output before details
// are left out. Errors and warnings are few, and are always kept.
const maxUnwritten = 1 << 20

// Console is standard error: events and messages in the order in which they
// came, with one progress line kept below them. It writes in the background, so
// only Flush waits for an output that is blocked. It is safe for concurrent use.
type Console struct {
	opts     ConsoleOptions
	theme    Theme
	terminal bool
	events   *event.Subscription
	wake     chan struct{}

	mu        sync.Mutex
	out       io.Writer
	unwritten []byte
	// written is closed when all that is now in unwritten has been written.
	written chan struct{}
	skipped int // details
	status  string
	// noStatus is true once a Writer has been used.
	noStatus bool
}

// NewConsole returns a Console that shows the stream's events, and writes to
// out until ctx ends.
func NewConsole(ctx context.Context, out io.Writer, events *event.Stream, opts ConsoleOptions) *Console {
	c := &Console{
		opts: opts, theme: NewTheme(out, opts.Color), terminal: IsTerminal(out), out: out,
		events: events.Subscribe(event.All), wake: make(chan struct{}, 1), written: make(chan struct{}),
	}
	go c.run(ctx)
	return c
}

func (c *Console) run(ctx context.Context) {
	for shown := ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		case <-c.events.Ready():
		}
		c.mu.Lock()
		c.takeEvents()
		if c.skipped > 0 {
			c.unwritten = fmt.Appendf(c.unwritten, "debug: %s left out while this output was blocked\n", Count(c.skipped, "line"))
		}
		text, status, written, out := c.unwritten, c.status, c.written, c.out
		c.unwritten, c.skipped, c.written = nil, 0, make(chan struct{})
		c.mu.Unlock()

		if len(text) > 0 || status != shown {
			if shown != "" {
				text = append([]byte(eraseLine), text...)
			}
			_, _ = out.Write(append(text, status...)) // stderr has nowhere to report to
			shown = status
		}
		close(written)
	}
}

// change runs edit under the lock, and has the result written.
func (c *Console) change(edit func()) {
	c.mu.Lock()
	edit()
	c.mu.Unlock()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Print shows whole lines as they are, after the events that came before.
func (c *Console) Print(text string) {
	c.change(func() {
		c.takeEvents()
		c.unwritten = append(c.unwritten, text...)
	})
}

// Flush waits until all that came before has been written, or ctx ends.
func (c *Console) Flush(ctx context.Context) error {
	var written <-chan struct{}
	c.change(func() { written = c.written })
	select {
	case <-written:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Divert gives w what is said while a screen fills the terminal. An output that is no terminal still gets it too.
func (c *Console) Divert(w io.Writer) (restore func()) {
	var before io.Writer
	c.change(func() {
		if before, c.out = c.out, w; !c.terminal {
			c.out = io.MultiWriter(w, before)
		}
	})
	return func() { c.change(func() { c.out = before }) }
}

// Explain returns an error with its fix, on one line.
func (c *Console) Explain(err error) string {
	if fix := c.opts.Spelling.Apply(hint.Of(err)); fix != "" {
		return err.Error() + "; " + fix
	}
	return err.Error()
}

// Writer returns a writer for data that must not pile up in memory: each write
// waits until it is out, or ctx ends.
func (c *Console) Writer(ctx context.Context) io.Writer { return consoleWriter{ctx, c} }

type consoleWriter struct {
	ctx     context.Context
	console *Console
}

func (w consoleWriter) Write(p []byte) (int, error) {
	// A line may come in pieces, which a progress line must not come between.
	w.console.change(func() { w.console.noStatus, w.console.status = true, "" })
	w.console.Print(string(p))
	return len(p), w.console.Flush(w.ctx)
}

// Error shows the cause, and below it the fix.
func (c *Console) Error(err error) { c.problem(c.theme.Bad.Render("ksteady:"), err) }

// Warn shows a problem that does not end the run.
func (c *Console) Warn(err error) {
	if !c.opts.Quiet {
		c.Alert(err)
	}
}

// Alert is Warn for what must be seen even under Quiet.
func (c *Console) Alert(err error) { c.problem(c.theme.Warn.Render("warning:"), err) }

func (c *Console) problem(label string, err error) {
	text := label + " " + Safe(err.Error()) + "\n"
	if fix := c.opts.Spelling.Apply(hint.Of(err)); fix != "" {
		text += c.theme.Accent.Render("hint:") + " " + Safe(fix) + "\n"
	}
	c.Print(text)
}

// Note tells a person something that a script has no use for.
func (c *Console) Note(text string) {
	if !c.opts.Quiet && (c.terminal || c.opts.Verbose) {
		c.Print(c.theme.Faint.Render(Safe(text)) + "\n")
	}
}

// Detail shows a line under -v.
func (c *Console) Detail(text string) {
	if !c.opts.Verbose {
		return
	}
	c.change(func() {
		if len(c.unwritten) > maxUnwritten {
			c.skipped++
			return
		}
		c.takeEvents()
		c.unwritten = append(c.unwritten, c.theme.Faint.Render("debug: "+Safe(text))+"\n"...)
	})
}

// takeEvents turns the events so far into text. It needs c.mu.
func (c *Console) takeEvents() {
	for _, events := range c.events.Take() {
		switch {
		case c.opts.Events == EventsJSON:
			for _, e := range events {
				c.unwritten = AppendJSONLine(c.unwritten, WithReason(e))
			}
		case c.opts.Events != EventsOff:
			if c.opts.Quiet { // nothing else tells where a commit was
				events = slices.DeleteFunc(events, func(e event.Event) bool { return e.Kind != event.CommitMoved || e.From.Int() < 0 })
			}
			for _, line := range Digest(events) {
				if role := events[0].Cluster; role != "" { // a batch is of one cluster
					line.Text = string(role) + ": " + line.Text
				}
				if !line.routine || c.terminal || c.opts.Verbose {
					c.unwritten = append(c.unwritten, c.theme.Line(line)+"\n"...)
				}
			}
		}
	}
}
