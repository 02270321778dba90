package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"ksteady/test/proxy"
)

// archiveBench measures backup and restore between one broker and a folder.
type archiveBench struct {
	*throughputBench
	options
	tools   []tool
	records int
	runs    int
}

func archive(ctx context.Context, args []string) error {
	b := &archiveBench{throughputBench: new(throughputBench)}
	flags := flag.NewFlagSet("archive", flag.ExitOnError)
	flags.IntVar(&b.records, "records", 6_000_000, "how many small records each run moves")
	wide := flags.Int("partitions", 2000, "how many partitions a wide cluster has; it is also tried with a tenth of them")
	only := flags.String("only", "", "make only the tables that match `REGEX`, of speed, records, idle and partitions")
	if err := b.parse(flags, args); err != nil {
		return err
	}
	chosen, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if b.dir, b.tools, err = prepare(ctx, b.options); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.bed, err = b.start(ctx, 1); err != nil {
		return err
	}
	defer b.bed.Close()
	b.contenders = contenders(b.tools)
	for _, part := range []struct {
		name string
		make func(context.Context, int) (table, error)
	}{{"speed", b.speed}, {"records", b.moreRecords}, {"idle", b.idle}, {"partitions", b.morePartitions}} {
		if !chosen.MatchString(part.name) {
			continue
		}
		results, err := part.make(ctx, *wide)
		if err != nil {
			return err
		}
		fmt.Printf("%s\n", results)
	}
	return nil
}

func (b *archiveBench) newName() string {
	b.runs++
	return fmt.Sprint("archive", b.runs)
}

// ksteady measures a command. Unless records is negative, its account must have written so many.
func (b *archiveBench) ksteady(ctx context.Context, brokers []string, records int, args ...string) (usage, error) {
	summary := filepath.Join(b.dir, "summary")
	cmd := exec.CommandContext(ctx, "sh", "-c", `exec "$@" 2>"$0"`, summary, b.tools[0].path)
	cmd.Args = append(append(cmd.Args, args...), "--summary", "--events", "json", "-b", strings.Join(brokers, ","))
	cmd.Env = b.tools[0].env
	u, err := measure(ctx, cmd)
	said, _ := os.ReadFile(summary) // without it the check fails
	if err == nil && records >= 0 && !strings.Contains(string(said), fmt.Sprintf(`"written":%d,`, records)) {
		err = fmt.Errorf("%s did not write %d records", args[0], records)
	}
	if err != nil {
		return u, fmt.Errorf("%w\n%.2000s", err, said)
	}
	return u, nil
}

// turns returns the medians of some ways, which take turns so that a slow spell hits them alike.
func (b *archiveBench) turns(title string, ways ...func() (usage, error)) (results []usage, err error) {
	samples := make([][]usage, len(ways))
	for range b.trials {
		for i, do := range ways {
			u, err := do()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", title, err)
			}
			log.Printf("%s, way %d: %s, %s of CPU, %s", title, i+1, milliseconds(u.Wall), milliseconds(u.CPU), mebibytes(u.Peak))
			samples[i] = append(samples[i], u)
		}
	}
	for _, s := range samples {
		results = append(results, medians(s))
	}
	return results, nil
}

// ways returns a backup of some topics into a new archive, and a restore of that under new names.
func (b *archiveBench) ways(ctx context.Context, line proxy.Line, pattern string, records int) (backup, restore func() (usage, error)) {
	dir := filepath.Join(b.dir, "archive")
	backup = func() (usage, error) {
		if err := os.RemoveAll(dir); err != nil {
			return usage{}, err
		}
		return b.ksteady(ctx, b.bed.through(line), records, "backup", dir, "-r", pattern)
	}
	return backup, func() (usage, error) {
		prefix := b.newName() + "."
		u, err := b.ksteady(ctx, b.bed.through(line), records, "restore", dir, "-r", ".*", "--as", prefix+"$0")
		return u, cmp.Or(err, b.deleteTopics(ctx, prefix))
	}
}

