//go:build kafka

package rolling

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/event"
	"ksteady/internal/topology"
	"ksteady/test/proc"
)

// watch starts a watcher, and returns it with a way to read its metrics.
func (r *rig) watch() (_ *proc.Process, scrape func() string) {
	free, err := net.Listen("tcp4", "127.0.0.1:0")
	check(r.t, err)
	check(r.t, free.Close())
	p := r.run("watch-metadata", "-J", "--interval", "100ms", "--metrics", free.Addr().String())
	r.await(p, event.Snapshotted, "")
	return p, func() string {
		resp, err := http.Get("http://" + free.Addr().String() + "/metrics")
		check(r.t, err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		check(r.t, err)
		return string(body)
	}
}

// blockedRoll holds a roll behind a group that falls ever further behind, and then behind what cannot pass.
func (r *rig) blockedRoll() {
	r.run("consume", topic, "-g", "slow", "-o", "start", "-e").Expect(0)
	watcher, scrape := r.watch()
	mayStop := func(answer string) {
		proc.Until(r.t, "the metric is "+answer, func() bool { return strings.Contains(scrape(), `broker_safe_to_stop{broker="3"} `+answer) })
	}
	mayStop("1")
	p := r.roll("1", "-g", "slow", "--max-lag", "0", "--interval", "200ms")
	r.await(p, event.RollStepped, "waiting")
	mayStop("0")
	says(r.t, r.run("watch-metadata", "--until", "safe-to-stop=3", "--once").Expect(4), "at broker 1, is under way")
	proc.Until(r.t, "the lag has moved often", func() bool { return len(lines(p, event.LagChanged)) > 15 })
	if told := lines(p, event.RollBlocked); len(told) == 0 || len(told) > 4 {
		r.t.Errorf("it said %d times that it is blocked", len(told))
	}

	client, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...))
	check(r.t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).CreateTopic(r.t.Context(), 3, 1, nil, "solo")
	check(r.t, err)
	says(r.t, p.Expect(4), "--waive unreplicated accepts")
	_, err = kadm.NewClient(client).DeleteTopic(r.t.Context(), "solo")
	check(r.t, err)
	mayStop("1")
	watcher.Signal(syscall.SIGINT).Wait()
	r.expectCalls()
}

func (r *rig) killInEachPhase() {
	// A group that does not exist holds a roll at its gates, so that it cannot pass the kill.
	held := []string{"-g", "nobody", "--max-lag", "0"}
	killIn := func(p *proc.Process, phase topology.RollPhase, calls int) {
		r.await(p, event.RollStepped, string(phase))
		r.awaitCalls(calls)
		p.Signal(syscall.SIGKILL).Wait()
	}
	killIn(r.roll(append(held, "1")...), topology.Waiting, 0)
	hold, release := r.hold()
	killIn(r.roll("--resume", "--stop", r.command("stop")+"; "+hold), topology.Stopping, 1)
	proc.Until(r.t, "broker 1 has stopped", func() bool { _, err := r.PID(1); return err != nil })
	says(r.t, r.roll().Expect(1), "has left it down")

	// Its command lives on. No waiver gets past that where it is known.
	here := r.machine
	r.machine = r.t.TempDir()
	elsewhere := r.roll("--resume")
	r.machine = here
	p := r.roll("--resume", "--waive", "orphan")
	r.await(p, event.Warning, "which is still running")
	says(r.t, elsewhere.Expect(1), "add --waive orphan")
	gate := r.run("watch-metadata", "--until", "safe-to-stop=3")
	proc.Until(r.t, "a gate knows of it", func() bool { return strings.Contains(gate.Out.String(), "its command may still be running") })
	gate.Signal(syscall.SIGINT).Wait()
	r.expectCalls("stop1")
	release()

	// Nobody saw that stop succeed, so the broker is started, and then stopped again.
	r.await(p, event.RollStepped, "rejoining")
	r.failStarts.Store(true)
	r.awaitCalls(3)
	r.await(p, event.RollBlocked, "broker 1 is down")
	p.Signal(syscall.SIGKILL).Wait()
	hold, release = r.hold()
	killIn(r.roll("--resume", "--start", hold), topology.Starting, 3)
	release()
	says(r.t, r.roll("--resume", "--timeout", "2s").Expect(4), "broker 1: down after its command was run")
	r.failStarts.Store(false)
	killIn(r.roll(append(held, "--resume")...), topology.Electing, 5)
	r.finishes(r.roll("--resume"))
	r.expectCalls("start1", "stop1", "start1", "start1", "start1")
}

func (r *rig) failedPatchAndSecondFault() {
	p := r.roll("1", "2", "--restart", r.command("restart")+"; echo patch failed; exit 1")
	says(r.t, p.Expect(1), "but its command has not succeeded")
	r.expectCalls("restart1")

	p = r.roll("--resume", "--stable-for", "3s")
	r.await(p, event.RollStepped, "done")
	check(r.t, r.Kill(3))
	r.await(p, event.RollBlocked, "broker 3 is down")
	r.expectCalls("stop1", "start1")
	check(r.t, r.Restart(3))
	r.finishes(p)
	r.expectCalls("stop2", "start2")
}

// pause has a roll suspend a node until an event shows that the cluster misses it.
func (r *rig) pause(id string, kind event.Kind, words string) {
	hold, release := r.hold()
	p := r.roll(id, "--stop", r.command("freeze")+"; "+hold, "--start", r.script("thaw"))
	r.await(p, kind, words)
	release()
	says(r.t, p.Expect(1), "no sign of a new process")
	r.expectCalls("freeze"+id, "thaw"+id)
	r.run("watch-metadata", "--until", "healthy").Expect(0)
	client, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...))
	check(r.t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).ElectLeaders(r.t.Context(), kadm.ElectPreferredReplica, nil)
	check(r.t, err)
	r.run("watch-metadata", "--until", "balanced").Expect(0)
}

// outage shuts one broker down, and kills a second. No controller is left to take its leaders away.
func (r *rig) outage() {
	p, scrape := r.watch()
	stateOfOne := regexp.MustCompile(`broker_state{broker="1",state="(\w+)"} 1`)
	var states []string
	reach := func(state string) {
		proc.Until(r.t, "broker 1 is "+state, func() bool {
			if found := stateOfOne.FindStringSubmatch(scrape()); found != nil {
				states = slices.Compact(append(states, found[1]))
			}
			return slices.Contains(states, state)
		})
	}
	reach("up")
	stopped := make(chan error, 1)
	go func() { stopped <- r.Stop(1) }()
	reach("down")
	if r.t.Log("broker 1 was", states); slices.Contains(states, "catching_up") {
		r.t.Error("that is while it shut down")
	}
	check(r.t, <-stopped)

	check(r.t, r.Kill(2))
	r.await(p, event.HealthChanged, "no leader that answers")
	p.Signal(syscall.SIGINT).Wait()
	report := proc.Run(r.t, proc.Ksteady(r.t, nil, "watch-metadata", "--replay", "-", "--report"), p.Out.String()).Expect(0).Out.String()
	for _, trouble := range []string{"without a leader", "under the minimum ISR"} {
		if !regexp.MustCompile(fmt.Sprintf(`longest %s: \d`, trouble)).MatchString(report) {
			r.t.Errorf("the report has no time %s:\n%s", trouble, report)
		}
	}
}
