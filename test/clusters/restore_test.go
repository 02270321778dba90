//go:build kafka && unix

package clusters

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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
		const appending = "ksteady consume t -e --append-to saved"
		r.steps(step{run: `echo kept | ksteady produce t --create`})
		follower := r.ksteady("consume t")
		read := func(want ...string) {
			t.Helper()
			proc.Until(t, "it has read "+want[len(want)-1], func() bool { return len(follower.Out.Lines()) >= len(want) })
			if got := follower.Out.Lines(); !slices.Equal(got, want) {
				t.Fatalf("read %q, want %q", got, want)
			}
		}
		read("kept")

		// Each restart raises the leader epoch.
		r.check(r.cluster.Stop(1))
		r.check(exec.Command("cp", "-a", data, snapshot).Run())
		r.check(r.cluster.Restart(1))
		r.check(r.cluster.Restart(1))
		producer := r.ksteady("produce t").Send("lost\n")
		read("kept", "lost")
		r.steps(step{run: appending})

		// The restored log grows past the old position before anyone looks, so only its epochs tell.
		r.check(r.cluster.Stop(1))
		follower.Signal(syscall.SIGSTOP)
		r.check(os.RemoveAll(data))
		r.check(os.Rename(snapshot, data))
		r.check(r.cluster.Restart(1))
		r.steps(step{run: `printf 'new1\nnew2\n' | ksteady produce t`})
		follower.Signal(syscall.SIGCONT)

		r.await(follower, "restore from a snapshot")
		read("kept", "lost", "new1", "new2")
		follower.Signal(syscall.SIGINT).Expect(3)
		r.steps(step{run: appending, exit: 1, err: `lacks records`})
		producer.Send("after\n").In.Close()
		t.Log(producer.Wait(), producer.Err.String(), follower.Err.String())
	})
}
