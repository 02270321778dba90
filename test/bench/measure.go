package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// launcher is the subcommand through which tools are measured. A child's peak
// memory starts from its parent's, and ours can hold a whole simulated cluster.
const launcher = "launch"

// usage is what one run of a tool cost.
type usage struct {
	Wall, CPU time.Duration
	Peak      int64 // resident bytes
	Exit      int
}

// launch runs a command, and writes its usage to file descriptor 3.
func launch(ctx context.Context, args []string) error {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	began := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	state := cmd.ProcessState
	u := usage{Wall: time.Since(began), CPU: state.UserTime() + state.SystemTime(), Peak: peakMemory(state), Exit: state.ExitCode()}
	return json.NewEncoder(os.NewFile(3, "usage")).Encode(u)
}

// measure runs cmd, which must exit 0.
func measure(ctx context.Context, cmd *exec.Cmd) (u usage, err error) {
	self, err := os.Executable()
	if err != nil {
		return u, err
	}
	results, resultsIn, err := os.Pipe()
	if err != nil {
		return u, err
	}
	defer results.Close()
	var stderr bytes.Buffer
	outer := exec.CommandContext(ctx, self, append([]string{launcher, cmd.Path}, cmd.Args[1:]...)...)
	outer.Env, outer.Stdin, outer.Stdout, outer.Stderr, outer.ExtraFiles = cmd.Env, cmd.Stdin, cmd.Stdout, &stderr, []*os.File{resultsIn}
	outer.Cancel = func() error { return outer.Process.Signal(syscall.SIGTERM) }
	err = outer.Run()
	resultsIn.Close()
	if err = errors.Join(err, json.NewDecoder(results).Decode(&u)); err == nil && u.Exit != 0 {
		err = fmt.Errorf("exit code %d", u.Exit)
	}
	if err != nil {
		return u, fmt.Errorf("%.200s: %w\n%.2000s", cmd, err, &stderr)
	}
	return u, nil
}
