package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
)

// newJobRig copies the samples of version 1 into a folder, as if they were of this
// cluster's topic, and loads their checkpoints.
func newJobRig(t *testing.T) (_ rig, dir string) {
	if *binary != "" {
		t.Skip("the first release has no jobs")
	}
	r, dir := newRig(t, sandbox.Options{}), t.TempDir()
	for _, name := range []string{"checkpoints.txt", "input.json", "appended", "appended.position"} {
		content, err := os.ReadFile(filepath.Join("testdata", "jobs-v1", name))
		must(t, err)
		id := topology.TopicID(r.Fake().TopicInfo("orders").TopicID).String()
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(string(content), "P67EIwtZBzxAg-SJgis_KQ", id)), 0o600))
	}
	must(t, r.CreateTopic("ksteady-jobs", 1, map[string]string{"cleanup.policy": "compact"}))
	r.run(0, "produce ksteady-jobs --key-delimiter \\x20 "+filepath.Join(dir, "checkpoints.txt"), "")
	return r, dir
}

func (r rig) expectPrinted(line, want string) {
	r.t.Helper()
	if got := r.run(0, line, "").Out.String(); got != want {
		r.t.Errorf("%s printed %q, want %q", line, got, want)
	}
}

func TestVersion1OfAFileJobResumes(t *testing.T) {
	r, dir := newJobRig(t)
	// The exit code tells of the bad record that the checkpoint has yet to report.
	r.run(3, "produce orders -J --job files "+filepath.Join(dir, "input.json"), "")
	r.expectPrinted("consume orders -e", "c\n")
}

func TestVersion1OfACopyResumes(t *testing.T) {
	r, _ := newJobRig(t)
	r.run(0, "produce orders -p 0", "a\nb\nc\n")
	must(t, r.CreateTopic("copied", 1, nil))
	r.run(0, "copy orders copied -p 0 --job copy -e", "")
	r.expectPrinted("consume copied -e", "c\n")
}

func TestVersion1OfAPositionFileResumes(t *testing.T) {
	r, dir := newJobRig(t)
	r.run(0, "produce orders -p 0", "x\ny\nc\n")
	r.run(0, "consume orders -e --append-to "+filepath.Join(dir, "appended"), "")
	if got, err := os.ReadFile(filepath.Join(dir, "appended")); string(got) != "a\nb\nc\n" {
		t.Errorf("the file holds %q, %v", got, err)
	}
}

func TestVersion1OfACopyMovesAGroupByWhatItsTargetHolds(t *testing.T) {
	r, _ := newJobRig(t)
	must(t, r.CreateTopic("copied", 1, nil))
	r.run(0, "produce orders -p 0", "a\nb\nc\nd\n")
	r.run(0, "copy orders copied -p 0 -o 1:2 --job other", "") // as the sample's job has
	r.run(0, "consume orders -g g -n 3", "")
	r.run(0, "copy orders copied -p 0 --job copy -e --groups g", "")
	r.expectPrinted("consume copied -g g -e", "d\n")
}
