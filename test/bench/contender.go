package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// task is one row of the throughput table.
type task string

const (
	produceLines     task = "produce"
	produceEnvelopes task = "produce -J"
	consumeValues    task = "consume"
	consumeEnvelopes task = "consume -J"
)

func (t task) produces() bool { return t == produceLines || t == produceEnvelopes }

// contender is a tool at its best settings, with the same guarantees as the
// others: acks from all, idempotence, one codec, committed records only.
type contender struct {
	title string
	// command returns nil for a task that the tool cannot do. Input comes on
	// stdin, and a consumer stops after so many records.
	command func(ctx context.Context, t task, topic string, records int) *exec.Cmd
}

func contenders(ctx context.Context, bed testbed, tools []tool, codec string) []contender {
	var all []contender
	for _, t := range tools {
		if t.name == ksteadyName {
			all = append(all, ksteadyContender(t, bed.Addrs(), codec))
		} else {
			all = append(all, kcatContender(t, bed.Addrs(), codec))
		}
	}
	if bed.kafka != nil {
		all = append(all, javaContender(javaTool(ctx, bed.kafka), bed.Addrs(), codec))
	}
	return all
}

func ksteadyContender(ksteady tool, brokers []string, codec string) contender {
	return contender{ksteady.title(), func(ctx context.Context, t task, topic string, records int) *exec.Cmd {
		args := append(strings.Fields(string(t)), topic, "-b", strings.Join(brokers, ","))
		switch t {
		case produceLines:
			args = append(args, "-K:", "-z", codec)
		case produceEnvelopes:
			args = append(args, "-z", codec)
		default:
			args = append(args, "-n", strconv.Itoa(records))
		}
		cmd := exec.CommandContext(ctx, ksteady.path, args...)
		cmd.Env = ksteady.env
		return cmd
	}}
}

func kcatContender(kcat tool, brokers []string, codec string) contender {
	reading := []string{"-q", "-X", "queued.min.messages=5000000", "-X", "queued.max.messages.kbytes=1048576", "-X", "fetch.wait.max.ms=10"}
	var major, minor int
	if _, _ = fmt.Sscanf(kcat.version, "librdkafka %d.%d", &major, &minor); major*100+minor >= 202 {
		reading = append(reading, "-X", "fetch.queue.backoff.ms=1")
	}
	return contender{kcat.title(), func(ctx context.Context, t task, topic string, records int) *exec.Cmd {
		count := []string{"-c", strconv.Itoa(records)}
		switch t {
		case produceLines:
			return kcat.command(ctx, produce, brokers, topic, "-q", "-X", "compression.codec="+codec,
				"-X", "enable.idempotence=true", "-X", "acks=all", "-X", "partitioner=murmur2_random")
		case consumeValues:
			return kcat.command(ctx, consume, brokers, topic, slices.Concat(reading, count)...)
		case consumeEnvelopes:
			return kcat.command(ctx, consume, brokers, topic, slices.Concat(reading, count, []string{"-J"})...)
		default:
			return nil
		}
	}}
}

// fullSpeed undoes the launcher's JVM flags, which favour a quick start.
var fullSpeed = []string{"-XX:TieredStopAtLevel=4", "-Xmx1g"}

func javaContender(java tool, brokers []string, codec string) contender {
	return contender{java.title(), func(ctx context.Context, t task, topic string, records int) (cmd *exec.Cmd) {
		switch t {
		case produceLines:
			cmd = java.command(ctx, produce, brokers, topic, "--compression-codec", codec, "--request-required-acks", "-1",
				"--batch-size", "262144", "--command-property", "enable.idempotence=true", "--command-property", "linger.ms=5")
		case consumeValues:
			cmd = java.command(ctx, consume, brokers, topic, "--max-messages", strconv.Itoa(records), "--isolation-level", "read_committed")
		default:
			return nil
		}
		cmd.Args = slices.Insert(cmd.Args, slices.Index(cmd.Args, "-cp"), fullSpeed...)
		return cmd
	}}
}
