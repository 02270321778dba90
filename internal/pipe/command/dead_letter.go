package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/shell"
)

// lookahead is how many records are tried before any is given up on, however few the
// command takes at a time. Those after a failure show whether the command works at all.
const lookahead = 1000

// DeadLetters is a Sink that finds the records which make the command fail, by running it
// on halves of a batch, and writes them to a topic.
type DeadLetters struct {
	Sink
	Cluster *client.Cluster
	// Producer names the topic.
	Producer produce.Options
	// Group, where set, is named in a header.
	Group string
	// MaxFailures is how many records in a row may fail before the command itself counts as broken.
	MaxFailures int
	// Trusted is true where failures count as the records' even before any success.
	// Otherwise they wait for one, if MayWait is set.
	Trusted, MayWait bool

	producer *produce.Producer
	stderr   shell.LastLine
	// records are those of the batch as they were read, and ends where each ends in it.
	records []record.Record
	ends    []int
	// failed are those of them that the command has failed on, and refused those that it could not be given.
	failed, refused []deadLetter
	// tried counts the records that the command has been given.
	tried int
	// inARow counts the failures since the last success, and worked says whether there has been one.
	inARow int
	worked bool
}

type deadLetter struct {
	record *record.Record
	why    error
}

// Open implements pipe.Sink.
func (d *DeadLetters) Open(f *pipe.Flow) (_ pipe.Terms, err error) {
	d.Stderr = io.MultiWriter(&d.stderr, d.Stderr)
	d.producer, err = produce.New(f.Stop, d.Cluster, d.Producer)
	if missing, ok := errors.AsType[*client.MissingTopicError](err); ok {
		err = missing.Hinted(fmt.Sprintf("'ksteady produce %s --create < /dev/null' creates it", d.Producer.Topic))
	}
	if err != nil {
		return pipe.Terms{}, err
	}
	return d.Sink.Open(f)
}

// KeepUnprintable is a pipe.Stage that lets the entries which could not be printed go on to DeadLetters.
func KeepUnprintable(_ context.Context, b *record.Batch) error {
	for i := range b.Entries {
		if e := &b.Entries[i]; e.Outcome == record.Skipped && e.Bad {
			e.Outcome = record.Failed
		}
	}
	return nil
}

// Room implements pipe.Sink.
func (d *DeadLetters) Room() int {
	return max(d.in.room(max(lookahead, d.MaxRecords))-len(d.refused), 0)
}

// Write implements pipe.Sink.
func (d *DeadLetters) Write(b *record.Batch) error {
	for i := range b.Entries {
		e := &b.Entries[i]
		asRead := e.Clone()
		if asRead.Undecode(); e.Outcome == record.Failed {
			d.refused = append(d.refused, deadLetter{new(asRead), e.Err})
			continue
		}
		d.in.add(e, d.Format)
		d.records, d.ends = append(d.records, asRead), append(d.ends, len(d.in.text))
	}
	return nil
}

// Commit returns nil once each record has been either handled or acknowledged as a dead letter.
func (d *DeadLetters) Commit(pipe.Position) error {
	if len(d.records)+len(d.refused) == 0 {
		return nil
	}
	for size := cmp.Or(d.MaxRecords, len(d.records)); d.tried < len(d.records); {
		from := d.tried
		d.tried = min(from+size, len(d.records))
		if err := d.try(from, d.tried); err != nil {
			return err
		}
	}
	switch {
	case d.worked || d.Trusted || len(d.records) == 0:
	case d.MayWait:
		return consume.ErrKept
	default:
		return d.broken()
	}
	defer d.in.reset()
	defer func() { d.records, d.ends, d.failed, d.refused, d.tried = nil, nil, nil, nil, 0 }()
	if d.failed = append(d.failed, d.refused...); len(d.failed) == 0 {
		return nil
	}
	slices.SortStableFunc(d.failed, func(a, b deadLetter) int { return cmp.Compare(a.record.Offset, b.record.Offset) })
	return d.write()
}

// Close fails where the input has ended with every record a failure.
func (d *DeadLetters) Close(cause error) error {
	if d.producer.Close(); cause == nil && len(d.failed) > 0 {
		return d.broken()
	}
	return cause
}

