package kafka

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
)

// command is exec.CommandContext for a child that must not outlive this process.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = dieWithParent()
	return cmd
}

// process is a started child, reaped as soon as it exits.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set before done closes
}

func spawn(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the forking thread ends, which Go may let
		// happen at any time. Holding the thread keeps it for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()

		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// run runs cmd to its end. An error carries the last of its output.
func run(cmd *exec.Cmd) error {
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	p, err := spawn(cmd)
	if err != nil {
		return err
	}
	<-p.done
	if p.err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Args[0], p.err, tail(output.String()))
	}
	return nil
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// kill returns once the process is gone, even one that was suspended.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only when it has already exited
	<-p.done
}

// tail returns the end of a log: enough for a Java stack trace and what led to it.
func tail(log string) string {
	const keep = 40
	lines := strings.Split(strings.TrimSpace(log), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
