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
	"ksteady/internal/topology"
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

// specsOfSources returns, by the name of each target, a topic that takes what its source holds and is as safe.
func (c *Copier) specsOfSources(ctx context.Context, topics []*copied) (map[string]client.TopicSpec, error) {
	configs, err := c.sourceConfigs(ctx, sourcesOf(topics))
	if err != nil || len(topics) == 0 {
		return nil, c.sourceLog().Blame(err)
	}
	defaults, err := c.Target.CheckTopic(ctx, topics[0].target, client.TopicSpec{Partitions: 1, Replicas: c.replicasOf(topics[0].source), OrMore: true})
	if err != nil && !client.NotAllowed(err) { // a policy may want what this request leaves out
		return nil, err
	}
	ahead, err := c.allowedAhead(ctx, configs, defaults)
	specs := make(map[string]client.TopicSpec)
	for _, t := range topics {
		specs[t.target] = c.specOf(t.source, configs[t.source.Name], defaults, ahead[t.source.Name])
		if c.Archive != nil {
			c.keepOld(t, specs[t.target].Configs)
		}
	}
	return specs, c.sourceLog().Blame(err)
}

func (c *Copier) replicasOf(source *topology.Topic) int16 {
	replicas := math.MaxInt16
	for _, p := range source.Partitions { // one that is being reassigned lists more
		replicas = min(replicas, len(p.Replicas))
	}
	return cmp.Or(c.producer.Create.Replicas, int16(replicas))
}

func (c *Copier) specOf(source *topology.Topic, configs inspect.Configs, defaults settings, ahead int64) client.TopicSpec {
	typed := c.producer.Create
	spec := client.TopicSpec{Partitions: cmp.Or(typed.Partitions, int32(len(source.Partitions))), Replicas: c.replicasOf(source), OrMore: typed.Replicas == 0, Configs: make(settings)}
	for _, name := range slices.Concat(configs.Own, inherited) {
		value, known := configs.Values[name]
		if known && !slices.ContainsFunc(uncopied, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			spec.Configs[name] = value
		}
	}
	maps.Copy(spec.Configs, overrides(configs.Values, defaults, ahead))
	if settings(spec.Configs).number(minISR) > int64(spec.Replicas) {
		spec.Configs[minISR] = strconv.Itoa(int(spec.Replicas))
	}
	spec.Configs, spec.Optional = divide(spec.Configs, defaults, typed.Configs)
	return spec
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

// allowedAhead returns how many milliseconds a timestamp of each source can be ahead of the clock.
// It may hold records from before its limit was lowered, as an upgrade to Kafka 4 does.
func (c *Copier) allowedAhead(ctx context.Context, sources map[string]inspect.Configs, defaults settings) (map[string]int64, error) {
	ahead, byLimit, now := make(map[string]int64), make(map[int64][]string), time.Now().UnixMilli()
	for name, configs := range sources {
		ahead[name] = cmp.Or(settings(configs.Values).number(maxAhead), settings(configs.Values).number(maxApart))
		if latest := now + max(ahead[name], defaults.number(maxAhead)); latest >= 0 { // or else the sum has overflowed, and there is no limit
			byLimit[latest] = append(byLimit[latest], name)
		}
	}
	for latest, names := range byLimit {
		offsets, err := c.sourceLog().OffsetsAt(ctx, c.sourceSnapshot().PartitionsOf(names), latest)
		if err != nil {
			return nil, err
		}
		for tp, offset := range offsets {
			if offset >= 0 {
				ahead[tp.Topic] = math.MaxInt64
			}
		}
	}
	return ahead, nil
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
