//go:build unix

package logfile

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

// follower reads app.log in a folder of its own, as a job does.
type follower struct {
	t      *testing.T
	log    *Log
	file   *File
	offset int64
	at     Position
	lost   []string
}

// follow runs a test on a simulated clock, which moves on whenever the Log waits.
func follow(t *testing.T, setup string, test func(*follower)) {
	synctest.Test(t, func(t *testing.T) {
		f := &follower{t: t, log: &Log{Path: filepath.Join(t.TempDir(), "app.log")}}
		defer func() { f.log.Close() }()
		f.shell(setup)
		var err error
		if f.at, err = f.log.Start(); err != nil {
			t.Fatal(err)
		}
		f.kill()
		test(f)
	})
}

func (f *follower) shell(script string) {
	f.t.Helper()
	cmd := exec.Command("sh", "-ec", `edit() { sed "$1" app.log > tmp; mv tmp app.log; }; `+script)
	cmd.Dir = filepath.Dir(f.log.Path)
	if out, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// kill leaves only what a checkpoint keeps.
func (f *follower) kill() {
	f.log.Close()
	f.log, f.file = &Log{Path: f.log.Path, OnLost: func(err error) { f.lost = append(f.lost, err.Error()) }}, nil
	stored, err := json.Marshal(f.at)
	f.at = Position{}
	if err = errors.Join(err, json.Unmarshal(stored, &f.at)); err != nil {
		f.t.Fatal(err)
	}
}

// drain returns the lines that come until the Log has nothing left to wait for.
func (f *follower) drain() (_ []string, err error) {
	ctx, cancel := context.WithTimeout(f.t.Context(), 3*truncateWithin)
	defer cancel()
	var text strings.Builder
	for buf := make([]byte, 1<<16); err == nil; {
		var n int
		n, err = f.step(ctx, buf)
		text.Write(buf[:n])
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return strings.Fields(text.String()), err
}

func (f *follower) step(ctx context.Context, buf []byte) (int, error) {
	if f.file == nil {
		file, start, err := f.log.Open(ctx, f.at)
		if err != nil {
			return 0, err
		}
		if f.file, f.offset = file, start.Offset; f.offset == 0 {
			f.offset = file.SkipHole()
		}
	}
	n, err := f.log.Read(ctx, buf)
	if _, changed := errors.AsType[*ChangedError](err); changed {
		f.file = nil
		return 0, nil
	} else if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	f.offset += int64(n)
	f.at.Offset, f.at.Prefix, f.at.Earlier = f.offset, f.file.Prefix(f.offset), f.log.Earlier()
	if f.at.Rotated = err != nil; f.at.Rotated {
		f.file = nil
	}
	return n, nil
}

func (f *follower) catchUp() {
	f.t.Helper()
	if _, err := f.drain(); err != nil {
		f.t.Fatal(err)
	}
}

// expect checks the lines that come, and that each of losses is part of one new report.
func (f *follower) expect(lines string, losses ...string) {
	f.t.Helper()
	got, err := f.drain()
	if !slices.Equal(got, strings.Fields(lines)) || err != nil {
		f.t.Fatalf("read %d lines, %.20q, and %v; want %.80q; lost %q", len(got), got[:min(len(got), 20)], err, lines, f.lost)
	}
	if !slices.EqualFunc(f.lost, losses, strings.Contains) {
		f.t.Fatalf("it reported %q, want %q", f.lost, losses)
	}
	f.lost = nil
}

func (f *follower) expectStop() {
	f.t.Helper()
	got, err := f.drain()
	if _, ambiguous := errors.AsType[*AmbiguousError](err); !ambiguous || len(got) > 0 {
		f.t.Fatalf("read %d lines and %v; want an AmbiguousError; lost %q", len(got), err, f.lost)
	}
}

// upAndDown runs a test after the first lines have been read: with the job running, and down.
func upAndDown(t *testing.T, name, setup string, test func(f *follower, down bool)) {
	for when, down := range map[string]bool{" while running": false, " while down": true} {
		t.Run(name+when, func(t *testing.T) {
			t.Parallel()
			follow(t, setup, func(f *follower) {
				if f.catchUp(); down {
					f.kill()
				}
				test(f, down)
			})
		})
	}
}

// nextTick waits until the file system's clock has moved on.
const nextTick = `; : > tick; until touch tock; [ tock -nt tick ]; do :; done; rm tick tock; `
