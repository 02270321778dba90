//go:build unix

package shell

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

// terminal is a command with a terminal for each stream that it has not set.
type terminal struct {
	*proc.Process
	keys   *os.File
	screen proc.Buffer
}

func onTerminal(t *testing.T, cmd *exec.Cmd, env ...string) *terminal {
	keys, tty, err := pty.Open()
	must(t, err)
	defer tty.Close()
	t.Cleanup(func() { keys.Close() })
	must(t, pty.Setsize(keys, &pty.Winsize{Rows: 24, Cols: 80}))
	if cmd.Stdin, cmd.Stderr = tty, tty; cmd.Stdout == nil {
		cmd.Stdout = tty
	}
	cmd.Env = append(append(cmd.Env, "TERM=xterm", "NO_COLOR="), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	term := &terminal{Process: proc.Start(t, cmd), keys: keys}
	go io.Copy(&term.screen, keys) //nolint:errcheck // it ends when the terminal closes
	return term
}

func (term *terminal) press(keys string) { io.WriteString(term.keys, keys) }

func TestProducePromptsAndSumsUp(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	term := onTerminal(t, r.command("produce", "t"))
	awaitText(t, &term.screen, "Ctrl-D ends")
	term.press("typed\n\x04")
	term.Expect(0)
	awaitText(t, &term.screen, "delivered 1 record (5 B)")
}

func TestProgressHasABarWhereTheEndIsKnown(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	file := filepath.Join(t.TempDir(), "in")
	must(t, os.WriteFile(file, []byte(strings.Repeat("x\n", 100000)), 0o600))
	term := onTerminal(t, r.command("produce", "t", file, "--rate", "100"))
	for _, text := range []string{"─", "%", "/s", " left"} {
		awaitText(t, &term.screen, text)
	}
}

func TestATerminalIsNeverSentTheClustersControlSequences(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {"-J"}, {"--pretty"}, {"-f", "%k %s %h"}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			r := newRig(t, sandbox.Options{})
			const hostile = "\x1b]0;title\a\u009b2J"
			proc.Run(t, r.command("produce", "t", "-k", hostile, "-H", hostile+"="+hostile), hostile+"\n")
			term := onTerminal(t, r.command(append([]string{"consume", "t"}, flags...)...), "NO_COLOR=1")
			awaitText(t, &term.screen, "caught up")
			term.press("\x03")
			term.Expect(130)
			if screen := term.screen.String(); strings.ContainsAny(screen, "\x1b\a\u009b") || !strings.Contains(screen, "title") {
				t.Errorf("the screen got %q", screen)
			}
		})
	}
}
