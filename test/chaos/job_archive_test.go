//go:build unix

package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/test/chaos/rig"
	"ksteady/test/proc"
)

// backupJob is backup --follow to a folder, whose files show its moments.
type backupJob struct {
	*jobRun
	rand *rand.Rand
	dir  string
}

func (r *jobRun) newBackupJob() *backupJob {
	j := &backupJob{jobRun: r, rand: r.newRand(), dir: r.t.TempDir()}
	j.start().Expect(exitOK) // so that there is something to restore
	return j
}

func (j *backupJob) start(extra ...string) *proc.Process {
	return j.supervisor.start(proc.Ksteady(j.t, j.source.Addrs(), append([]string{"backup", j.dir, fedTopic}, extra...)...))
}

func (j *backupJob) moments() []moment {
	at := func(pattern string) func() ending {
		return func() ending { return j.killAfter(func(p *proc.Process) { j.awaitFile(p, pattern) }) }
	}
	return []moment{
		{"writing", func() ending { return j.killAfter(func(*proc.Process) {}) }},
		{"indexing", at("topics/*/index-*")},
		{"committing", at("manifests/0*")},
		{"clearing", at("manifests/0*.zst")},
		{"any time", func() ending {
			delay := time.Duration(j.rand.Int64N(int64(longestDelay)))
			return j.killAfter(func(*proc.Process) { _ = rig.Pause(j.ctx, delay) }) // the next wait sees an abort
		}},
	}
}

func (j *backupJob) files(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(j.dir, "shard-0", pattern))
	j.must(err)
	return paths
}

func (j *backupJob) newFile(pattern string, before []string) bool {
	return slices.ContainsFunc(j.files(pattern), func(path string) bool { return !slices.Contains(before, path) })
}

func (j *backupJob) awaitFile(p *proc.Process, pattern string) {
	before := j.files(pattern)
	j.awaitEvery(100*time.Microsecond, "backup writes "+pattern, func() bool { return j.newFile(pattern, before) || exited(p) })
}

// killAfter kills an instance that has begun to write, once wait returns.
func (j *backupJob) killAfter(wait func(*proc.Process)) ending {
	const marker = "manifests/writing.*"
	before := j.files(marker)
	p := j.start("--follow", "--interval", "200ms")
	j.awaitFile(p, marker)
	wait(p)
	_ = p.Process.Kill() // confirmKill sees whether it had exited
	if !j.confirmKill("backup", p) {
		j.must(errors.New("backup --follow exited 0"))
		return unkilled
	}
	// The restore beside it shows that each state which a kill leaves can be read.
	if j.newFile(marker, before) {
		return killedBusy
	}
	return killedIdle
}

func (j *backupJob) finish(t *testing.T) {
	original := j.fed(t)
	j.start().Expect(exitOK)
	j.start("--verify").Expect(exitOK)
	saved, segments := readArchive(t, j.dir)
	report(t, checkCopy(original, saved))
	if !maps.EqualFunc(byPartition(original), byPartition(saved), slices.Equal) {
		t.Error("the records have other offsets in the archive")
	}
	if stored := j.files("topics/*/*/*"); len(stored) != segments || len(j.files("manifests/*")) != 2 {
		t.Errorf("rubbish is left: %d files for %d segments, and %s", len(stored), segments, j.files("manifests/*"))
	}
}

// readArchive knows only what docs/archive-format.md says, and leaves the batches to kgo.
func readArchive(t *testing.T, dir string) (log []Record, segments int) {
	decoder, err := zstd.NewReader(nil)
	check(t, err)
	defer decoder.Close()
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		if check(t, err); strings.HasSuffix(path, ".zst") {
			data, err = decoder.DecodeAll(data, nil)
			check(t, err)
		}
		return data
	}
	type named struct {
		File      string
		Partition int32
		From, To  int64
	}
	var manifest struct{ Topics []struct{ Indexes []named } }
	manifests, err := filepath.Glob(filepath.Join(dir, "shard-0/manifests/*.json.zst"))
	check(t, err)
	check(t, json.Unmarshal(read(slices.Max(manifests)), &manifest))
	for _, index := range manifest.Topics[0].Indexes {
		var listed []named
		check(t, json.Unmarshal(read(filepath.Join(dir, index.File)), &listed))
		for _, s := range listed {
			batches := &kmsg.FetchResponseTopicPartition{Partition: s.Partition, RecordBatches: read(filepath.Join(dir, s.File))}
			parsed, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Partition: s.Partition, Offset: s.From}, batches, kgo.DefaultDecompressor(), nil)
			check(t, parsed.Err)
			for _, r := range parsed.Records {
				if r.Offset < s.To {
					log = append(log, listingOf(r))
				}
			}
		}
		segments += len(listed)
	}
	return log, segments
}

// restoreJob is restore to the target, from the archive that the backup is adding to.
type restoreJob struct {
	copyJob
	backup *backupJob
}

func (r *jobRun) newRestoreJob(backup *backupJob) restoreJob {
	const slowerThanTheFeeder = 100
	j := restoreJob{copyJob{r.newTransactional("restore")}, backup}
	j.command = func(clientID string) *exec.Cmd {
		return proc.Ksteady(r.t, r.proxy.Addrs(), "restore", backup.dir, fedTopic, "--as", j.name, "-X", "client.id="+clientID, "--rate", fmt.Sprint(slowerThanTheFeeder))
	}
	return j
}

func (j restoreJob) finish(t *testing.T) {
	original := j.fed(t)
	groups := j.commitGroups(t)
	j.backup.start().Expect(exitOK)
	expectResumed(t, j.start(nil, "--all-groups", "--rate", "1e9").proc, exitOK)
	restored := j.committed(t, j.target, j.name)
	report(t, checkCopy(original, restored))
	j.checkGroups(t, j.name, groups, byPartition(original), byPartition(restored))

	verify := j.command("verify")
	verify.Args = append(verify.Args, "--verify")
	proc.Run(t, verify, "")
}
