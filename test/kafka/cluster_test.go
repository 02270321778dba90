//go:build kafka && unix

package kafka_test

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/test/kafka"
)

func TestFaultsTakeEffectAndCloseLeavesNothing(t *testing.T) {
	began := time.Now()
	cluster, err := kafka.Start(t.Context(), kafka.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	t.Logf("start: %s", since(began))

	// Broker 1 is the witness, so it is spared.
	steps := []struct {
		name   string
		apply  func(int32) error
		id     int32
		port   portState
		listed []int32
	}{
		{"stop", cluster.Stop, 2, refuses, []int32{1, 3}},
		{"restart after stop", cluster.Restart, 2, answers, []int32{1, 2, 3}},
		{"kill", cluster.Kill, 3, refuses, []int32{1, 2}},
		{"restart after kill", cluster.Restart, 3, answers, []int32{1, 2, 3}},
		{"freeze", cluster.Freeze, 2, silent, []int32{1, 3}},
		{"thaw", cluster.Thaw, 2, answers, []int32{1, 2, 3}},
	}
	for _, step := range steps {
		began := time.Now()
		if err := step.apply(step.id); err != nil {
			t.Fatal(err)
		}
		returned := since(began)
		if got := probe(t, cluster.Addr(step.id), step.port); got != step.port {
			t.Fatalf("%s: broker %d %s, want: %s", step.name, step.id, got, step.port)
		}
		awaitListed(t, cluster.Addr(1), step.listed)
		t.Logf("%s: returned in %s, seen in %s", step.name, returned, since(began))
	}

	var pids []int
	for _, id := range cluster.IDs() {
		pid, err := cluster.PID(id)
		if err != nil {
			t.Fatal(err)
		}
		pids = append(pids, pid)
	}
	if err := cluster.Freeze(3); err != nil {
		t.Fatal(err)
	}
	cluster.Close()

	for _, pid := range pids {
		if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("process %d outlived Close", pid)
		}
	}
	if _, err := os.Stat(cluster.Dir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s outlived Close", cluster.Dir())
	}
	if err := cluster.Restart(1); err == nil {
		t.Error("a broker of a closed cluster was restarted")
	}
}

type portState string

const (
	answers portState = "answers"
	refuses portState = "refuses connections"
	silent  portState = "accepts connections and is silent"
)

// probe waits long for an answer that is expected, and briefly for one that is not.
func probe(t *testing.T, addr string, expected portState) portState {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return refuses
	}
	conn.Close()

	patience := time.Second
	if expected == answers {
		patience = 10 * time.Second
	}
	if _, err := listedBy(t.Context(), addr, patience); err != nil {
		return silent
	}
	return answers
}

func awaitListed(t *testing.T, addr string, want []int32) {
	t.Helper()
	deadline := time.After(30 * time.Second)
	for {
		got, err := listedBy(t.Context(), addr, time.Second)
		if slices.Equal(got, want) {
			return
		}
		select {
		case <-deadline:
			t.Fatalf("listed brokers are %v (error: %v), want %v", got, err, want)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// listedBy uses a new client each time, which has no cache and knows no broker but this one.
func listedBy(ctx context.Context, addr string, timeout time.Duration) ([]int32, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	brokers, err := kadm.NewClient(client).ListBrokers(ctx)
	return brokers.NodeIDs(), err
}

func since(t time.Time) time.Duration { return time.Since(t).Round(10 * time.Millisecond) }
