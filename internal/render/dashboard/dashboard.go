// Package dashboard is the live, full-screen view of a watch.
package dashboard

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/render"
	"ksteady/internal/topology"
)

// theme adds the dashboard's own ways of drawing to the shared styles.
type theme struct{ render.Theme }

// Frame is the newest state of a watch, and what has happened since the last.
type Frame struct {
	View   *health.View
	Events []event.Event
	// Groups and Probe are nil unless they were asked for. Every frame has the same groups.
	Groups []*topology.Group
	Probe  *event.Probe
}

// Run shows frames on the terminal until the user quits or ctx ends, and
// restores the terminal before it returns. It takes each frame promptly, also
// while paused. Once frames is closed, the last one stays on show.
func Run(ctx context.Context, in io.Reader, out io.Writer, styles render.Theme, frames <-chan Frame) error {
	d := newModel(styles, time.Now)
	program := tea.NewProgram(d, tea.WithInput(in), tea.WithOutput(out), tea.WithoutSignalHandler(),
		// The theme has already decided whether there is colour.
		tea.WithColorProfile(colorprofile.ANSI), tea.WithFPS(30))

	running, stop := context.WithCancel(ctx)
	var relaying sync.WaitGroup
	relaying.Go(func() { relay(running, frames, program) })
	_, err := program.Run()
	stop()
	relaying.Wait()

	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("drawing the dashboard: %w", err)
	case d.interrupted:
		return render.ErrInterrupt
	}
	return nil
}

// tick asks for a redraw, so that ages advance when no frame comes.
type tick struct{}

func relay(ctx context.Context, frames <-chan Frame, program *tea.Program) {
	ticker := time.NewTicker(500 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			program.Quit()
			return
		case <-ticker.C:
			program.Send(tick{})
		case frame, open := <-frames:
			if !open {
				frames = nil
				continue
			}
			program.Send(frame)
		}
	}
}
