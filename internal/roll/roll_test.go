package roll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/metadata"
	"ksteady/internal/roll/rolllock"
	"ksteady/internal/route"
	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
	"ksteady/internal/watch"
	"ksteady/test/proc"
	"ksteady/test/tunnel"
)

func TestMain(m *testing.M) { clienttest.Main(m) }

// rig rolls a simulated cluster whose active controller is its last broker.
type rig struct {
	*clienttest.Rig
	opts    Options
	watcher watch.Options
	// on is told of each event, and may interrupt the roll.
	on        func(event.Event)
	interrupt func()

	mu     sync.Mutex
	calls  []string
	events []event.Event
}

func newRig(t *testing.T, cluster sandbox.Options) *rig {
	r := &rig{Rig: clienttest.New(t, cluster), on: func(event.Event) {}}
	r.opts = Options{Stop: r.action("stop", r.Stop), Start: r.action("start", r.Restart), Timeout: proc.Patience, AwayTimeout: proc.Patience, Lease: time.Minute}
	return r
}

func (r *rig) action(verb string, flip func(int32) error) Action {
	return Action{Name: verb, Run: func(call Call) error {
		r.mu.Lock()
		r.calls = append(r.calls, fmt.Sprint(verb, call.Node.ID))
		r.mu.Unlock()
		return flip(call.Node.ID)
	}}
}

func (r *rig) roll() error {
	cfg, opts := r.Config, r.opts
	cfg.MaxAge, r.watcher.Scope, r.watcher.Whole = 100*time.Millisecond, metadata.Everything(), true
	watcher, err := watch.Start(r.T.Context(), cfg, r.watcher)
	r.Must(err)
	defer watcher.Close()
	stop, interrupt := context.WithCancelCause(r.T.Context())
	defer interrupt(nil)
	r.interrupt = func() { interrupt(client.Interrupted{Signal: syscall.SIGINT}) }
	opts.Show = func(seen watch.Observation) {
		for _, e := range seen.Events {
			r.events = append(r.events, e)
			r.on(e)
		}
	}
	return Run(client.Signals{Stop: stop, Abort: r.T.Context()}, watcher, opts)
}

// expect rolls, and checks the error and the commands that were run.
func (r *rig) expect(calls, failure string) error {
	r.T.Helper()
	r.calls = nil
	err := r.roll()
	if got := strings.Join(r.calls, " "); got != calls || (err == nil) != (failure == "") || err != nil && !strings.Contains(err.Error(), failure) {
		r.T.Fatalf("it ran %q and ended with %v, want %q and %q", got, err, calls, failure)
	}
	return err
}

// interruptAt ends the roll at the first event of a kind whose text has some words.
func (r *rig) interruptAt(kind event.Kind, words string) {
	r.on = func(e event.Event) {
		if e.Kind == kind && strings.Contains(e.To.Text+e.Reason, words) {
			r.interrupt()
			r.on = func(event.Event) {}
		}
	}
}

// demote gives the broker's partitions other leaders.
func (r *rig) demote(id int32) (err error) {
	for tp, p := range r.Connect(clienttest.Topic, rolllock.Topic).Snapshot().Partitions() {
		if p.Leader == id {
			err = cmp.Or(err, r.MoveLeader(tp.Topic, tp.Partition, topology.Without(p.Replicas, []int32{id})[0]))
		}
	}
	return err
}

// savedAway reports whether the lock says that the first node has gone away.
func (r *rig) savedAway() bool {
	cluster := r.Connect(rolllock.Topic)
	defer cluster.Close()
	last, _, _ := rolllock.Last(r.T.Context(), cluster)
	return last != nil && last.Roll.Steps[0].Nodes[0].Away
}

func (r *rig) balanced() bool {
	for _, p := range r.Connect(clienttest.Topic).Snapshot().Partitions() {
		if p.Leader != p.Replicas[0] {
			return false
		}
	}
	return true
}

func TestTheActiveControllerIsLastAndTheLeadersReturn(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.opts.IDs = []int32{3, 2, 1}
	if _ = r.expect("stop2 start2 stop1 start1 stop3 start3", ""); !r.balanced() {
		t.Error("the leaders have not returned")
	}
	r.opts.Resume = true
	_ = r.expect("", "has finished")
	r.opts.Resume, r.opts.NoElect, r.opts.IDs = false, true, []int32{1}
	if _ = r.expect("stop1 start1", ""); r.balanced() {
		t.Error("there was an election")
	}
}

func TestARestartBetweenTwoRefreshesCounts(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.opts.Stop, r.opts.Start, r.opts.IDs = Action{}, r.action("restart", func(id int32) error { return cmp.Or(r.Stop(id), r.Restart(id)) }), []int32{1}
	_ = r.expect("restart1", "")
}

