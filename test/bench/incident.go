package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"

	"ksteady/test/kafka"
)

// warmUps is how many runs of a command come before those that count.
const warmUps = 3

// incidentBench measures the commands that weigh a whole cluster, on one broker.
type incidentBench struct {
	bed     testbed
	ksteady tool
	// groups is how many there are so far, each with a topic of its own.
	groups int
}

// survey is a command that describes every group or topic.
type survey struct {
	title   string
	command func(ctx context.Context, brokers []string) *exec.Cmd
	// row matches a line with every figure in place, and there are perGroup of them for each group.
	row      *regexp.Regexp
	perGroup int
}

func incident(ctx context.Context, args []string) error {
	var o options
	flags := flag.NewFlagSet("incident", flag.ExitOnError)
	groups := flags.Int("groups", 1000, fmt.Sprintf("how many groups there are, each behind in %d partitions of its own", partitionsPerGroup))
	keys := flags.Int("keys", 10_000_000, "how many keys --latest reads; 0 leaves it out")
	java := flags.Bool("java", true, "also run kafka-consumer-groups")
	if err := o.parse(flags, args); err != nil {
		return err
	}
	if *groups < 1 {
		return errors.New("-groups must be at least 1")
	}
	dir, tools, err := prepare(ctx, options{})
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &incidentBench{ksteady: tools[0]}
	if b.bed, err = o.start(ctx, 1); err != nil {
		return err
	}
	defer b.bed.Close()

	if *keys > 0 {
		u, err := latest(ctx, &throughputBench{dir: dir, bed: b.bed, contenders: contenders(tools)}, *keys)
		if err != nil {
			return err
		}
		fmt.Printf("%s\n", table{{"Task", "Wall", "CPU", "Peak memory"},
			{fmt.Sprintf("%s, %d keys", consumeLatest, *keys), milliseconds(u.Wall), milliseconds(u.CPU), mebibytes(u.Peak)}})
	}
	results, err := b.compare(ctx, *groups, o.trials, *java && b.bed.kafka != nil)
	if err == nil {
		fmt.Printf("Medians of %d trials with %d groups and %d partitions.\n\n%s", o.trials, *groups, *groups*partitionsPerGroup, results)
	}
	return err
}

// latest reads a topic in which every key differs, and then deletes it.
func latest(ctx context.Context, b *throughputBench, keys int) (usage, error) {
	t := task{action: consumeLatest, topicSpec: topicSpec{workload: workload{140, keys}, partitions: partitions, codec: "zstd"}}
	if err := cmp.Or(b.fill(ctx, t.topicSpec), os.Remove(b.inputPath())); err != nil {
		return usage{}, err
	}
	u, err := b.trial(ctx, b.contenders[0], t)
	return u, cmp.Or(err, b.bed.DeleteTopics(ctx, b.filled))
}

func (b *incidentBench) ours(command, row string) survey {
	return survey{title: command, row: regexp.MustCompile(row), perGroup: 1, command: func(ctx context.Context, brokers []string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, b.ksteady.path, command, "-J", "-b", brokers[0])
		cmd.Env = b.ksteady.env
		return cmd
	}}
}

func (b *incidentBench) kafkas() survey {
	return survey{
		title: "kafka-consumer-groups --describe --all-groups",
		command: func(ctx context.Context, brokers []string) *exec.Cmd {
			return atFullSpeed(b.bed.kafka.Tool(ctx, kafka.ConsumerGroups, "--bootstrap-server", brokers[0], "--describe", "--all-groups"))
		},
		row:      regexp.MustCompile(fmt.Sprintf(`topic-\d+ +\d+ +%d +%d +%d `, recordsRead, recordsHeld, recordsHeld-recordsRead)),
		perGroup: partitionsPerGroup,
	}
}

// compare counts round trips with one group, and then adds the rest and measures everything.
func (b *incidentBench) compare(ctx context.Context, groups, trials int, java bool) (table, error) {
	surveys := []survey{
		b.ours("lag", fmt.Sprintf(`"lag":%d,"age_ms":\d`, partitionsPerGroup*(recordsHeld-recordsRead))),
		b.ours("topics", fmt.Sprintf(`"topic-\d+".*"offsets":%d,"bytes":\d+,"oldest":\d+,"newest":\d`, partitionsPerGroup*recordsHeld)),
	}
	trips := make([][]string, len(surveys))
	for _, size := range []int{1, groups} {
		if err := b.growTo(ctx, size); err != nil {
			return nil, err
		}
		for i, s := range surveys {
			// A broker that is still cold takes longer than the round trips do.
			for range warmUps {
				if _, err := b.run(ctx, s, b.bed.Addrs()); err != nil {
					return nil, err
				}
			}
			count, err := b.bed.roundTrips(trials, func(brokers []string) (usage, error) { return b.run(ctx, s, brokers) })
			if err != nil {
				return nil, err
			}
			trips[i] = append(trips[i], count)
		}
	}
	if java {
		surveys, trips = append(surveys, b.kafkas()), append(trips, []string{"", ""})
	}
	samples := make([][]usage, len(surveys))
	for range trials {
		for i, s := range surveys {
			u, err := b.run(ctx, s, b.bed.Addrs())
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], u)
		}
	}
	results := table{{"Command", "Wall", "CPU", "Peak memory", "Times as fast", "Round trips, one group", "Round trips, all"}}
	for i, s := range surveys {
		u, speed := medians(samples[i]), ""
		if java {
			speed = fmt.Sprintf("%.1f", medians(samples[len(samples)-1]).Wall.Seconds()/u.Wall.Seconds())
		}
		results = append(results, append([]string{s.title, milliseconds(u.Wall), milliseconds(u.CPU), mebibytes(u.Peak), speed}, trips[i]...))
	}
	return results, nil
}

// run measures a survey, and then checks that it left nothing out.
func (b *incidentBench) run(ctx context.Context, s survey, brokers []string) (usage, error) {
	bounded, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	var out bytes.Buffer
	cmd := s.command(bounded, brokers)
	cmd.Stdout = &out
	u, err := measure(bounded, cmd)
	if err != nil {
		return u, err
	}
	log.Printf("%s, %d groups: %s, %s of CPU, %s", s.title, b.groups, milliseconds(u.Wall), milliseconds(u.CPU), mebibytes(u.Peak))
	if got, want := len(s.row.FindAllIndex(out.Bytes(), -1)), b.groups*s.perGroup; got != want {
		return u, fmt.Errorf("%s printed %d whole rows of %d:\n%.2000s", s.title, got, want, &out)
	}
	return u, nil
}
