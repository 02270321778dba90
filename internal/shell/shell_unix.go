//go:build unix

package shell

import (
	"os"
	"os/exec"
	"regexp"
	"syscall"
)

// oneWord matches a line that names a program, with any quoting, and nothing else.
var oneWord = regexp.MustCompile(`^\s*((?:[^\s;&|<>()'"\\\x60]|'[^']*'|"[^"]*"|\\.)+)\s*$`)

// holder keeps descriptor 3 open until the command has ended, also through the signals that we pass on.
const holder = `trap : HUP INT TERM; echo $$ >&3; (exec /bin/sh "$@" 3>&-); exit`

// process gives the command a process group of its own, so that a signal can reach
// all that it starts. In our session, a read of the terminal would stop it for good.
func (c Command) process() (*exec.Cmd, error) {
	line := c.Line
	if word := oneWord.FindStringSubmatch(line); word != nil && len(c.Args) > 0 {
		line = word[1] + ` "$@"`
	}
	args := append([]string{"-c", line, "sh"}, c.Args...)
	cmd := exec.Command("/bin/sh", args...)
	if c.Hold != nil {
		cmd = exec.Command("/bin/sh", append([]string{"-c", holder, "sh"}, args...)...)
		cmd.ExtraFiles = []*os.File{c.Hold}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

func groupLives(cmd *exec.Cmd) bool { return syscall.Kill(-cmd.Process.Pid, 0) == nil }

func signalGroup(cmd *exec.Cmd, signal syscall.Signal) {
	_ = syscall.Kill(-cmd.Process.Pid, signal) // it may be gone already
}
