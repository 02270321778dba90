//go:build kafka && unix

package kafka_test

import (
	"strings"
	"testing"

	_ "ksteady/cmd" // so that a change to the binary is not met with a cached result
	"ksteady/test/kafka"
	"ksteady/test/proc"
)

func TestOldestVersion(t *testing.T) {
	defer proc.Build()()
	cluster, err := kafka.Start(t.Context(), kafka.Options{Brokers: 1, Version: kafka.OldestVersion})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	ksteady := func(args string) *proc.Process {
		return proc.Start(t, proc.Ksteady(t, cluster.Addrs(), strings.Fields(args)...))
	}

	for _, args := range []string{"produce t --create", "produce t --transaction -z zstd"} {
		p := ksteady(args).Send("x\n")
		p.In.Close()
		p.Expect(0)
	}
	for _, step := range []struct{ args, want string }{
		{"consume t -e", "x\nx\n"},
		{"consume t -e -g g --instance-id one", "x\nx\n"},
		{"consume t -e -g g --instance-id one", ""},
	} {
		if got := ksteady(step.args).Expect(0).Out.String(); got != step.want {
			t.Errorf("%s printed %q, want %q", step.args, got, step.want)
		}
	}
	ksteady("watch-metadata -g g --until healthy --timeout 30s").Expect(0)

	for _, args := range []string{"consume t -g new --group-protocol consumer", "consume t --share-group queue"} {
		if said := ksteady(args).Expect(1).Err.String(); !strings.Contains(said, "needs Kafka 4") {
			t.Errorf("%s said %q", args, said)
		}
	}
}