func (b *archiveBench) deleteTopics(ctx context.Context, prefix string) error {
	listed, err := b.bed.Admin.ListTopics(ctx)
	var names []string
	for _, name := range listed.Names() {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	return cmp.Or(err, b.bed.DeleteTopics(ctx, names...))
}

func timeAndMemory(u usage) string { return milliseconds(u.Wall) + ", " + mebibytes(u.Peak) }

func (b *archiveBench) speed(ctx context.Context, _ int) (table, error) {
	results := table{{"Task", "ksteady", "Beside", "Its time", "Over ksteady's"}}
	for _, codec := range []string{"none", "zstd"} {
		spec := topicSpec{workload: workload{140, b.records}, partitions: partitions, codec: codec}
		if err := b.fill(ctx, spec); err != nil {
			return nil, err
		}
		for _, line := range []proxy.Line{{}, distant} {
			backup, restore := b.ways(ctx, line, b.filled, b.records)
			ways := []func() (usage, error){backup, restore, func() (usage, error) {
				return b.trial(ctx, b.contenders[0], task{action: produceLines, topicSpec: spec, line: line})
			}}
			if b.kcat != "" {
				ways = append(ways, func() (usage, error) { return b.dump(ctx, spec, line) })
			}
			u, err := b.turns(jobTask{codec, line}.String(), ways...)
			if err != nil {
				return nil, err
			}
			row := func(command string, ours usage, peer string, theirs usage) {
				name := jobTask{command + ", codec " + codec, line}.String()
				results = append(results, []string{name, timeAndMemory(ours), peer, milliseconds(theirs.Wall), times(theirs.Wall.Seconds() / ours.Wall.Seconds())})
			}
			if b.kcat != "" {
				row("backup", u[0], "kcat -J into zstd -1", u[3])
			}
			row("restore", u[1], "produce", u[2])
		}
	}
	return results, nil
}

// dump saves the filled topic with kcat at its best settings.
func (b *archiveBench) dump(ctx context.Context, spec topicSpec, line proxy.Line) (usage, error) {
	path := filepath.Join(b.dir, "dump.zst")
	defer os.Remove(path)
	reader := kcatContender(b.tools[1]).command(ctx, task{action: consumeEnvelopes, topicSpec: spec}, b.bed.through(line), b.filled)
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-o", "pipefail", "-c", `"$@" | zstd -1 >"$0"`, path}, reader.Args...)...)
	cmd.Env = reader.Env
	return measure(ctx, cmd)
}

func (b *archiveBench) moreRecords(ctx context.Context, _ int) (table, error) {
	results := table{{"Records", "backup", "restore"}}
	for _, records := range []int{b.records / 5, 2 * b.records} {
		if err := b.fill(ctx, topicSpec{workload: workload{140, records}, partitions: partitions, codec: "none"}); err != nil {
			return nil, err
		}
		backup, restore := b.ways(ctx, proxy.Line{}, b.filled, records)
		u, err := b.turns(fmt.Sprint(records, " records"), backup, restore)
		if err != nil {
			return nil, err
		}
		results = append(results, []string{fmt.Sprint(records), timeAndMemory(u[0]), timeAndMemory(u[1])})
	}
	return results, nil
}

const recordsPerPartition = 100

// widen makes topics that have so many partitions in all, and returns the prefix of their names.
func (b *archiveBench) widen(ctx context.Context, topics, partitions int) (prefix string, err error) {
	prefix, input := b.newName()+".", filepath.Join(b.dir, "wide")
	var lines strings.Builder
	if err := (workload{140, partitions / topics * recordsPerPartition}).generate(&lines, false); err != nil {
		return "", err
	}
	err = os.WriteFile(input, []byte(lines.String()), 0o600)
	for i := 0; i < topics && err == nil; i++ {
		_, err = b.ksteady(ctx, b.bed.Addrs(), -1, "produce", fmt.Sprint(prefix, i), input, "-K:", "--create", "--partitions", fmt.Sprint(partitions/topics), "--replicas", "1")
	}
	return prefix, err
}

func (b *archiveBench) idle(ctx context.Context, partitions int) (table, error) {
	results := table{{fmt.Sprintf("Topics, of %d partitions in all", partitions), "Round trips of a backup with nothing new"}}
	for _, topics := range []int{2, partitions / 10} {
		prefix, err := b.widen(ctx, topics, partitions)
		if err != nil {
			return nil, err
		}
		args := []string{"backup", filepath.Join(b.dir, prefix+"idle"), "-r", regexp.QuoteMeta(prefix) + ".*"}
		if _, err := b.ksteady(ctx, b.bed.Addrs(), partitions*recordsPerPartition, args...); err != nil {
			return nil, err
		}
		count, err := b.bed.roundTrips(b.trials, func(brokers []string) (usage, error) { return b.ksteady(ctx, brokers, 0, args...) })
		if err = cmp.Or(err, b.deleteTopics(ctx, prefix)); err != nil {
			return nil, err
		}
		results = append(results, []string{fmt.Sprint(topics), count})
	}
	return results, nil
}

func (b *archiveBench) morePartitions(ctx context.Context, most int) (table, error) {
	results := table{{fmt.Sprintf("Partitions, of %d records each", recordsPerPartition), "backup", "restore"}}
	for _, partitions := range []int{most / 10, most} {
		prefix, err := b.widen(ctx, max(partitions/100, 1), partitions)
		if err != nil {
			return nil, err
		}
		backup, restore := b.ways(ctx, proxy.Line{}, regexp.QuoteMeta(prefix)+".*", partitions*recordsPerPartition)
		u, err := b.turns(fmt.Sprint(partitions, " partitions"), backup, restore)
		if err = cmp.Or(err, b.deleteTopics(ctx, prefix)); err != nil {
			return nil, err
		}
		results = append(results, []string{fmt.Sprint(partitions), timeAndMemory(u[0]), timeAndMemory(u[1])})
	}
	return results, nil
}
