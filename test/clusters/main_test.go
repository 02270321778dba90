//go:build kafka && unix

package clusters

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/test/kafka"
	"ksteady/test/proc"
)

var versions = flag.String("versions", "", "run on these Kafka releases, with commas between, or on all")

func TestMain(m *testing.M) {
	proc.Overlap()
	defer proc.Build()()
	m.Run()
}

func onEachVersion(t *testing.T, test func(t *testing.T, version string)) {
	list := strings.Split(*versions, ",")
	switch *versions {
	case "":
		list = []string{kafka.DefaultVersion}
	case "all":
		list = kafka.Versions
	}
	for _, version := range list {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

// TestCluster shares one cluster of each release, since starting it takes longest.
func TestCluster(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		tiered := kafka.AtLeast(version, "3.6")
		r := start(t, kafka.Options{Version: version, CloudPolicy: true, Tiered: tiered})
		t.Run("smoke", func(t *testing.T) { smoke(r.in(t)) })
		t.Run("policy", func(t *testing.T) { t.Parallel(); policy(r.in(t)) })
		if tiered {
			t.Run("tiered", func(t *testing.T) { t.Parallel(); tieredStorage(r.in(t)) })
		}
	})
}

// rig is a cluster, and a folder in which one test runs its commands.
type rig struct {
	*testing.T
	cluster *kafka.Cluster
	version string
	admin   *kadm.Client
	dir     string
}

func start(t *testing.T, opts kafka.Options) rig {
	r := rig{version: opts.Version}.in(t)
	var err error
	r.cluster, err = kafka.Start(t.Context(), opts)
	r.check(err)
	t.Cleanup(r.cluster.Close)
	r.admin, err = kadm.NewOptClient(kgo.SeedBrokers(r.cluster.Addrs()...))
	r.check(err)
	t.Cleanup(r.admin.Close)
	return r
}

func (r rig) in(t *testing.T) rig {
	r.T, r.dir = t, t.TempDir()
	return r
}

func (r rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// ksteady starts one command, whose arguments have no spaces.
func (r rig) ksteady(args string) *proc.Process {
	return proc.Start(r.T, proc.Ksteady(r.T, r.cluster.Addrs(), strings.Fields(args)...))
}

// step is a line for bash, which has ksteady on its PATH.
type step struct {
	run string
	// out and err are regular expressions for a part of each stream.
	out, err string
	exit     int
	// from and before, where set, bound the releases that it runs on.
	from, before string
}

// steps runs each in turn, and goes on after a failure.
func (r rig) steps(steps ...step) {
	r.Helper()
	for _, s := range steps {
		if !kafka.AtLeast(r.version, s.from) || s.before != "" && kafka.AtLeast(r.version, s.before) {
			continue
		}
		ksteady, shell := proc.Ksteady(r.T, r.cluster.Addrs()), exec.Command("bash", "-eo", "pipefail", "-c", s.run)
		shell.Dir, shell.Env = r.dir, slices.Concat(ksteady.Env, []string{"PATH="+filepath.Dir(ksteady.Path)+":"+os.Getenv("PATH")})
		p, began := proc.Start(r.T, shell), time.Now()
		exit, out, err := p.Wait(), p.Out.String(), p.Err.String()
		r.Logf("%.1fs %.70s", time.Since(began).Seconds(), s.run)
		if exit != s.exit || !regexp.MustCompile(s.out).MatchString(out) || !regexp.MustCompile(s.err).MatchString(err) {
			r.Errorf("%s\nexited %d, want %d\nstdout, which should match %q:\n%.2000s\nstderr, which should match %q:\n%s", s.run, exit, s.exit, s.out, out, s.err, err)
		}
	}
}
