package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/test/chaos/rig"
	"ksteady/test/proxy"
)

// manyBench measures copy -r --job beside MirrorMaker 2, between two clusters of one broker each.
type manyBench struct {
	jobsBench
	topics []string
	// perTopic is how many partitions each has.
	perTopic int32
}

func many(ctx context.Context, args []string) (err error) {
	var o options
	flags := flag.NewFlagSet("many", flag.ExitOnError)
	records := flags.Int("records", 6_000_000, "how many small records the topics hold in all")
	topics := flags.Int("topics", 200, "how many topics there are")
	perTopic := flags.Int("partitions", 10, "how many partitions each has")
	java := flags.Bool("java", true, "also run MirrorMaker 2")
	if err := o.parse(flags, args); err != nil {
		return err
	}
	b := &manyBench{jobsBench: jobsBench{spec: topicSpec{workload: workload{140, *records / *topics}, codec: "none"}}, perTopic: int32(*perTopic)}
	if b.dir, b.tools, err = prepare(ctx, options{}); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	for _, side := range []**throughputBench{&b.source, &b.target} {
		bed, err := o.start(ctx, 1)
		if err != nil {
			return err
		}
		defer bed.Close()
		*side = &throughputBench{bed: bed}
	}
	if err := b.fill(ctx, *topics); err != nil {
		return err
	}
	ways, results := []way{{"copy -r --job", b.copyAll}}, table{{"Task", "copy -r --job", "MirrorMaker 2"}}
	if *java && !o.sandbox {
		ways = append(ways, way{"MirrorMaker 2", b.mirrorAll})
	}
	if _, err := b.trial(ctx, jobTask{command: "warm-up"}, ways[0]); err != nil {
		return err
	}
	for _, t := range []jobTask{{command: "copy -r"}, {"copy -r", distant}} {
		medians, err := compareWays(ctx, t, ways, o.trials, b.trial)
		if err != nil {
			return err
		}
		row := []string{t.String(), milliseconds(medians[0].Wall) + ", " + mebibytes(medians[0].Peak), ""}
		for _, peer := range medians[1:] {
			row[2] = fmt.Sprintf("%s, %s, %.2f", milliseconds(peer.Wall), mebibytes(peer.Peak), peer.Wall.Seconds()/medians[0].Wall.Seconds())
		}
		results = append(results, row)
	}
	fmt.Printf("Medians of %d trials with %d records in %d topics of %d partitions. The targets exist. MirrorMaker is at least once,\n"+
		"its time runs from its first record to its last, and its last figure is that time over ksteady's.\n\n%s\n", o.trials, b.total(), *topics, *perTopic, results)
	return b.countTrips(ctx, o.trials)
}

func (b *manyBench) total() int { return b.spec.records * len(b.topics) }

func (b *manyBench) ksteady(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.tools[0].path, args...)
	cmd.Env = b.tools[0].env
	return cmd
}

func (b *manyBench) fill(ctx context.Context, topics int) error {
	var input strings.Builder
	for i := range topics {
		b.topics = append(b.topics, fmt.Sprintf("many-%04d", i))
	}
	if err := cmp.Or(b.spec.generate(&input, false), b.create(ctx, b.source.bed, b.topics)); err != nil {
		return err
	}
	for _, topic := range b.topics {
		cmd := b.ksteady(ctx, "produce", topic, "-K:", "-b", b.source.bed.Addrs()[0])
		cmd.Stdin = strings.NewReader(input.String())
		if _, err := measure(ctx, cmd); err != nil {
			return err
		}
	}
	return nil
}

// create returns once every partition is served.
func (b *manyBench) create(ctx context.Context, bed testbed, topics []string) error {
	for some := range slices.Chunk(topics, max(5000/int(b.perTopic+1), 1)) {
		created, err := bed.Admin.CreateTopics(ctx, b.perTopic, 1, nil, some...)
		if err = cmp.Or(err, created.Error()); err != nil {
			return err
		}
	}
	_, err := logged(ctx, bed, topics)
	return err
}

