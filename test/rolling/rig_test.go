//go:build kafka

package rolling

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	_ "ksteady/cmd" // so that a change to the binary is not met with a cached result
	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/test/kafka"
	"ksteady/test/proc"
)

const topic, partitions = "traffic", 6

func TestMain(m *testing.M) {
	defer proc.Build()()
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a cluster under traffic, whose nodes a roll's commands stop and start by asking it.
type rig struct {
	*kafka.Cluster
	t   *testing.T
	dir string
	// machine is the temporary folder, which is all that tells a roll one machine from another.
	machine string
	// failStarts makes a start exit 0, and start nothing.
	failStarts atomic.Bool
	// endTraffic returns once no record is in flight.
	endTraffic func()

	mu      sync.Mutex
	calls   []string
	acked   []string
	refused int
}

func newRig(t *testing.T, opts kafka.Options) *rig {
	cluster, err := kafka.Start(t.Context(), opts)
	check(t, err)
	t.Cleanup(cluster.Close)
	r := &rig{Cluster: cluster, t: t, dir: t.TempDir(), machine: t.TempDir()}
	r.startTraffic()
	check(t, syscall.Mkfifo(filepath.Join(r.dir, "ask"), 0o600))
	requests, err := os.OpenFile(filepath.Join(r.dir, "ask"), os.O_RDWR, 0)
	check(t, err)
	var serving sync.WaitGroup
	t.Cleanup(func() {
		requests.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for lines := bufio.NewScanner(requests); lines.Scan(); {
			words := strings.Fields(lines.Text())
			serving.Go(func() { r.serve(words[0], words[1], words[2]) })
		}
	})
	return r
}

func (r *rig) serve(verb, node, ticket string) {
	r.mu.Lock()
	r.calls = append(r.calls, verb+node)
	r.mu.Unlock()
	id, _ := strconv.Atoi(node)
	var err error
	switch {
	case verb == "stop":
		err = r.Stop(int32(id))
	case verb == "freeze":
		err = r.Freeze(int32(id))
	case verb == "thaw":
		err = r.Thaw(int32(id))
	case !r.failStarts.Load():
		err = r.Restart(int32(id))
	}
	if err = errors.Join(err, os.WriteFile(filepath.Join(r.dir, ticket), nil, 0o600)); err != nil && r.t.Context().Err() == nil {
		r.t.Error(err)
	}
}

func (r *rig) command(verb string) string {
	return fmt.Sprintf(`echo %s "$1" $$ > %s/ask; until [ -e %[2]s/$$ ] || [ ! -d %[2]s ]; do sleep 0.05; done`, verb, r.dir)
}

// script is a command as a file, which has to be passed the node's ID.
func (r *rig) script(verb string) string {
	path := filepath.Join(r.dir, verb+".sh")
	if _, err := os.Stat(path); err != nil {
		check(r.t, os.WriteFile(path, []byte("#!/bin/sh\n"+r.command(verb)+"\n"), 0o700))
	}
	return path
}

// hold returns a command that runs until it is released.
func (r *rig) hold() (command string, release func()) {
	dir := r.t.TempDir()
	return "while [ -d " + dir + " ]; do sleep 0.05; done", func() { check(r.t, os.Remove(dir)) }
}

func (r *rig) run(args ...string) *proc.Process {
	cmd := proc.Ksteady(r.t, r.Addrs(), args...)
	cmd.Env = append(cmd.Env, "TMPDIR="+r.machine)
	p := proc.Start(r.t, cmd)
	r.t.Cleanup(func() {
		if r.t.Failed() && args[0] == "roll" {
			r.t.Logf("stdout of %q:\n%s", args, p.Out.String())
		}
	})
	return p
}

// roll starts one with a stop and a start, unless the arguments have --restart.
func (r *rig) roll(args ...string) *proc.Process {
	if !slices.Contains(args, "--restart") {
		args = append([]string{"--stop", r.script("stop"), "--start", r.script("start")}, args...)
	}
	return r.run(append([]string{"roll", "-J", "--stable-for", "500ms", "--lock-timeout", "3s"}, args...)...)
}

// finishes allows a roll the patience of a test for each phase.
func (r *rig) finishes(p *proc.Process) {
	r.t.Helper()
	for seen := 0; ; {
		proc.Until(r.t, "the roll goes on", func() bool { return ended(p) || len(lines(p, event.RollStepped)) > seen })
		if seen = len(lines(p, event.RollStepped)); ended(p) {
			p.Expect(0)
			return
		}
	}
}

func ended(p *proc.Process) bool {
	select {
	case <-p.Done():
		return true
	case <-time.After(50 * time.Millisecond):
		return false
	}
}

func lines(p *proc.Process, kind event.Kind) (found []health.Line) {
	for _, text := range p.Out.Lines() {
		var line health.Line
		if strings.Contains(text, `"event":"`+string(kind)+`"`) && json.Unmarshal([]byte(text), &line) == nil {
			found = append(found, line)
		}
	}
	return found
}

// await waits for an event of a kind whose phase or reason has some words.
func (r *rig) await(p *proc.Process, kind event.Kind, words string) {
	r.t.Helper()
	proc.Until(r.t, words, func() bool {
		over := ended(p)
		if slices.ContainsFunc(lines(p, kind), func(l health.Line) bool { return strings.Contains(l.To.Text+l.Reason, words) }) {
			return true
		}
		if over {
			r.t.Fatalf("it exited %d before %q", p.Wait(), words)
		}
		return false
	})
}

func (r *rig) awaitCalls(n int) {
	r.t.Helper()
	proc.Until(r.t, "a command has begun", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.calls) >= n
	})
}

