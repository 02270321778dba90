package roll

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/event"
	"ksteady/internal/roll/rolllock"
	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
)

func TestResumingStartsTheBrokerWhateverBlocksTheRest(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	start := r.opts.Start
	r.opts.Start = r.action("start", func(int32) error { return errors.New("no disk") })
	r.opts.Stop = r.action("stop", func(id int32) error {
		return cmp.Or(r.CreateTopic("needy", 1, map[string]string{"min.insync.replicas": "3"}), r.Stop(id))
	})
	_ = r.expect("stop1 start1", "no disk")
	r.opts.Start, r.opts.Resume = start, true
	_ = r.expect("start1", "broker 2 may not stop: needy/0: too few replicas")
}

func TestAKilledBrokerThatIsStillListedIsNotForgotten(t *testing.T) {
	r := newRig(t, sandbox.Options{ElectionDelay: 3 * time.Second})
	r.opts.IDs, r.opts.Stop = []int32{2}, r.action("kill", r.Kill)
	r.interruptAt(event.RollStepped, string(topology.Starting))
	_ = r.expect("kill2", "interrupted")
	_ = r.expect("", "has left it down")
	r.opts.Resume = true
	_ = r.expect("start2", "")
}

func TestARollThatDiedInItsCommandIsNotAbandoned(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.Must(r.CreateTopic(rolllock.Topic, 1, nil))
	kafka, err := kgo.NewClient(kgo.SeedBrokers(r.Addr(1)))
	r.Must(err)
	defer kafka.Close()
	const entry = `{"version":1,"offset":0,"lease_ms":1,"roll":{"steps":[{"nodes":[{"id":2}],"phase":"stopping","begun":true}]}}`
	r.Must(kafka.ProduceSync(t.Context(), &kgo.Record{Topic: rolllock.Topic, Value: []byte(entry)}).FirstErr())
	_ = r.expect("", "its command may yet stop it")
	r.opts.Resume = true
	_ = r.expect("stop2 start2", "")
}

func TestAFaultDuringTheWriteToTheLockStopsNoBroker(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.opts.IDs = []int32{2}
	var struck atomic.Bool
	unseen, seen := context.WithCancel(t.Context())
	defer seen()
	r.Observe(func(at int32, req kmsg.Request) {
		if p, ok := req.(*kmsg.ProduceRequest); ok && bytes.Contains(p.Topics[0].Partitions[0].Records, []byte("stopping")) && struck.CompareAndSwap(false, true) {
			r.Must(r.Stop(topology.Without([]int32{1, 3}, []int32{at})[0]))
			<-unseen.Done()
		}
	})
	r.on = func(e event.Event) {
		switch e.Kind {
		case event.BrokerLeft:
			seen()
		case event.RollBlocked:
			r.interrupt()
		}
	}
	_ = r.expect("", "interrupted")
}
