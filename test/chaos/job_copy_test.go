//go:build unix

package chaos

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"ksteady/test/chaos/rig"
	"ksteady/test/proc"
)

// movedGroups is enough for commits on records, aborted records and markers.
const movedGroups = 20

// copyJob is copy --job from the source to the target.
type copyJob struct{ *transactional }

func (r *jobRun) newCopyJob() copyJob {
	j := copyJob{r.newTransactional("copy")}
	j.command = func(clientID string) *exec.Cmd {
		return proc.Ksteady(r.t, r.source.Addrs(), "copy", fedTopic, j.name,
			"--to-brokers", strings.Join(r.proxy.Addrs(), ","), "--to-property", "client.id="+clientID)
	}
	return j
}

func (j copyJob) finish(t *testing.T) {
	original := j.fed(t)
	groups := j.commitGroups(t)
	expectResumed(t, j.start(nil, "-e", "--groups", strings.Join(slices.Sorted(maps.Keys(groups)), ",")).proc, exitOK)
	copied := j.committed(t, j.target, j.name)
	report(t, checkCopy(original, copied))
	j.checkGroups(t, j.name, groups, byPartition(original), byPartition(copied))

	verify := j.command("verify")
	verify.Args = append(verify.Args, "--verify")
	proc.Run(t, verify, "")
}

// commitGroups puts a group at the start of the source, one at its end, and the rest anywhere.
func (j copyJob) commitGroups(t *testing.T) map[string]kadm.Offsets {
	ends, err := j.source.EndOffsets(t.Context(), fedTopic)
	check(t, err)
	groups := make(map[string]kadm.Offsets)
	for i := range movedGroups {
		name, commits := fmt.Sprint("group-", i), make(kadm.Offsets)
		for partition := range int32(jobPartitions) {
			at := int64(i) * ends[partition]
			if i > 1 {
				at = j.rand.Int64N(ends[partition])
			}
			commits.AddOffset(fedTopic, partition, at, -1)
		}
		check(t, rig.Retry(t.Context(), "commit for "+name, func(ctx context.Context) error {
			return j.source.Admin.CommitAllOffsets(ctx, name, commits)
		}))
		groups[name] = commits
	}
	return groups
}

// checkGroups checks that each group would read the same record first on both sides.
func (j copyJob) checkGroups(t *testing.T, target string, groups map[string]kadm.Offsets, original, copied map[int32][]Record) {
	for name, commits := range groups {
		var moved kadm.OffsetResponses
		check(t, rig.Retry(t.Context(), "fetch the commits of "+name, func(ctx context.Context) (err error) {
			moved, err = j.target.Admin.FetchOffsets(ctx, name)
			return err
		}))
		commits.Each(func(from kadm.Offset) {
			to, ok := moved.Lookup(target, from.Partition)
			want, got := firstFrom(original[from.Partition], from.At), firstFrom(copied[from.Partition], to.At)
			if !ok || to.At < 0 {
				t.Errorf("%s has no commit for partition %d on the target", name, from.Partition)
			} else if got != want {
				t.Errorf("%s, partition %d: offset %d leads to %q, and %d on the target to %q", name, from.Partition, from.At, want, to.At, got)
			}
		})
	}
}

// firstFrom returns the first value that a reader gets from an offset, or "" at the end.
func firstFrom(partition []Record, offset int64) string {
	if i := slices.IndexFunc(partition, func(r Record) bool { return r.Offset >= offset }); i >= 0 {
		return partition[i].Value
	}
	return ""
}
