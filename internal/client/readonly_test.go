package client_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/wire"
	"ksteady/internal/sandbox"
)

func TestReadOnlyHoldsForCodeThatDoesNotAsk(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Config.ReadOnly = true
	c, deletes := r.Connect(clienttest.Topic), r.Count(kmsg.DeleteTopics, 0)
	kafka, err := c.NewClient(wire.Tap{}, kgo.DisableIdempotentWrite())
	r.Must(err)
	for name, via := range map[string]kmsg.Requestor{"a managed client": kafka, "one broker": c.Broker(r.Addr(1))} {
		req := &kmsg.DeleteTopicsRequest{TopicNames: []string{clienttest.Topic}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: new(clienttest.Topic)}}}
		if _, err := req.RequestWith(t.Context(), via); !errors.Is(err, fault.ErrReadOnly) || !fault.Permanent(err) {
			t.Errorf("through %s: got %v", name, err)
		}
	}
	if n := deletes.Load(); n > 0 {
		t.Errorf("%d requests reached a broker", n)
	}
}
