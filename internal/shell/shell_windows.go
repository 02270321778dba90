package shell

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// process can pass Args only to a line of one word. cmd expands a variable
// before it parses the line, so a value must not hold its syntax.
func (c Command) process() (*exec.Cmd, error) {
	for _, variable := range slices.Concat(c.Env, c.Args) {
		if strings.ContainsAny(variable, "&|<>^%!()\"\r\n") {
			return nil, fmt.Errorf("cmd would take %q for part of the command", variable)
		}
	}
	if strings.ContainsAny(c.Line, " \t&|<>") {
		return exec.Command("cmd", "/C", c.Line), nil
	}
	return exec.Command("cmd", append([]string{"/C", c.Line}, c.Args...)...), nil
}

func groupLives(*exec.Cmd) bool { return false }

// signalGroup can only kill. The console gives Ctrl-C to the command by itself.
func signalGroup(cmd *exec.Cmd, signal syscall.Signal) {
	if signal == syscall.SIGKILL {
		_ = cmd.Process.Kill() // it may be gone already
	}
}
