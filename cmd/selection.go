package cmd

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ksteady/internal/client/consume"
	"ksteady/internal/filter"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/timeparse"
)

// selection is the flags that say which records of a topic to read.
type selection struct {
	consumer consume.Options
	filter   filter.Filter
	toEnd    bool
	// acceptsGone is true where --on-out-of-range was typed, and is not fail.
	acceptsGone bool
}

// register adds the flags. moves ends the help of a start, and resumable names any
// flag with which the command keeps a position.
func (s *selection) register(cmd *cobra.Command, moves, resumable string) {
	f, c := cmd.Flags(), &s.consumer
	c.OutOfRange = consume.ResetEarliest
	f.VarP(&parsedValue{kind: "OFFSET", parse: func(text string) error { return parseOffset(text, &c.Start, &c.End) }},
		"offset", "o", "where to read in each partition: start, end, N, -N (the last N offsets, which can be fewer records), A:B (B excluded), s@MS, e@MS"+moves)
	f.Var(parsed(&c.Start, "TIME", parseTimePosition), "since", "start at a time: 15m, 2d, 03:00, yesterday, a date, RFC 3339, or epoch seconds or milliseconds"+moves)
	f.Var(parsed(&c.End, "TIME", parseTimePosition), "until", "take only records from before a time, and stop; +10s is ten seconds from now")
	f.BoolVarP(&s.toEnd, "exit", "e", false, "stop at the end as it stands now")
	f.VarP(partitionList(&c.Partitions), "partition", "p", "read only these partitions, such as 0,2")
	f.VarP(parsed(&c.Limit, "N", parseLimit), "count", "n", "stop after N records")
	registerValueFilters(cmd, &s.filter)
	f.Var(repeated(&s.filter.Keys, "KEY", parseLiteral), "key", "take only records with this key; if repeated, with any of them")
	f.Var(repeated(&s.filter.Headers, "NAME=VALUE", filter.ParseHeader), "header", "take only records with this header; NAME alone takes any value, and NAME~REGEX a part of it; may be repeated")
	choice(cmd, f, &c.OutOfRange, "on-out-of-range", "", "where to go on when an offset is no longer in the log; typed, it accepts the gap"+when(resumable != "", " (with "+resumable+" the default is to fail)"), consume.ResetEarliest, consume.ResetLatest, consume.ResetFail)
	f.Var(parsed(&c.MaxBatch, "SIZE", parseSize), "max-batch-size", "refuse a batch that is larger than this once decompressed (default 256MiB)")
	f.StringVar(&c.Rack, "rack", "", "read from the replica in rack `NAME`, where the cluster offers that")
	completeFlag(cmd, "offset", cobra.FixedCompletions([]string{"start", "end"}, cobra.ShellCompDirectiveNoFileComp))
}

// registerValueFilters adds the filters that look at a record's value.
func registerValueFilters(cmd *cobra.Command, f *filter.Filter) {
	cmd.Flags().Var(repeated(&f.Patterns, "REGEX", filter.CompilePattern), "grep", "take only records whose value matches; if repeated, all must match")
	cmd.Flags().Var(repeated(&f.Texts, "TEXT", filter.ParseText), "find", "take only records with this plain text in the key, the value or a header; if repeated, with all")
	cmd.Flags().Var(repeated(&f.Fields, "PATH=VALUE", filter.ParseCondition), "where", "take only records whose JSON value has this field, as in customer.id=42; also != < <= > >= and ~ for a regular expression; if repeated, all must hold")
}

// check completes the options. A read that keeps a position skips nothing unless it is told to.
func (s *selection) check(cmd *cobra.Command, moving *movingFlags, resumable bool) error {
	c := &s.consumer
	timed := c.Start.Kind == consume.AtTime && c.End.Kind == consume.AtTime
	if timed && c.End.Time.Before(c.Start.Time) && timeparse.IsClock(cmd.Flag("until").Value.String()) {
		c.End.Time = c.End.Time.AddDate(0, 0, 1) // that time of day is still to come
	}
	if timed && c.End.Time.Before(c.Start.Time) {
		return hint.With(errors.New("the range ends before it starts"), "a duration counts back from now, as in --since 2h --until 1h")
	}
	if (resumable || c.Group.Name != "") && c.Start.Kind == consume.AtTime && c.Start.Time.After(time.Now()) {
		return hint.With(errors.New("--since lies in the future, and a read that keeps its place would take the records before it too"), "wait until then, or start with -o end")
	}
	if s.toEnd && c.End.Kind == consume.Unset {
		c.End.Kind = consume.AtEnd
	}
	c.WaiveLate, s.acceptsGone = moving.waives(waiveLate), cmd.Flags().Changed("on-out-of-range") && c.OutOfRange != consume.ResetFail
	if resumable {
		inherit(cmd, "on-out-of-range", &c.OutOfRange, consume.ResetFail)
	}
	return nil
}

// partitionList is a flag that may be repeated.
func partitionList(target *[]int32) pflag.Value {
	return parsed(target, "LIST", func(text string) ([]int32, error) { return parsePartitions(*target, text) })
}

func parsePartitions(list []int32, text string) ([]int32, error) {
	for item := range strings.SplitSeq(text, ",") {
		n, err := parsePartition(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		list = append(list, *n)
	}
	slices.Sort(list)
	return slices.Compact(list), nil
}

func (s *selection) filterStages() []pipe.Stage {
	if s.filter.Empty() {
		return nil
	}
	return []pipe.Stage{stage.Filter(&s.filter)}
}

// until returns the time before which records are taken, or zero.
func (s *selection) until() time.Time {
	if s.consumer.End.Kind != consume.AtTime {
		return time.Time{}
	}
	return s.consumer.End.Time
}
