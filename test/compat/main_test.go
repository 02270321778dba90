// Package compat holds the built binary to what each release has promised: its
// command line, its JSON, its exit codes, and the files that it wrote. Each
// folder in testdata is named after a release's commit or a format's version, and
// never changes.
package compat

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	_ "ksteady/cmd" // so that a change to the binary is not met with a cached result
	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

var binary = flag.String("binary", "", "test this build of ksteady, to check new samples against the release itself")

// releases has the checksum of each folder.
var releases = map[string]string{
	"archive-v1": "c019f835bb40c5ba4a75015c50fd369bf798a424233d52523d28f3e61696a8c2",
	"jobs-v1":    "196aad0ddc9aa080d57431fbc10abddc99adc9dd9f94fd69e38739b0ead3e6ab",
	"1a02c1f":    "0bda741b34e94cebb68a047db7014fd8dbac7360793fd0afb6863ee05de5c5a2",
	"4de4bda":    "53d931cd7db96e45b2a7b00ec88067f01e95be2c1be1d3af174db13cf03bb6e5",
}

const (
	first  = "testdata/1a02c1f"
	second = "testdata/4de4bda"
)

func TestMain(m *testing.M) {
	proc.Overlap()
	flag.Parse()
	if *binary != "" {
		proc.Use(*binary)
	} else {
		defer proc.Build()()
	}
	m.Run()
}

func TestTheSamplesHaveNotChanged(t *testing.T) {
	for release, want := range releases {
		folder, sum := os.DirFS(filepath.Join("testdata", release)), sha256.New()
		must(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(folder, name)
			fmt.Fprintf(sum, "%s %d\n%s", name, len(content), content)
			return err
		}))
		if got := fmt.Sprintf("%x", sum.Sum(nil)); got != want {
			t.Errorf("the samples of %s have the checksum %s; restore them, and put new ones in a new folder", release, got)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a simulated cluster with the topic orders, of two partitions.
type rig struct {
	*sandbox.Cluster
	t *testing.T
}

func newRig(t *testing.T, opts sandbox.Options) rig {
	t.Parallel()
	cluster, err := sandbox.Start(opts)
	must(t, err)
	t.Cleanup(cluster.Close)
	must(t, cluster.CreateTopic("orders", 2, map[string]string{"retention.ms": "-1"})) // the samples have old timestamps
	return rig{cluster, t}
}

// start runs a command line in the first release's folder.
func (r rig) start(line string) *proc.Process {
	cmd := proc.Ksteady(r.t, r.Addrs(), strings.Fields(line)...)
	cmd.Dir = first
	return proc.Start(r.t, cmd)
}

func (r rig) run(code int, line, input string) *proc.Process {
	r.t.Helper()
	p := r.start(line)
	if input != "" {
		p.Send(input)
	}
	p.In.Close()
	return p.Expect(code)
}

func sample(t *testing.T, name string) []string { return lines(t, first, name) }

func lines(t *testing.T, release, name string) []string {
	content, err := os.ReadFile(filepath.Join(release, name))
	must(t, err)
	return strings.Split(string(bytes.TrimSpace(content)), "\n")
}

// anyValue in a wanted line accepts any value of a field that must be there.
const anyValue = "*"

// expectJSON checks that each line has all that the wanted one has. It may have more.
func expectJSON(t *testing.T, got []string, want ...string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d lines, want %d:\n%s", len(got), len(want), strings.Join(got, "\n"))
	}
	for i := range want {
		var g, w any
		must(t, json.Unmarshal([]byte(got[i]), &g))
		must(t, json.Unmarshal([]byte(want[i]), &w))
		if !covers(g, w) {
			t.Errorf("got  %s\nwant %s", got[i], want[i])
		}
	}
}

func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for name, value := range want {
			field, present := object[name]
			ok = ok && present && covers(field, value)
		}
		return ok
	case []any:
		list, ok := got.([]any)
		for i := range want {
			ok = ok && i < len(list) && covers(list[i], want[i])
		}
		return ok && len(list) == len(want)
	}
	return want == anyValue || reflect.DeepEqual(got, want)
}
