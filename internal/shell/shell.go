// Package shell runs the user's commands, and passes signals on to them.
package shell

import (
	"cmp"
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
	// MayDetach spares a daemon that it has started. It is never killed, and any signal reaches it
	// as SIGINT, which a shell has its background processes ignore.
	MayDetach bool
	// Hold, where set, is given the ID of the command's process group, and stays open for as long as
	// the command runs, even if we die. A daemon that it starts does not inherit the file.
	Hold *os.File
	// Warn is told when the run waits for the command to end.
	Warn func(error)
}

// cutShortError is why a command that had begun was told to end.
type cutShortError struct{ error }

func (e cutShortError) Unwrap() error { return e.error }

// CutShort reports whether err is of a command that did not come to its own end, so that what it began
// elsewhere may go on. A shell exits with over 128 after a signal, and so does ssh when it loses its connection.
func CutShort(err error) bool {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode() < 0 || exit.ExitCode() > 128
	}
	_, ok := errors.AsType[cutShortError](err)
	return ok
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
				if !c.MayDetach {
					signalGroup(cmd, syscall.SIGKILL) // its children may have outlived it
				}
				return cutShortError{interrupted}
			}
			if errors.Is(err, exec.ErrWaitDelay) {
				return errors.New("it exited, but left a process running that still holds its input or output")
			}
			return err
		case <-timeUp:
			interrupted, overdue = fmt.Errorf("it did not end within %s", c.Timeout), time.After(grace)
			c.askToEnd(cmd, syscall.SIGTERM)
		case <-stop:
			if cause, ok := errors.AsType[client.Interrupted](context.Cause(signals.Stop)); ok {
				interrupted = cause
				c.askToEnd(cmd, cause.Signal)
			}
			stop, slow, overdue = nil, time.After(time.Second), time.After(grace)
		case <-slow:
			then := "kills it"
			if c.MayDetach {
				then = "leaves it running"
			}
			c.Warn(fmt.Errorf("waiting up to %s for %s to end; another signal %s", grace, c.Name, then))
		case <-overdue:
			if c.MayDetach {
				c.Warn(fmt.Errorf("processes of %s are left running, since one may be a daemon", c.Name))
				return cutShortError{cmp.Or(interrupted, context.Cause(signals.Stop))}
			}
			c.Warn(fmt.Errorf("%s did not end, and was killed", c.Name))
			killed = true
			signalGroup(cmd, syscall.SIGKILL)
		case <-abort:
			if c.MayDetach {
				return cutShortError{cmp.Or(interrupted, context.Cause(signals.Abort))}
			}
			abort, killed = nil, true
			signalGroup(cmd, syscall.SIGKILL)
		}
	}
}

func (c Command) askToEnd(cmd *exec.Cmd, signal syscall.Signal) {
	if c.MayDetach {
		signal = syscall.SIGINT
	}
	signalGroup(cmd, signal)
}
