//go:build unix

package logfile

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ksteady/test/proc"
)

// follower reads app.log in a folder of its own, as a job does.
type follower struct {
	t        *testing.T
	log      *Log
	file     *File
	offset   int64
	at       Position
	warnings []string
}

func newFollower(t *testing.T, setup string) *follower {
	t.Parallel()
	f := &follower{t: t}
	f.log = &Log{Path: filepath.Join(t.TempDir(), "app.log"), Warn: func(err error) { f.warnings = append(f.warnings, err.Error()) }}
	t.Cleanup(f.log.Close)
	f.shell(setup)
	var err error
	if f.at, err = f.log.Start(); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *follower) shell(script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = filepath.Dir(f.log.Path)
	if out, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (f *follower) kill() {
	f.log.Close()
	f.file = nil
}

// readTo returns the words up to and including last.
func (f *follower) readTo(last string) (string, error) {
	ctx, cancel := context.WithTimeout(f.t.Context(), proc.Patience)
	defer cancel()
	var text string
	for buf := make([]byte, 1<<16); !strings.HasSuffix(text, last+"\n"); {
		if f.file == nil {
			file, start, err := f.log.Open(ctx, f.at)
			if err != nil {
				return text, err
			}
			f.file, f.offset, f.at.Earlier = file, start.Offset, f.log.Earlier()
			if f.offset == 0 {
				f.offset = file.SkipHole()
			}
		}
		n, err := f.log.Read(ctx, buf)
		if _, truncated := errors.AsType[*ChangedError](err); truncated {
			f.file = nil
			continue
		} else if err != nil && !errors.Is(err, io.EOF) {
			return text, err
		}
		text, f.offset = text+string(buf[:n]), f.offset+int64(n)
		if f.at.Offset, f.at.Prefix, f.at.Rotated = f.offset, f.file.Prefix(f.offset), err != nil; err != nil {
			f.file = nil
		}
	}
	return strings.Join(strings.Fields(text), " "), nil
}

func (f *follower) expect(words string) {
	f.t.Helper()
	if got, err := f.readTo(words[strings.LastIndex(words, " ")+1:]); got != words || err != nil {
		f.t.Fatalf("read %q and %v, want %q", got, err, words)
	}
}

func TestRotation(t *testing.T) {
	for name, c := range map[string]struct{ rotate, want, wantWhileDown, warning string }{
		"rename":                {rotate: "mv app.log app.log.1", want: "b end"},
		"rename to any name":    {rotate: "mv app.log archive", want: "b end"},
		"a late line":           {rotate: "mv app.log app.log.1; : > app.log; echo c >> app.log.1", want: "b c end"},
		"twice":                 {rotate: "mv app.log app.log.2; echo c > app.log.1", want: "b c end"},
		"at one instant":        {rotate: "mv app.log app.log.10; echo c > app.log.9; touch -r app.log.10 app.log.9", want: "b c end"},
		"by date":               {rotate: "mv app.log app-2026-01-30.log; echo c > app-2026-01-31.log", want: "b c end"},
		"compressed":            {rotate: "mv app.log app.log.2; echo c > app.log.1; gzip app.log.2 app.log.1", want: "b c end"},
		"while compressing":     {rotate: "mv app.log app.log.1; gzip < app.log.1 > app.log.1.gz", want: "b end"},
		"compressed by a pipe":  {rotate: "gzip < app.log > app.log.1.gz; rm app.log", want: "b end"},
		"copytruncate":          {rotate: "cp app.log app.log.1; : > app.log", want: "b end"},
		"and grown past":        {rotate: "cp app.log app.log.1; echo longer > app.log", want: "b longer end"},
		"and started alike":     {rotate: "cp app.log app.log.1; printf 'a\nc\n' > app.log; touch app.log.1", want: "c end", wantWhileDown: "b a c end"},
		"and a hole":            {rotate: "cp app.log app.log.1; head -c 4 /dev/zero > app.log", want: "b end"},
		"an old one is touched": {rotate: "mv app.log app.log.1; touch -t 203001010000 app.log.99", want: "b end"},
		"a backup":              {rotate: "cp app.log app.log.1", want: "b end"},
		"others are left alone": {rotate: "mv app.log app.log.1; echo x > app-1.log; echo x > app.log.bak", want: "b end"},
		"restored":              {rotate: "cp app.log copy; mv copy app.log", wantWhileDown: "b end"},
		"deleted":               {rotate: "rm app.log", want: "b end", wantWhileDown: "end", warning: "no copy of it was found"},
		"an unknown compressor": {rotate: "mv app.log app.log.2; echo x > app.log.1.xz", wantWhileDown: "b end", warning: "app.log.1.xz are not sent"},
	} {
		for _, down := range []bool{false, true} {
			want, when := c.want, " while running"
			if down {
				if when = " while down"; c.wantWhileDown != "" {
					want = c.wantWhileDown
				}
			}
			if want == "" {
				continue
			}
			t.Run(name+when, func(t *testing.T) {
				f := newFollower(t, "echo old > app.log.99; touch -t 200001010000 app.log.99; echo a > app.log")
				if f.expect("a"); down {
					f.kill()
				}
				f.shell("echo b >> app.log; " + c.rotate + "; echo end >> app.log")
				f.expect(want)
				if said := strings.Join(f.warnings, "\n"); (said != "") != (down && c.warning != "") || down && !strings.Contains(said, c.warning) {
					t.Errorf("it warned %q", said)
				}
			})
		}
	}
}

func TestACopyThatLacksTheLastLinesIsNotSentAgain(t *testing.T) {
	f := newFollower(t, "seq 1000 > app.log; cp app.log copy; echo late >> app.log")
	if _, err := f.readTo("late"); err != nil {
		t.Fatal(err)
	}
	f.shell("cp copy app.log.1; echo end > app.log")
	if f.expect("end"); len(f.warnings) > 0 {
		t.Errorf("it warned %q", f.warnings)
	}
}

func TestAnEditedLogIsRefused(t *testing.T) {
	for _, line := range []string{"1", "2500", "5000"} {
		t.Run(line, func(t *testing.T) {
			f := newFollower(t, "seq 5000 > app.log")
			if _, err := f.readTo("5000"); err != nil {
				t.Fatal(err)
			}
			f.kill()
			f.shell("sed '" + line + "s/./x/' app.log > edited; echo end >> edited; mv edited app.log")
			if got, err := f.readTo("end"); got != "" || err == nil || !strings.Contains(err.Error(), "app.log has changed") {
				t.Errorf("read %d bytes and %v", len(got), err)
			}
		})
	}
}

func TestLinesThatComeAfterAFileWasLeftAreReported(t *testing.T) {
	f := newFollower(t, "echo a > app.log")
	f.expect("a")
	f.shell("mv app.log app.log.1; echo b > app.log")
	f.expect("b")
	f.shell("echo late >> app.log.1; echo end >> app.log")
	if f.expect("end"); len(f.warnings) != 1 || !strings.Contains(f.warnings[0], "still being written to") {
		t.Errorf("it warned %q", f.warnings)
	}
}

func TestALargeFileIsReadAgainOnlyOnceItHasBeenTouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, trustAbove+1)); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	var zeros Sum
	_, _ = zeros.Write(make([]byte, edgeBytes))
	prefix := zeros.Prefix(info)
	prefix.Length = info.Size() // so its CRC is wrong, which only a full read shows
	file, err := Open(path, prefix)
	if err != nil {
		t.Fatal(err)
	}
	file.Close()
	prefix.Modified = prefix.Modified.Add(-1)
	if _, err := Open(path, prefix); err == nil {
		t.Error("a file with another time was trusted")
	}
}

func TestAGenerationIsNotSentAgainWhenItIsCompressed(t *testing.T) {
	f := newFollower(t, "echo a > app.log")
	f.expect("a")
	f.shell("mv app.log app.log.1; echo b > app.log")
	f.expect("b")
	f.kill()
	f.shell("gzip < app.log.1 > app.log.2.gz; touch -t 203001010000 app.log.2.gz; mv app.log app.log.1; echo c > app.log")
	f.expect("c")
}

func TestGenerationsThatMayBeMissingAreReported(t *testing.T) {
	f := newFollower(t, "echo a > app.log")
	f.expect("a")
	f.shell("for line in b c d; do mv app.log app.log.1; echo $line > app.log; done")
	if f.expect("c d"); len(f.warnings) != 1 || !strings.Contains(f.warnings[0], "rotated so often") {
		t.Errorf("it warned %q", f.warnings)
	}
}