func TestACommandThatRestartsNothingIsCaught(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.opts.AwayTimeout = time.Second
	for name, flip := range map[string]func(int32) error{
		"nothing":        func(int32) error { return nil },
		"an election":    r.demote,
		"another broker": func(int32) error { return cmp.Or(r.Stop(2), r.Restart(2)) },
	} {
		r.opts.Stop, r.opts.Start = Action{}, r.action(name, flip)
		_ = r.expect(name+"1", "broker 1 did not go away")
	}
}

func TestAPauseIsNoRestart(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.opts.IDs, r.opts.Stop, r.opts.Start = []int32{2}, r.action("freeze", r.Freeze), r.action("thaw", r.Thaw)
	_ = r.expect("freeze2 thaw2", "broker 2 did not answer for a while, but shows no sign of a new process")

	// Nor is it one where a resumed roll finds the broker down.
	r.interruptAt(event.RollStepped, string(topology.Starting))
	_ = r.expect("freeze2", "interrupted")
	r.opts.Resume = true
	_ = r.expect("thaw2 freeze2 thaw2", "no sign of a new process")
}

func TestAnObstacleThatCannotPassEndsTheWait(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.opts.Start = r.action("start", func(id int32) error {
		return cmp.Or(r.Restart(id), r.CreateTopic("needy", 1, map[string]string{"min.insync.replicas": "3"}))
	})
	blocked, _ := errors.AsType[*BlockedError](r.expect("stop1 start1", "broker 2 may not stop: needy/0"))
	if blocked.After > 0 || !slices.Equal(blocked.Verdict.Waivers(), []health.CheckName{health.CheckUnreplicated}) {
		t.Errorf("%+v", blocked)
	}
}

func TestAControllerOutOfReachNeedsAWaiver(t *testing.T) {
	var seen watch.Observation
	seen.Survey, seen.View = new(metadata.Survey), new(health.View)
	seen.Survey.Quorum.Value = metadata.Quorum{Voters: []int32{9}, CaughtUp: []int32{9}} // with no address, as before Kafka 3.9
	r := &run{ctx: t.Context(), follower: &follower{watcher: new(watch.Watcher)}}
	step := &topology.RollStep{Nodes: []topology.Node{nodesOf(seen)[9]}}
	if v := (health.Verdict{Checks: r.proofChecks(seen, step)}); !slices.Equal(v.Waivers(), []health.CheckName{health.CheckUnproven}) {
		t.Errorf("%+v", v)
	}
	if r.opts.Waived = []health.CheckName{health.CheckUnproven}; len(r.proofChecks(seen, step)) > 0 {
		t.Error("the waiver does not get past it")
	}
}

func TestAForwardThatEndsIsNoRestart(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	forward := tunnel.NewForward(t, r.Addr(1))
	r.Config.Route.Forwards = []route.Forward{{From: r.Addr(1), To: forward.Addr()}}
	r.opts.IDs, r.opts.AwayTimeout = []int32{1}, 3*time.Second
	r.opts.Stop, r.opts.Start = Action{}, r.action("restart", func(int32) error { forward.Close(); return nil })
	_ = r.expect("restart1", "broker 1 did not go away")
}

func TestAFailedCommandEndsItAndResumingBringsTheBrokerBack(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	start := r.opts.Start
	r.opts.Start = r.action("start", func(int32) error { return errors.New("no disk") })
	unfinished, _ := errors.AsType[*UnfinishedError](r.expect("stop1 start1", "start failed for broker 1: no disk"))
	if want := "broker 1: down after its command was run; brokers 2,3: up and not restarted"; unfinished.States != want {
		t.Errorf("it says %q", unfinished.States)
	}
	r.opts.Start = start
	_ = r.expect("", "has left it down")
	r.opts.Resume, r.opts.IDs = true, []int32{2}
	_ = r.expect("", "the unfinished roll is of nodes 1,2,3")
	r.opts.IDs = nil
	_ = r.expect("start1 stop2 start2 stop3 start3", "")
}

func TestAnInterruptedRollResumesInEachPhase(t *testing.T) {
	for phase, calls := range map[topology.RollPhase][2]string{
		topology.Waiting:  {"", "stop1 start1"},
		topology.Stopping: {"", "stop1 start1"},
		topology.Starting: {"stop1", "start1"}, topology.Rejoining: {"stop1 start1", ""}, topology.Electing: {"stop1 start1", ""}, topology.Done: {"stop1 start1", ""},
	} {
		t.Run(string(phase), func(t *testing.T) {
			r := newRig(t, sandbox.Options{})
			r.opts.IDs = []int32{1}
			// The roll has seen the broker go before the phase after that begins.
			r.opts.Start = r.action("start", func(id int32) error {
				proc.Until(t, "the departure is saved", r.savedAway)
				return r.Restart(id)
			})
			r.interruptAt(event.RollStepped, string(phase))
			_ = r.expect(calls[0], "interrupted")
			r.opts.Resume = true
			if _ = r.expect(calls[1], ""); !r.balanced() {
				t.Error("the leaders have not returned")
			}
		})
	}
}

