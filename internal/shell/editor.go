package shell

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
)

// Editor runs the user's editor on a text, which is in a file only meanwhile. Unlike a Command, it shares our terminal.
type Editor struct {
	cmd       *exec.Cmd
	text      []byte
	extension string
}

// NewEditor returns the one that VISUAL or EDITOR names. It is killed when ctx ends.
func NewEditor(ctx context.Context, text []byte, extension string) *Editor {
	named := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	line := []string{"/bin/sh", "-c", cmp.Or(named, "vi") + ` "$1"`, "sh"}
	if runtime.GOOS == "windows" {
		line = []string{"cmd", "/C", cmp.Or(named, "notepad")}
	}
	return &Editor{exec.CommandContext(ctx, line[0], line[1:]...), text, extension}
}

func (e *Editor) SetStdin(r io.Reader)  { e.cmd.Stdin = r }
func (e *Editor) SetStdout(w io.Writer) { e.cmd.Stdout = w }
func (e *Editor) SetStderr(w io.Writer) { e.cmd.Stderr = w }

// Text is what a Run that succeeded has left.
func (e *Editor) Text() []byte { return e.text }

// Run may be called once.
func (e *Editor) Run() error {
	file, err := os.CreateTemp("", "ksteady-*"+e.extension)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(e.text)
	if err = cmp.Or(err, file.Close()); err != nil {
		return err
	}
	e.cmd.Args = append(e.cmd.Args, file.Name())
	if err := e.cmd.Run(); err != nil {
		return err
	}
	e.text, err = os.ReadFile(file.Name())
	return err
}
