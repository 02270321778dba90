//go:build unix

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/test/chaos/rig"
	"ksteady/test/proc"
	"ksteady/test/proxy"
)

const jobPartitions = 3

// jobRun is one chaos test of jobs. The test's goroutine breaks the clusters,
// while each job has one that starts it and kills it.
type jobRun struct {
	*supervisor
	// Jobs read from source, and write to target through the proxy.
	source, target *rig.Rig
	proxy          *proxy.Proxy
	read           reader
	// streams counts the random streams that have been given out.
	streams uint64
	// outages rises as brokers have gone and as they start to return, so it is
	// odd while they are away.
	outages atomic.Int64
	// fedSoFar is how many of fedTopics exist.
	fedSoFar atomic.Int32
}

// job is a command that may be killed at any moment and run again.
type job interface {
	moments() []moment
	// finish lets the job end its work, and fails the test unless all of it was done once.
	finish(t *testing.T)
}

// moment is a point in a job's life.
type moment struct {
	name string
	// kill starts the job, and kills it at that point.
	kill func() ending
}

// ending is the state in which an instance of a job ended.
type ending int

const (
	// unkilled is an instance that ended before its moment came.
	unkilled ending = iota
	// killedIdle had committed all that it had written.
	killedIdle
	// killedBusy had work in hand: records written, and no commit of them confirmed.
	killedBusy
)

// killer takes a job through its moments, over and over.
type killer struct {
	name string
	job
	rand *rand.Rand

	rounds, busy, busyInOutage atomic.Int64
	// landed counts the kills at each moment.
	landed map[string]int
}

// brokerFault takes one broker out of a cluster, and brings it back.
type brokerFault struct {
	name            string
	leave, comeBack func(rig.Cluster, int32) error
}

var brokerFaults = []brokerFault{
	{"stop", rig.Cluster.Stop, rig.Cluster.Restart},
	{"kill", rig.Cluster.Kill, rig.Cluster.Restart},
	{"freeze", rig.Cluster.Freeze, rig.Cluster.Thaw},
}

// proveJobs kills each kind of job while the brokers of both clusters fail, and
// then has read check what the jobs wrote.
func proveJobs(t *testing.T, source, target *rig.Rig, read reader) {
	t.Logf("-seed %d -kills %d", *seed, *kills)
	r := &jobRun{supervisor: supervise(t), source: source, target: target, read: read}
	r.proxy = proxy.For(t, target.Addrs(), proxy.Line{})
	defer r.abort(nil)

	stopFeeding := r.startFeeder()
	defer stopFeeding()
	backup := r.newBackupJob()
	killers := []*killer{
		{name: "produce", job: r.newFileJob()},
		{name: "follow", job: r.newFollowJob()},
		{name: "copy", job: r.newCopyJob()},
		{name: "many", job: r.newManyJob()},
		{name: "append", job: r.newAppendJob()},
		{name: "backup", job: backup},
		{name: "restore", job: r.newRestoreJob(backup)},
	}
	killers = slices.DeleteFunc(killers, func(k *killer) bool { return !chosenJobs.MatchString(k.name) })
	r.storm(killers)
	stopFeeding()
	if r.ctx.Err() != nil {
		r.eachProcess(func(p *proc.Process) { r.awaitExit("an instance", p) }) // for their goroutines
		t.Fatal(context.Cause(r.ctx))
	}
	for _, k := range killers {
		t.Run(k.name, func(t *testing.T) {
			k.judge(t)
			k.finish(t)
		})
	}
}

// newRand returns a stream for one goroutine, which then depends on the seed alone.
func (r *jobRun) newRand() *rand.Rand {
	r.streams++
	return rand.New(rand.NewPCG(*seed, r.streams))
}

func (r *jobRun) createTopic(cluster *rig.Rig, topic string) {
	_, err := cluster.CreateTopic(r.ctx, topic, jobPartitions)
	check(r.t, err)
}

