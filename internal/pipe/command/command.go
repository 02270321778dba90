// Package command has the sinks that give records to a shell command.
package command

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/shell"
	"ksteady/internal/topology"
)

const (
	// commandBytes makes a batch for a command, which costs more to start than a write does.
	commandBytes = 1 << 20
	// maxSpans is how many partitions a message names.
	maxSpans = 8
)

// Command is a shell command that takes a batch on its standard input.
type Command struct {
	shell.Command
	// Fate is the hint that says what becomes of a batch that failed.
	Fate string
	// MaxRecords, unless zero, bounds a batch.
	MaxRecords int
}

// input is the records that a command is to be given.
type input struct {
	pipe.Outcomes
	text  []byte
	spans spans
}

func (in *input) add(e *record.Entry, as format.Format) {
	if in.spans == nil {
		in.spans = make(spans)
	}
	in.text = as(in.text, &e.Record)
	in.Count(&e.Record)
	in.spans.add(&e.Record)
}

// room returns how many records may be added, where most make a batch.
func (in *input) room(most int) int {
	if len(in.text) >= commandBytes {
		return 0
	}
	return cmp.Or(most, math.MaxInt) - int(in.Written)
}

func (in *input) reset() { *in = input{text: in.text[:0]} }

// handle runs the command on all of in. An interrupted command has not handled it.
func (c Command) handle(signals client.Signals, in *input) error {
	if err := c.run(signals, in.text); err != nil {
		return c.failure(signals, fmt.Errorf("%s failed: %w; its batch was %s", c.Name, err, in.spans))
	}
	return nil
}

// failure returns why the run is stopping, or else err. A closed stdout reaches the
// command too, and perhaps first.
func (c Command) failure(signals client.Signals, err error) error {
	select {
	case <-signals.Stop.Done():
		return context.Cause(signals.Stop)
	case <-time.After(500 * time.Millisecond):
		return hint.With(err, "%s", c.Fate)
	}
}

func (c Command) run(signals client.Signals, batch []byte) error {
	c.Stdin = bytes.NewReader(batch)
	return c.Run(signals)
}

// spans has the first and last offset of each partition in a batch.
type spans map[topology.TopicPartition]*[2]int64

func (s spans) add(r *record.Record) {
	tp := topology.TopicPartition{Topic: r.Topic, Partition: r.Partition}
	if s[tp] == nil {
		s[tp] = &[2]int64{r.Offset}
	}
	s[tp][1] = r.Offset
}

func (s spans) String() string {
	var parts []string
	for _, tp := range slices.SortedFunc(maps.Keys(s), topology.TopicPartition.Compare) {
		switch first, last := s[tp][0], s[tp][1]; {
		case len(parts) == maxSpans:
			return fmt.Sprintf("%s, and more from %d other partitions", strings.Join(parts, ", "), len(s)-maxSpans)
		case first == last:
			parts = append(parts, fmt.Sprintf("%s offset %d", tp, first))
		default:
			parts = append(parts, fmt.Sprintf("%s offsets %d to %d", tp, first, last))
		}
	}
	return strings.Join(parts, ", ")
}
