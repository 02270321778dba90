//go:build kafka

package rolling

import (
	"flag"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/test/kafka"
	"ksteady/test/proc"
)

var old = flag.Bool("old", false, "also test on older releases of Kafka")

// A topic with fewer replicas than its minimum ISR is healthy just where it takes writes.
func TestAMinimumISROverTheReplicas(t *testing.T) {
	if !*old {
		t.Skip("it needs -old")
	}
	for version, writable := range map[string]bool{kafka.OldestVersion: false, "3.6.2": false, "3.7.2": true} {
		t.Run(version, func(t *testing.T) {
			cluster, err := kafka.Start(t.Context(), kafka.Options{Brokers: 1, Version: version})
			check(t, err)
			defer cluster.Close()
			client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...))
			check(t, err)
			defer client.Close()
			run := func(args ...string) *proc.Process {

				cmd := proc.Ksteady(t, cluster.Addrs(), args...)
				cmd.Stdin = strings.NewReader("x\n")
				return proc.Start(t, cmd)

			}
			_, err = kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, map[string]*string{"min.insync.replicas": new("2")}, "needy")
			check(t, err)
			proc.Until(t, "the topic has a leader", func() bool {
				return run("watch-metadata", "needy", "--until", "healthy", "--waive", "unreplicated", "--once").Wait() == 0
			})
			if took := run("produce", "needy", "--retry-timeout", "5s").Wait() == 0; took != writable {
				t.Fatalf("the write was taken: %t", took)
			}
			if gate := run("watch-metadata", "--until", "healthy", "--once"); writable {
				gate.Expect(0)
			} else {
				says(t, gate.Expect(4), "needy/0: fewer replicas than min.insync.replicas")
			}
		})
	}
}