// logged counts the offsets of some topics.
func logged(ctx context.Context, bed testbed, topics []string) (offsets int, err error) {
	err = rig.Retry(ctx, "list offsets", func(ctx context.Context) error {
		ends, err := bed.Admin.ListEndOffsets(ctx, topics...)
		offsets = 0
		ends.Each(func(end kadm.ListedOffset) { offsets += int(end.Offset) })
		return cmp.Or(err, ends.Error())
	})
	return offsets, err
}

// targets are named as MirrorMaker does it.
func (b *manyBench) targets(r jobRun) (names []string) {
	for _, topic := range b.topics {
		names = append(names, r.name+"."+topic)
	}
	return names
}

// trial copies all topics in one way, and then counts what is committed.
func (b *manyBench) trial(ctx context.Context, t jobTask, w way) (u usage, err error) {
	b.runs++
	r, bed := jobRun{jobTask: t, name: fmt.Sprint("run", b.runs)}, b.target.bed
	if err := b.create(ctx, bed, b.targets(r)); err != nil {
		return u, err
	}
	bounded, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	if u, err = w.do(bounded, r); err != nil {
		return u, err
	}
	moved := 0
	for _, topic := range b.targets(r) {
		if _, err := bed.Scan(ctx, topic, kgo.ReadCommitted(), func(*kgo.Record) { moved++ }); err != nil {
			return u, err
		}
	}
	if moved != b.total() {
		return u, fmt.Errorf("moved %d records of %d", moved, b.total())
	}
	return u, bed.DeleteTopics(ctx, b.targets(r)...)
}

func (b *manyBench) copyAll(ctx context.Context, r jobRun) (usage, error) {
	return measure(ctx, b.ksteady(ctx, "copy", "-r", "many-.*", r.name+".$0", "--job", r.name, "-e",
		"-b", b.source.bed.through(r.line)[0], "--to-brokers", b.target.bed.Addrs()[0]))
}

func (b *manyBench) mirrorAll(ctx context.Context, r jobRun) (usage, error) {
	// With the batches of half a megabyte that suit one topic, its producer would run out of buffers.
	const tuning = "target.producer.batch.size = 65536\ntarget.producer.buffer.memory = 268435456\n"
	return b.timeMirrorMaker(ctx, r, "many-.*", tuning, b.total(), 250*time.Millisecond, func(ctx context.Context) (int, error) {
		return logged(ctx, b.target.bed, b.targets(r))
	})
}

// countTrips counts the round trips to both clusters with two topics and with all. Only the last
// record of each partition is copied, which keeps the time that records take out of it.
func (b *manyBench) countTrips(ctx context.Context, trials int) error {
	results := table{{"copy -r --job --create --all-groups -e", "Round trips with 2 topics", fmt.Sprint("with ", len(b.topics))}, {"The first run"}, {"With nothing new"}}
	ends, err := b.source.bed.Admin.ListEndOffsets(ctx, b.topics...)
	if err == nil {
		err = b.source.bed.Admin.CommitAllOffsets(ctx, "reader", ends.Offsets())
	}
	for _, pattern := range []string{"many-000[01]", "many-.*"} {
		for row := 1; row <= 2 && err == nil; row++ {
			var count string
			count, err = roundTripsOn(trials, func(line proxy.Line) (u usage, err error) {
				name := fmt.Sprint("run", b.runs)
				if row == 1 {
					if err := b.dropTargets(ctx, name); err != nil {
						return u, err
					}
					b.runs++
					name = fmt.Sprint("run", b.runs)
				}
				u, err = measure(ctx, b.ksteady(ctx, "copy", "-r", pattern, name+".$0", "--job", name, "--create", "--all-groups", "-e", "-o", "-1",
					"-b", b.source.bed.through(line)[0], "--to-brokers", b.target.bed.through(line)[0]))
				log.Printf("round trips: %s: %s", pattern, milliseconds(u.Wall))
				return u, err
			})
			results[row] = append(results[row], count)
		}
	}
	fmt.Print(results)
	return err
}

func (b *manyBench) dropTargets(ctx context.Context, run string) error {
	topics, err := b.target.bed.Admin.ListTopics(ctx)
	if names := slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, run+".") }); err == nil && len(names) > 0 {
		err = b.target.bed.DeleteTopics(ctx, names...)
	}
	return err
}
