package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// scripted is a broker that answers as a test says.
type scripted func(kmsg.Request) kmsg.Response

func (s scripted) Request(_ context.Context, req kmsg.Request) (kmsg.Response, error) {
	if req.Key() != kmsg.Metadata.Int16() {
		return s(req), nil
	}
	asked, resp := new(kmsg.MetadataRequest), req.ResponseKind() // that one is read from its bytes
	return resp, errors.Join(asked.ReadFrom(req.AppendTo(nil)), resp.ReadFrom(s(asked).AppendTo(nil)))
}

func TestUnlistedTopicsAreToldApart(t *testing.T) {
	codes := map[string]int16{"deleted": kerr.UnknownTopicOrPartition.Code, "secret": kerr.TopicAuthorizationFailed.Code}
	for _, c := range []struct {
		stored, left []string
		denied       bool
		asked        int
	}{
		{},
		{stored: []string{"deleted"}, asked: 1},
		{stored: []string{"deleted", "young"}, left: []string{"young"}, asked: 2},
		{stored: []string{"deleted", "secret"}, left: []string{"deleted", "secret"}, denied: true, asked: 2},
		{stored: []string{"secret", "young"}, left: []string{"secret", "young"}, denied: true, asked: 1},
	} {
		asked := 0
		left, denied, err := explainUnlisted(t.Context(), scripted(func(req kmsg.Request) kmsg.Response {
			resp := &kmsg.MetadataResponse{Brokers: make([]kmsg.MetadataResponseBroker, 1)}
			for _, topic := range req.(*kmsg.MetadataRequest).Topics {
				asked++
				resp.Topics = append(resp.Topics, kmsg.MetadataResponseTopic{Topic: topic.Topic, ErrorCode: codes[*topic.Topic]})
			}
			return resp
		}), c.stored)
		if err != nil || !slices.Equal(left, c.left) || denied != c.denied || asked != c.asked {
			t.Errorf("%+v: left %q, denied %t, asked for %d, %v", c, left, denied, asked, err)
		}
	}
}

func TestAControllerMustFetchAgainToCount(t *testing.T) {
	const start, step = 10_000, 700
	for name, c := range map[string]struct {
		brokers  []topology.Broker
		thorough bool
		want     []int32
	}{
		"a thorough survey waits":    {thorough: true, want: []int32{1, 2}},
		"another does not":           {want: []int32{1, 2, 3}},
		"a broker is asked directly": {brokers: []topology.Broker{{ID: 2}, {ID: 3}}, thorough: true, want: []int32{1, 2, 3}},
	} {
		now := int64(start)
		q, err := describeQuorum(t.Context(), scripted(func(kmsg.Request) kmsg.Response {
			now += step
			voters := []kmsg.DescribeQuorumResponseTopicPartitionReplicaState{
				{ReplicaID: 1, LastCaughtUpTimestamp: now},
				{ReplicaID: 2, LastCaughtUpTimestamp: now - 100},
				{ReplicaID: 3, LastCaughtUpTimestamp: start}, // when it died
			}
			return &kmsg.DescribeQuorumResponse{Topics: []kmsg.DescribeQuorumResponseTopic{{
				Partitions: []kmsg.DescribeQuorumResponseTopicPartition{{LeaderID: 1, CurrentVoters: voters}},
			}}}
		}), &metadata.Snapshot{Brokers: c.brokers}, c.thorough)
		if err != nil || !slices.Equal(q.CaughtUp, c.want) {
			t.Errorf("%s: %+v, %v", name, q, err)
		}
	}
}

func TestObserversAreReadFromTheTopicsPlacement(t *testing.T) {
	for placement, want := range map[string]metadata.Observers{
		"":                           nil,
		`{"observers":3}`:            nil,
		`{"replicas":[{"count":3}]}`: nil,
		`{"version":2,"replicas":[{"count":2}],"observers":[{"count":2,"constraints":{"rack":"east"}},{"count":1}]}`: {"east": 2, "": 1},
	} {
		found, err := askConfigs(t.Context(), scripted(func(kmsg.Request) kmsg.Response {
			configs := []kmsg.DescribeConfigsResponseResourceConfig{{Name: minISRConfig, Value: new("2")}, {Name: placementConfig, Value: &placement}}
			return &kmsg.DescribeConfigsResponse{Resources: []kmsg.DescribeConfigsResponseResource{{ResourceName: "t", Configs: configs}}}
		}), []string{"t"})
		if err != nil || found.minISR["t"] != 2 || !maps.Equal(found.observers["t"], want) {
			t.Errorf("%s: %+v, %v", placement, found, err)
		}
	}
}

func TestADeletedTopicHidesNoOtherRefusal(t *testing.T) {
	_, err := askConfigs(t.Context(), scripted(func(kmsg.Request) kmsg.Response {
		return &kmsg.DescribeConfigsResponse{Resources: []kmsg.DescribeConfigsResponseResource{
			{ResourceName: "deleted", ErrorCode: kerr.UnknownTopicOrPartition.Code},
			{ResourceName: "t", ErrorCode: kerr.UnknownServerError.Code},
		}}
	}), []string{"deleted", "t"})
	if err == nil {
		t.Error("the answer passed for complete")
	}
}
