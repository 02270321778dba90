package kafka

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	clientListener     = "PLAINTEXT"
	controllerListener = "CONTROLLER"
)

var racks = []string{"a", "b", "c"}

// tuning departs from Kafka's defaults so that tests are quick on a small machine.
var tuning = map[string]string{
	"auto.create.topics.enable": "false",
	"replica.selector.class":    "org.apache.kafka.common.replica.RackAwareReplicaSelector",
	// Leaders move only when a test moves them.
	"auto.leader.rebalance.enable": "false",

	// Faults show within seconds, yet a broker that is merely short of CPU is not fenced.
	"broker.heartbeat.interval.ms": "500",
	"broker.session.timeout.ms":    "4000",
	"replica.lag.time.max.ms":      "6000",
	// Bounds how long a request forwarded to a frozen controller holds up those behind it.
	"controller.socket.timeout.ms": "5000",
	// A transaction is aborted soon after its timeout.
	"transaction.abort.timed.out.transaction.cleanup.interval.ms": "500",
	// A broker restarted without a quorum would otherwise exit after a minute.
	"initial.broker.registration.timeout.ms": "3600000",

	"offsets.topic.num.partitions":                 "3",
	"transaction.state.log.num.partitions":         "3",
	"share.coordinator.state.topic.num.partitions": "3",

	"group.initial.rebalance.delay.ms":         "0",
	"group.min.session.timeout.ms":             "1000",
	"group.consumer.min.session.timeout.ms":    "1000",
	"group.consumer.session.timeout.ms":        "10000",
	"group.consumer.min.heartbeat.interval.ms": "100",
	"group.consumer.heartbeat.interval.ms":     "500",
	"group.share.min.session.timeout.ms":       "1000",
	"group.share.session.timeout.ms":           "10000",
	"group.share.min.heartbeat.interval.ms":    "100",
	"group.share.heartbeat.interval.ms":        "500",
	"group.streams.min.heartbeat.interval.ms":  "100",
	"group.streams.heartbeat.interval.ms":      "500",
	"group.streams.initial.rebalance.delay.ms": "0",

	"log.initial.task.delay.ms":       "1000",
	"log.retention.check.interval.ms": "1000",
	"log.cleaner.backoff.ms":          "500",
	// The default would take a quarter of the heap.
	"log.cleaner.dedupe.buffer.size": "8388608",

	"num.network.threads": "2",
	"num.io.threads":      "4",
	"background.threads":  "4",
}

// properties returns the text of a broker's configuration file.
func (c *Cluster) properties(b *broker) string {
	props := maps.Clone(tuning)
	maps.Copy(props, replicationProperties(len(c.brokers)))
	maps.Copy(props, c.nodeProperties(b))
	maps.Copy(props, c.pluginProperties())
	maps.Copy(props, c.opts.Properties)

	escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(props)) {
		fmt.Fprintf(&text, "%s=%s\n", key, escape.Replace(props[key]))
	}
	return text.String()
}

func replicationProperties(brokers int) map[string]string {
	replicas := min(brokers, 3)
	factor, minISR := strconv.Itoa(replicas), strconv.Itoa(max(1, replicas-1))
	return map[string]string{
		"default.replication.factor":                       factor,
		"offsets.topic.replication.factor":                 factor,
		"transaction.state.log.replication.factor":         factor,
		"transaction.state.log.min.isr":                    minISR,
		"share.coordinator.state.topic.replication.factor": factor,
		"share.coordinator.state.topic.min.isr":            minISR,
	}
}

// nodeProperties says who a broker is, where it listens and where its controllers are.
func (c *Cluster) nodeProperties(b *broker) map[string]string {
	var voters []string
	for _, voter := range c.voters() {
		voters = append(voters, fmt.Sprintf("%d@%s", voter.id, voter.addrs[controllerListener]))
	}
	var listeners []string
	for _, name := range slices.Sorted(maps.Keys(b.addrs)) {
		listeners = append(listeners, name+"://"+b.addrs[name])
	}
	protocols := []string{clientListener + ":" + string(Plaintext), controllerListener + ":" + string(Plaintext)}
	for _, l := range c.opts.Listeners {
		protocols = append(protocols, l.Name+":"+string(l.Protocol))
	}
	var roles []string
	if b.isBroker() {
		roles = append(roles, "broker")
	}
	if b.voter {
		roles = append(roles, "controller")
	}
	props := map[string]string{
		"node.id":                        strconv.Itoa(int(b.id)),
		"broker.rack":                    racks[int(b.id-1)%len(racks)],
		"process.roles":                  strings.Join(roles, ","),
		"log.dirs":                       filepath.Join(b.dir, "data"),
		"listeners":                      strings.Join(listeners, ","),
		"listener.security.protocol.map": strings.Join(protocols, ","),
		"inter.broker.listener.name":     clientListener,
		"controller.listener.names":      controllerListener,
		"controller.quorum.voters":       strings.Join(voters, ","),
	}
	for _, l := range c.opts.Listeners {
		if l.Hidden {
			advertised := cmp.Or(props["advertised.listeners"], props["listeners"])
			props["advertised.listeners"] = strings.Replace(advertised, l.Name+"://127.0.0.1", l.Name+"://"+HiddenHost(b.id), 1)
		}
	}
	return props
}
