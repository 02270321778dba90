// Package shell runs the user's commands, and passes signals on to them.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"ksteady/internal/client"
)

// grace is how long a command has to end, once it has been told to.
var grace = 10 * time.Second

// groupPoll is how often we look whether all of a command's processes have ended.
const groupPoll = 20 * time.Millisecond

// Command is a line for the shell.
type Command struct {
	// Name is what messages call it.
	Name, Line string
	// Args become $1 and so on, and Env is added to the environment. Neither enters the line.
	// A line of one word, such as a script's path, is passed the Args.
	Args, Env      []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Timeout, unless zero, is how long it may run.
	Timeout time.Duration
	// Patient gives all that it has started the time to end after a signal, and not only its shell.
	Patient bool
	// Hold, where set, is given the ID of the command's process group, and stays open for as long as
	// the command runs, even if we die. A daemon that it starts does not inherit the file.
	Hold *os.File
	// Warn is told when the run waits for the command to end.
	Warn func(error)
}

// Run runs the command to its end. One that was interrupted has failed whatever its exit
// code, since a command that ends gracefully exits 0 with its work undone.
func (c Command) Run(signals client.Signals) error {
	if err := context.Cause(signals.Stop); err != nil {
		return err
	}
	cmd, err := c.process()
	if err != nil {
		return err
	}
	cmd.Env = append(os.Environ(), c.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Stdin, c.Stdout, c.Stderr, time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	var timeUp, slow, overdue <-chan time.Time
	if c.Timeout > 0 {
		timeUp = time.After(c.Timeout)
	}
	var interrupted error
	killed := false
	for stop, abort := signals.Stop.Done(), signals.Abort.Done(); ; {
		select {
		case err := <-ended:
			if interrupted != nil && c.Patient && !killed && groupLives(cmd) {
				time.AfterFunc(groupPoll, func() { ended <- err })
				continue
			}
			if interrupted != nil {
				signalGroup(cmd, syscall.SIGKILL) // its children may have outlived it
				return interrupted
			}
			if errors.Is(err, exec.ErrWaitDelay) {
				return errors.New("it exited, but left a process running that still holds its input or output")
			}
			return err
		case <-timeUp:
			interrupted, overdue = fmt.Errorf("it did not end within %s", c.Timeout), time.After(grace)
			signalGroup(cmd, syscall.SIGTERM)
		case <-stop:
			if cause, ok := errors.AsType[client.Interrupted](context.Cause(signals.Stop)); ok {
				interrupted = cause
				signalGroup(cmd, cause.Signal)
			}
			stop, slow, overdue = nil, time.After(time.Second), time.After(grace)
		case <-slow:
			c.Warn(fmt.Errorf("waiting up to %s for %s to end; another signal kills it", grace, c.Name))
		case <-overdue:
			c.Warn(fmt.Errorf("%s did not end, and was killed", c.Name))
			killed = true
			signalGroup(cmd, syscall.SIGKILL)
		case <-abort:
			abort, killed = nil, true
			signalGroup(cmd, syscall.SIGKILL)
		}
	}
}
