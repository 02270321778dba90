//go:build kafka

package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

var protocols = []string{"classic", "consumer"}

// inBothProtocols runs a parallel test with a new group of each protocol.
func inBothProtocols(t *testing.T, test func(t *testing.T, g group)) {
	t.Parallel()
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			test(t, group{name: newName(t), protocol: protocol})
		})
	}
}

// group is a consumer group as the cluster sees it.
type group struct{ name, protocol string }

// flags returns those that make ksteady a member, and then more.
func (g group) flags(more ...string) []string {
	return append([]string{"-g", g.name, "--group-protocol", g.protocol}, more...)
}

// args returns the whole command line of a member.
func (g group) args(topic string, more ...string) []string {
	return append([]string{"consume", topic}, g.flags(more...)...)
}

// stuck returns the command line of a member that never gets past its first batch.
func (g group) stuck(topic string) []string {
	return g.args(topic, "--exec", "while kill -0 $PPID; do sleep 0.1; done")
}

type member struct {
	instanceID *string
	partitions int
}

// members returns nothing unless the group is stable, and of its protocol.
func (g group) members(t *testing.T) (members []member) {
	count := func(assigned kadm.TopicsSet) (n int) {
		assigned.Each(func(string, int32) { n++ })
		return n
	}
	if g.protocol == "consumer" {
		described, _ := admin.DescribeConsumerGroups(patiently(t), g.name) // the group may not exist yet
		if d := described[g.name]; d.State == "Stable" {
			for _, m := range d.Members {
				members = append(members, member{m.InstanceID, count(m.Assignment)})
			}
		}
		return members
	}
	described, _ := admin.DescribeGroups(patiently(t), g.name) // likewise
	if d := described[g.name]; d.State == "Stable" {
		for _, m := range d.Members {
			n := 0
			if assigned, ok := m.Assigned.AsConsumer(); ok {
				for _, topic := range assigned.Topics {
					n += len(topic.Partitions)
				}
			}
			members = append(members, member{m.InstanceID, n})
		}
	}
	return members
}

// waitForMembers waits until there are n, with so many partitions each.
func (g group) waitForMembers(t *testing.T, n, each int) (members []member) {
	t.Helper()
	eventually(t, fmt.Sprintf("%s has %d members with %d partitions each", g.name, n, each), func() bool {
		members = g.members(t)
		for _, m := range members {
			if m.partitions != each {
				return false
			}
		}
		return len(members) == n
	})
	return members
}

// committed returns the commit for partition 0, or -1.
func (g group) committed(t *testing.T, topic string) int64 {
	t.Helper()
	var commits kadm.OffsetResponses
	eventually(t, "a broker knows the topic's ID", func() bool {
		var err error
		commits, err = admin.FetchOffsets(patiently(t), g.name)
		check(t, err)
		return !errors.Is(commits.Error(), kerr.UnknownTopicID)
	})
	if commit, ok := commits.Lookup(topic, 0); ok {
		return commit.At
	}
	return -1
}

// commit sets the commit for partition 0.
func (g group) commit(t *testing.T, topic string, offset int64) {
	t.Helper()
	commits := kadm.OffsetsList{{Topic: topic, At: offset, LeaderEpoch: -1}}.Offsets()
	eventually(t, "the coordinator takes a commit", func() bool {
		return admin.CommitAllOffsets(patiently(t), g.name, commits) == nil
	})
}
