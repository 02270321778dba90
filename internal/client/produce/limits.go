package produce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// limits is what a topic accepts. A broker refuses a whole batch for one bad
// record, so each record is checked here, where it can fail alone.
type limits struct {
	sizeLimits
	timeLimits
	minISR   int // 0 where unknown
	needsKey bool
	past     int64 // how many milliseconds a timestamp may be behind
	future   int64 // or ahead
}

// topicConfigs are a topic's settings, by name.
type topicConfigs map[string]string

func (c topicConfigs) number(name string, fallback int64) int64 {
	if n, err := strconv.ParseInt(c[name], 10, 64); err == nil {
		return n
	}
	return fallback
}

// describeTopics reads the settings that limit each of some topics. They are nil where that is not allowed.
func describeTopics(ctx context.Context, c *client.Cluster, topics []string) (map[string]topicConfigs, error) {
	if len(topics) == 0 {
		return nil, nil
	}
	hangUps := 0
	all, err := inspect.Ask(ctx, c, "describe "+topology.NameTopics(topics), func(ctx context.Context) (map[string]map[string]string, error) {
		all, err := inspect.DescribeConfigs(ctx, c.Broker(c.Snapshot().Source), kmsg.ConfigResourceTypeTopic, topics,
			"max.message.bytes", "segment.bytes", "compression.type", "min.insync.replicas", "cleanup.policy", "retention.ms",
			"message.timestamp.type", "message.timestamp.before.max.ms", "message.timestamp.after.max.ms")
		if code, ok := errors.AsType[*kerr.Error](err); err == nil || ok && !code.Retriable {
			return all, nil
		}
		// Some services hang up on a request that they do not offer.
		if _, alive := c.Refresher().Next(ctx); alive == nil && fault.CauseOf(err) == event.Unreachable {
			if hangUps++; hangUps == 2 {
				return nil, nil
			}
		}
		return nil, err
	})
	configs := make(map[string]topicConfigs)
	for _, topic := range topics {
		configs[topic] = all[topic]
	}
	return configs, err
}

// describeNewTopic returns the settings that a topic would have if it were created with own,
// as far as one question to a broker tells.
func describeNewTopic(ctx context.Context, c *client.Cluster, own map[string]string) topicConfigs {
	ctx, cancel := c.WithTimeout(ctx, client.StallAfter)
	defer cancel()
	s, configs := c.Snapshot(), make(topicConfigs)
	if len(s.Brokers) == 0 {
		return own
	}
	via := s.Brokers[max(slices.IndexFunc(s.Brokers, func(b topology.Broker) bool { return b.Addr() == s.Source }), 0)]
	name := strconv.Itoa(int(via.ID))
	all, _ := inspect.DescribeConfigs(ctx, c.Broker(via.Addr()), kmsg.ConfigResourceTypeBroker, []string{name},
		"log.retention.ms", "log.retention.minutes", "log.retention.hours", "log.cleanup.policy", "log.message.timestamp.type")
	for setting, value := range all[name] {
		configs[strings.TrimPrefix(setting, "log.")] = value
	}
	if minutes := configs.number("retention.minutes", 60*configs.number("retention.hours", 0)); minutes != 0 {
		configs["retention.ms"] = cmp.Or(configs["retention.ms"], strconv.FormatInt(minutes*time.Minute.Milliseconds(), 10))
	}
	maps.Copy(configs, own)
	return configs
}

func newLimits(topic string, configs topicConfigs, opts *Options) limits {
	l := limits{
		sizeLimits: newSizeLimits(configs, opts),
		timeLimits: newTimeLimits(topic, configs, opts),
		minISR:     int(configs.number("min.insync.replicas", 0)),
		needsKey:   strings.Contains(configs["cleanup.policy"], "compact"),
		past:       math.MaxInt64,
		future:     math.MaxInt64,
	}
	if configs["message.timestamp.type"] == "CreateTime" {
		l.past = configs.number("message.timestamp.before.max.ms", l.past)
		l.future = configs.number("message.timestamp.after.max.ms", l.future)
	}
	return l
}

// check returns why the topic would refuse r whatever its size, or nil.
func (l *limits) check(r *record.Record, now time.Time) error {
	if l.needsKey && r.Key == nil {
		return hint.With(errors.New("no key, and the topic is compacted"), "give keys with {key-delimiter} or {key}")
	}
	if r.HasTime() {
		if age := now.UnixMilli() - r.Timestamp.UnixMilli(); age > l.past || -age > l.future {
			err := fmt.Errorf("timestamp %s is outside what the topic allows", r.Timestamp.UTC().Format(time.RFC3339))
			return hint.With(err, "{timestamp} now replaces the input's timestamps")
		}
	}
	return nil
}
