// Package tmux runs a command in a terminal of 80 by 24, which a test types into and reads.
package tmux

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"ksteady/test/proc"
)

// Pane is the only one of a tmux server of its own.
type Pane struct {
	t      *testing.T
	socket string
	env    []string
}

// Start skips the test where tmux is missing. When cmd has ended, the pane shows "exit" and its code.
func Start(t *testing.T, cmd *exec.Cmd) *Pane {
	t.Helper()
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	dir, err := os.MkdirTemp("", "tmux") // the test's own is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	p := &Pane{t, filepath.Join(dir, "socket"), cmd.Env}
	t.Cleanup(func() {
		_ = p.command("kill-server").Run() // it may never have started
		os.RemoveAll(dir)
	})
	p.run(slices.Concat([]string{
		"start-server", ";", "set", "-s", "set-clipboard", "on", ";", "set", "-g", "status", "off", ";",
		"new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", `"$@"; echo "exit $?"; read -r _`, "sh",
	}, cmd.Args)...)
	return p
}

func (p *Pane) command(args ...string) *exec.Cmd {
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", p.socket}, args...)...)
	cmd.Env = p.env
	return cmd
}

func (p *Pane) run(args ...string) string {
	p.t.Helper()
	out, err := p.command(args...).CombinedOutput()
	if err != nil {
		p.t.Fatalf("tmux %s: %v\n%s", args[0], err, out)
	}
	return string(out)
}

// Press sends keys by their names in tmux. After Escape, await what it does, or the next key joins it.
func (p *Pane) Press(keys ...string) *Pane {
	p.t.Helper()
	p.run(append([]string{"send-keys"}, keys...)...)
	return p
}

// Answer replaces the text at a prompt, and presses Enter.
func (p *Pane) Answer(text string) *Pane {
	p.t.Helper()
	p.Press("C-u").run("send-keys", "-l", "--", text)
	return p.Press("Enter")
}

// Screen returns the text that is on show.
func (p *Pane) Screen() string { return p.run("capture-pane", "-p") }

// Await waits until the screen matches all of some regular expressions, in which ^ and $ are those of a line.
func (p *Pane) Await(patterns ...string) *Pane {
	p.t.Helper()
	p.await(p.Screen, patterns)
	return p
}

// AwaitClipboard is Await for what has been copied.
func (p *Pane) AwaitClipboard(pattern string) string {
	p.t.Helper()
	return p.await(func() string {
		out, _ := p.command("show-buffer").Output() // it fails while there is none
		return string(out)
	}, []string{pattern})
}

func (p *Pane) await(read func() string, patterns []string) string {
	p.t.Helper()
	for deadline := time.Now().Add(proc.Patience); ; time.Sleep(30 * time.Millisecond) {
		text := read()
		if !slices.ContainsFunc(patterns, func(pattern string) bool { return !regexp.MustCompile("(?m)" + pattern).MatchString(text) }) {
			return text
		} else if time.Now().After(deadline) {
			p.t.Fatalf("gave up waiting for %s in:\n%s", strings.Join(patterns, " and "), text)
		}
	}
}
