package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ksteady/test/chaos/rig"
)

// peers returns the other ways to copy a topic.
func (b *jobsBench) peers(java bool) (peers []way) {
	if len(b.tools) > 1 {
		peers = append(peers, way{"kcat to kcat (" + b.tools[1].version + ")", b.kcatPipe})
	}
	if java && b.target.bed.kafka != nil {
		peers = append(peers, way{"MirrorMaker 2", b.mirrorMaker})
	}
	return peers
}

// kcatPipe is kcat -C | kcat -P. Its CPU time and memory are those of both.
func (b *jobsBench) kcatPipe(ctx context.Context, r jobRun) (usage, error) {
	reading, kcat := task{consumeValues, b.spec, r.line}, b.tools[1]
	brokers := b.source.bed.through(r.line)
	consumer := kcatWideContender(kcat).command(ctx, reading, brokers, b.source.filled)
	if consumer == nil {
		consumer = kcatContender(kcat).command(ctx, reading, brokers, b.source.filled)
	}
	consumer.Args = append(consumer.Args, "-K:")
	producer := kcatContender(kcat).command(ctx, task{action: produceLines, topicSpec: b.spec}, b.target.bed.Addrs(), r.topic)
	out, in, err := os.Pipe()
	if err != nil {
		return usage{}, err
	}
	consumer.Stdout, producer.Stdin = in, out

	var read usage
	consumed := make(chan error)
	go func() {
		var err error
		read, err = measure(ctx, consumer)
		consumed <- errors.Join(err, in.Close())
	}()
	written, err := measure(ctx, producer)
	err = errors.Join(err, out.Close(), <-consumed)
	return usage{Wall: written.Wall, CPU: read.CPU + written.CPU, Peak: read.Peak + written.Peak}, err
}

// mirrorProperties has MirrorMaker do nothing but copy, with the guarantees of a
// contender, and with fetches and batches far larger than its defaults. It takes
// the source's alias, the two clusters' addresses, the topic and the codec.
const mirrorProperties = `
clusters = %[1]s, target
%[1]s.bootstrap.servers = %[2]s
target.bootstrap.servers = %[3]s
%[1]s->target.enabled = true
topics = %[4]s
tasks.max = 2

%[1]s.consumer.isolation.level = read_committed
%[1]s.consumer.max.partition.fetch.bytes = 4000000
%[1]s.consumer.max.poll.records = 10000
%[1]s.consumer.receive.buffer.bytes = -1
target.producer.acks = all
target.producer.enable.idempotence = true
target.producer.compression.type = %[5]s
target.producer.batch.size = 524288
target.producer.linger.ms = 5
target.producer.max.in.flight.requests.per.connection = 5
target.producer.send.buffer.bytes = -1

emit.heartbeats.enabled = false
emit.checkpoints.enabled = false
emit.offset-syncs.enabled = false
sync.topic.acls.enabled = false
sync.topic.configs.enabled = false

replication.factor = 1
config.storage.replication.factor = 1
offset.storage.replication.factor = 1
status.storage.replication.factor = 1
offset.storage.partitions = 1
status.storage.partitions = 1
target.plugin.discovery = service_load
`

func (b *jobsBench) mirrorMaker(ctx context.Context, r jobRun) (usage, error) {
	return b.timeMirrorMaker(ctx, r, b.source.filled, "", b.spec.records, 25*time.Millisecond, func(ctx context.Context) (int, error) { return b.progress(ctx, r) })
}

// timeMirrorMaker times MirrorMaker 2 from its first record to its last, as it is a service that is
// started once. It never exits, so it is killed then. tuning overrides its properties.
func (b *jobsBench) timeMirrorMaker(ctx context.Context, r jobRun, topics, tuning string, records int, every time.Duration, progress func(context.Context) (int, error)) (usage, error) {
	path := filepath.Join(b.dir, "mirror.properties")
	properties := fmt.Appendf(nil, mirrorProperties+tuning,
		r.name, strings.Join(b.source.bed.through(r.line), ","), strings.Join(b.target.bed.Addrs(), ","), topics, b.spec.codec)
	if err := os.WriteFile(path, properties, 0o600); err != nil {
		return usage{}, err
	}
	// The heap is the one that connect-mirror-maker.sh gives it.
	cmd, err := b.target.bed.kafka.MirrorMaker(ctx, path, slices.Concat(fullSpeed, []string{"-Xms256m", "-Xmx2g"})...)
	if err != nil {
		return usage{}, err
	}
	running, kill := context.WithCancel(ctx)
	defer kill()
	var first, last time.Time
	began := time.Now()
	u, err := watch(running, cmd, func(ctx context.Context) error {
		defer kill()
		for {
			switch done, err := progress(ctx); {
			case err != nil:
				return err
			case done == 0:
				first = time.Now()
			case done >= records:
				last = time.Now()
				return nil
			}
			if err := rig.Pause(ctx, every); err != nil {
				return err
			}
		}
	})
	if last.IsZero() {
		return u, err
	}
	log.Printf("%s: MirrorMaker 2 took %s to start, which is not counted", r.jobTask, milliseconds(first.Sub(began)))
	u.Wall = last.Sub(first)
	return u, nil
}
