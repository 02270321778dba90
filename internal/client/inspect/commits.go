package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// Commit is a group's place in a partition. An Offset of -1 is no commit.
type Commit struct {
	Offset int64
	// Metadata belongs to the application. Kafka Streams keeps its stream time there.
	Metadata string
}

// Commits holds one commit for each of some partitions.
type Commits map[topology.TopicPartition]Commit

// GroupCommits is where a group stands in each partition.
type GroupCommits struct {
	// Offsets has the commits, or for a share group the first offset not yet dealt with.
	Offsets Offsets
	// Unfinished has, where a broker tells it, how many records a share group has yet
	// to deal with. It can have finished some after that offset.
	Unfinished map[topology.TopicPartition]int64
	Err        error

	metadata map[topology.TopicPartition]string
}

// AllCommits asks once for the commits of groups. With stable, one that is in an
// open transaction is a retriable error.
func (a *Admin) AllCommits(ctx context.Context, groups []topology.Group, stable bool) map[string]GroupCommits {
	plain, share := &kmsg.OffsetFetchRequest{RequireStable: stable}, kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	for _, g := range groups {
		if g.Type == topology.ShareGroup {
			share.Groups = append(share.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: g.Name})
		} else {
			plain.Groups = append(plain.Groups, kmsg.OffsetFetchRequestGroup{Group: g.Name, MemberEpoch: -1})
		}
	}
	all := make(map[string]GroupCommits)
	var failure error
	if len(plain.Groups) > 0 {
		failure = a.fetchCommits(ctx, plain, all)
	}
	if len(share.Groups) > 0 {
		failure = cmp.Or(a.fetchShareOffsets(ctx, share, all), failure)
	}
	for _, g := range groups {
		commits, answered := all[g.Name]
		if !answered {
			commits.Err = cmp.Or(failure, metadata.ErrNoAnswer)
		}
		commits.Err = fault.Describe.OnGroup(g.Name).Explain(commits.Err)
		all[g.Name] = commits
	}
	return all
}

// add takes one partition of an answer. A deleted topic's commits can outlast it.
func (c *GroupCommits) add(tp topology.TopicPartition, offset int64, code int16) {
	switch code {
	case 0:
		if offset >= 0 {
			c.Offsets[tp] = offset
		}
	case kerr.UnknownTopicID.Code, kerr.UnknownTopicOrPartition.Code, kerr.TopicAuthorizationFailed.Code:
	default:
		c.Err = cmp.Or(c.Err, kerr.ErrorForCode(code))
	}
}

func newGroupCommits(code int16) GroupCommits {
	c := GroupCommits{Offsets: make(Offsets)}
	if code != kerr.GroupIDNotFound.Code {
		c.Err = kerr.ErrorForCode(code)
	}
	return c
}

func (a *Admin) fetchCommits(ctx context.Context, req *kmsg.OffsetFetchRequest, into map[string]GroupCommits) error {
	answers, err := sharded[*kmsg.OffsetFetchResponse](ctx, a, req)
	for _, answer := range answers {
		for _, g := range answer.Groups {
			commits := newGroupCommits(g.ErrorCode)
			commits.metadata = make(map[topology.TopicPartition]string)
			for _, t := range g.Topics {
				for _, p := range t.Partitions {
					tp := topology.TopicPartition{Topic: a.topicName(t.Topic, t.TopicID), Partition: p.Partition}
					if t.Topic == "" && tp.Topic != "" && p.ErrorCode == kerr.UnknownTopicID.Code {
						p.ErrorCode = 0 // kgo has asked a broker that does not know the ID yet
					}
					if commits.add(tp, p.Offset, p.ErrorCode); p.Metadata != nil && *p.Metadata != "" {
						commits.metadata[tp] = *p.Metadata
					}
				}
			}
			into[g.Group] = commits
		}
	}
	return err
}

func (a *Admin) fetchShareOffsets(ctx context.Context, req *kmsg.DescribeShareGroupOffsetsRequest, into map[string]GroupCommits) error {
	answers, err := sharded[*kmsg.DescribeShareGroupOffsetsResponse](ctx, a, req)
	for _, answer := range answers {
		for _, g := range answer.Groups {
			commits := newGroupCommits(g.ErrorCode)
			commits.Unfinished = make(map[topology.TopicPartition]int64)
			for _, t := range g.Topics {
				for _, p := range t.Partitions {
					tp := topology.TopicPartition{Topic: a.topicName(t.Topic, t.TopicID), Partition: p.Partition}
					if commits.add(tp, p.StartOffset, p.ErrorCode); answer.Version >= 1 && p.Lag >= 0 {
						commits.Unfinished[tp] = p.Lag
					}
				}
			}
			into[g.GroupID] = commits
		}
	}
	return err
}

