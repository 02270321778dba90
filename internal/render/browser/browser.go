// Package browser is the full-screen view of a topic's records.
package browser

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"ksteady/internal/browse/view"
	"ksteady/internal/render"
)

// Options says what to show first.
type Options struct {
	// Topic is empty to start with the list of topics.
	Topic, Search string
	Theme         render.Theme
	// Console has its lines shown on the screen meanwhile.
	Console *render.Console
}

// Run shows the store on the terminal until the user quits or ctx ends. It restores the
// terminal, and waits for all that it has asked of the store, before it returns.
func Run(ctx context.Context, in io.Reader, out io.Writer, store view.Store, opts Options) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	m := newModel(running, store, opts)
	program := tea.NewProgram(m, tea.WithInput(in), tea.WithOutput(out), tea.WithoutSignalHandler(),
		// The theme has already decided whether there is colour.
		tea.WithColorProfile(colorprofile.ANSI), tea.WithFPS(30))
	context.AfterFunc(running, program.Quit)
	restore := opts.Console.Divert(&m.notices)
	_, err := program.Run()
	restore()
	stop()
	m.jobs.Wait()
	if m.unsent != nil {
		opts.Console.Alert(m.unsent)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("drawing the browser: %w", err)
	case m.interrupted:
		return render.ErrInterrupt
	}
	return nil
}

// notices keeps the last thing that the console has said.
type notices struct {
	mu   sync.Mutex
	last string
}

func (n *notices) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for line := range strings.Lines(ansi.Strip(string(p))) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "hint:") {
			n.last += "; " + line
		} else if !strings.HasPrefix(line, "debug:") {
			n.last = line
		}
	}
	return len(p), nil
}

func (n *notices) take() (last string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	last, n.last = n.last, ""
	return last
}