func TestASecondFaultHoldsItUp(t *testing.T) {
	r := newRig(t, sandbox.Options{Brokers: 5})
	r.opts.IDs = []int32{1, 2}
	r.opts.Start = r.action("start", func(id int32) error { return cmp.Or(r.Restart(id), r.Kill(4)) })
	r.interruptAt(event.RollBlocked, "broker 4 is down")
	_ = r.expect("stop1 start1", "interrupted")
	r.opts.Resume, r.opts.Timeout = true, time.Second
	if _, blocked := errors.AsType[*BlockedError](r.expect("", "broker 2 may not stop")); !blocked {
		t.Error("the error is not that of a condition")
	}
}

func TestAPlanThatCannotWorkTouchesNothing(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.Must(r.CreateTopic("needy", 1, map[string]string{"min.insync.replicas": "3"}))
	_ = r.expect("", "broker 1 may not stop: needy/0: too few replicas")
	r.opts.Waived = []health.CheckName{health.CheckUnreplicated}
	refusal := r.Refuse(kmsg.ElectLeaders, kerr.ClusterAuthorizationFailed, -1)
	_ = r.expect("", "ALTER ACL")
	refusal.Remove()
	r.opts.DryRun = true
	if _ = r.expect("", ""); r.Fake().TopicInfo(rolllock.Topic) != nil {
		t.Error("the lock's topic was created")
	}
}

func TestItWaitsForAGroupOverItsLimit(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.watcher.Groups, r.opts.MaxLag = []string{"billing"}, new(health.LagLimit)
	r.on = func(e event.Event) {
		if e.Kind == event.RollBlocked && e.Step != nil && strings.Contains(e.Reason, "group billing has no commit") {
			r.interrupt()
		}
	}
	_ = r.expect("", "interrupted")
}

func TestWhoeverLosesTheLockStopsNoFurtherBroker(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.opts.Start = r.action("start", func(id int32) error {
		kafka, err := kgo.NewClient(kgo.SeedBrokers(r.Addr(2), r.Addr(3)), kgo.MetadataMinAge(50*time.Millisecond))
		r.Must(err)
		defer kafka.Close()
		for end := int64(0); ; {
			record := &kgo.Record{Topic: rolllock.Topic, Value: fmt.Appendf(nil, `{"version":1,"offset":%d,"lease_ms":1,"roll":{"holder":{"id":"x","user":"other"}}}`, end)}
			if err := kafka.ProduceSync(t.Context(), record).FirstErr(); err != nil || record.Offset == end {
				return cmp.Or(err, r.Restart(id))
			}
			end = record.Offset + 1
		}
	})
	_ = r.expect("stop1 start1", "locked by a roll by other")
}

func TestRacksGoTogetherWhereTheyMay(t *testing.T) {
	snapshot := &metadata.Snapshot{Controller: 1, Listing: true}
	survey := &metadata.Survey{Views: make(map[int32]metadata.Fingerprint)}
	survey.Quorum.Value = metadata.Quorum{Leader: 1, Voters: []int32{1, 2, 9}, CaughtUp: []int32{1, 2, 9}}
	survey.Disks.Value = make(map[int32]metadata.Disk)
	for i, rack := range []string{"a", "b", "c", "a", "b", "c"} {
		snapshot.Brokers = append(snapshot.Brokers, topology.Broker{ID: int32(i + 1), Rack: rack})
	}
	replicas := []int32{1, 3, 6}
	snapshot.Topics = []*topology.Topic{{Name: "t", MinISR: 2, Partitions: []topology.Partition{{Leader: 1, Replicas: replicas, ISR: replicas}}}}
	for _, b := range snapshot.Brokers {
		survey.Views[b.ID], survey.Disks.Value[b.ID] = snapshot.Fingerprint(), metadata.Disk{}
	}
	seen := watch.Observation{Evidence: health.Evidence{Snapshot: snapshot, Survey: survey, Whole: true}}
	seen.View = new(health.Viewer).View(seen.Evidence)
	r := &run{opts: Options{ByRack: true}, follower: &follower{show: func(watch.Observation) {}}}
	steps, err := r.newSteps(seen, nil, nil)
	controllerLast(steps, 1)
	var names []string
	for _, s := range steps {
		names = append(names, s.Name())
	}
	if want := []string{"brokers 2,5", "broker 3", "broker 6", "controller 9", "brokers 1,4"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("the steps are %q, with %v", names, err)
	}
}

func TestALostCanaryEndsIt(t *testing.T) {
	began := time.Now()
	for want, p := range map[string]*event.Probe{
		"":            {Settled: began.Add(time.Second)},
		"lost 1":      {Settled: began.Add(time.Second), Lost: 1},
		"yet to read": {Settled: began.Add(-time.Second)},
	} {
		v := health.Verdict{Checks: probeChecks(p, nil, began)}
		if got := v.Obstacles(); (got == "") != (want == "") || !strings.Contains(got, want) || v.Hopeless() != (p.Lost > 0) {
			t.Errorf("%+v gives %+v", p, v)
		}
	}
}
