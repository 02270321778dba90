package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/topology"
)

// electionSize keeps one request from holding up the controller.
const electionSize = 1000

// ElectPreferred asks once for the partitions to be led by their first replicas. Only
// metadata tells whether they are. With none it changes nothing, and shows whether we may.
func (a *Admin) ElectPreferred(ctx context.Context, partitions []topology.TopicPartition) error {
	if err := a.cluster.Config().Writable("elect leaders"); err != nil {
		return err
	}
	err := a.elect(ctx, partitions[:min(len(partitions), electionSize)])
	for some := range slices.Chunk(partitions[min(len(partitions), electionSize):], electionSize) {
		err = cmp.Or(err, a.elect(ctx, some))
	}
	if errors.Is(err, kerr.ClusterAuthorizationFailed) {
		return fault.Misconfigured(err, "missing the ALTER ACL on the cluster",
			"grant it with 'kafka-acls --add --allow-principal User:NAME --operation ALTER --cluster', or leave the leaders to the cluster with {no-elect}")
	}
	return err
}

func (a *Admin) elect(ctx context.Context, partitions []topology.TopicPartition) error {
	req := kmsg.NewPtrElectLeadersRequest()
	req.Topics = []kmsg.ElectLeadersRequestTopic{} // nil would mean all
	for topic, numbers := range topology.ByTopic(partitions) {
		req.Topics = append(req.Topics, kmsg.ElectLeadersRequestTopic{Topic: topic, Partitions: numbers})
	}
	resp, err := req.RequestWith(ctx, a.kafka.Load())
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.ErrorCode)
}
