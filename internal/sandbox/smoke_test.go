package sandbox_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/sandbox"
)

func TestRollingRestartLosesAndRepeatsNothing(t *testing.T) {
	f := start(t, sandbox.Options{ElectionDelay: soon, CatchUp: soon})
	member := f.newClient(kgo.ConsumeTopics(topic), kgo.ConsumerGroup("readers"))
	n := 0
	exchange := func() {
		f.produce(n, n+5)
		f.consume(member, n, n+5)
		check(t, member.CommitUncommittedOffsets(f.ctx))
		n += 5
	}
	exchange()
	for _, takeDown := range []func(int32) error{f.Stop, f.Kill} {
		for _, id := range f.IDs() {
			check(t, takeDown(id))
			exchange()
			check(t, f.Restart(id))
			f.await("a full ISR", func() bool { return len(f.partition(id%3+1, 0).ISR) == 3 })
		}
	}
	check(t, f.AddPartitions(topic, 4))
	equal(t, "log end", f.logEnd(0), int64(n))
}
