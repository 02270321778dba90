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
	"time"

	"ksteady/internal/sandbox"
	"ksteady/test/chaos/rig"
	"ksteady/test/kafka"
)

// throughputBench runs each tool in turn on the same data, against one broker.
type throughputBench struct {
	dir        string
	bed        testbed
	contenders []contender
	topics     int
}

func throughput(ctx context.Context, args []string) error {
	var o options
	flags := flag.NewFlagSet("throughput", flag.ExitOnError)
	megabytes := flags.Int("mb", 300, "how many megabytes each run moves")
	codec := flags.String("z", "none", "the codec of every producer")
	if err := o.parse(flags, args); err != nil {
		return err
	}
	dir, tools, err := prepare(ctx, o)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &throughputBench{dir: dir}
	if o.kafka {
		b.bed, err = startKafka(ctx, kafka.Options{Brokers: 1, JVMFlags: fullSpeed, Properties: map[string]string{"log.segment.delete.delay.ms": "0"}})
	} else {
		b.bed, err = startSandbox(sandbox.Options{Brokers: 1})
	}
	if err != nil {
		return err
	}
	defer b.bed.Close()
	b.contenders = contenders(ctx, b.bed, tools, *codec)

	results := table{{"Task", "Tool", "Wall", "Records/s", "CPU/record", "Peak memory", "Wall ratio", "CPU ratio"}}
	for _, w := range []workload{
		{name: "100 B", size: 100, records: *megabytes * 10_000},
		{name: "10 KB", size: 10_000, records: *megabytes * 100},
		{name: "one record", size: 100, records: 1},
	} {
		rows, err := b.compare(ctx, w, o.trials)
		if err != nil {
			return err
		}
		results = append(results, rows...)
	}
	fmt.Printf("Medians of %d trials (real Kafka: %t). A ratio is the tool's figure over ksteady's.\n\n%s", o.trials, o.kafka, results)
	return nil
}

// compare returns the rows of one workload.
func (b *throughputBench) compare(ctx context.Context, w workload, trials int) (rows table, err error) {
	if err := w.write(b.dir); err != nil {
		return nil, err
	}
	// All consumers read one topic. Filling it also warms the broker up.
	filled, err := b.newTopic(ctx)
	if err == nil {
		_, err = b.run(ctx, b.contenders[0], produceLines, w, filled)
	}
	if err != nil {
		return nil, err
	}
	tasks := []task{produceLines, produceEnvelopes, consumeValues, consumeEnvelopes}
	if w.records == 1 {
		tasks = []task{produceLines, consumeValues}
	}
	for _, t := range tasks {
		samples := make([][]usage, len(b.contenders))
		for range trials {
			for i, c := range b.contenders {
				if c.command(ctx, t, filled, w.records) == nil {
					continue
				}
				u, err := b.trial(ctx, c, t, w, filled)
				if err != nil {
					return nil, err
				}
				log.Printf("%s, %s: %s: %s, %s of CPU, %s", t, w.name, c.title, milliseconds(u.Wall), milliseconds(u.CPU), mebibytes(u.Peak))
				samples[i] = append(samples[i], u)
			}
		}
		for i, c := range b.contenders {
			if len(samples[i]) > 0 {
				rows = append(rows, throughputRow(string(t)+", "+w.name, c.title, w.records, medians(samples[i]), medians(samples[0])))
			}
		}
	}
	return rows, b.bed.DeleteTopics(ctx, filled)
}

func (b *throughputBench) trial(ctx context.Context, c contender, t task, w workload, filled string) (usage, error) {
	if !t.produces() {
		return b.run(ctx, c, t, w, filled)
	}
	topic, err := b.newTopic(ctx)
	if err != nil {
		return usage{}, err
	}
	u, err := b.run(ctx, c, t, w, topic)
	return u, cmp.Or(err, b.bed.DeleteTopics(ctx, topic))
}

func (b *throughputBench) newTopic(ctx context.Context) (string, error) {
	b.topics++
	topic := fmt.Sprint("throughput-", b.topics)
	if _, err := b.bed.Admin.CreateTopic(ctx, partitions, 1, nil, topic); err != nil {
		return "", err
	}
	_, err := b.logged(ctx, topic) // returns once every partition is served
	return topic, err
}

func (b *throughputBench) logged(ctx context.Context, topic string) (records int, err error) {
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

// run measures one command between files, and then counts what it moved.
func (b *throughputBench) run(ctx context.Context, c contender, t task, w workload, topic string) (usage, error) {
	cmd, path, mode := c.command(ctx, t, topic, w.records), filepath.Join(b.dir, "output"), os.O_RDWR|os.O_CREATE|os.O_TRUNC
	if t.produces() {
		path, mode = map[task]string{produceLines: w.lines, produceEnvelopes: w.envelopes}[t], os.O_RDONLY
	} else {
		defer os.Remove(path)
	}
	file, err := os.OpenFile(path, mode, 0o600)
	if err != nil {
		return usage{}, err
	}
	defer file.Close()
	if t.produces() {
		cmd.Stdin = file
	} else {
		cmd.Stdout = file
	}
	u, err := measure(ctx, cmd)
	if err != nil {
		return u, err
	}
	var moved int
	if t.produces() {
		moved, err = b.logged(ctx, topic)
	} else {
		_, err = io.Copy((*lineCounter)(&moved), io.NewSectionReader(file, 0, 1<<62))
	}
	if err == nil && moved != w.records {
		err = fmt.Errorf("%s: %s moved %d records of %d", c.title, t, moved, w.records)
	}
	return u, err
}

func medians(samples []usage) usage {
	var wall, cpu []time.Duration
	var peak []int64
	for _, u := range samples {
		wall, cpu, peak = append(wall, u.Wall), append(cpu, u.CPU), append(peak, u.Peak)
	}
	return usage{Wall: median(wall), CPU: median(cpu), Peak: median(peak)}
}

func throughputRow(name, title string, records int, u, ours usage) []string {
	rate, perRecord := "", milliseconds(u.CPU)
	if records > 1 {
		rate = fmt.Sprintf("%.0f k", float64(records)/u.Wall.Seconds()/1000)
		perRecord = fmt.Sprintf("%.2f µs", u.CPU.Seconds()*1e6/float64(records))
	}
	return []string{name, title, milliseconds(u.Wall), rate, perRecord, mebibytes(u.Peak),
		fmt.Sprintf("%.2f", u.Wall.Seconds()/ours.Wall.Seconds()), fmt.Sprintf("%.2f", u.CPU.Seconds()/ours.CPU.Seconds())}
}

func milliseconds(d time.Duration) string {
	return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%d MiB", bytes>>20) }
