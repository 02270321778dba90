package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"time"
)

// child is a running tool. It is killed when the context of its command ends.
type child struct {
	cmd    *exec.Cmd
	stderr bytes.Buffer
	done   chan struct{}
}

func startChild(cmd *exec.Cmd) (*child, error) {
	c := &child{cmd: cmd, done: make(chan struct{})}
	cmd.Stderr, cmd.WaitDelay = &c.stderr, time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(c.done)
		_ = cmd.Wait() // ProcessState has the result
	}()
	return c, nil
}

// ended returns nil while the process runs, and afterwards its last words.
func (c *child) ended() error {
	select {
	case <-c.done:
		text := c.stderr.Bytes()
		return fmt.Errorf("%s ended with %s:\n%s", c.cmd, c.cmd.ProcessState, text[max(0, len(text)-2000):])
	default:
		return nil
	}
}

// kill returns once the process has gone.
func (c *child) kill() {
	_ = c.cmd.Process.Kill() // it may have exited
	<-c.done
}
