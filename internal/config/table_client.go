package config

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"ksteady/internal/route"
)

func clientRows() []row {
	return []row{
		field("bootstrap.servers metadata.broker.list", emptyCounts, func(v value) (Brokers, error) { return ParseBrokers(v.text) }, func(s *Settings) *Brokers { return &s.Brokers }),
		field("security.protocol", 0, oneOf(protocols), func(s *Settings) *Protocol { return &s.Protocol }),
		field("ksteady.cluster.id", 0, asText, func(s *Settings) *string { return &s.ClusterID }),
		{[]string{readOnlyKey}, cumulative | emptyCounts, (*Settings).setReadOnly},
		field("ksteady.connect.to", public, func(v value) ([]route.Forward, error) { return route.ParseForwards(v.text) }, func(s *Settings) *[]route.Forward { return &s.Route.Forwards }),
		field("ksteady.proxy", 0, func(v value) (*route.Proxy, error) { return route.ParseProxy(v.text) }, func(s *Settings) **route.Proxy { return &s.Route.Proxy }),
		field("client.dns.lookup", 0, asText, func(s *Settings) *string { return &s.dnsLookup }),
		field("client.id", 0, asText, func(s *Settings) *string { return &s.ClientID }),
		field("metadata.max.age.ms topic.metadata.refresh.interval.ms", 0, asMaxAge, func(s *Settings) **time.Duration { return &s.MaxAge }),
		field("metadata.max.idle.ms", 0, optional(asMillis), func(s *Settings) **time.Duration { return &s.MaxIdle }),
	}
}

// asMaxAge leaves the default for librdkafka's -1, which is never.
func asMaxAge(v value) (*time.Duration, error) {
	if v.text == "-1" {
		return nil, nil
	}
	return optional(asMillis)(v)
}

func producerRows() []row {
	acks := oneOf(map[string]Acks{"all": "all", "-1": "all", "1": "1", "0": "0"})
	return []row{
		field("acks request.required.acks", 0, acks, func(s *Settings) *Acks { return &s.Producer.Acks }),
		field("compression.type compression.codec", 0, among[Codec]("none", "gzip", "snappy", "lz4", "zstd"), func(s *Settings) *Codec { return &s.Producer.Codec }),
		field("partitioner partitioner.class", deferred, asPartitioner, func(s *Settings) *Partitioner { return &s.Producer.Partitioner }),
		field("partitioner.ignore.keys", 0, asBool, func(s *Settings) *bool { return &s.ignoreKeys }),
		field("enable.idempotence", 0, optional(asBool), func(s *Settings) **bool { return &s.Producer.Idempotent }),
		field("linger.ms queue.buffering.max.ms", 0, optional(asMillis), func(s *Settings) **time.Duration { return &s.Producer.Linger }),
		field("delivery.timeout.ms message.timeout.ms", 0, optional(asMillis), func(s *Settings) **time.Duration { return &s.Producer.DeliveryTimeout }),
		field("max.request.size message.max.bytes", 0, asBytes, func(s *Settings) *int32 { return &s.Producer.MaxBytes }),
		field("transactional.id", 0, asText, func(s *Settings) *string { return &s.Producer.TransactionID }),
		field("transaction.timeout.ms", 0, optional(asMillis), func(s *Settings) **time.Duration { return &s.Producer.TransactionTimeout }),
	}
}

func consumerRows() []row {
	isolation := optional(oneOf(map[string]bool{"read_committed": false, "read_uncommitted": true}))
	return []row{
		field("group.id", 0, asText, func(s *Settings) *string { return &s.Consumer.Group }),
		field("group.instance.id", 0, asText, func(s *Settings) *string { return &s.Consumer.InstanceID }),
		field("group.protocol", 0, among[GroupProtocol]("classic", "consumer"), func(s *Settings) *GroupProtocol { return &s.Consumer.GroupProtocol }),
		field("partition.assignment.strategy group.remote.assignor", deferred, asBalancer, func(s *Settings) *Balancer { return &s.Consumer.Balancer }),
		field("session.timeout.ms", 0, optional(asMillis), func(s *Settings) **time.Duration { return &s.Consumer.SessionTimeout }),
		field("enable.auto.commit auto.commit.enable", 0, optional(asBool), func(s *Settings) **bool { return &s.Consumer.Commit }),
		field("client.rack", 0, asText, func(s *Settings) *string { return &s.Consumer.Rack }),
		field("isolation.level", 0, isolation, func(s *Settings) **bool { return &s.Consumer.Uncommitted }),
		field("auto.offset.reset", 0, asReset, func(s *Settings) *Reset { return &s.Consumer.Reset }),
		field("fetch.max.wait.ms fetch.wait.max.ms", 0, optional(asMillis), func(s *Settings) **time.Duration { return &s.Consumer.FetchWait }),
		field("fetch.max.bytes", 0, asBytes, func(s *Settings) *int32 { return &s.Consumer.FetchBytes }),
		field("max.partition.fetch.bytes fetch.message.max.bytes", 0, asBytes, func(s *Settings) *int32 { return &s.Consumer.PartitionBytes }),
	}
}

// asReset also reads by_duration, with the part of ISO 8601 that Java's Duration takes.
func asReset(v value) (r Reset, err error) {
	if !strings.HasPrefix(v.text, "by_duration") {
		r.To, err = oneOf(map[string]string{
			"earliest": "earliest", "smallest": "earliest", "beginning": "earliest",
			"latest": "latest", "largest": "latest", "end": "latest", "none": "fail", "error": "fail",
		})(v)
		return r, err
	}
	m := regexp.MustCompile(`^by_duration:p(?:(\d{1,5})d)?(?:t((?:[\d.]+[hms])+))?$`).FindStringSubmatch(strings.ToLower(v.text))
	if m != nil && m[1]+m[2] != "" {
		days, _ := strconv.Atoi(m[1])
		if rest, err := time.ParseDuration(cmp.Or(m[2], "0")); err == nil {
			return Reset{To: "earliest", Age: new(time.Duration(days)*24*time.Hour + rest)}, nil
		}
	}
	return r, badValue("write a duration as in by_duration:P1DT2H30M")
}

// asBalancer takes the first of a list that ksteady has.
func asBalancer(v value) (b Balancer, err error) {
	parse := oneOf(map[string]Balancer{
		"cooperative-sticky": "cooperative-sticky", "CooperativeStickyAssignor": "cooperative-sticky", "uniform": "cooperative-sticky",
		"sticky": "sticky", "StickyAssignor": "sticky", "range": "range", "RangeAssignor": "range",
		"roundrobin": "roundrobin", "RoundRobinAssignor": "roundrobin",
	})
	for name := range strings.SplitSeq(v.text, ",") {
		if b, err = parse(value{text: strings.TrimSpace(name)}); err == nil {
			break
		}
	}
	return b, err
}