func (a *Admin) stableCommits(ctx context.Context, group string) (GroupCommits, error) {
	return Ask(ctx, a.cluster, "read the commits of group "+group, func(ctx context.Context) (GroupCommits, error) {
		commits := a.AllCommits(ctx, []topology.Group{{Name: group}}, true)[group]
		return commits, commits.Err
	})
}

// Commits returns the offsets of all of a consumer group's commits, once none is in an open transaction.
func (a *Admin) Commits(ctx context.Context, group string) (Offsets, error) {
	stable, err := a.stableCommits(ctx, group)
	return stable.Offsets, err
}

// CommitsWithMetadata is Commits for a caller that will write them again.
func (a *Admin) CommitsWithMetadata(ctx context.Context, group string) (Commits, error) {
	stable, err := a.stableCommits(ctx, group)
	return stable.WithMetadata(), err
}

// WithMetadata returns the commits as they are written.
func (c GroupCommits) WithMetadata() Commits {
	commits := make(Commits, len(c.Offsets))
	for tp, offset := range c.Offsets {
		commits[tp] = Commit{offset, c.metadata[tp]}
	}
	return commits
}

// StableCommits is AllCommits with retries, until none is in an open transaction. A group keeps only an Err that is permanent.
func (a *Admin) StableCommits(ctx context.Context, groups []topology.Group) (map[string]GroupCommits, error) {
	return Ask(ctx, a.cluster, "read the commits of groups", func(ctx context.Context) (map[string]GroupCommits, error) {
		all := a.AllCommits(ctx, groups, true)
		for name, commits := range all {
			if commits.Err != nil && !fault.Permanent(commits.Err) {
				return nil, fmt.Errorf("group %s: %w", name, commits.Err)
			}
		}
		return all, nil
	})
}

// EveryCommit returns those of all consumer groups. It does not wait for open transactions, and has the commits
// before them. With permitted, it leaves out a group that is listed and may not be described.
func (a *Admin) EveryCommit(ctx context.Context, permitted bool) (map[string]Commits, error) {
	patience := client.StallAfter / 2
	return Ask(ctx, a.cluster, "read the commits of the groups", func(ctx context.Context) (map[string]Commits, error) {
		// Every broker is asked, and one that has just failed would take up a whole try.
		patience = min(2*patience, time.Minute)
		ctx, cancel := a.cluster.WithTimeout(ctx, patience)
		defer cancel()
		names, err := a.GroupNames(ctx)
		groups, all := make([]topology.Group, len(names)), make(map[string]Commits)
		for i, name := range names {
			groups[i].Name = name
		}
		for name, commits := range a.AllCommits(ctx, groups, false) {
			if !permitted || !errors.Is(commits.Err, kerr.GroupAuthorizationFailed) {
				all[name], err = commits.WithMetadata(), cmp.Or(err, commits.Err)
			}
		}
		return all, err
	})
}

// SetCommits replaces commits, with their metadata, of a group that has no members, and
// removes those whose offset is -1. After an error some of them may have been changed.
func (a *Admin) SetCommits(ctx context.Context, group string, commits Commits) error {
	if err := a.cluster.Config().Writable("commit to group " + group); err != nil {
		return err
	}
	admin, set, removed := kadm.NewClient(a.kafka.Load().Client), make(kadm.Offsets), make(kadm.TopicsSet)
	for tp, commit := range commits {
		if commit.Offset < 0 {
			removed.Add(tp.Topic, tp.Partition)
		} else {
			set.Add(kadm.Offset{Topic: tp.Topic, Partition: tp.Partition, At: commit.Offset, LeaderEpoch: -1, Metadata: commit.Metadata})
		}
	}
	return a.cluster.Retry(ctx, "commit to group "+group, func(ctx context.Context) error {
		if len(removed) > 0 {
			answers, err := admin.DeleteOffsets(ctx, group, removed)
			if err = cmp.Or(err, answers.Error()); err != nil {
				return refusedCommit(fault.Delete.OnGroup(group), err)
			}
		}
		if len(set) == 0 {
			return nil
		}
		answers, err := admin.CommitOffsets(ctx, group, set)
		for _, answer := range answers.Sorted() {
			if errors.Is(answer.Err, kerr.TopicAuthorizationFailed) {
				return fault.Read.OnTopic(answer.Topic).Explain(answer.Err)
			}
		}
		return refusedCommit(fault.Read.OnGroup(group), cmp.Or(err, answers.Error()))
	})
}

func refusedCommit(needed fault.ACL, err error) error {
	switch code, _ := errors.AsType[*kerr.Error](err); code {
	case kerr.UnknownMemberID, kerr.RebalanceInProgress, kerr.GroupSubscribedToTopic, kerr.NonEmptyGroup:
		return fault.Misconfigured(nil, "it has a member", "stop its members, and run this again")
	}
	return needed.Explain(err)
}
