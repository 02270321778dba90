//go:build unix

package shell

import (
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
	"github.com/creack/pty"

	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

func TestDashboardRestoresTheTerminalOnEveryExit(t *testing.T) {
	t.Parallel()
	for _, exit := range []struct {
		name string
		do   func(*terminal)
		code int
	}{
		{"q", func(tty *terminal) { tty.press("q") }, 0},
		{"ctrl-c", func(tty *terminal) { tty.press("\x03") }, 130},
		{"SIGTERM", func(tty *terminal) { tty.Signal(syscall.SIGTERM) }, 143},
		{"q after ctrl-z with no shell to resume it", func(tty *terminal) { tty.press("\x1aq") }, 0},
	} {
		t.Run(exit.name, func(t *testing.T) {
			r := newRig(t, sandbox.Options{})
			tty := onTerminal(t, r.command("watch-metadata"))
			awaitText(t, &tty.screen, "Brokers")
			exit.do(tty)
			tty.Expect(exit.code)

			proc.Until(t, "the main screen and the cursor are back", func() bool {
				screen := tty.screen.String()
				undone := func(do, undo string) bool { return strings.LastIndex(screen, undo) > strings.LastIndex(screen, do) }
				return undone(ansi.SetModeAltScreenSaveCursor, ansi.ResetModeAltScreenSaveCursor) && undone(ansi.HideCursor, ansi.ShowCursor)
			})
			modes, err := term.GetState(tty.keys.Fd())
			must(t, err)
			if want := untouchedModes(t); !reflect.DeepEqual(modes, want) {
				t.Errorf("the terminal is left with the modes %v, want %v", modes, want)
			}
			if screen := tty.screen.String(); strings.Contains(screen, "\x1b]10;?") || strings.Contains(screen, "\x1b]11;?") {
				t.Error("it asked the terminal for its colours")
			}
		})
	}
}

func untouchedModes(t *testing.T) *term.State {
	keys, tty, err := pty.Open()
	must(t, err)
	defer keys.Close()
	defer tty.Close()
	modes, err := term.GetState(keys.Fd())
	must(t, err)
	return modes
}
