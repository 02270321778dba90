//go:build kafka

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/test/proc"
)

// listed returns the committed records of a topic as kcat prints them.
func listed(t *testing.T, topic, format string, flags ...string) []string {
	t.Helper()
	args := []string{"-C", "-e", "-t", topic, "-f", format + `\n`, "-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=10"}
	return proc.Run(t, kcat(append(args, flags...)...), "").Out.Lines()
}

// settled returns the committed values of a topic, once no transaction is open there.
func settled(t *testing.T, topic string) []string {
	t.Helper()
	waitForMarkers(t, topic)
	return listed(t, topic, "%s")
}

func waitForCommitted(t *testing.T, p *proc.Process, topic string, n int) {
	t.Helper()
	waitFor(t, p, "the job has committed its records", func() bool { return len(listed(t, topic, "%o")) >= n })
}

// inputFile is a file that a job sends.
type inputFile string

func newInputFile(t *testing.T, lines []string) inputFile {
	f := inputFile(filepath.Join(t.TempDir(), "input"))
	f.add(t, lines)
	return f
}

func (f inputFile) add(t *testing.T, lines []string) {
	t.Helper()
	file, err := os.OpenFile(string(f), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	check(t, err)
	_, err = file.WriteString(text(lines))
	check(t, err)
	check(t, file.Close())
}

// resumes runs a job to its end, which must go on from a checkpoint.
func resumes(t *testing.T, args ...string) {
	t.Helper()
	says(t, start(t, append(args, "--events", "json")...).Expect(0), `"event":"resumed"`)
}

func waitForResume(t *testing.T, p *proc.Process) {
	t.Helper()
	waitFor(t, p, "it resumes", func() bool { return strings.Contains(p.Err.String(), `"event":"resumed"`) })
}

// endlessJob is a job that follows its input into an empty topic.
type endlessJob struct {
	name, target string
	args         []string
	add          func(lines []string)
}

// forEachEndlessJob runs a parallel test with each command that writes a job to Kafka.
func forEachEndlessJob(t *testing.T, test func(t *testing.T, j endlessJob)) {
	for _, command := range []string{"produce", "copy"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			j := endlessJob{name: newName(t), target: newTopic(t, 1)}
			if command == "produce" {
				input := newInputFile(t, seq(1, 100))
				j.args, j.add = []string{command, j.target, "--follow", string(input)}, func(lines []string) { input.add(t, lines) }
			} else {
				source := newTopic(t, 1)
				j.args, j.add = []string{command, source, j.target}, func(lines []string) { fill(t, source, 0, lines...) }
				j.add(seq(1, 100))
			}
			j.args = slices.Clip(append(j.args, "--job", j.name, "--events", "json"))
			test(t, j)
		})
	}
}

// finish adds records up to the 300th, and checks that p delivers them all, once.
func (j endlessJob) finish(t *testing.T, p *proc.Process) {
	t.Helper()
	j.add(seq(201, 300))
	waitForCommitted(t, p, j.target, 300)
	p.Signal(syscall.SIGTERM).Expect(143)
	inOrder(t, "records", settled(t, j.target), seq(1, 300))
}

func TestASecondInstanceFencesTheFirst(t *testing.T) {
	t.Parallel()
	forEachEndlessJob(t, func(t *testing.T, j endlessJob) {
		first := start(t, j.args...)
		waitForCommitted(t, first, j.target, 100)
		second := start(t, j.args...)
		waitForResume(t, second)
		j.add(seq(101, 200))
		says(t, first.Expect(1), "taken over")
		j.finish(t, second)
	})
}

func TestRetentionThatHasPassedTheCheckpoint(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"copy", "consume"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			source, target, file := newTopic(t, 1), newTopic(t, 1), filepath.Join(t.TempDir(), "backup")
			args, written := []string{"copy", source, target, "-e", "--job", newName(t)}, func() []string { return settled(t, target) }
			if command == "consume" {
				args, written = []string{"consume", source, "-e", "--append-to", file}, func() []string {
					text, err := os.ReadFile(file)
					check(t, err)
					return strings.Fields(string(text))
				}
			}
			fill(t, source, 0, seq(0, 9)...)
			start(t, args...).Expect(0)

			// Up to the checkpoint, nothing is missed.
			fill(t, source, 0, seq(10, 19)...)
			deleteBefore(t, source, 10)
			resumes(t, args...)

			fill(t, source, 0, seq(20, 29)...)
			deleteBefore(t, source, 25)
			for range 2 { // the refusal must not move the checkpoint
				says(t, start(t, args...).Expect(1), "--on-out-of-range")
			}
			inOrder(t, "records after the refusal", written(), seq(0, 19))

			start(t, append(args, "--on-out-of-range", "earliest")...).Expect(0)
			resumes(t, args...)
			inOrder(t, "records", written(), slices.Concat(seq(0, 19), seq(25, 29)))
		})
	}
}

func TestAJobThatWasDownForLongerThanTombstonesAreKept(t *testing.T) {
	t.Parallel()
	source, target := newTopic(t, 1, "cleanup.policy=compact", "segment.ms=1", "min.cleanable.dirty.ratio=0", "delete.retention.ms=1"), newTopic(t, 1)
	args := []string{"copy", source, target, "-e", "--job", newName(t)}
	fill(t, source, 0, "deleted")
	start(t, args...).Expect(0)
	stopped := time.Now()
	write(t, &kgo.Record{Topic: source, Key: []byte("deleted")})
	eventually(t, "the tombstone is gone, and the pause is no quick restart", func() bool {
		fill(t, source, 0, "other") // the cleaner never touches the last segment
		return time.Since(stopped) > 6*time.Second && !slices.Contains(listed(t, source, "%k"), "deleted")
	})
	says(t, start(t, args...).Expect(1), "deleted keys may stay alive")
	inOrder(t, "records after the refusal", settled(t, target), []string{"deleted"})
	says(t, start(t, append(args, "--on-out-of-range", "earliest", "--summary")...).Expect(0), "perhaps with a tombstone")
}

// timeout sends its signal to the process, and then to its group.
func TestASignalThatComesTwiceStillCommits(t *testing.T) {
	t.Parallel()
	target, input := newTopic(t, 1), newInputFile(t, seq(1, 100_000))
	args := []string{"produce", target, string(input), "--job", newName(t), "--events", "json"}
	p := start(t, append(args, "--rate", "1000")...)
	waitForCommitted(t, p, target, 1)
	p.Signal(syscall.SIGTERM).Signal(syscall.SIGTERM).Expect(143)
	if resumed := start(t, args...).Expect(0).Err.String(); strings.Contains(resumed, "unfinished") {
		t.Errorf("a clean stop was taken for an unfinished run: %s", resumed)
	}
	inOrder(t, "records", settled(t, target), seq(1, 100_000))
}
