package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// described collects what the coordinators say of some groups.
type described map[string]topology.Group

// add takes one group of an answer.
func (d described) add(g topology.Group, code int16) {
	switch err := kerr.ErrorForCode(code); {
	case errors.Is(err, kerr.GroupIDNotFound), errors.Is(err, kerr.UnsupportedVersion), err == nil && g.State == topology.Dead:
		d[g.Name] = topology.Group{Name: g.Name, State: topology.Dead, Members: []topology.Member{}}
	case err != nil:
		d[g.Name] = topology.Group{Name: g.Name, Err: err}
	default:
		g.Members = append([]topology.Member{}, g.Members...)
		slices.SortFunc(g.Members, func(a, b topology.Member) int { return cmp.Compare(a.ID, b.ID) })
		d[g.Name] = g
	}
}

func newMember(id string, instance *string, client, host string, assigned map[string][]int32) topology.Member {
	partitions := append([]topology.TopicPartition{}, topology.Flatten(assigned)...)
	slices.SortFunc(partitions, topology.TopicPartition.Compare)
	return topology.Member{ID: id, Instance: *cmp.Or(instance, new("")), Client: client, Host: host, Partitions: partitions}
}

// Describe asks once for the state and members of groups of any type. One that does not
// exist is Dead, and one that could not be described has an Err.
func (a *Admin) Describe(ctx context.Context, names []string) []topology.Group {
	groups, open := make(described), names
	for _, kind := range []struct {
		key      kmsg.Key
		describe func(context.Context, []string, described) error
	}{
		{kmsg.DescribeGroups, a.describeClassic}, {kmsg.ConsumerGroupDescribe, a.describeConsumer},
		{kmsg.ShareGroupDescribe, a.describeShare}, {kmsg.StreamsGroupDescribe, a.describeStreams},
	} {
		if len(open) == 0 || kind.key != kmsg.DescribeGroups && !a.offers(ctx, kind.key) {
			continue
		}
		answers := make(described)
		failure := kind.describe(ctx, open, answers)
		// A group of a later type shows as missing, or as having no members.
		open = slices.DeleteFunc(slices.Clone(open), func(name string) bool {
			group, answered := answers[name]
			if !answered {
				group = topology.Group{Name: name, Err: cmp.Or(failure, metadata.ErrNoAnswer)}
			}
			if _, earlier := groups[name]; !earlier || group.State != topology.Dead {
				groups[name] = group
			}
			return group.Err != nil || len(group.Members) > 0 || group.State == "Empty"
		})
	}
	ordered := make([]topology.Group, len(names))
	for i, name := range names {
		ordered[i] = groups[name]
		ordered[i].Err = fault.Describe.OnGroup(name).Explain(ordered[i].Err)
	}
	return ordered
}

func (a *Admin) describeClassic(ctx context.Context, names []string, into described) error {
	answers, err := sharded[*kmsg.DescribeGroupsResponse](ctx, a, &kmsg.DescribeGroupsRequest{Groups: names})
	for _, answer := range answers {
		for _, g := range answer.Groups {
			var members []topology.Member
			var generation int32
			for _, m := range g.Members {
				assigned := make(map[string][]int32)
				var subscription kmsg.ConsumerMemberMetadata
				// A member tells the generation that it was in before this one.
				if g.ProtocolType == "consumer" && subscription.ReadFrom(m.ProtocolMetadata) == nil && subscription.Generation > 0 {
					generation = max(generation, subscription.Generation+1)
				}
				var assignment kmsg.ConsumerMemberAssignment
				if g.ProtocolType == "consumer" && assignment.ReadFrom(m.MemberAssignment) == nil {
					for _, t := range assignment.Topics {
						assigned[t.Topic] = t.Partitions
					}
				}
				members = append(members, newMember(m.MemberID, m.InstanceID, m.ClientID, m.ClientHost, assigned))
			}
			into.add(topology.Group{
				Name: g.Group, Type: topology.ClassicGroup, State: g.State, Epoch: generation, Members: members,
				ReadsNothing: g.ProtocolType != "consumer" && g.ProtocolType != "",
			}, g.ErrorCode)
		}
	}
	return err
}

