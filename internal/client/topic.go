package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"ksteady/internal/client/fault"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// missingTopicRetries is how often a missing topic is asked for again. A topic that
// was created a moment ago may not have reached the broker that we ask.
const missingTopicRetries = 3

// MissingTopicError says that a topic does not exist.
type MissingTopicError struct {
	Topic string
	// Near are the topics that may have been meant.
	Near []string
}

func (e *MissingTopicError) Error() string { return fmt.Sprintf("no such topic %q", e.Topic) }

// Hinted returns the error with the near names as its hint, then the advice.
func (e *MissingTopicError) Hinted(advice string) error {
	if len(e.Near) > 0 {
		advice = "did you mean " + strings.Join(e.Near, " or ") + "? " + advice
	}
	return hint.With(e, "%s", advice)
}

const listHint = "'ksteady topics' lists the topics"

// RequireTopic brings a topic into the snapshot, or says why it cannot be.
func (c *Cluster) RequireTopic(ctx context.Context, name string) (*topology.Topic, error) {
	c.refresher.Track(name)
	s := c.Snapshot()
	for retries := 0; s.Topic(name) == nil; retries++ {
		why := s.Absent[name]
		if why != nil && fault.Permanent(why) {
			return nil, fmt.Errorf("topic %q: %w", name, fault.Describe.OnTopic(name).Explain(why))
		}
		if retries >= missingTopicRetries && (why == nil || errors.Is(why, kerr.UnknownTopicOrPartition)) {
			return nil, &MissingTopicError{Topic: name, Near: c.nearTopics(ctx, name)}
		}
		err := c.Retry(ctx, "look up "+name, func(ctx context.Context) error {
			s, err := c.refresher.Next(ctx)
			if err != nil {
				return err
			}
			if why := s.Absent[name]; why != nil && !fault.Permanent(why) && !errors.Is(why, kerr.UnknownTopicOrPartition) {
				return why
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		s = c.Snapshot()
	}
	return s.Topic(name), nil
}

func (c *Cluster) nearTopics(ctx context.Context, name string) []string {
	ctx, cancel := c.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addr := c.Snapshot().Source
	s, err := metadata.Ask(ctx, c.Broker(addr), metadata.Everything(), addr)
	if err != nil {
		return nil // the names are only a courtesy
	}
	var names []string
	for _, t := range s.Topics {
		names = append(names, t.Name)
	}
	return hint.Nearest(name, names)
}

// AllTopics lists the topics, whatever the scope is.
func (c *Cluster) AllTopics(ctx context.Context) ([]*topology.Topic, error) {
	var all *metadata.Snapshot
	err := c.Retry(ctx, "list the topics", func(ctx context.Context) (err error) {
		addr := c.Snapshot().Source
		if all, err = metadata.Ask(ctx, c.Broker(addr), metadata.Everything(), addr); err != nil {
			c.Suspect()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return all.Topics, nil
}

// RequireTopics is RequireTopic for topics that the user has named.
func (c *Cluster) RequireTopics(ctx context.Context, names []string) error {
	for _, name := range names {
		_, err := c.RequireTopic(ctx, name)
		if missing, ok := errors.AsType[*MissingTopicError](err); ok {
			err = missing.Hinted(listHint)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// NoPartitionError says that a topic has no partition of that number.
func NoPartitionError(topic string, partition int32, partitions int) error {
	return fmt.Errorf("topic %q has no partition %d: its last is %d", topic, partition, partitions-1)
}
