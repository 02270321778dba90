package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"ksteady/test/proxy"
)

// trips counts the round trips of the commands that every user runs.
func trips(ctx context.Context, args []string) error {
	var o options
	if err := o.parse(flag.NewFlagSet("trips", flag.ExitOnError), args); err != nil {
		return err
	}
	dir, tools, err := prepare(ctx, options{})
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	bed, err := o.start(ctx, 3)
	if err != nil {
		return err
	}
	defer bed.Close()
	if _, err := bed.CreateTopic(ctx, "t", partitions); err != nil {
		return err
	}
	results := table{{"Command", "Round trips"}}
	for _, line := range []string{"produce t -p 1", "consume t -e", "watch-metadata --once"} {
		count, err := bed.roundTrips(o.trials, func(brokers []string) (usage, error) {
			cmd := exec.CommandContext(ctx, tools[0].path, append(strings.Fields(line), "-b", brokers[0])...)
			cmd.Env, cmd.Stdin = tools[0].env, strings.NewReader("record\n")
			return measure(ctx, cmd)
		})
		if err != nil {
			return err
		}
		results = append(results, []string{line, count})
	}
	fmt.Print(results)
	return nil
}

// roundTrips counts those from start to exit, as how much longer a run takes on
// a longer line. TCP's handshake counts as one.
func (bed testbed) roundTrips(trials int, run func(brokers []string) (usage, error)) (string, error) {
	return roundTripsOn(trials, func(line proxy.Line) (usage, error) { return run(bed.through(line)) })
}

func roundTripsOn(trials int, run func(proxy.Line) (usage, error)) (string, error) {
	const short, long = 100 * time.Millisecond, 300 * time.Millisecond
	took := make(map[time.Duration][]time.Duration)
	for range trials {
		for _, roundTrip := range []time.Duration{short, long} {
			u, err := run(proxy.Line{RoundTrip: roundTrip})
			if err != nil {
				return "", err
			}
			took[roundTrip] = append(took[roundTrip], u.Wall)
		}
	}
	return fmt.Sprintf("%.1f", float64(median(took[long])-median(took[short]))/float64(long-short)), nil
}
