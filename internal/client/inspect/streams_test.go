package inspect

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAStreamsMemberHasTheSourcesOfItsActiveTasks(t *testing.T) {
	g := streamsGroup(kmsg.StreamsGroupDescribeResponseGroup{
		Topology: &kmsg.StreamsGroupDescribeResponseGroupTopology{Subtopologies: []kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology{
			{SubtopologyID: "0", SourceTopics: []string{"a", "b"}, RepartitionSinkTopics: []string{"keyed"}},
			{SubtopologyID: "1", RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: "keyed"}}, StateChangelogTopics: []kmsg.TopicInfo{{Topic: "changelog"}}},
		}},
		Members: []kmsg.StreamsGroupDescribeResponseGroupMember{{Assignment: kmsg.StreamsAssignment{
			ActiveTasks:  []kmsg.TaskIDs{{SubtopologyID: "0", Partitions: []int32{1}}, {SubtopologyID: "1", Partitions: []int32{0}}},
			StandbyTasks: []kmsg.TaskIDs{{SubtopologyID: "1", Partitions: []int32{1}}},
		}}},
	})
	if got := fmt.Sprint(g.Members[0].Partitions); got != "[a/1 b/1 keyed/0]" {
		t.Errorf("it has %s", got)
	}
}