func (a *Admin) describeConsumer(ctx context.Context, names []string, into described) error {
	answers, err := sharded[*kmsg.ConsumerGroupDescribeResponse](ctx, a, &kmsg.ConsumerGroupDescribeRequest{Groups: names})
	for _, answer := range answers {
		for _, g := range answer.Groups {
			var members []topology.Member
			for _, m := range g.Members {
				assigned := make(map[string][]int32)
				for _, t := range m.Assignment.TopicPartitions {
					assigned[a.topicName(t.Topic, t.TopicID)] = t.Partitions
				}
				members = append(members, newMember(m.MemberID, m.InstanceID, m.ClientID, m.ClientHost, assigned))
			}
			into.add(topology.Group{Name: g.Group, Type: topology.ConsumerGroup, State: g.State, Epoch: g.Epoch, Members: members}, g.ErrorCode)
		}
	}
	return err
}

func (a *Admin) describeShare(ctx context.Context, names []string, into described) error {
	answers, err := sharded[*kmsg.ShareGroupDescribeResponse](ctx, a, &kmsg.ShareGroupDescribeRequest{GroupIDs: names})
	for _, answer := range answers {
		for _, g := range answer.Groups {
			var members []topology.Member
			for _, m := range g.Members {
				assigned := make(map[string][]int32)
				for _, t := range m.Assignment.TopicPartitions {
					assigned[a.topicName(t.Topic, t.TopicID)] = t.Partitions
				}
				members = append(members, newMember(m.MemberID, nil, m.ClientID, m.ClientHost, assigned))
			}
			into.add(topology.Group{Name: g.GroupID, Type: topology.ShareGroup, State: g.GroupState, Epoch: g.GroupEpoch, Members: members}, g.ErrorCode)
		}
	}
	return err
}

// topicName allows for brokers that give only a topic's ID.
func (a *Admin) topicName(name string, id topology.TopicID) string {
	if name != "" {
		return name
	}
	return a.kafka.Load().TopicName(id)
}

// Group is Describe for one group, with retries.
func (a *Admin) Group(ctx context.Context, name string) (topology.Group, error) {
	return Ask(ctx, a.cluster, "describe group "+name, func(ctx context.Context) (topology.Group, error) {
		group := a.Describe(ctx, []string{name})[0]
		return group, group.Err
	})
}

// Groups is Describe with retries. A group keeps only an Err that is permanent.
func (a *Admin) Groups(ctx context.Context, names []string) ([]topology.Group, error) {
	return Ask(ctx, a.cluster, "describe groups", func(ctx context.Context) ([]topology.Group, error) {
		groups := a.Describe(ctx, names)
		for _, group := range groups {
			if group.Err != nil && !fault.Permanent(group.Err) {
				return nil, fmt.Errorf("group %s: %w", group.Name, group.Err)
			}
		}
		return groups, nil
	})
}

// GroupNames asks once for the groups that the user may describe, in order. With an
// error it returns those of the brokers that answered.
func (a *Admin) GroupNames(ctx context.Context) (names []string, err error) {
	answers, err := sharded[*kmsg.ListGroupsResponse](ctx, a, kmsg.NewPtrListGroupsRequest())
	for _, answer := range answers {
		err = cmp.Or(err, kerr.ErrorForCode(answer.ErrorCode))
		for _, g := range answer.Groups {
			names = append(names, g.Group)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

// NearGroups returns the groups that a name may have been meant as.
func (a *Admin) NearGroups(ctx context.Context, name string) []string {
	ctx, cancel := a.cluster.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	names, _ := a.GroupNames(ctx) // they are only a courtesy
	return hint.Nearest(name, slices.DeleteFunc(names, func(other string) bool { return other == name }))
}

// NoSuchGroup returns the error for a group that does not exist.
func (a *Admin) NoSuchGroup(ctx context.Context, name string) error {
	fix := "'ksteady lag' lists the groups"
	if near := a.NearGroups(ctx, name); len(near) > 0 {
		fix = "did you mean " + strings.Join(near, " or ") + "? " + fix
	} else if strings.Contains(name, ",") {
		fix = "a comma is part of the name, so give each group by itself; " + fix
	}
	return hint.With(fmt.Errorf("no such group %q", name), "%s", fix)
}

// RequireNoMembers fails where a group has members, whose next commits would undo a move.
func RequireNoMembers(group topology.Group) error {
	if len(group.Members) == 0 {
		return nil
	}
	const most = 5
	var members []string
	for _, m := range group.Members {
		members = append(members, fmt.Sprintf("%q at %s", m.Client, m.Address()))
	}
	if members = slices.Compact(slices.Sorted(slices.Values(members))); len(members) > most {
		members = append(members[:most], "and others")
	}
	return hint.With(fmt.Errorf("group %s has members, so its commits cannot be moved: %s", group.Name, strings.Join(members, ", ")),
		"stop them first; one that was killed stays a member until its session times out")
}
