//go:build unix

package chaos

import (
	"context"
	"os/exec"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"ksteady/test/chaos/rig"
	"ksteady/test/proc"
)

const liveGroup = "live"

// manyJob is copy -r --job --all-groups, with a group that reads on meanwhile.
type manyJob struct {
	copyJob
	stopReading func()
	// read is as far as the group may have come on the source.
	read      kadm.Offsets
	sightings []sighting
}

// sighting is a commit that the group had on the target, and how far it may have come on the source by then.
type sighting struct {
	topic          string
	partition      int32
	source, target int64
}

func (r *jobRun) newManyJob() *manyJob {
	j := &manyJob{copyJob: copyJob{r.newTransactional("many")}, read: make(kadm.Offsets)}
	j.command = func(clientID string) *exec.Cmd {
		return proc.Ksteady(r.t, r.source.Addrs(), "copy", "-r", strings.Join(fedTopics, "|"), j.targetOf("$0"), "--create", "--all-groups",
			"--to-brokers", strings.Join(r.proxy.Addrs(), ","), "--to-property", "client.id="+clientID)
	}
	j.stopReading = r.background(func(ctx context.Context) error {
		for rig.Pause(ctx, 4*transactEvery) == nil {
			j.readOn(ctx)
		}
		return nil
	})
	return j
}

func (j *manyJob) targetOf(topic string) string { return j.name + "." + topic }

// readOn notes where the group is on the target, and moves it part of the way to the end of the source.
// With brokers away any of that may fail, which only leaves fewer sightings.
func (j *manyJob) readOn(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	there, _ := j.target.Admin.FetchOffsets(ctx, liveGroup)
	j.read.Each(func(at kadm.Offset) {
		if commit, ok := there.Lookup(j.targetOf(at.Topic), at.Partition); ok && commit.Err == nil && commit.At > 0 {
			j.sightings = append(j.sightings, sighting{at.Topic, at.Partition, at.At, commit.At})
		}
	})
	ends, _ := j.source.Admin.ListCommittedOffsets(ctx, fedTopics[:j.fedSoFar.Load()]...)
	ends.Each(func(end kadm.ListedOffset) {
		if at, _ := j.read.Lookup(end.Topic, end.Partition); end.Err == nil && end.Partition >= 0 && end.Offset > at.At {
			j.read.AddOffset(end.Topic, end.Partition, (at.At+end.Offset)/2, -1)
		}
	})
	_ = j.source.Admin.CommitAllOffsets(ctx, liveGroup, j.read)
}

func (j *manyJob) finish(t *testing.T) {
	j.stopReading()
	// An instance seldom lives long enough to move the group, so one is left to do that.
	following, seen := j.start(nil).proc, len(j.sightings)
	proc.Until(t, "a copy that follows moves the group", func() bool {
		j.readOn(t.Context())
		return len(j.sightings) > seen
	})
	check(t, following.Process.Kill())
	following.Wait()
	check(t, rig.Retry(t.Context(), "commit for "+liveGroup, func(ctx context.Context) error {
		return j.source.Admin.CommitAllOffsets(ctx, liveGroup, j.read)
	}))
	for _, topic := range fedTopics {
		check(t, awaitStable(t.Context(), j.source, topic))
	}
	expectResumed(t, j.start(nil, "-e").proc, exitOK)
	for _, topic := range fedTopics {
		original, copied := j.committed(t, j.source, topic), j.committed(t, j.target, j.targetOf(topic))
		report(t, checkCopy(original, copied))
		sources, targets := byPartition(original), byPartition(copied)
		j.checkGroups(t, j.targetOf(topic), map[string]kadm.Offsets{liveGroup: {topic: j.read[topic]}}, sources, targets)
		for _, s := range j.sightings {
			if s.topic == topic && countBefore(targets[s.partition], s.target) > countBefore(sources[s.partition], s.source) {
				t.Errorf("the group was past a record that it had not read: %+v", s)
			}
		}
	}
	t.Logf("the group was seen %d times on the target", len(j.sightings))
	verify := j.command("verify")
	verify.Args = append(slices.DeleteFunc(verify.Args, func(arg string) bool { return arg == "--all-groups" }), "--verify")
	proc.Run(t, verify, "")
}

func countBefore(partition []Record, offset int64) int {
	return sort.Search(len(partition), func(i int) bool { return partition[i].Offset >= offset })
}
