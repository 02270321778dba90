package consume_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
)

func TestADeposedLeadersShortLogIsNoTruncation(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Produce(produce.Options{}).Deliver(0, 0, 0)
	deposed := r.Leader(topic, 0)
	r.Must(r.HoldMetadata(deposed, true))
	r.Must(r.MoveLeader(topic, 0, deposed%3+1))
	r.Fake().ControlKey(int16(kmsg.ListOffsets), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if r.Fake().KeepControl(); r.Fake().CurrentNode() != deposed {
			return nil, nil, false
		}
		resp := req.ResponseKind().(*kmsg.ListOffsetsResponse)
		resp.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: 0}}}}
		return resp, nil, true
	})
	r.Config.Seeds = []string{r.Addr(deposed)}
	resume := &consume.Resume{From: []consume.Next{{TopicPartition: topology.TopicPartition{Topic: topic}, Offset: 2, Epoch: -1}}, Reached: func([]consume.Next) error { return nil }}
	c := r.Consume(consume.Options{Partitions: []int32{0}, Resume: resume, End: consume.Position{Kind: consume.AtEnd}, OutOfRange: consume.ResetFail})
	r.Must(c.Wait())
	c.Expect(2)
}
