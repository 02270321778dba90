// Package manual checks the manual against the product: its recipes run, and its links lead somewhere.
package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

func TestMain(m *testing.M) {
	proc.Overlap()
	defer proc.Build()()
	m.Run()
}

// A recipe is a section of the page, with the commands of its code blocks.
type recipe struct {
	title string
	steps []step
}

// A step is a line that starts with "$ ", and the output below it, in which "..." stands for any text.
type step struct{ command, output string }

// TestRecipes runs each recipe on simulated clusters of its own, after the first, which makes the sample data.
func TestRecipes(t *testing.T) {
	recipes := readRecipes(t)
	for _, r := range recipes[1:] {
		t.Run(r.title, func(t *testing.T) {
			t.Parallel()
			if len(r.steps) == 0 {
				t.Fatal("the recipe has no command")
			}
			dir := t.TempDir()
			env := environment(t)
			for _, s := range slices.Concat(recipes[0].steps, r.steps) {
				var stderr strings.Builder
				cmd := exec.CommandContext(t.Context(), "sh", "-c", s.command)
				cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
				stdout, err := cmd.Output()
				want := regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(s.output), `\.\.\.`, ".+") + `$`)
				if err != nil || !want.Match(stdout) {
					t.Fatalf("$ %s\nerror: %v\nstdout:\n%sthe page has:\n%sstderr:\n%s", s.command, err, stdout, s.output, &stderr)
				}
			}
		})
	}
}

func readRecipes(t *testing.T) []recipe {
	var recipes []recipe
	for _, section := range strings.Split(read(t, "../../docs/recipes.md"), "\n## ")[1:] {
		title, _, _ := strings.Cut(section, "\n")
		r := recipe{title: title}
		for _, block := range codeBlock.FindAllStringSubmatch(section, -1) {
			if !strings.HasPrefix(block[1], "$ ") {
				t.Fatalf("%s: a code block does not start with a command", title)
			}
			for line := range strings.Lines(block[1]) {
				if command, ok := strings.CutPrefix(line, "$ "); ok {
					r.steps = append(r.steps, step{command: command})
				} else {
					r.steps[len(r.steps)-1].output += line
				}
			}
		}
		recipes = append(recipes, r)
	}
	return recipes
}

// environment has ksteady on its PATH, a cluster as its default, and another as the profile dr.
func environment(t *testing.T) []string {
	config := t.TempDir()
	if err := os.Mkdir(filepath.Join(config, "ksteady"), 0o700); err != nil {
		t.Fatal(err)
	}
	profile := "bootstrap.servers=" + strings.Join(startCluster(t), ",")
	if err := os.WriteFile(filepath.Join(config, "ksteady", "dr.properties"), []byte(profile), 0o600); err != nil {
		t.Fatal(err)
	}
	ksteady := proc.Ksteady(t, startCluster(t))
	path := filepath.Dir(ksteady.Path) + string(os.PathListSeparator) + os.Getenv("PATH")
	return append(ksteady.Env, "XDG_CONFIG_HOME="+config, "PATH="+path)
}

func startCluster(t *testing.T) []string {
	cluster, err := sandbox.Start(sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster.Addrs()
}
