//go:build unix

// Package shell tests the built binary among pipes, signals and terminals.
package shell

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	_ "ksteady/cmd" // so that a change to the binary is not met with a cached result
	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

func TestMain(m *testing.M) {
	proc.Overlap()
	remove := proc.Build()
	code := m.Run()
	remove()
	os.Exit(code)
}

// rig is a simulated cluster with the topic t, of one partition.
type rig struct {
	*sandbox.Cluster
	t *testing.T
}

func newRig(t *testing.T, opts sandbox.Options) rig {
	t.Parallel()
	cluster, err := sandbox.Start(opts)
	must(t, err)
	t.Cleanup(cluster.Close)
	must(t, cluster.CreateTopic("t", 1, nil))
	return rig{cluster, t}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r rig) command(args ...string) *exec.Cmd { return proc.Ksteady(r.t, r.Addrs(), args...) }

func (r rig) start(args ...string) *proc.Process { return proc.Start(r.t, r.command(args...)) }

// fill writes the numbers from 0 up to n, a hundred bytes a line.
func (r rig) fill(n int) {
	var input strings.Builder
	for i := range n {
		fmt.Fprintf(&input, "%099d\n", i)
	}
	proc.Run(r.t, r.command("produce", "t"), input.String())
}

func (r rig) logged() int64 { return r.Fake().PartitionInfo("t", 0).HighWatermark }

func awaitText(t *testing.T, in *proc.Buffer, text string) {
	t.Helper()
	proc.Until(t, "it prints "+text, func() bool { return strings.Contains(in.String(), text) })
}
