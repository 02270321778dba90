package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"ksteady/test/proxy"
)

// contender is a tool at its best settings, with the same guarantees as the
// others: acks from all, idempotence, one codec, committed records only.
type contender struct {
	title string
	// command returns nil for a task that the tool is not run for. Input comes
	// on stdin, and a consumer stops after the task's records.
	command func(ctx context.Context, t task, brokers []string, topic string) *exec.Cmd
}

func contenders(tools []tool) []contender {
	var all []contender
	for _, t := range tools {
		switch t.name {
		case ksteadyName:
			all = append(all, ksteadyContender(t))
		case javaName:
			all = append(all, javaContender(t))
		default:
			all = append(all, kcatContender(t), kcatWideContender(t))
		}
	}
	return all
}

func ksteadyContender(ksteady tool) contender {
	return contender{ksteady.title(), func(ctx context.Context, t task, brokers []string, topic string) *exec.Cmd {
		args := append(strings.Fields(string(t.action)), topic, "-b", strings.Join(brokers, ","))
		switch t.action {
		case produceLines:
			args = append(args, "-K:", "-z", t.codec)
		case produceEnvelopes:
			args = append(args, "-z", t.codec)
		case consumeJQ:
			args = append(slices.Insert(args, 2, ".value | "+question), "-e")
		case consumeGrep, consumeKey, consumeWhere, consumeLatest, describe, countByField:
			args = append(args, "-e")
		default:
			args = append(args, "-n", strconv.Itoa(t.records))
		}
		cmd := exec.CommandContext(ctx, ksteady.path, args...)
		cmd.Env = ksteady.env
		return cmd
	}}
}

func kcatContender(kcat tool) contender {
	reading := []string{"-q", "-X", "queued.min.messages=5000000", "-X", "queued.max.messages.kbytes=1048576", "-X", "fetch.wait.max.ms=10"}
	var major, minor int
	if _, _ = fmt.Sscanf(kcat.version, "librdkafka %d.%d", &major, &minor); major*100+minor >= 202 {
		reading = append(reading, "-X", "fetch.queue.backoff.ms=1")
	}
	return contender{kcat.title(), func(ctx context.Context, t task, brokers []string, topic string) *exec.Cmd {
		count := []string{"-c", strconv.Itoa(t.records)}
		switch t.action {
		case produceLines:
			return kcat.command(ctx, produce, brokers, topic, "-q", "-X", "compression.codec="+t.codec,
				"-X", "enable.idempotence=true", "-X", "acks=all", "-X", "partitioner=murmur2_random")
		case consumeValues:
			return kcat.command(ctx, consume, brokers, topic, slices.Concat(reading, count)...)
		case consumeEnvelopes:
			return kcat.command(ctx, consume, brokers, topic, slices.Concat(reading, count, []string{"-J"})...)
		case consumeJQ:
			reader := kcat.command(ctx, consume, brokers, topic, slices.Concat(reading, count)...)
			cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", `"$@" | jq -c "$0"`, question}, reader.Args...)...)
			cmd.Env = reader.Env
			return cmd
		default:
			return nil
		}
	}}
}

// kcatWideContender is kcat with fetches that suit a distant cluster.
func kcatWideContender(kcat tool) contender {
	return contender{"kcat, 4 MB a partition", func(ctx context.Context, t task, brokers []string, topic string) *exec.Cmd {
		if t.action != consumeValues || t.line != distant {
			return nil
		}
		cmd := kcatContender(kcat).command(ctx, t, brokers, topic)
		cmd.Args = append(cmd.Args, "-X", "max.partition.fetch.bytes=4000000")
		return cmd
	}}
}

// fullSpeed undoes the launcher's JVM flags, which favour a quick start.
var fullSpeed = []string{"-XX:TieredStopAtLevel=4", "-Xmx1g"}

func atFullSpeed(java *exec.Cmd) *exec.Cmd {
	java.Args = slices.Insert(java.Args, slices.Index(java.Args, "-cp"), fullSpeed...)
	return java
}

func javaContender(java tool) contender {
	return contender{java.title(), func(ctx context.Context, t task, brokers []string, topic string) (cmd *exec.Cmd) {
		switch {
		case t.line != proxy.Line{} || t.partitions != partitions || t.codec != "none":
			return nil // each of its runs is long, and the plain rows show where it stands
		case t.action == produceLines:
			cmd = java.command(ctx, produce, brokers, topic, "--compression-codec", t.codec, "--request-required-acks", "-1",
				"--batch-size", "262144", "--command-property", "enable.idempotence=true", "--command-property", "linger.ms=5")
		case t.action == consumeValues:
			cmd = java.command(ctx, consume, brokers, topic, "--max-messages", strconv.Itoa(t.records), "--isolation-level", "read_committed")
		default:
			return nil
		}
		return atFullSpeed(cmd)
	}}
}
