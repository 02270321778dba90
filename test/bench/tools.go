package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// role is what a tool is run to do.
type role string

const (
	// produce writes the lines of stdin, each a key, a colon and a value.
	produce role = "produce"
	// consume prints each value on a line, from the start.
	consume role = "consume"
)

var roles = []role{produce, consume}

const ksteadyName = "ksteady"

// tool is a program under measurement.
type tool struct {
	name, version, path string
	env                 []string
	// args has the fewest arguments that give each role, up to the topic.
	args map[role][]string
	// unbuffered makes it print each record at once, where it would not.
	unbuffered []string
}

// command returns the tool's command for a role, which ends with ctx.
func (t tool) command(ctx context.Context, r role, brokers []string, topic string, extra ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, t.path, slices.Concat(t.args[r], []string{topic, "-b", strings.Join(brokers, ",")}, extra)...)
	cmd.Env = t.env
	return cmd
}

// findTools builds ksteady into dir, and returns it before its peers. All take
// dir for their home, so that no settings of the user's apply.
func findTools(ctx context.Context, dir, kcatPath string) ([]tool, error) {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "KSTEADY_") || strings.HasPrefix(entry, "KCAT_") || strings.HasPrefix(entry, "KAFKACAT_")
	})
	env = append(env, "HOME="+dir, "XDG_CONFIG_HOME="+dir, "XDG_STATE_HOME="+dir)

	ksteady := tool{name: ksteadyName, path: filepath.Join(dir, ksteadyName), env: env, args: map[role][]string{
		produce: {"produce", "-K:"},
		consume: {"consume"},
	}}
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", ksteady.path, "ksteady").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("cannot build ksteady: %w\n%s", err, out)
	}
	if kcatPath == "" {
		return []tool{ksteady}, nil
	}
	about, err := exec.CommandContext(ctx, kcatPath, "-V").Output()
	if err != nil {
		return nil, fmt.Errorf("cannot run kcat (name it with -kcat): %w", err)
	}
	kcat := tool{name: "kcat", version: string(librdkafkaVersion.Find(about)), path: kcatPath, env: env, args: map[role][]string{
		produce: {"-P", "-K:", "-t"},
		consume: {"-C", "-t"},
	}, unbuffered: []string{"-u"}}
	return []tool{ksteady, kcat}, nil
}

var librdkafkaVersion = regexp.MustCompile(`librdkafka [\d.]+`)

// title names the tool in a table's heading.
func (t tool) title() string {
	if t.version == "" {
		return t.name
	}
	return t.name + " (" + t.version + ")"
}
