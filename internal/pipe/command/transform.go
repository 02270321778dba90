package command

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/shell"
)

// Transform is a pipe.Sink that gives a command the records as envelopes, and passes those
// that it prints on to another sink. It stands before that sink, and is no stage, because
// a command needs far larger batches than a source lends.
type Transform struct {
	Command
	pipe.Sink
	// Then are the stages for what the command prints. They drop nothing.
	Then []pipe.Stage
	// MayDrop counts a record for which it prints nothing as filtered. Otherwise that fails the batch.
	MayDrop bool
	// IgnoreUnknown is that of format.ReadOptions.
	IgnoreUnknown bool

	flow   *pipe.Flow
	origin record.Origin
	as     format.Format
	in     input
	given  []place
	// failed has the entries that go round the command, on their way to the failed file.
	failed record.Builder
	// printed has what the command made of earlier topics since the last commit.
	printed []record.Batch
}

// Open implements pipe.Sink.
func (t *Transform) Open(f *pipe.Flow) (pipe.Terms, error) {
	t.as = format.Envelope(false)
	t.flow, t.in, t.given, t.failed, t.printed = f, input{}, nil, record.Builder{}, nil
	return t.Sink.Open(f)
}

// Room implements pipe.Sink.
func (t *Transform) Room() int { return min(t.in.room(t.Sink.Room()), t.failed.Room()) }

// Write implements pipe.Sink.
func (t *Transform) Write(b *record.Batch) error {
	if b.Origin != t.origin { // an envelope is traced by its offset, so each topic has a batch of its own
		if err := t.runCommand(); err != nil {
			return err
		}
	}
	t.origin = b.Origin
	for i := range b.Entries {
		if e := &b.Entries[i]; e.Outcome != 0 {
			t.failed.Add(b.Origin, e)
		} else {
			t.in.add(e, t.as)
			t.given = append(t.given, place{e.From, e.Line, markOf(e)})
		}
	}
	return nil
}

// Commit implements pipe.Sink. It passes on all of a batch, or nothing.
func (t *Transform) Commit(moved pipe.Position) error {
	err := t.runCommand()
	batches := slices.Concat(t.printed, t.failed.Take())
	t.printed = nil
	for i := 0; i < len(batches) && err == nil; i++ {
		err = pipe.Apply(t.flow.Stop, t.Then, &batches[i])
	}
	for i := 0; i < len(batches) && err == nil; i++ {
		err = t.Sink.Write(&batches[i])
	}
	if err != nil {
		return err
	}
	return t.Sink.Commit(moved)
}

func (t *Transform) runCommand() error {
	defer t.in.reset()
	batches, err := t.transform()
	t.printed, t.given = append(t.printed, batches...), t.given[:0]
	return err
}

const droppedHint = "%s; an envelope is known by its offset, so keep that field; {waive} dropped accepts that the command leaves records out"

func (t *Transform) transform() ([]record.Batch, error) {
	if len(t.given) == 0 {
		return nil, nil
	}
	var printed bytes.Buffer
	var complaint shell.LastLine
	command := t.Command
	command.Stdout, command.Stderr = &printed, io.MultiWriter(&complaint, t.Stderr)
	if err := command.handle(t.flow.Signals, &t.in); err != nil {
		return nil, err
	}
	// A shell gives only the exit code of a pipeline's last command.
	said := complaint.Take()
	if said != "" && printed.Len() == 0 {
		return nil, hint.With(fmt.Errorf("%s printed no envelope, and said: %s", t.Name, said), "%s; a command that means to drop a whole batch must keep stderr quiet, and needs {waive} dropped", t.Fate)
	}
	batches, entries, err := t.parse(&printed)
	if err != nil {
		fix := "it must print JSON objects like those that it is given"
		if errors.Is(err, format.ErrUnknownField) {
			fix = hint.Of(err)
		}
		return nil, hint.With(fmt.Errorf("%s printed something other than envelopes: %w", t.Name, err), "%s; %s", fix, t.Fate)
	}
	// A record that it has split could make up the count for one that it has failed on.
	if said != "" && !t.MayDrop && slices.ContainsFunc(entries, func(e *record.Entry) bool { return e.Offset < 0 }) {
		return nil, hint.With(fmt.Errorf("%s may have passed over a record: it printed envelopes without offsets, and said: %s", t.Name, said),
			droppedHint, t.Fate)
	}
	dropped := trace(t.given, entries)
	if len(dropped) > 0 && !t.MayDrop {
		first := t.origin.Place(&record.Entry{From: dropped[0].partition, Line: dropped[0].offset})
		return nil, hint.With(fmt.Errorf("%s printed nothing for %d of %d records, such as %s", t.Name, len(dropped), len(t.given), first),
			droppedHint, t.Fate)
	}
	t.flow.Account.Update(func(total *pipe.Totals) {
		total.Filtered += int64(len(dropped))
		total.Dropped += int64(len(dropped))
		total.Added += int64(len(entries) + len(dropped) - len(t.given))
	})
	return batches, nil
}

func (t *Transform) parse(printed io.Reader) (batches []record.Batch, entries []*record.Entry, err error) {
	for envelopes := format.NewReader(printed, "", format.ReadOptions{Framing: format.Envelopes, IgnoreUnknown: t.IgnoreUnknown}); ; {
		batch, err := envelopes.Next(record.MaxBatch)
		if errors.Is(err, io.EOF) {
			return batches, entries, nil
		} else if err != nil {
			return nil, nil, err
		}
		for i := range batch.Entries {
			if e := &batch.Entries[i]; e.Err != nil {
				return nil, nil, fmt.Errorf("line %d: %w", e.Line, e.Err)
			}
			entries = append(entries, &batch.Entries[i])
		}
		batch.Origin = t.origin
		batches = append(batches, batch)
	}
}

// place is where a record was read.
type place struct {
	partition int32
	offset    int64
	mark      mark
}

// mark tells apart the records that share an offset, where a command has changed their partitions.
type mark struct {
	key    uint32
	millis int64
}

func markOf(e *record.Entry) mark { return mark{crc32.ChecksumIEEE(e.Key), e.Timestamp.UnixMilli()} }

// trace gives each printed entry the place of the record that it was made from, and returns
// the records that nothing was made from. It chooses among those of the entry's offset, and
// takes the entries that have none for the records that are left, if they are as many.
func trace(given []place, printed []*record.Entry) (dropped []place) {
	used, atOffset := make(map[place]bool, len(given)), make(map[int64][]place, len(given))
	for _, p := range given {
		atOffset[p.offset] = append(atOffset[p.offset], p)
	}
	claim := func(e *record.Entry, p place) { e.From, e.Line, used[p] = p.partition, p.offset, true }
	var nameless []*record.Entry
	for _, e := range printed {
		if len(atOffset[e.Offset]) == 0 {
			e.From, e.Line, nameless = given[0].partition, given[0].offset, append(nameless, e)
			continue
		}
		own := markOf(e)
		likeness := func(p place) (score int) { // the mark counts most, and then the partition
			for _, holds := range [...]bool{p.mark == own, p.partition == e.Partition, !used[p]} {
				if score *= 2; holds {
					score++
				}
			}
			return score
		}
		claim(e, slices.MaxFunc(atOffset[e.Offset], func(a, b place) int { return likeness(a) - likeness(b) }))
	}
	dropped = slices.DeleteFunc(slices.Clone(given), func(p place) bool { return used[p] })
	if len(nameless) != len(dropped) {
		return dropped
	}
	for i, e := range nameless {
		claim(e, dropped[i])
	}
	return nil
}
