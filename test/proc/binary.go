package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var binary string

// Build builds ksteady for Ksteady to run. Call it from TestMain, and the
// function that it returns after the tests. $TEST_BINARY may name one that is built already.
func Build() (remove func()) {
	if binary = os.Getenv("TEST_BINARY"); binary != "" {
		return func() {}
	}
	dir, err := os.MkdirTemp("", "ksteady-test-*")
	var out []byte
	if err == nil {
		binary = filepath.Join(dir, "ksteady")
		out, err = exec.Command("go", "build", "-o", binary, "ksteady").CombinedOutput()
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot build ksteady: %v\n%s", err, out)
		os.Exit(1)
	}
	return func() { os.RemoveAll(dir) }
}

// Ksteady returns a command that runs the built binary against the brokers.
func Ksteady(t testing.TB, brokers []string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = Env(t, brokers)
	return cmd
}

// Env returns an environment that names the brokers, and has none of the
// user's own settings or state.
func Env(t testing.TB, brokers []string) []string {
	home := t.TempDir()
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "KSTEADY_") || strings.HasPrefix(entry, "KAFKA_OPTS=")
	})
	return append(env, "KSTEADY_BROKERS="+strings.Join(brokers, ","), "HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_STATE_HOME="+home)
}

// Use has Ksteady run a binary that is already built.
func Use(path string) { binary = path }