// takeCalls returns the commands since it was last called.
func (r *rig) takeCalls() (calls []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls, r.calls = r.calls, nil
	return calls
}

// startTraffic writes to each partition with acks from all and no retries, so that every refusal shows.
func (r *rig) startTraffic() {
	producer, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...), kgo.MetadataMinAge(50*time.Millisecond), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.DisableIdempotentWrite(), kgo.RecordRetries(0), kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(0))
	check(r.t, err)
	created, err := kadm.NewClient(producer).CreateTopics(r.t.Context(), partitions, 3, map[string]*string{"min.insync.replicas": new("2")}, topic, "canary")
	check(r.t, errors.Join(err, created.Error()))
	r.run("watch-metadata", topic, "canary", "--until", "healthy").Expect(0)
	ctx, cancel := context.WithCancel(r.t.Context())
	var writers sync.WaitGroup
	r.endTraffic = sync.OnceFunc(func() {
		cancel()
		producer.Close()
		writers.Wait()
	})
	r.t.Cleanup(r.endTraffic)
	for partition := range int32(partitions) {
		writers.Go(func() {
			for n, pace := 0, time.Tick(50*time.Millisecond); ctx.Err() == nil; n, _ = n+1, <-pace {
				value := fmt.Sprint(partition, "-", n)
				err := producer.ProduceSync(ctx, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}).FirstErr()
				r.mu.Lock()
				if err == nil {
					r.acked = append(r.acked, value)
				} else if errors.Is(err, kerr.NotEnoughReplicas) || errors.Is(err, kerr.NotEnoughReplicasAfterAppend) {
					r.refused++
				}
				if r.mu.Unlock(); err != nil {
					producer.ForceMetadataRefresh()
				}
			}
		})
	}
}

// conclude checks that no write was refused or lost, and that the cluster is as it should be.
func (r *rig) conclude() {
	r.endTraffic()
	r.run("watch-metadata", "--until", "healthy,balanced", "--once").Expect(0)
	read := make(map[string]bool)
	for _, value := range r.run("consume", topic, "-e").Expect(0).Out.Lines() {
		read[value] = true
	}
	lost := slices.DeleteFunc(slices.Clone(r.acked), func(value string) bool { return read[value] })
	if r.t.Logf("%d writes were acknowledged", len(r.acked)); len(r.acked) < 100 || r.refused > 0 || len(lost) > 0 {
		r.t.Errorf("%d were refused, and these lost: %v", r.refused, lost)
	}
}
