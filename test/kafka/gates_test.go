//go:build kafka && unix

package kafka_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/test/kafka"
	"ksteady/test/proc"
)

// gateRig is brokers 1 to 3 in racks a to c, and the controller-only nodes 4 to 6.
type gateRig struct {
	*kafka.Cluster
	client *kgo.Client
	admin  *kadm.Client
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r gateRig) ksteady(t *testing.T, input, args string) *proc.Process {
	t.Helper()
	cmd := proc.Ksteady(t, r.Addrs(), strings.Fields(args)...)
	cmd.Stdin = strings.NewReader(input)
	return proc.Start(t, cmd)
}

// opens waits at a gate, and returns what it said meanwhile.
func (r gateRig) opens(t *testing.T, condition string) string {
	t.Helper()
	return r.ksteady(t, "", "watch-metadata --until "+condition).Expect(0).Out.String()
}

// staysShut asks until the gate gives the reason, and fails if it ever opens.
func (r gateRig) staysShut(t *testing.T, condition, reason string) {
	t.Helper()
	proc.Until(t, condition+" says "+reason, func() bool {
		said := r.ksteady(t, "", "watch-metadata --once --until "+condition).Expect(4).Err.String()
		t.Log(said)
		return regexp.MustCompile(reason).MatchString(said)
	})
}

// create makes topics, and waits until every broker stores them.
func (r gateRig) create(t *testing.T, configs map[string]*string, topics ...string) {
	t.Helper()
	created, err := r.admin.CreateTopics(t.Context(), 1, 3, configs, topics...)
	must(t, err)
	must(t, created.Error())
	proc.Until(t, "every broker stores the topics", func() bool {
		dirs, err := r.admin.DescribeAllLogDirs(t.Context(), nil)
		return err == nil && !slices.ContainsFunc(r.IDs(), func(id int32) bool {
			return slices.ContainsFunc(topics, func(topic string) bool { _, stored := dirs[id].LookupPartition(topic, 0); return !stored })
		})
	})
}

func (r gateRig) delete(t *testing.T, topics ...string) {
	t.Helper()
	deleted, err := r.admin.DeleteTopics(t.Context(), topics...)
	must(t, err)
	must(t, deleted.Error())
}

// setMinISR sets the default of one broker, and waits until it applies to a topic there.
func (r gateRig) setMinISR(t *testing.T, id int32, topic, value string) {
	t.Helper()
	const name = "min.insync.replicas"
	altered, err := r.admin.AlterBrokerConfigs(t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, id)
	must(t, err)
	must(t, altered[0].Err)
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name}}}
	proc.Until(t, "the broker has the default", func() bool {
		resp, err := req.RequestWith(t.Context(), r.client.Broker(int(id)))
		return err == nil && len(resp.Resources[0].Configs) == 1 && *resp.Resources[0].Configs[0].Value == value
	})
}

// controllers returns the leader of the quorum, and the other voters.
func (r gateRig) controllers(t *testing.T) (leader int32, followers []int32) {
	t.Helper()
	req := kmsg.NewPtrDescribeQuorumRequest()
	req.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1)}}
	resp, err := req.RequestWith(t.Context(), r.client.Broker(1))
	must(t, err)
	leader = resp.Topics[0].Partitions[0].LeaderID
	return leader, slices.DeleteFunc([]int32{4, 5, 6}, func(id int32) bool { return id == leader })
}

// The steps share a cluster, and the last leaves it without a quorum.
func TestGatesWithDedicatedControllers(t *testing.T) {
	defer proc.Build()()
	// With eligible leader replicas, Kafka allows no broker a minimum ISR of its own.
	cluster, err := kafka.Start(t.Context(), kafka.Options{Controllers: 3, FormatArgs: []string{"--feature", "eligible.leader.replicas.version=0"}})
	must(t, err)
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...))
	must(t, err)
	defer client.Close()
	r := gateRig{cluster, client, kadm.NewClient(client)}
	r.create(t, nil, "orders")

	t.Run("the strictest default counts", func(t *testing.T) {
		r.opens(t, "safe-to-stop=1")
		for _, id := range []int32{2, 3} { // at most one of them is the broker that is asked first
			r.setMinISR(t, id, "orders", "3")
			r.staysShut(t, "safe-to-stop=1", "orders/0: too few replicas")
			r.setMinISR(t, id, "orders", "1")
		}
	})

	t.Run("deleted topics are not hidden ones", func(t *testing.T) {
		var topics []string
		for i := range 100 {
			topics = append(topics, fmt.Sprint("doomed-", i))
		}
		r.create(t, nil, topics...)
		r.delete(t, topics...)
		if said := r.opens(t, "healthy"); strings.Contains(said, "ACL") {
			t.Error(said)
		}
	})

	t.Run("under the minimum ISR readers see nothing new", func(t *testing.T) {
		r.create(t, map[string]*string{"min.insync.replicas": new("3")}, "strict")
		r.ksteady(t, "before\n", "produce strict").Expect(0)
		r.staysShut(t, "safe-to-stop=3", "show their readers nothing new")
		r.opens(t, "safe-to-stop=3 --waive unreplicated")
		must(t, r.Stop(3))
		r.ksteady(t, "meanwhile\n", "produce strict -X acks=1").Expect(0)
		if read := r.ksteady(t, "", "consume strict -e").Expect(0).Out.String(); read != "before\n" {
			t.Errorf("read %q", read)
		}
		r.delete(t, "strict")
		must(t, r.Restart(3))
	})

	t.Run("a rack may hold a controller", func(t *testing.T) {
		r.staysShut(t, "safe-to-stop=rack:b", "--waive spread")
		r.opens(t, "safe-to-stop=rack:b --waive spread")
		r.staysShut(t, "safe-to-stop=rack:a,rack:b", "does not tell the racks of its controllers")
		leader, followers := r.controllers(t)
		must(t, r.Kill(followers[0]))
		// At first the dead controller still looks caught up.
		r.staysShut(t, "safe-to-stop=rack:b", `racks of its controllers \(4,5,6\), and without 1 of them it would have 1 of 3`)
		r.staysShut(t, fmt.Sprint("safe-to-stop=", followers[1]), "would have 1 of 3 voters")
		r.opens(t, "safe-to-stop=2")
		r.staysShut(t, "healthy", fmt.Sprint("controller ", followers[0], " is not caught up"))
		r.opens(t, "healthy --waive quorum")

		must(t, r.Kill(leader))
		r.staysShut(t, "healthy", "could not check the controller quorum")
	})
}