// storm goes on until each fault has been inflicted, and each job has been
// killed at every moment, and often enough.
func (r *jobRun) storm(killers []*killer) {
	killing, stop := context.WithCancel(r.ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for _, k := range killers {
		k.rand, k.landed = r.newRand(), make(map[string]int)
		running.Go(func() { k.run(killing, r) })
	}
	r.awaitKills(killers)
	short := func(k *killer) bool { return k.rounds.Load() == 0 || k.busy.Load() < int64(*kills) }
	random := r.newRand()
	for round := 0; ; round++ {
		for _, i := range random.Perm(len(brokerFaults)) {
			if r.ctx.Err() != nil || round > 0 && !slices.ContainsFunc(killers, short) {
				return
			}
			r.inflict(brokerFaults[i], random, killers)
			r.addFedTopic()
		}
	}
}

// inflict keeps a broker of each cluster away until every job has got to work
// without it, and has been killed again.
func (r *jobRun) inflict(f brokerFault, random *rand.Rand, killers []*killer) {
	began, victims := time.Now(), make(map[*rig.Rig]int32)
	for _, cluster := range []*rig.Rig{r.source, r.target} {
		victims[cluster] = cluster.IDs()[random.IntN(len(cluster.IDs()))]
	}
	inBoth := func(do func(*rig.Rig, int32)) {
		var both sync.WaitGroup
		for cluster, id := range victims {
			both.Go(func() { do(cluster, id) })
		}
		both.Wait()
	}
	inBoth(func(cluster *rig.Rig, id int32) { r.must(f.leave(cluster, id)) })
	r.outages.Add(1)
	r.awaitKills(killers)
	r.awaitKills(killers) // of an instance that also started in the outage
	r.outages.Add(1)
	inBoth(func(cluster *rig.Rig, id int32) {
		r.must(f.comeBack(cluster, id))
		r.must(cluster.AwaitAllInSync(r.ctx))
		r.must(cluster.ElectPreferred(r.ctx))
	})
	r.t.Logf("%s %s brokers %d and %d, for %s", began.Format(clock), f.name, victims[r.source], victims[r.target], time.Since(began).Round(time.Millisecond))
}

// awaitKills waits until each job has been killed once more with work in hand.
func (r *jobRun) awaitKills(killers []*killer) {
	before := make([]int64, len(killers))
	for i, k := range killers {
		before[i] = k.busy.Load()
	}
	for i, k := range killers {
		r.await(k.name+" is killed with work in hand", func() bool { return k.busy.Load() > before[i] })
	}
}

func (k *killer) run(ctx context.Context, r *jobRun) {
	for moments := k.moments(); ; k.rounds.Add(1) {
		for _, i := range k.rand.Perm(len(moments)) {
			end := unkilled
			for end == unkilled {
				if ctx.Err() != nil {
					return
				}
				end = moments[i].kill()
			}
			k.landed[moments[i].name]++
			if end == killedBusy {
				k.busyInOutage.Add(r.outages.Load() % 2)
				k.busy.Add(1)
			}
		}
	}
}

// judge fails a run that was too mild to prove much.
func (k *killer) judge(t *testing.T) {
	busy, inOutage := int(k.busy.Load()), int(k.busyInOutage.Load())
	t.Logf("%d kills with work in hand, %d of them while brokers were away; all kills: %v", busy, inOutage, k.landed)
	if busy < *kills || inOutage < len(brokerFaults) || len(k.landed) < len(k.moments()) {
		t.Errorf("want %d kills with work in hand, one in each outage, and one at each of %d moments", *kills, len(k.moments()))
	}
}

// confirmKill waits for an instance to go, and reports whether SIGKILL ended it.
// Any exit but that and a success ends the run.
func (r *jobRun) confirmKill(name string, p *proc.Process) bool {
	code := r.awaitExit(name, p)
	if code != exitKilled && code != exitOK {
		r.must(fmt.Errorf("%s exited %d by itself:\n%s", name, code, &p.Err))
	}
	return code == exitKilled
}

// committed returns what the independent reader finds in a topic. It fails
// unless aborted records lie between, since it is they that could be repeated.
func (r *jobRun) committed(t *testing.T, cluster *rig.Rig, topic string) []Record {
	t.Helper()
	check(t, awaitStable(t.Context(), cluster, topic))
	log, err := r.read(t.Context(), cluster, topic)
	check(t, err)
	written := 0
	_, err = cluster.Scan(t.Context(), topic, kgo.ReadUncommitted(), func(*kgo.Record) { written++ })
	check(t, err)
	t.Logf("%s has %d committed records, and %d aborted", topic, len(log), written-len(log))
	if len(log) == 0 || written <= len(log) {
		t.Errorf("%s needs both to prove anything", topic)
	}
	return log
}

// expectResumed waits for an instance that must go on from a checkpoint.
func expectResumed(t *testing.T, p *proc.Process, code int) {
	t.Helper()
	if got := p.Wait(); got != code || !strings.Contains(p.Err.String(), `"event":"resumed"`) {
		t.Errorf("%s exited %d, want %d and the event resumed:\n%s", p.Cmd, got, code, &p.Err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
