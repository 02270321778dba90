package copier

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/inspect"
)

const (
	minISR        = "min.insync.replicas"
	unclean       = "unclean.leader.election.enable"
	timestampType = "message.timestamp.type"
	maxAhead      = "message.timestamp.after.max.ms"
	maxBehind     = "message.timestamp.before.max.ms"
	// maxApart stood for both before Kafka 3.6.
	maxApart = "message.timestamp.difference.max.ms"
)

// uncopied are the prefixes of settings that would change or refuse the records of
// a copy, or that speak of the source's brokers or of one vendor's.
var uncopied = []string{"message.timestamp.", "leader.replication.throttled.", "follower.replication.throttled.", "confluent.", "redpanda.", "message.format.version", "message.downconversion."}

// inherited are the settings that decide what a topic keeps, and so are copied even
// where they come from the source's brokers.
var inherited = []string{"cleanup.policy", "retention.ms", "retention.bytes", "max.message.bytes"}

// essential are the settings without which a target would keep other records than its source, or
// keep them less safely. The rest tune how it is stored, or at worst make it refuse a record.
var essential = slices.Concat(inherited, []string{"delete.retention.ms", "min.compaction.lag.ms", "max.compaction.lag.ms", minISR, unclean, timestampType})

type settings map[string]string

// number is 0 for a setting that is not known.
func (s settings) number(name string) int64 {
	n, _ := strconv.ParseInt(s[name], 10, 64)
	return n
}

// specOfSource returns a topic that takes what the source holds, and is as safe.
func (c *Copier) specOfSource(ctx context.Context) (spec client.TopicSpec, err error) {
	configs, err := inspect.TopicConfigs(ctx, c.Source.Cluster, c.Source.Topic)
	source := c.Source.topic()
	if err == nil && source == nil {
		err = &client.MissingTopicError{Topic: c.Source.Topic}
	}
	if err != nil {
		return spec, c.Source.blame(err)
	}
	replicas := math.MaxInt16
	for _, p := range source.Partitions { // one that is being reassigned lists more
		replicas = min(replicas, len(p.Replicas))
	}
	spec = client.TopicSpec{Partitions: cmp.Or(c.Create.Partitions, int32(len(source.Partitions))), Replicas: cmp.Or(c.Create.Replicas, int16(replicas)), OrMore: c.Create.Replicas == 0, Configs: make(settings)}
	for _, name := range slices.Concat(configs.Own, inherited) {
		value, known := configs.Values[name]
		if known && !slices.ContainsFunc(uncopied, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			spec.Configs[name] = value
		}
	}
	defaults, err := c.Target.Cluster.CheckTopic(ctx, c.Target.Topic, client.TopicSpec{Partitions: 1, Replicas: spec.Replicas, OrMore: true})
	if err != nil && !client.NotAllowed(err) { // a policy may want what this request leaves out
		return spec, err
	}
	ahead, err := c.allowedAhead(ctx, configs.Values, defaults)
	maps.Copy(spec.Configs, overrides(configs.Values, defaults, ahead))
	if settings(spec.Configs).number(minISR) > int64(spec.Replicas) {
		spec.Configs[minISR] = strconv.Itoa(int(spec.Replicas))
	}
	spec.Configs, spec.Optional = divide(spec.Configs, defaults, c.Create.Configs)
	return spec, c.Source.blame(err)
}

// divide parts the settings that the target must have, which include all that were typed, from those that it may refuse.
func divide(copied, defaults, typed settings) (needed, optional settings) {
	needed, optional = make(settings), make(settings)
	for name, value := range copied {
		switch _, overridden := typed[name]; {
		case overridden:
		case !slices.Contains(essential, name), value == defaults[name], name == unclean && value == "true":
			optional[name] = value
		default:
			needed[name] = value
		}
	}
	maps.Copy(needed, typed)
	return needed, optional
}

// allowedAhead returns how many milliseconds a timestamp of the source can be ahead of the clock.
// It may hold records from before its limit was lowered, as an upgrade to Kafka 4 does.
func (c *Copier) allowedAhead(ctx context.Context, source, defaults settings) (int64, error) {
	ahead := cmp.Or(source.number(maxAhead), source.number(maxApart))
	latest := time.Now().UnixMilli() + max(ahead, defaults.number(maxAhead))
	if latest < 0 { // the sum has overflowed, so there is no limit
		return ahead, nil
	}
	offsets, err := inspect.OffsetsAt(ctx, c.Source.Cluster, c.sourcePartitions(), latest)
	for _, offset := range offsets {
		if offset >= 0 {
			ahead = math.MaxInt64
		}
	}
	return ahead, err
}

// overrides returns what has to be set because a default of the target's cluster would refuse or
// change the source's records, or keep them less safely. Where no defaults are known, Kafka 4's stand in.
func overrides(source, defaults settings, ahead int64) settings {
	if len(defaults) == 0 {
		defaults = settings{minISR: "1", maxAhead: "3600000"}
	}
	needed := make(settings)
	for name, least := range map[string]int64{minISR: source.number(minISR), maxAhead: ahead, maxBehind: math.MaxInt64, maxApart: math.MaxInt64} {
		if defaults[name] != "" && defaults.number(name) < least {
			needed[name] = strconv.FormatInt(least, 10)
		}
	}
	if defaults[timestampType] == "LogAppendTime" {
		needed[timestampType] = "CreateTime"
	}
	if defaults[unclean] == "true" && source[unclean] == "false" {
		needed[unclean] = "false"
	}
	return needed
}
