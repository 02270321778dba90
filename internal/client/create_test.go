package client_test

import (
	"strings"
	"testing"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/hint"
	"ksteady/internal/sandbox"
)

func TestReplicasAreLoweredOnlyForBrokersThatDoNotExist(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	spec := client.TopicSpec{Partitions: 1, Replicas: 5, OrFewer: true}
	small, err := r.Connect(clienttest.Topic).EnsureTopic(t.Context(), "small", spec)
	if r.Must(err); len(small.Partitions[0].Replicas) != 3 {
		t.Errorf("the replicas are %v", small.Partitions[0].Replicas)
	}
	r.Must(r.Stop(2))
	if _, err = r.Connect(clienttest.Topic).EnsureTopic(t.Context(), "unsure", spec); !strings.Contains(hint.Of(err), "a broker is down") {
		t.Errorf("with a broker down: %v", err)
	}
}
