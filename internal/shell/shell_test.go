//go:build unix

package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"ksteady/internal/client"
	"ksteady/test/proc"
)

// untilTold is a line that says "ready", and runs until the file "end" is there or its folder has gone.
const untilTold = `echo ready; until [ -e end ] || [ ! -d "$PWD" ]; do sleep 0.02; done`

var terminated = client.Interrupted{Signal: syscall.SIGTERM}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// job is a command that runs in a folder of its own.
type job struct {
	t           *testing.T
	output      string
	stop, abort context.CancelCauseFunc
	warnings    proc.Buffer
	result      chan error
}

func start(t *testing.T, c Command) *job {
	t.Chdir(t.TempDir())
	out, err := os.Create("output")
	must(t, err)
	t.Cleanup(func() { out.Close() })
	j := &job{t: t, output: out.Name(), result: make(chan error, 1)}
	var signals client.Signals
	signals.Stop, j.stop = context.WithCancelCause(t.Context())
	signals.Abort, j.abort = context.WithCancelCause(t.Context())
	c.Name, c.Stdout, c.Stderr, c.Warn = "it", out, out, func(err error) { fmt.Fprintln(&j.warnings, err) }
	go func() { j.result <- c.Run(signals) }()
	return j
}

func (j *job) said() string {
	text, err := os.ReadFile(j.output)
	must(j.t, err)
	return string(text)
}

func (j *job) await(words string) *job {
	j.t.Helper()
	proc.Until(j.t, "it says "+words, func() bool { return strings.Contains(j.said(), words) })
	return j
}

func (j *job) wait() error {
	j.t.Helper()
	proc.Until(j.t, "it ends", func() bool { return len(j.result) > 0 })
	return <-j.result
}

func setGrace(t *testing.T, to time.Duration) {
	before := grace
	t.Cleanup(func() { grace = before })
	grace = to
}

func TestArgumentsAndVariablesStayText(t *testing.T) {
	const text = `a b; $(echo c) "*"`
	j := start(t, Command{Line: `printf '%s|' "$1" "$TEXT" "$(cat)"`, Args: []string{text}, Env: []string{"TEXT=" + text}, Stdin: strings.NewReader("input")})
	if must(t, j.wait()); j.said() != text+"|"+text+"|input|" {
		t.Errorf("it said %q", j.said())
	}
}

func TestOnlyALineOfOneWordIsPassedTheArguments(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"stop.sh", "my stop.sh"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\nprintf '[%s]' \"$@\"\n"), 0o700))
	}
	for line, want := range map[string]string{
		`$DIR/stop.sh`:       "[7 8]",
		" $DIR/stop.sh\n":    "[7 8]",
		`"$DIR/my stop.sh"`:  "[7 8]",
		`$DIR/my\ stop.sh`:   "[7 8]",
		`$DIR/stop.sh kafka`: "[kafka]",
		`$DIR/stop.sh "$1"`:  "[7 8]",
		`true;$DIR/stop.sh`:  "[]",
		"true\n$DIR/stop.sh": "[]",
	} {
		j := start(t, Command{Line: line, Args: []string{"7 8"}, Env: []string{"DIR=" + dir}})
		if err := j.wait(); err != nil || j.said() != want {
			t.Errorf("%q said %q and ended with %v, want %q", line, j.said(), err, want)
		}
	}
}

func TestAnInterruptedCommandHasFailedThoughItExitsZero(t *testing.T) {
	j := start(t, Command{Line: `trap 'echo leaving; exit 0' TERM; ` + untilTold}).await("ready")
	if j.stop(terminated); !errors.Is(j.wait(), terminated) || !strings.Contains(j.said(), "leaving") {
		t.Errorf("it said %q", j.said())
	}
}

func TestNothingIsStartedAfterASignal(t *testing.T) {
	stopped, stop := context.WithCancelCause(t.Context())
	stop(terminated)
	var out strings.Builder
	if err := (Command{Line: "echo ran", Stdout: &out}).Run(client.Signals{Stop: stopped, Abort: t.Context()}); !errors.Is(err, terminated) || out.Len() > 0 {
		t.Errorf("it said %q, and ended with %v", &out, err)
	}
}

func TestACommandThatIgnoresItsSignalIsKilled(t *testing.T) {
	stubborn := Command{Line: `trap '' TERM; ` + untilTold}
	setGrace(t, time.Hour)
	j := start(t, stubborn).await("ready")
	j.stop(terminated)
	proc.Until(t, "it warns", func() bool { return strings.Contains(j.warnings.String(), "another signal kills it") })
	if j.abort(terminated); !errors.Is(j.wait(), terminated) {
		t.Error("it was not interrupted")
	}

	setGrace(t, 50*time.Millisecond)
	j = start(t, stubborn).await("ready")
	if j.stop(terminated); !errors.Is(j.wait(), terminated) || !strings.Contains(j.warnings.String(), "was killed") {
		t.Errorf("it warned %q", j.warnings.String())
	}
}

func TestTimeout(t *testing.T) {
	if err := start(t, Command{Line: untilTold, Timeout: 50 * time.Millisecond}).wait(); err == nil || err.Error() != "it did not end within 50ms" {
		t.Error(err)
	}
}

func TestAPatientRunOutlastsWhatItsShellHasStarted(t *testing.T) {
	setGrace(t, proc.Patience/3)
	j := start(t, Command{Patient: true, Line: `(trap '' TERM; ` + untilTold + `; echo tidied); true`}).await("ready")
	j.stop(terminated)
	proc.Until(t, "it warns", func() bool { return strings.Contains(j.warnings.String(), "waiting") })
	must(t, os.WriteFile("end", nil, 0o600))
	j.await("tidied").abort(terminated) // where nothing reaps orphans, its group never empties
	if !errors.Is(j.wait(), terminated) {
		t.Error("it was not interrupted")
	}
}

func TestAProcessThatKeepsTheOutputOpenIsAFailure(t *testing.T) {
	t.Chdir(t.TempDir())
	err := Command{Line: "(" + untilTold + ") &", Stdout: new(proc.Buffer)}.Run(client.Signals{Stop: t.Context(), Abort: t.Context()})
	if err == nil || !strings.Contains(err.Error(), "left a process running") {
		t.Error(err)
	}
}

func TestTheHeldFileIsOpenForTheCommandAndNotItsDaemon(t *testing.T) {
	held, hold, err := os.Pipe()
	must(t, err)
	defer held.Close()
	input, feed := io.Pipe()
	j := start(t, Command{Hold: hold, Stdin: input, Line: `(while [ -d "$PWD" ]; do sleep 0.02; done) & exec 3>&-; ` + untilTold + "; exit 7"}).await("ready")
	fmt.Fprintln(feed) // this returns only once Run has passed the file on
	must(t, feed.Close())
	must(t, hold.Close()) // as our death would
	var group int
	_, err = fmt.Fscanln(held, &group)
	must(t, err)
	must(t, syscall.Kill(-group, 0))
	must(t, held.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	if _, err := held.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("while the command runs, a read gives %v", err)
	}
	must(t, os.WriteFile("end", nil, 0o600))
	if exit, ok := errors.AsType[*exec.ExitError](j.wait()); !ok || exit.ExitCode() != 7 {
		t.Errorf("it ended with %v", exit)
	}
	must(t, held.SetReadDeadline(time.Now().Add(proc.Patience)))
	_, err = io.ReadAll(held)
	must(t, err)
}
