package sandbox_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/sandbox"
)

func (f *fixture) quorum(from int32) *kmsg.DescribeQuorumResponse {
	f.t.Helper()
	req := kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{{
		Topic: "__cluster_metadata", Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1),
	}}}
	resp, err := req.RequestWith(f.ctx, f.at(from))
	check(f.t, err)
	return resp
}

func TestDescriptionsAgree(t *testing.T) {
	f := start(t, sandbox.Options{ClusterID: "east"})
	check(t, f.Stop(3))
	metadata := f.metadata(1)
	equal(t, "controller", metadata.ControllerID, 1)

	cluster, err := (&kmsg.DescribeClusterRequest{EndpointType: 1, IncludeFencedBrokers: true}).RequestWith(f.ctx, f.at(1))
	check(t, err)
	equal(t, "cluster ID", cluster.ClusterID, "east")
	equal(t, "described controller", cluster.ControllerID, 1)
	equal(t, "brokers", len(cluster.Brokers), 3)
	for i, b := range cluster.Brokers {
		equal(t, "rack", *b.Rack, "abc"[i:i+1])
		equal(t, "fenced", b.IsFenced, b.NodeID == 3)
	}

	described, err := kmsg.NewPtrDescribeTopicPartitionsRequest().RequestWith(f.ctx, f.at(1))
	check(t, err)
	for i, want := range metadata.Topics[0].Partitions {
		got := described.Topics[0].Partitions[i]
		equal(t, "leader", got.LeaderID, want.Leader)
		equal(t, "epoch", got.LeaderEpoch, want.LeaderEpoch)
		equalIDs(t, "replicas", got.Replicas, want.Replicas...)
		equalIDs(t, "ISR", got.ISR, want.ISR...)
		equalIDs(t, "offline", got.OfflineReplicas, 3)
	}

	log := f.quorum(2).Topics[0].Partitions[0]
	equal(t, "quorum leader", log.LeaderID, 1)
	equal(t, "voters", len(log.CurrentVoters), 3)
	for _, voter := range log.CurrentVoters {
		equal(t, "lagging", voter.LogEndOffset < log.HighWatermark, voter.ReplicaID == 3)
	}
}

func TestHeldMetadataStaysAsItWas(t *testing.T) {
	f := start(t, sandbox.Options{})
	check(t, f.HoldMetadata(2, true))
	check(t, f.Stop(1))
	equalIDs(t, "held brokers", f.listed(2), 1, 2, 3)
	equal(t, "held leader", f.partition(2, 0).Leader, 1)
	equal(t, "another broker's leader", f.partition(3, 0).Leader, 2)

	check(t, f.DeleteTopic(topic))
	check(t, f.CreateTopic("refunds", 1, nil))
	all := f.metadata(2).Topics
	equal(t, "held topics", len(all), 1)
	equal(t, "held topic", *all[0].Topic, topic)
	req := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new(topic)}, {Topic: new("refunds")}}}
	named, err := req.RequestWith(f.ctx, f.at(2))
	check(t, err)
	equal(t, "partitions of the deleted topic", len(named.Topics[0].Partitions), 3)
	equal(t, "the new topic", named.Topics[1].ErrorCode, kerr.UnknownTopicOrPartition.Code)

	check(t, f.HoldMetadata(2, false))
	equal(t, "topic once released", *f.metadata(2).Topics[0].Topic, "refunds")
}
