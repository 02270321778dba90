package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"

	"ksteady/test/proxy"
)

// jobsBench measures what exactly once costs, and copy beside its peers. Records
// are read from one cluster and written to another, of one broker each.
type jobsBench struct {
	dir            string
	tools          []tool
	source, target *throughputBench
	spec           topicSpec
	runs           int
}

// jobTask is one row of the table. The line leads to the target for produce, and else to the source.
type jobTask struct {
	command string
	line    proxy.Line
}

func (t jobTask) String() string {
	if t.line.RoundTrip == 0 {
		return t.command
	}
	return fmt.Sprintf("%s, %d ms", t.command, t.line.RoundTrip.Milliseconds())
}

var jobTasks = []jobTask{{command: "produce"}, {"produce", distant}, {command: "consume"}, {command: "copy"}, {"copy", distant}}

// way is one way to do a task. It must leave each record in the run's output once.
type way struct {
	title string
	do    func(ctx context.Context, r jobRun) (usage, error)
}

// The ways that every task has, in the order of their samples. Peers follow them.
const (
	plainWay = iota
	jobWay
	resumedWay
	firstPeer
)

func jobs(ctx context.Context, args []string) error {
	var o options
	flags := flag.NewFlagSet("jobs", flag.ExitOnError)
	records := flags.Int("records", 3_000_000, "how many small records each run moves")
	only := flags.String("only", "", "run only the tasks whose names match `REGEX`")
	java := flags.Bool("java", true, "also run MirrorMaker 2")
	if err := o.parse(flags, args); err != nil {
		return err
	}
	chosen, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	b := &jobsBench{spec: topicSpec{workload: workload{140, *records}, partitions: partitions, codec: "none"}}
	if b.dir, b.tools, err = prepare(ctx, o); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	for _, side := range []**throughputBench{&b.source, &b.target} {
		bed, err := o.start(ctx, 1)
		if err != nil {
			return err
		}
		defer bed.Close()
		*side = &throughputBench{dir: b.dir, bed: bed, contenders: contenders(b.tools)}
	}
	if err := b.source.fill(ctx, b.spec); err != nil {
		return err
	}
	ours := []way{plainWay: {"plain", b.plain}, jobWay: {"as a job", b.asJob}, resumedWay: {"resumed", b.resumed}}
	// This warms both brokers up, and has the topics for transactions and checkpoints made.
	if _, err := b.trial(ctx, jobTask{command: "copy"}, ours[jobWay]); err != nil {
		return err
	}
	peers := b.peers(*java)

	costs := table{{"Task", "Plain", "As a job", "Speed of the job", "Its peak memory", "Resumes in"}}
	copies := table{{"Task", "copy", "copy --job"}}
	for _, peer := range peers {
		copies[0] = append(copies[0], peer.title)
	}
	for _, t := range jobTasks {
		if !chosen.MatchString(t.String()) {
			continue
		}
		ways := ours
		if t.command == "copy" {
			ways = append(ways, peers...)
		}
		results, err := compareWays(ctx, t, ways, o.trials, b.trial)
		if err != nil {
			return err
		}
		plain, job := results[plainWay], results[jobWay]
		speed := fmt.Sprintf("%.0f%%", 100*plain.Wall.Seconds()/job.Wall.Seconds())
		costs = append(costs, []string{t.String(), milliseconds(plain.Wall), milliseconds(job.Wall), speed, mebibytes(job.Peak), milliseconds(results[resumedWay].Wall)})
		if t.command == "copy" {
			copies = append(copies, copyRow(t, results))
		}
	}
	fmt.Printf("Medians of %d trials with %d records. A job is killed halfway, and resumes when it writes again.\n\n%s", o.trials, *records, costs)
	if len(copies) > 1 {
		fmt.Printf("\nA peer's last figure is its time over that of copy --job. The peers are at least once,\n"+
			"and MirrorMaker's time leaves out its start-up: it runs from its first record to its last.\n\n%s", copies)
	}
	return nil
}

func copyRow(t jobTask, results []usage) []string {
	cell := func(u usage) string { return milliseconds(u.Wall) + ", " + mebibytes(u.Peak) }
	row := []string{t.String(), cell(results[plainWay]), cell(results[jobWay])}
	for _, peer := range results[firstPeer:] {
		row = append(row, fmt.Sprintf("%s, %.2f", cell(peer), peer.Wall.Seconds()/results[jobWay].Wall.Seconds()))
	}
	return row
}

// compareWays returns the medians of each way. They take turns, so that a slow spell hits them alike.
func compareWays(ctx context.Context, t jobTask, ways []way, trials int, trial func(context.Context, jobTask, way) (usage, error)) (results []usage, err error) {
	samples := make([][]usage, len(ways))
	for range trials {
		for i, w := range ways {
			u, err := trial(ctx, t, w)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", t, w.title, err)
			}
			log.Printf("%s: %s: %s, %s of CPU, %s", t, w.title, milliseconds(u.Wall), milliseconds(u.CPU), mebibytes(u.Peak))
			samples[i] = append(samples[i], u)
		}
	}
	for _, s := range samples {
		results = append(results, medians(s))
	}
	return results, nil
}
