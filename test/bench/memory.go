package main

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/sandbox"
)

// holdUp is how long a reader stalls, or the brokers stay down.
const holdUp = 10 * time.Second

// memory shows whether ksteady's peak memory depends on what it is put through.
// It runs each case once, on three simulated brokers, with 140-byte records.
func memory(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("memory", flag.ExitOnError)
	records := flags.Int("records", 2_000_000, "the size of the smaller input")
	if err := flags.Parse(args); err != nil {
		return err
	}
	dir, tools, err := prepare(ctx, options{})
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	results := table{{"Case", "produce", "consume"}}
	for _, c := range []memoryCase{
		{name: fmt.Sprint(*records, " records"), records: *records},
		{name: "ten times as many", records: 10 * *records},
		{name: "a reader that stalls (of receipts, for produce)", records: *records, stall: true},
		{name: "the brokers go down", records: *records, outage: true},
	} {
		row, err := c.run(ctx, tools[0])
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		results = append(results, row)
	}
	for _, records := range []int{8000, 1} {
		peak, err := readBloated(ctx, dir, tools[0], records)
		if err != nil {
			return err
		}
		results = append(results, []string{fmt.Sprintf("zstd batches that open to 80 MB, with %d records in each", records), "", mebibytes(peak)})
	}
	fmt.Print(results)
	return nil
}

// readBloated returns the peak of a read, into a file, of batches that are small only while they are compressed.
func readBloated(ctx context.Context, dir string, ksteady tool, perBatch int) (int64, error) {
	const batches, opened = 12, 80_000_000
	bed, err := startSandbox(sandbox.Options{})
	if err != nil {
		return 0, err
	}
	defer bed.Close()
	if _, err := bed.Admin.CreateTopic(ctx, partitions, 3, nil, "t"); err != nil {
		return 0, err
	}
	writer, err := kgo.NewClient(kgo.SeedBrokers(bed.Addrs()...), kgo.ManualFlushing(), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(opened*9/8), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	if err != nil {
		return 0, err
	}
	defer writer.Close()
	value := bytes.Repeat([]byte("v"), opened/perBatch)
	for i := range int32(batches) {
		sent := kgo.AbortingFirstErrPromise(writer)
		for range perBatch {
			writer.Produce(ctx, &kgo.Record{Topic: "t", Partition: i % partitions, Value: value}, sent.Promise())
		}
		if err := cmp.Or(writer.Flush(ctx), sent.Err()); err != nil {
			return 0, err
		}
	}
	out, err := os.CreateTemp(dir, "output")
	if err != nil {
		return 0, err
	}
	defer out.Close()
	cmd := ksteady.command(ctx, consume, bed.Addrs(), "t", "-e")
	cmd.Stdout = out
	u, err := measure(ctx, cmd)
	if size, _ := out.Seek(0, io.SeekEnd); err == nil && size != int64(batches*(opened+perBatch)) {
		err = fmt.Errorf("consume printed %d bytes", size)
	}
	return u.Peak, err
}

type memoryCase struct {
	name          string
	records       int
	stall, outage bool
}

func (c memoryCase) run(ctx context.Context, ksteady tool) ([]string, error) {
	bed, err := startSandbox(sandbox.Options{})
	if err != nil {
		return nil, err
	}
	defer bed.Close()
	if _, err := bed.Admin.CreateTopic(ctx, partitions, 3, nil, "t"); err != nil {
		return nil, err
	}
	input, feed := io.Pipe()
	defer input.Close()
	go func() { feed.CloseWithError(workload{size: 140, records: c.records}.generate(feed, false)) }()

	row := []string{c.name}
	for _, r := range roles {
		cmd, key := ksteady.command(ctx, r, bed.Addrs(), "t", "-n", strconv.Itoa(c.records)), kmsg.Fetch
		if r == produce {
			cmd, key = ksteady.command(ctx, r, bed.Addrs(), "t", "--receipts"), kmsg.Produce
			cmd.Stdin = input
		}
		out := &slowReader{stall: c.stall}
		cmd.Stdout = out
		if c.outage {
			defer bed.sandbox.Observe(outageAt(bed, key))()
		}
		u, err := measure(ctx, cmd)
		if err == nil && int(out.lines) != c.records {
			err = fmt.Errorf("%s printed %d lines", r, out.lines)
		}
		if err != nil {
			return nil, err
		}
		row = append(row, mebibytes(u.Peak))
	}
	return row, nil
}

// outageAt takes all brokers down for a while at the first request of a kind.
// Should a switch fail, the tool does too.
func outageAt(bed testbed, key kmsg.Key) func(int32, kmsg.Request) {
	var once sync.Once
	return func(_ int32, req kmsg.Request) {
		if req.Key() != int16(key) {
			return
		}
		once.Do(func() {
			for _, id := range bed.IDs() {
				_ = bed.Kill(id)
				time.AfterFunc(holdUp, func() { _ = bed.Restart(id) })
			}
		})
	}
}

type slowReader struct {
	stall bool
	lines lineCounter
}

func (r *slowReader) Write(p []byte) (int, error) {
	if r.stall {
		r.stall = false
		time.Sleep(holdUp)
	}
	return r.lines.Write(p)
}