func (d *DeadLetters) try(from, to int) error {
	start := 0
	if from > 0 {
		start = d.ends[from-1]
	}
	err := d.run(d.flow.Signals, d.in.text[start:d.ends[to-1]])
	said := d.stderr.Take()
	switch {
	case err == nil:
		d.inARow, d.worked = 0, true
		var handled pipe.Outcomes
		for i := from; i < to; i++ {
			handled.Count(&d.records[i])
		}
		d.flow.Account.Enter(handled)
		return nil
	case d.flow.Stop.Err() != nil || !blamesInput(err):
		return d.failure(d.flow.Signals, fmt.Errorf("%s failed: %w", d.Name, err))
	case to-from > 1:
		if err := d.try(from, (from+to)/2); err != nil {
			return err
		}
		return d.try((from+to)/2, to)
	case said != "":
		err = fmt.Errorf("%w: %s", err, said)
	}
	d.failed = append(d.failed, deadLetter{&d.records[from], err})
	if d.inARow++; d.inARow > d.MaxFailures {
		return d.broken()
	}
	return nil
}

// blamesInput is false where the shell could not run the command, or its output was closed.
func blamesInput(err error) bool {
	const notExecutable, notFound, signalled = 126, 127, 128
	exit, exited := errors.AsType[*exec.ExitError](err)
	if !exited {
		return false
	}
	status, _ := exit.Sys().(syscall.WaitStatus)
	return !slices.Contains([]int{notExecutable, notFound, signalled + int(syscall.SIGPIPE)}, exit.ExitCode()) && status.Signal() != syscall.SIGPIPE
}

func (d *DeadLetters) broken() error {
	last := d.failed[len(d.failed)-1]
	which := fmt.Sprintf("%d records in a row", d.inARow)
	if !d.worked {
		which = "every record that it was given"
	}
	err := fmt.Errorf("%s failed on %s, so it is taken to be broken; the last was %s: %w", d.Name, which, last.record.Place(), last.why)
	return hint.With(err, "that batch was not committed, and nothing of it went to %s; where the records are really bad, allow for them with {max-failures} %d", d.Producer.Topic, d.inARow)
}

func (d *DeadLetters) write() error {
	var entries []record.Entry
	for _, letter := range d.failed {
		r := letter.record
		headers := slices.Clone(r.Headers)
		for _, h := range [][2]string{
			{"topic", r.Topic}, {"partition", strconv.Itoa(int(r.Partition))}, {"offset", strconv.FormatInt(r.Offset, 10)},
			{"timestamp", strconv.FormatInt(r.Timestamp.UnixMilli(), 10)}, {"group", d.Group}, {"error", letter.why.Error()},
		} {
			if h[1] != "" {
				headers = append(headers, record.Header{Key: "ksteady.dead-letter." + h[0], Value: []byte(h[1])})
			}
		}
		// It gets the present time: with its old timestamp, retention could delete it at once.
		entries = append(entries, record.Entry{Record: record.Record{Topic: d.Producer.Topic, Partition: record.AnyPartition, Key: r.Key, Value: r.Value, Headers: headers}})
	}
	run, err := d.producer.Start(d.flow.Signals, func(record.Batch) error { return nil })
	if err == nil {
		run.Write(record.Batch{Entries: entries})
		err = run.Finish(nil)
	}
	var refusal error
	for i, letter := range d.failed {
		if entries[i].Outcome == record.Delivered {
			d.flow.Account.Enter(pipe.Outcomes{DeadLetters: 1})
			d.flow.Account.Tell(pipe.DeadLetter, fmt.Errorf("%s went to %s: %w", letter.record.Place(), d.Producer.Topic, letter.why))
		} else if refusal == nil {
			why := cmp.Or(entries[i].Err, err)
			refusal = hint.With(fmt.Errorf("cannot write %s to %s: %v", letter.record.Place(), d.Producer.Topic, why), "%s", d.Fate) //nolint:errorlint // produce's hints do not apply
		}
	}
	return refusal
}
