package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"ksteady/test/chaos/rig"
)

// throughputBench runs each tool in turn on the same data, against one broker.
type throughputBench struct {
	dir        string
	bed        testbed
	contenders []contender
	topics     int

	// filled holds the records of filledWith, for consumers to read.
	filled     string
	filledWith topicSpec
	// inputOf and envelopes say what the input file holds.
	inputOf   workload
	envelopes bool
}

func throughput(ctx context.Context, args []string) error {
	var o options
	flags := flag.NewFlagSet("throughput", flag.ExitOnError)
	records := flags.Int("records", 6_000_000, "how many small records each run moves")
	only := flags.String("only", "", "run only the tasks whose names match `REGEX`")
	java := flags.Bool("java", true, "also run Kafka's console tools")
	if err := o.parse(flags, args); err != nil {
		return err
	}
	chosen, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	dir, tools, err := prepare(ctx, o)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &throughputBench{dir: dir}
	if b.bed, err = o.start(ctx, 1); err != nil {
		return err
	}
	defer b.bed.Close()
	if *java && b.bed.kafka != nil {
		tools = append(tools, javaTool(ctx, b.bed.kafka))
	}
	b.contenders = contenders(tools)

	results := table{{"Task", "Wall, ms", "Records/s", "CPU", "Peak memory"}}
	for _, c := range b.contenders[1:] {
		results[0] = append(results[0], c.title)
	}
	for _, t := range tasks(*records) {
		if chosen.MatchString(t.String()) {
			row, err := b.compare(ctx, t, o.trials)
			if err != nil {
				return err
			}
			results = append(results, row)
		}
	}
	fmt.Printf("Medians of %d trials, with their range. A peer's figure is its wall time over ksteady's in the same trial.\n\n%s", o.trials, results)
	return nil
}

// compare returns the row of one task.
func (b *throughputBench) compare(ctx context.Context, t task, trials int) ([]string, error) {
	if t.line.Bits > 0 {
		trials = 1 // the line sets the time
	}
	if !t.action.produces() && b.filledWith != t.topicSpec {
		if err := b.fill(ctx, t.topicSpec); err != nil {
			return nil, err
		}
	}
	samples := make([][]usage, len(b.contenders))
	for range trials {
		for i, c := range b.contenders {
			if c.command(ctx, t, nil, "") == nil {
				continue
			}
			u, err := b.trial(ctx, c, t)
			if err != nil && i > 0 && t.line.Bits > 0 { // a peer may not get through
				log.Printf("%s: %s: %v", t, c.title, err)
				u.Wall = never
			} else if err != nil {
				return nil, err
			}
			log.Printf("%s: %s: %s, %s of CPU, %s", t, c.title, milliseconds(u.Wall), milliseconds(u.CPU), mebibytes(u.Peak))
			samples[i] = append(samples[i], u)
		}
	}
	ours := medians(samples[0])
	row := []string{t.String(), withSpread(walls(samples[0]), inMilliseconds), "", milliseconds(ours.CPU), mebibytes(ours.Peak)}
	if t.records > 1 {
		row[2] = fmt.Sprintf("%.0f", float64(t.records)/ours.Wall.Seconds())
	}
	for _, theirs := range samples[1:] {
		switch {
		case len(theirs) == 0:
			row = append(row, "")
		case medians(theirs).Wall == never:
			row = append(row, "fails")
		default:
			var ratios []float64
			for trial, u := range theirs {
				ratios = append(ratios, u.Wall.Seconds()/samples[0][trial].Wall.Seconds())
			}
			row = append(row, withSpread(ratios, times))
		}
	}
	return row, nil
}

// fill replaces the topic that consumers read. That also warms the broker up.
func (b *throughputBench) fill(ctx context.Context, spec topicSpec) (err error) {
	if b.filled != "" {
		if err := b.bed.DeleteTopics(ctx, b.filled); err != nil {
			return err
		}
	}
	if b.filled, err = b.newTopic(ctx, spec); err == nil {
		b.filledWith = spec
		_, err = b.run(ctx, b.contenders[0], task{action: produceLines, topicSpec: spec}, b.filled)
	}
	return err
}

func (b *throughputBench) trial(ctx context.Context, c contender, t task) (usage, error) {
	if !t.action.produces() {
		return b.run(ctx, c, t, b.filled)
	}
	topic, err := b.newTopic(ctx, t.topicSpec)
	if err != nil {
		return usage{}, err
	}
	u, err := b.run(ctx, c, t, topic)
	return u, cmp.Or(err, b.bed.DeleteTopics(ctx, topic))
}

func (b *throughputBench) newTopic(ctx context.Context, spec topicSpec) (string, error) {
	b.topics++
	topic := fmt.Sprint("throughput-", b.topics)
	return topic, b.createTopic(ctx, topic, spec.partitions)
}

func (b *throughputBench) createTopic(ctx context.Context, topic string, partitions int32) error {
	if _, err := b.bed.Admin.CreateTopic(ctx, partitions, 1, nil, topic); err != nil {
		return err
	}
	_, err := b.logged(ctx, topic, partitions) // returns once every partition is served
	return err
}

func (b *throughputBench) logged(ctx context.Context, topic string, partitions int32) (records int, err error) {
	probe, err := rig.NewProbe(b.bed.Cluster)
	if err != nil {
		return 0, err
	}
	defer probe.Close()
	for p := int32(0); p < partitions && err == nil; p++ {
		err = rig.Retry(ctx, "count "+topic, func(ctx context.Context) error {
			end, err := probe.End(ctx, b.bed.IDs()[0], topic, p)
			if err == nil {
				records += int(end)
			}
			return err
		})
	}
	return records, err
}

func (b *throughputBench) inputPath() string { return filepath.Join(b.dir, "input") }

// openInput returns a file that holds the task's records.
func (b *throughputBench) openInput(t task) (*os.File, error) {
	path, envelopes := b.inputPath(), t.action == produceEnvelopes
	if b.inputOf != t.workload || b.envelopes != envelopes {
		file, err := os.Create(path)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(t.generate(file, envelopes), file.Close()); err != nil {
			return nil, err
		}
		b.inputOf, b.envelopes = t.workload, envelopes
	}
	return os.Open(path)
}

// longestRun stops a tool that does not get through a thin line.
const longestRun = 2 * time.Minute

// run measures one command between files, and then counts what it moved.
func (b *throughputBench) run(ctx context.Context, c contender, t task, topic string) (u usage, err error) {
	cmd, want := c.command(ctx, t, b.bed.through(t.line), topic), t.printed()
	var file *os.File
	if t.action.produces() {
		file, err = b.openInput(t)
		cmd.Stdin = file
	} else if file, err = os.CreateTemp(b.dir, "output"); err == nil {
		cmd.Stdout = file
		defer os.Remove(file.Name())
	}
	if err != nil {
		return u, err
	}
	defer file.Close()
	bounded, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	if u, err = measure(bounded, cmd); err != nil {
		return u, err
	}
	var moved int
	if t.action.produces() {
		moved, err = b.logged(ctx, topic, t.partitions)
	} else {
		_, err = io.Copy((*lineCounter)(&moved), io.NewSectionReader(file, 0, 1<<62))
	}
	if err == nil && moved != want {
		err = fmt.Errorf("%s: %s moved %d records of %d", c.title, t, moved, want)
	}
	return u, err
}
