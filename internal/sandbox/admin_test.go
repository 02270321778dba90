package sandbox_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/sandbox"
)

// createAssigned creates a topic with the given replicas and returns the error code.
func (f *fixture) createAssigned(name string, replicas ...[]int32) int16 {
	f.t.Helper()
	rt := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	for i, ids := range replicas {
		rt.ReplicaAssignment = append(rt.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(i), Replicas: ids})
	}
	resp, err := (&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{rt}}).RequestWith(f.ctx, f.client)
	check(f.t, err)
	return resp.Topics[0].ErrorCode
}

func (f *fixture) reassign(to ...int32) error {
	f.t.Helper()
	var req kadm.AlterPartitionAssignmentsReq
	req.Assign(topic, 0, to)
	results, err := f.admin.AlterPartitionAssignments(f.ctx, req)
	check(f.t, err)
	return results.Error()
}

func TestTopicsAreManagedWithTheControllerGone(t *testing.T) {
	f := start(t, sandbox.Options{})
	check(t, f.Stop(f.metadata(1).ControllerID))
	_, err := f.admin.DeleteTopic(f.ctx, topic)
	check(t, err)
	equal(t, "topics", len(f.metadata(1).Topics), 0)

	equal(t, "unknown broker", f.createAssigned(topic, []int32{1, 9}), kerr.InvalidReplicaAssignment.Code)
	equal(t, "repeated broker", f.createAssigned(topic, []int32{1, 1}), kerr.InvalidReplicaAssignment.Code)
	_, err = f.admin.CreateTopic(f.ctx, 2, 2, nil, topic)
	check(t, err)
	equalIDs(t, "replicas", f.partition(1, 1).Replicas, 2, 1)

	grow := kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{
		Topic: topic, Count: 3, Assignment: []kmsg.CreatePartitionsRequestTopicAssignment{{Replicas: []int32{3, 2}}},
	}}}
	_, err = grow.RequestWith(f.ctx, f.client)
	check(t, err)
	p := f.partition(1, 2)
	equalIDs(t, "assigned replicas", p.Replicas, 3, 2)
	equal(t, "leader", p.Leader, 2)

	check(t, f.AddPartitions(topic, 5))
	equal(t, "partitions", len(f.metadata(1).Topics[0].Partitions), 5)
}

func TestElectLeaders(t *testing.T) {
	f := start(t, sandbox.Options{})
	check(t, f.MoveLeader(topic, 0, 2))
	check(t, f.Stop(3))
	var all kadm.TopicsSet
	all.Add(topic, 0, 1, 2)
	results, err := f.admin.ElectLeaders(f.ctx, kadm.ElectPreferredReplica, all)
	check(t, err)
	check(t, results[topic][0].Err)
	expectError(t, results[topic][1].Err, kerr.ElectionNotNeeded)
	expectError(t, results[topic][2].Err, kerr.PreferredLeaderNotAvailable)
	equal(t, "leader", f.Leader(topic, 0), 1)

	check(t, f.MoveLeader(topic, 1, 1))
	_, err = f.admin.ElectLeaders(f.ctx, kadm.ElectPreferredReplica, nil)
	check(t, err)
	equal(t, "leader after electing everywhere", f.Leader(topic, 1), 2)
}

func TestReassignmentIsListedUntilCancelled(t *testing.T) {
	f := start(t, sandbox.Options{Brokers: 4, CatchUp: never})
	expectError(t, f.reassign(), kerr.NoReassignmentInProgress)
	expectError(t, f.reassign(1, 9), kerr.InvalidReplicaAssignment)
	check(t, f.reassign(4, 2, 3))

	var first kadm.TopicsSet
	first.Add(topic, 0)
	moves, err := f.admin.ListPartitionReassignments(f.ctx, first)
	check(t, err)
	equalIDs(t, "adding", moves[topic][0].AddingReplicas, 4)
	equalIDs(t, "removing", moves[topic][0].RemovingReplicas, 1)
	p := f.partition(1, 0)
	equalIDs(t, "replicas", p.Replicas, 4, 2, 3, 1)
	equalIDs(t, "ISR", p.ISR, 2, 3, 1)

	check(t, f.reassign())
	equalIDs(t, "replicas after cancelling", f.partition(1, 0).Replicas, 1, 2, 3)
}

func TestReassignmentMovesTheLeaderAndTheLog(t *testing.T) {
	f := start(t, sandbox.Options{Brokers: 4, CatchUp: soon})
	f.produce(0, 1)
	check(t, f.reassign(4, 2))
	f.await("the move", func() bool { return f.Leader(topic, 0) == 4 })
	equalIDs(t, "replicas", f.partition(1, 0).Replicas, 4, 2)

	dirs, err := f.admin.DescribeAllLogDirs(f.ctx, nil)
	check(t, err)
	holders := slices.DeleteFunc(f.IDs(), func(id int32) bool {
		log, ok := dirs[id].LookupPartition(topic, 0)
		return !ok || log.Size == 0
	})
	equalIDs(t, "brokers with the log", holders, 2, 4)
}

func TestGroupsKeepTheirOffsetsWhenCoordinatorsMove(t *testing.T) {
	f := start(t, sandbox.Options{CatchUp: soon})
	groups := make([]string, 12)
	for i := range groups {
		groups[i] = "group-" + strconv.Itoa(i)
		var offsets kadm.Offsets
		offsets.AddOffset(topic, 0, int64(i), -1)
		check(t, f.admin.CommitAllOffsets(f.ctx, groups[i], offsets))
	}
	moved := groups[slices.IndexFunc(groups, func(g string) bool { return f.Coordinator(g) == 1 })]
	check(t, f.Stop(1))
	equal(t, "coordinator", f.Coordinator(moved), 2)

	admin := kadm.NewClient(f.newClient(kgo.SeedBrokers(f.Addr(2))))
	fetched := admin.FetchManyOffsets(f.ctx, groups...)
	check(t, fetched.Error())
	for i, group := range groups {
		equal(t, group, fetched[group].Fetched[topic][0].At, int64(i))
	}
	listed, err := admin.ListGroups(f.ctx)
	check(t, err)
	equal(t, "listed groups", len(listed), len(groups))

	check(t, f.Restart(1))
	resp, err := (&kmsg.HeartbeatRequest{Group: moved}).RequestWith(f.ctx, f.at(1))
	check(t, err)
	equal(t, "the old coordinator's answer", resp.ErrorCode, kerr.NotCoordinator.Code)
}
