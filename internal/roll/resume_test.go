package roll

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/roll/rolllock"
	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
	"ksteady/test/proc"
)

func TestResumingStartsTheBrokerWhateverBlocksTheRest(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	start := r.opts.Start
	r.opts.Start = r.action("start", func(int32) error { return errors.New("no disk") })
	r.opts.Stop = r.action("stop", func(id int32) error {
		return cmp.Or(r.CreateTopic("needy", 1, map[string]string{"min.insync.replicas": "3"}), r.Stop(id))
	})
	_ = r.expect("stop1 start1", "no disk")
	r.opts.Start, r.opts.Resume = start, true
	_ = r.expect("start1", "broker 2 may not stop: needy/0: too few replicas")
}

func TestAKilledBrokerThatIsStillListedIsNotForgotten(t *testing.T) {
	r := newRig(t, sandbox.Options{ElectionDelay: 3 * time.Second})
	r.opts.IDs, r.opts.Stop = []int32{2}, r.action("kill", r.Kill)
	r.interruptAt(event.RollStepped, string(topology.Starting))
	_ = r.expect("kill2", "interrupted")
	_ = r.expect("", "has left it down")
	r.opts.Resume = true
	_ = r.expect("start2", "")
}

// leave puts an entry into the lock, as an earlier roll would have.
func (r *rig) leave(entry string) {
	r.Must(r.CreateTopic(rolllock.Topic, 1, nil))
	kafka, err := kgo.NewClient(kgo.SeedBrokers(r.Addr(1)))
	r.Must(err)
	defer kafka.Close()
	r.Must(kafka.ProduceSync(r.T.Context(), &kgo.Record{Topic: rolllock.Topic, Value: []byte(entry)}).FirstErr())
}

func TestABrokerThatHasJoinedIsRestartedToo(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.leave(`{"version":2,"offset":0,"roll":{"whole":true,"steps":[{"nodes":[{"id":1}],"phase":"done"},{"nodes":[{"id":3}],"phase":"pending"}]}}`)
	r.opts.Resume = true
	_ = r.expect("stop2 start2 stop3 start3", "")
}

func TestVersionOneTellsOfSuccessByItsPhase(t *testing.T) {
	for phase, calls := range map[topology.RollPhase]string{topology.Restarting: "stop2 start2", topology.Rejoining: ""} {
		t.Run(string(phase), func(t *testing.T) {
			r := newRig(t, sandbox.Options{})
			r.leave(`{"version":1,"offset":0,"roll":{"steps":[{"nodes":[{"id":2,"went_away":true}],"phase":"` + string(phase) + `","begun":true}]}}`)
			r.opts.Resume = true
			_ = r.expect(calls, "")
		})
	}
}

func TestARollThatDiedInItsCommandIsNotAbandoned(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.leave(`{"version":1,"offset":0,"lease_ms":1,"roll":{"steps":[{"nodes":[{"id":2}],"phase":"stopping","begun":true}]}}`)
	_ = r.expect("", "its command may yet stop it")
	r.opts.Resume = true
	_ = r.expect("", "only that machine can tell")
	r.opts.Waived = []health.CheckName{health.CheckOrphan}
	_ = r.expect("stop2 start2", "")
}

func TestAStopThatIsStillDueOutlastsItsRoll(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.opts.IDs, r.opts.Stop, r.opts.Start = []int32{2}, Action{}, r.action("queue", func(int32) error { return nil })
	r.interruptAt(event.RollBlocked, "has not gone away yet")
	_ = r.expect("queue2", "interrupted")

	last, _, err := rolllock.Last(t.Context(), r.Connect(rolllock.Topic))
	r.Must(err)
	for later, due := range map[time.Duration]bool{0: true, r.opts.AwayTimeout: false} {
		if lock, err := new(rolllock.Observer).Judge(last, time.Now().Add(later)); err != nil || lock.StopDue != due {
			t.Errorf("after %s a gate is told %+v, %v", later, lock, err)
		}
	}
	_ = r.expect("", "its command may yet stop it")
	r.opts.Resume, r.opts.DryRun = true, true
	_ = r.expect("", "may stop it for another")

	r.opts.DryRun, r.opts.Start = false, r.action("restart", r.Restart)
	r.on = func(e event.Event) {
		if strings.Contains(e.Reason, "may stop it for another") {
			r.Must(r.Stop(2))
		}
	}
	_ = r.expect("restart2", "")
}

func TestANodeIsDoneOnlyWhenItsCommandsHaveSucceeded(t *testing.T) {
	failure := errors.New("patch failed")
	for name, c := range map[string]struct {
		// The command that fails does so after it has stopped the broker, or also started it.
		failing        string
		leavesUp       bool
		first, resumed string
	}{
		"a restart":             {"restart", true, "restart1", "restart1"},
		"half a restart":        {"restart", false, "restart1", "restart1"},
		"a stop":                {"stop", false, "stop1", "start1 stop1 start1"},
		"a start that has come": {"start", true, "stop1 start1", "stop1 start1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, sandbox.Options{})
			halt := func(id int32) {
				_ = r.Stop(id) // it may be down already
				proc.Until(t, "the departure is saved", r.savedAway)
			}
			if r.opts.IDs = []int32{1}; c.failing == "restart" {
				r.opts.Stop, r.opts.Start = Action{}, r.action("restart", func(id int32) error { halt(id); return r.Restart(id) })
			}
			sound, broken := r.opts, &r.opts.Start
			if c.failing == "stop" {
				broken = &r.opts.Stop
			}
			*broken = r.action(c.failing, func(id int32) error {
				if halt(id); c.leavesUp {
					r.Must(r.Restart(id))
				}
				return failure
			})
			if unfinished, _ := errors.AsType[*UnfinishedError](r.expect(c.first, failure.Error())); strings.Contains(unfinished.States, "restarted") {
				t.Errorf("it says %q", unfinished.States)
			}
			r.opts = sound
			r.opts.Resume = true
			_ = r.expect(c.resumed, "")
		})
	}
}

func TestAFaultDuringTheWriteToTheLockStopsNoBroker(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.opts.IDs = []int32{2}
	var struck atomic.Bool
	unseen, seen := context.WithCancel(t.Context())
	defer seen()
	r.Observe(func(at int32, req kmsg.Request) {
		if p, ok := req.(*kmsg.ProduceRequest); ok && bytes.Contains(p.Topics[0].Partitions[0].Records, []byte("stopping")) && struck.CompareAndSwap(false, true) {
			r.Must(r.Stop(topology.Without([]int32{1, 3}, []int32{at})[0]))
			<-unseen.Done()
		}
	})
	r.on = func(e event.Event) {
		switch e.Kind {
		case event.BrokerLeft:
			seen()
		case event.RollBlocked:
			r.interrupt()
		}
	}
	_ = r.expect("", "interrupted")
}
