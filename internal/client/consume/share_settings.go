package consume

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

// checkSettings refuses a group whose own settings, which a member cannot override, would
// skip records. Those that may not be read count as Kafka's defaults.
func (s *share) checkSettings(ctx context.Context) error {
	const isolation, reset, deliveries = "share.isolation.level", "share.auto.offset.reset", "share.delivery.count.limit"
	o := s.consumer.opts
	settings, unread := inspect.Ask(ctx, s.cluster, "read the settings of share group "+s.name, func(ctx context.Context) (map[string]string, error) {
		all, err := inspect.DescribeConfigs(ctx, s.consumer.kafka, kmsg.ConfigResourceTypeGroupConfig, []string{s.name}, isolation, reset, deliveries)
		return all[s.name], fault.DescribeConfigs.OnGroup(s.name).Explain(err)
	})
	if unread != nil && !fault.Permanent(unread) {
		return unread
	}
	s.maxDeliveries, _ = strconv.Atoi(cmp.Or(settings[deliveries], "5")) // a broker has checked it
	if settings[isolation] != "read_committed" && !o.Uncommitted {
		s.mayBeAborted = s.refuse("cannot tell aborted records from committed ones", "{read-uncommitted}", isolation+"=read_committed", unread)
	}
	if cmp.Or(settings[reset], "latest") != "latest" || o.WaiveBacklog {
		return nil
	}
	if skips, err := s.skips(ctx); !skips {
		return err
	}
	return s.refuse("would skip what a partition holds when it first reads it", "{waive} backlog", reset+"=earliest", unread)
}

func (s *share) refuse(risk, waiver, setting string, unread error) error {
	if unread != nil {
		return hint.With(fmt.Errorf("by default, share group %s %s: %w", s.name, risk, unread), "accept that with %s, or get DESCRIBE_CONFIGS on the group", waiver)
	}
	return hint.With(fmt.Errorf("share group %s %s", s.name, risk), "accept that with %s, or use kafka-configs.sh to give the group %s", waiver, setting)
}

// skips reports whether there are records where the group has no place yet. It has none in
// the topics that a pattern will match later.
func (s *share) skips(ctx context.Context) (bool, error) {
	topics, admin := s.consumer.opts.Topics, inspect.AdminOn(s.cluster, s.consumer.kafka)
	places, err := inspect.Ask(ctx, s.cluster, "read the offsets of share group "+s.name, func(ctx context.Context) (inspect.Offsets, error) {
		found := admin.AllCommits(ctx, []topology.Group{{Name: s.name, Type: topology.ShareGroup}}, false)[s.name]
		return found.Offsets, found.Err
	})
	if err != nil || len(topics) == 0 {
		return err == nil, err
	}
	x, err := s.consumer.measure(ctx, s.cluster.Snapshot().PartitionsOf(topics))
	return slices.ContainsFunc(x.partitions, func(tp topology.TopicPartition) bool {
		_, placed := places[tp]
		return !placed && x.start[tp] < x.highWatermark[tp]
	}), err
}
