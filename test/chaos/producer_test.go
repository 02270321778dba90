//go:build unix

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"ksteady/test/chaos/rig"
	"ksteady/test/proc"
)

const (
	// Each feed costs every broker a write and its replication, and they share a machine with the test.
	feedEvery = 30 * time.Millisecond
	feedLines = 9
	// valueSize lets a member fill its pipe within a fraction of a second.
	valueSize = 400
)

// producer is a produce process with a steady supply of unique lines.
type producer struct {
	run    *run
	name   string
	ending Ending
	proc   *proc.Process
	out    *receipts
	failed string

	// endInput closes the process's stdin.
	endInput func()
	fed      atomic.Int64
	// unread gives the number of lines that the process left in its stdin.
	unread chan int
}

func (r *run) startProducer(role string, ending Ending, flags ...string) *producer {
	p := &producer{
		run: r, name: fmt.Sprintf("%s-%d", role, len(r.producers)), ending: ending,
		failed: filepath.Join(r.t.TempDir(), "failed.jsonl"), unread: make(chan int, 1),
	}
	stdin, supply, err := os.Pipe()
	if err != nil {
		r.t.Fatal(err)
	}
	cmd := proc.Ksteady(r.t, r.proxy.Addrs(), append([]string{"produce", topic, "-K:", "--receipts", "--failed", p.failed}, flags...)...)
	p.out = &receipts{lines: lines[Receipt]{onError: r.must}}
	cmd.Stdin, cmd.Stdout = stdin, p.out
	p.proc = r.start(cmd)

	feeding, endInput := context.WithCancel(r.ctx)
	p.endInput = endInput
	go p.feed(feeding, supply)
	go func() {
		// Holding on to the pipe's read end shows exactly what the process took.
		defer stdin.Close()
		<-p.proc.Done()
		endInput()
		rest, err := io.ReadAll(stdin)
		r.must(err)
		p.unread <- strings.Count(string(rest), "\n")
	}()
	r.producers = append(r.producers, p)
	return p
}

func (p *producer) value(line int) string {
	value := fmt.Sprintf("%s/%d/", p.name, line)
	return value + strings.Repeat(".", valueSize-len(value))
}

// feed keys each line by its number, which spreads them over the partitions.
func (p *producer) feed(ctx context.Context, supply io.WriteCloser) {
	defer supply.Close()
	for rig.Pause(ctx, feedEvery) == nil {
		for range feedLines {
			line := int(p.fed.Add(1))
			_, err := fmt.Fprintf(supply, "%d:%s\n", line, p.value(line))
			p.run.must(err)
		}
	}
}

// awaitReceipts waits until the process has caught up with the lines fed by
// now, and a few more, or has ended.
func (p *producer) awaitReceipts() {
	target := int(p.fed.Load()) + feedLines
	p.run.await(p.name+" has a receipt for each line", func() bool { return p.out.settled() >= target || exited(p.proc) })
}

// awaitBacklog waits until lines pile up with no receipt, or the process has ended.
func (p *producer) awaitBacklog() {
	const backlog = 60
	p.run.await(p.name+" is held up", func() bool { return int(p.fed.Load())-p.out.settled() >= backlog || exited(p.proc) })
}

// history waits for the process to end.
func (p *producer) history() Producer {
	h := Producer{Name: p.name, Exit: Exit{p.ending, p.run.awaitExit(p.name, p.proc)}, Receipts: p.out.all()}
	unread := <-p.unread
	for i := range int(p.fed.Load()) - unread {
		h.Input = append(h.Input, p.value(i+1))
	}
	var err error
	h.Saved, err = readFailed(p.failed)
	p.run.must(err)
	return h
}

func readFailed(path string) (saved []Saved, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for line := range strings.Lines(string(text)) {
		var entry struct {
			Line         int
			Outcome      Outcome
			Value, Input string
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		s := Saved{Line: entry.Line, Outcome: entry.Outcome}
		if entry.Input == "" {
			s.Values = []string{entry.Value}
		}
		for input := range strings.Lines(entry.Input) {
			_, value, _ := strings.Cut(strings.TrimSuffix(input, "\n"), ":")
			s.Values = append(s.Values, value)
		}
		saved = append(saved, s)
	}
	return saved, err
}
