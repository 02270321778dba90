//go:build unix

package shell

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

// piped starts a command whose output goes to a pipe that the test reads.
func (r rig) piped(args ...string) (*proc.Process, *os.File) {
	out, in, err := os.Pipe()
	must(r.t, err)
	r.t.Cleanup(func() { out.Close() })
	defer in.Close()
	cmd := r.command(args...)
	cmd.Stdout = in
	return proc.Start(r.t, cmd), out
}

// resumesAt returns the first offset that a new member of the group g prints.
func (r rig) resumesAt() int {
	out := r.start("consume", "t", "-g", "g", "-n", "1", "-f", "%o", "--no-commit").Expect(0).Out.String()
	offset, err := strconv.Atoi(out)
	must(r.t, err)
	return offset
}

func TestARecordFlowsAsSoonAsItIsTyped(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	producer, consumer := r.start("produce", "t"), r.start("consume", "t")
	producer.Send("first\n")
	awaitText(t, &consumer.Out, "first\n")
}

func TestAClosedPipeEndsTheReadEvenOnAQuietTopic(t *testing.T) {
	t.Parallel()
	for name, records := range map[string]int{"quiet": 1, "busy": 20000} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, sandbox.Options{})
			r.fill(records)
			p, out := r.piped("consume", "t", "-g", "g")
			_, err := bufio.NewReader(out).ReadString('\n')
			must(t, err)
			out.Close()
			if said := p.Expect(0).Err.String(); said != "" {
				t.Errorf("it said %q", said)
			}
			if members := r.Fake().GroupInfo("g").Members; len(members) > 0 {
				t.Errorf("it did not leave the group: %+v", members)
			}
		})
	}
}

func TestASignalCommitsWhatWasPrintedAndLeaves(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sig.String(), func(t *testing.T) {
			r := newRig(t, sandbox.Options{})
			r.fill(3)
			p := r.start("consume", "t", "-g", "g")
			awaitText(t, &p.Out, "2\n")
			p.Signal(sig).Expect(128 + int(sig))
			if members := r.Fake().GroupInfo("g").Members; len(members) > 0 {
				t.Errorf("it did not leave the group: %+v", members)
			}
			if r.fill(1); r.resumesAt() != 3 {
				t.Errorf("the group resumes at %d", r.resumesAt())
			}
		})
	}
}

func TestBehindAStalledReaderNothingUnflushedIsCommitted(t *testing.T) {
	t.Parallel()
	for sig, code := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGKILL: -1} {
		t.Run(sig.String(), func(t *testing.T) {
			r := newRig(t, sandbox.Options{})
			r.fill(30000)
			p, out := r.piped("consume", "t", "-g", "g", "--instance-id", "same")
			const taken = 5000
			_, err := io.ReadFull(out, make([]byte, taken*100))
			must(t, err)
			proc.Until(t, "it has committed", func() bool { return len(r.Fake().GroupInfo("g").Commits) > 0 })
			p.Signal(sig).Expect(code)
			rest, err := io.ReadAll(out)
			must(t, err)
			printed := taken + len(rest)/100
			next := r.start("consume", "t", "-g", "g", "--instance-id", "same", "-n", "1", "-f", "%o").Expect(0).Out.String()
			if at, _ := strconv.Atoi(next); at == 0 || at > printed {
				t.Errorf("printed %d records, and resumes at %s", printed, next)
			}
		})
	}
}

func TestSuspendAndResume(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	producer, consumer := r.start("produce", "t"), r.start("consume", "t", "-g", "g")
	producer.Send("before\n")
	awaitText(t, &consumer.Out, "before\n")
	producer.Signal(syscall.SIGSTOP)
	consumer.Signal(syscall.SIGSTOP)
	must(t, r.Stop(1))
	producer.Send("after\n").In.Close()
	producer.Signal(syscall.SIGCONT).Expect(0)
	consumer.Signal(syscall.SIGCONT)
	awaitText(t, &consumer.Out, "after\n")
	if got := consumer.Signal(syscall.SIGINT).Expect(130).Out.String(); got != "before\nafter\n" {
		t.Errorf("printed %q", got)
	}
}

func TestAnInterruptedProducerSavesAPartialLine(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	failed := filepath.Join(t.TempDir(), "failed")
	whole, partial := r.start("produce", "t", "--receipts"), r.start("produce", "t", "--receipts", "--failed", failed)
	awaitText(t, &whole.Send("a\n").Out, "delivered")
	whole.Signal(syscall.SIGINT).Expect(130)

	awaitText(t, &partial.Send("b\nhalf a li").Out, "delivered")
	partial.Signal(syscall.SIGINT).Expect(3)
	if saved, _ := os.ReadFile(failed); !strings.Contains(string(saved), `"input":"half a li"`) || r.logged() != 2 {
		t.Errorf("saved %s, and wrote %d", saved, r.logged())
	}
}

func TestASecondSignalCutsTheWaitAndStillSaves(t *testing.T) {
	r := newRig(t, sandbox.Options{ElectionDelay: time.Hour})
	failed := filepath.Join(t.TempDir(), "failed")
	p := r.start("produce", "t", "--receipts", "--flush-timeout", "1h", "--failed", failed)
	awaitText(t, &p.Send("a\n").Out, "delivered")
	must(t, r.Freeze(1))
	awaitText(t, &p.Send("b\n").Err, "retrying")
	p.Signal(syscall.SIGINT).Signal(syscall.SIGTERM).Expect(3)
	if saved, _ := os.ReadFile(failed); !strings.Contains(string(saved), `"value":"b"`) || !strings.Contains(string(saved), `"outcome":"unknown"`) {
		t.Errorf("saved %s", saved)
	}
}

func TestLeavingDoesNotWaitOnASilentCoordinator(t *testing.T) {
	r := newRig(t, sandbox.Options{ElectionDelay: time.Hour})
	committed := make(chan struct{}, 100)
	r.Observe(func(_ int32, req kmsg.Request) {
		if req.Key() == int16(kmsg.Heartbeat) && len(r.Fake().GroupInfo("g").Commits) > 0 {
			committed <- struct{}{}
		}
	})
	r.fill(1)
	p := r.start("consume", "t", "-g", "g", "--session-timeout", "4m")
	<-committed
	<-committed
	for _, id := range r.IDs() {
		must(t, r.Freeze(id))
	}
	p.Signal(syscall.SIGTERM).Expect(143)
}

// Ctrl-C reaches the whole pipeline, so the input ends as if it were complete.
func TestCtrlCNeverCommitsAPartialTransaction(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	writer := exec.Command("sh", "-c", "echo part; exec sleep 60")
	writer.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, in, err := os.Pipe()
	must(t, err)
	writer.Stdout = in
	group := proc.Start(t, writer).Process.Pid
	in.Close()
	producer := r.command("produce", "t", "--transaction")
	producer.Stdin, producer.SysProcAttr = out, &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	p := proc.Start(t, producer)
	out.Close()
	proc.Until(t, "the record is in the log", func() bool { return r.logged() == 1 })
	must(t, syscall.Kill(-group, syscall.SIGINT))
	p.Expect(3)
	if read := r.start("consume", "t", "-e").Expect(0).Out.String(); read != "" {
		t.Errorf("read %q", read)
	}
}
