package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"ksteady": func() { os.Exit(Main()) }})
}

type clusterKey struct{}

// TestScripts gives each script in testdata/script a simulated cluster of its
// own, with the topic orders (three partitions) and the topic one, which keep records of any age.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			cluster, err := sandbox.Start(sandbox.Options{})
			if err != nil {
				return err
			}
			env.Defer(cluster.Close)
			env.Values[clusterKey{}] = cluster
			env.Setenv("KSTEADY_BROKERS", strings.Join(cluster.Addrs(), ","))
			env.Setenv("BROKER1", cluster.Addr(1))
			env.Setenv("BROKER3", cluster.Addr(3))
			env.Setenv("XDG_STATE_HOME", env.WorkDir+"/state")
			env.Setenv("XDG_CONFIG_HOME", env.WorkDir+"/config")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			forever := map[string]string{"retention.ms": "-1"}
			return errors.Join(cluster.CreateTopic("orders", 3, forever), cluster.CreateTopic("one", 1, forever))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "await": scriptAwait, "topic": scriptTopic, "broker": scriptBroker,
			"registry": scriptRegistry, "resend": scriptResend, "target": scriptTarget, "eventually": scriptEventually,
			"trim": scriptTrim, "now": scriptNow, "tunnels": scriptTunnels(t), "completes": scriptCompletes,
		},
	})
}

func clusterOf(ts *testscript.TestScript) *sandbox.Cluster {
	return ts.Value(clusterKey{}).(*sandbox.Cluster)
}

func atoi(ts *testscript.TestScript, text string) int32 {
	n, err := strconv.ParseInt(text, 10, 32)
	ts.Check(err)
	return int32(n)
}

// exits CODE PROGRAM ARG... runs a program that must exit with CODE.
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if int32(code) != atoi(ts, args[0]) {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// await PATTERN FILE waits until the file matches.
func scriptAwait(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(proc.Patience); ; time.Sleep(5 * time.Millisecond) {
		text, _ := os.ReadFile(ts.MkAbs(args[1]))
		if pattern.Match(text) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("%s never matched %s:\n%s", args[1], pattern, text)
		}
	}
}

// topic NAME PARTITIONS [CONFIG=VALUE...] creates or grows a topic, and
// topic NAME 0 deletes it.
func scriptTopic(ts *testscript.TestScript, _ bool, args []string) {
	cluster, name, partitions := clusterOf(ts), args[0], atoi(ts, args[1])
	configs := make(map[string]string)
	for _, arg := range args[2:] {
		key, value, _ := strings.Cut(arg, "=")
		configs[key] = value
	}
	switch {
	case partitions == 0:
		ts.Check(cluster.DeleteTopic(name))
	case cluster.Fake().TopicInfo(name) != nil:
		ts.Check(cluster.AddPartitions(name, partitions))
	default:
		ts.Check(cluster.CreateTopic(name, partitions, configs))
	}
}

// now NAME sets a variable to a time that is after all that has happened, and before all that will.
func scriptNow(ts *testscript.TestScript, _ bool, args []string) {
	time.Sleep(2 * time.Millisecond)
	ts.Setenv(args[0], time.Now().Format(time.RFC3339Nano))
	time.Sleep(2 * time.Millisecond)
}

// trim TOPIC OFFSET [PARTITION] deletes the records before OFFSET, as retention would.
func scriptTrim(ts *testscript.TestScript, _ bool, args []string) {
	kafka, err := kgo.NewClient(kgo.SeedBrokers(clusterOf(ts).Addrs()...))
	ts.Check(err)
	defer kafka.Close()
	p := atoi(ts, append(args, "0")[2])
	_, err = kadm.NewClient(kafka).DeleteRecords(context.Background(), kadm.Offsets{args[0]: {p: {Topic: args[0], Partition: p, At: int64(atoi(ts, args[1]))}}})
	ts.Check(err)
}

// broker stop|kill|freeze|thaw|restart ID... flips a switch on each broker.
func scriptBroker(ts *testscript.TestScript, _ bool, args []string) {
	c := clusterOf(ts)
	flip := map[string]func(int32) error{"stop": c.Stop, "kill": c.Kill, "freeze": c.Freeze, "thaw": c.Thaw, "restart": c.Restart}[args[0]]
	if flip == nil {
		ts.Check(fmt.Errorf("no switch %q", args[0]))
	}
	for _, id := range args[1:] {
		ts.Check(flip(atoi(ts, id)))
	}
}

// target [AUTHORIZATION] starts a second cluster at $TARGET, and a registry that takes writes at $TARGET_REGISTRY.
func scriptTarget(ts *testscript.TestScript, _ bool, args []string) {
	cluster, err := sandbox.Start(sandbox.Options{})
	ts.Check(err)
	ts.Defer(cluster.Close)
	ts.Setenv("TARGET", strings.Join(cluster.Addrs(), ","))
	registry := srfake.New(srfake.WithAuth(strings.Join(args, " ")))
	ts.Defer(registry.Close)
	ts.Setenv("TARGET_REGISTRY", registry.URL())
}

// eventually FILE PROGRAM ARG... runs a program until it prints what the file holds.
func scriptEventually(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(proc.Patience); ts.Exec(args[1], args[2:]...) != nil || ts.ReadFile("stdout") != ts.ReadFile(args[0]); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("it never printed what %s holds:\n%s", args[0], ts.ReadFile(args[0]))
		}
	}
}

// completes PATTERN WORD... completes the last word until the answer matches, since
// completion gives a busy cluster only a moment.
func scriptCompletes(ts *testscript.TestScript, _ bool, args []string) {
	pattern, words := regexp.MustCompile("(?m)"+args[0]), append([]string{"__complete"}, args[1:]...)
	for deadline := time.Now().Add(proc.Patience); ts.Exec("ksteady", words...) != nil || !pattern.MatchString(ts.ReadFile("stdout")); {
		if time.Now().After(deadline) {
			ts.Fatalf("it never offered %s:\n%s", pattern, ts.ReadFile("stdout"))
		}
	}
}
