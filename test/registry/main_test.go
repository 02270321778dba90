//go:build kafka

package registry

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	_ "ksteady/cmd" // so that a change to the binary is not met with a cached result
	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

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

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

// topic is a topic of one partition on a simulated cluster: brokers never look
// inside a value.
type topic struct {
	t       *testing.T
	brokers []string
}

func newTopic(t *testing.T) topic {
	cluster, err := sandbox.Start(sandbox.Options{})
	check(t, err)
	t.Cleanup(cluster.Close)
	check(t, cluster.CreateTopic("t", 1, nil))
	return topic{t, cluster.Addrs()}
}

// send produces one value.
func (tp topic) send(value string, flags ...string) topic {
	tp.t.Helper()
	proc.Run(tp.t, proc.Ksteady(tp.t, tp.brokers, append([]string{"produce", "t", "--whole"}, flags...)...), value)
	return tp
}

// last consumes the last value.
func (tp topic) last(flags ...string) string {
	tp.t.Helper()
	return proc.Run(tp.t, proc.Ksteady(tp.t, tp.brokers, append([]string{"consume", "t", "-o", "-1", "-e", "-f", "%s"}, flags...)...), "").Out.String()
}

// fetch has Maven copy an artifact, and returns its file.
func fetch(t *testing.T, artifact string) string {
	cache, err := os.UserCacheDir()
	check(t, err)
	dir := filepath.Join(cache, "ksteady", strings.ReplaceAll(artifact, ":", "-"))
	if _, err := os.Stat(dir); err != nil {
		check(t, os.MkdirAll(filepath.Dir(dir), 0o755))
		staging, err := os.MkdirTemp(filepath.Dir(dir), "fetch-")
		check(t, err)
		defer os.RemoveAll(staging)
		mvn := exec.Command("mvn", "--batch-mode", "--quiet", "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy", "-Dartifact="+artifact, "-DoutputDirectory="+staging)
		if out, err := mvn.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", mvn, err, out)
		}
		check(t, os.Rename(staging, dir))
	}
	files, err := os.ReadDir(dir)
	check(t, err)
	return filepath.Join(dir, files[0].Name())
}

func java(args ...string) *exec.Cmd {
	return exec.Command("java", append([]string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"}, args...)...)
}
