package consume

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

// checkSettings refuses a group whose own settings, which a member cannot override, would
// print aborted records or skip some. Those that may not be read count as Kafka's defaults.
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
	var risks, fixes, waivers []string
	if settings[isolation] != "read_committed" && !o.Uncommitted {
		risks, fixes, waivers = []string{"read aborted records"}, []string{isolation + "=read_committed"}, []string{"{read-uncommitted}"}
	}
	if cmp.Or(settings[reset], "latest") == "latest" && !o.WaiveBacklog {
		if started, err := s.started(ctx); err != nil {
			return err
		} else if !started {
			risks = append(risks, "skip what a partition holds when it first reads it")
			fixes, waivers = append(fixes, reset+"=earliest"), append(waivers, "{waive} backlog")
		}
	}
	if len(risks) == 0 {
		return nil
	}
	risk, accept := strings.Join(risks, ", and "), "accept that with "+strings.Join(waivers, " ")
	if unread != nil {
		return hint.With(fmt.Errorf("share group %s may %s: %w", s.name, risk, unread), "%s, or get DESCRIBE_CONFIGS on the group", accept)
	}
	return hint.With(fmt.Errorf("share group %s would %s", s.name, risk), "%s, or use kafka-configs.sh to give the group %s", accept, strings.Join(fixes, ","))
}

// started reports whether the group has a place in all that is to be read. It has none in
// the topics that a pattern will match later.
func (s *share) started(ctx context.Context) (bool, error) {
	topics, admin := s.consumer.opts.Topics, inspect.AdminOn(s.cluster, s.consumer.kafka)
	places, err := inspect.Ask(ctx, s.cluster, "read the offsets of share group "+s.name, func(ctx context.Context) (inspect.Offsets, error) {
		found := admin.AllCommits(ctx, []topology.Group{{Name: s.name, Type: topology.ShareGroup}}, false)[s.name]
		return found.Offsets, found.Err
	})
	for _, t := range s.cluster.Snapshot().Topics {
		for _, p := range t.Partitions {
			if _, placed := places[topology.TopicPartition{Topic: t.Name, Partition: p.ID}]; !placed && s.consumer.wants(t.Name) {
				return false, err
			}
		}
	}
	return len(topics) > 0, err
}
