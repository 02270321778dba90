//go:build kafka && unix

package clusters

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ksteady/test/kafka"
	"ksteady/test/proc"
)

func TestRestoreFromASnapshot(t *testing.T) {
	if *versions == "" {
		t.Skip("it starts a broker four times, so it needs -versions")
	}
	onEachVersion(t, func(t *testing.T, version string) {
		r := start(t, kafka.Options{Version: version, Brokers: 1})
		data, snapshot := filepath.Join(r.cluster.Dir(), "broker-1", "data"), filepath.Join(r.dir, "snapshot")
		r.steps(step{run: `for t in same later; do echo kept | ksteady produce $t --create; done`})
		followers := []*proc.Process{r.ksteady("consume same"), r.ksteady("consume later")}
		read := func(want ...string) {
			t.Helper()
			for _, p := range followers {
				proc.Until(t, "it has read "+want[len(want)-1], func() bool { return len(p.Out.Lines()) >= len(want) })
				if got := p.Out.Lines(); !slices.Equal(got, want) {
					t.Fatalf("%s read %q, want %q", p.Args[1:], got, want)
				}
			}
		}
		signal := func(s syscall.Signal) {
			for _, p := range followers {
				p.Signal(s)
			}
		}
		read("kept")

		// Each restart raises the leader epoch. One topic loses a record of the same epoch
		// as the restored broker will have, and the other one of a later epoch.
		r.check(r.cluster.Stop(1))
		r.check(exec.Command("cp", "-a", data, snapshot).Run())
		r.check(r.cluster.Restart(1))
		r.steps(step{run: `echo lost | ksteady produce same`})
		r.check(r.cluster.Restart(1))
		producer := r.ksteady("produce later").Send("lost\n")
		read("kept", "lost")
		const appending = "ksteady consume later -e --append-to saved"
		r.steps(step{run: appending})

		// The restored logs grow past the old positions before anyone looks, so only their epochs tell.
		r.check(r.cluster.Stop(1))
		signal(syscall.SIGSTOP)
		r.check(os.RemoveAll(data))
		r.check(os.Rename(snapshot, data))
		r.check(r.cluster.Restart(1))
		r.steps(step{run: `for t in same later; do printf 'new1\nnew2\n' | ksteady produce $t; done`})
		signal(syscall.SIGCONT)

		read("kept", "lost", "new1", "new2")
		for _, p := range followers {
			r.await(p, "restore from a snapshot")
			p.Signal(syscall.SIGINT).Expect(3)
		}
		r.steps(step{run: appending, exit: 1, err: `lacks records`})
		if said := producer.Expect(1).Err.String(); !strings.Contains(said, "may lack records") {
			t.Errorf("the producer said %q", said)
		}
	})
}
