package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/jq"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/schema"
)

const (
	// jqShare is how many entries a core takes at a time.
	jqShare = 4
	// jqGrace is how long a filter may go on after a stop.
	jqGrace = 250 * time.Millisecond
)

// JQ makes stages of a filter, which they run on all cores. It is for one stage.
type JQ struct {
	Program *jq.Program
	// MayRoute lets the filter change a record's topic.
	MayRoute bool

	workers []*jqWorker
	results []jqResult
}

type jqWorker struct {
	*jq.Runner
	text []byte
}

// jqResult is what the filter has made of one entry.
type jqResult struct {
	text    []byte
	records []record.Record
	err     error
	// stopped is true where it was not let finish.
	stopped bool
}

// run fills j.results for the entries that have no outcome.
func (j *JQ) run(stop context.Context, b *record.Batch, do func(context.Context, *jqWorker, *record.Record) jqResult) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	defer context.AfterFunc(stop, func() { time.AfterFunc(jqGrace, cancel) })()
	j.results = slices.Grow(j.results[:0], len(b.Entries))[:len(b.Entries)]
	clear(j.results)
	var taken atomic.Int64
	work := func(w *jqWorker) {
		w.text = w.text[:0]
		for end := int(taken.Add(jqShare)); end-jqShare < len(b.Entries); end = int(taken.Add(jqShare)) {
			for i := end - jqShare; i < min(end, len(b.Entries)); i++ {
				if e := &b.Entries[i]; e.Outcome == 0 {
					j.results[i] = do(ctx, w, &e.Record)
					j.results[i].stopped = j.results[i].err != nil && ctx.Err() != nil
				}
			}
		}
	}
	cores := min(runtime.GOMAXPROCS(0), 1+len(b.Entries)/(2*jqShare))
	for len(j.workers) < cores {
		j.workers = append(j.workers, &jqWorker{Runner: j.Program.NewRunner()})
	}
	var others sync.WaitGroup
	for _, w := range j.workers[1:cores] {
		others.Go(func() { work(w) })
	}
	work(j.workers[0])
	others.Wait()
}

func recordsOf(ctx context.Context, w *jqWorker, r *record.Record) jqResult {
	records, err := w.Records(ctx, r)
	return jqResult{records: records, err: err}
}

// Print returns a stage for borrowed batches that replaces each value with the text of its results,
// which Undecode takes back. A record without any is filtered, and one on which the filter fails is skipped.
func (j *JQ) Print(style jq.Style) pipe.Stage {
	return j.print(func(ctx context.Context, w *jqWorker, r *record.Record) (result jqResult) {
		start := len(w.text)
		w.text, result.err = w.Print(ctx, w.text, r, style)
		result.text = w.text[start:]
		return result
	}, nil, nil)
}

// PrintRecords is Print for results that are envelopes, whose records it prints in a format.
// check refuses those that the format cannot print.
func (j *JQ) PrintRecords(as format.Format, check func(*record.Record) error) pipe.Stage {
	return j.print(recordsOf, as, check)
}

func (j *JQ) print(do func(context.Context, *jqWorker, *record.Record) jqResult, as format.Format, check func(*record.Record) error) pipe.Stage {
	var documents []record.Documents
	return func(ctx context.Context, b *record.Batch) error {
		j.run(ctx, b, do)
		documents = slices.Grow(documents[:0], len(b.Entries))
		for i := range b.Entries {
			e, result := &b.Entries[i], &j.results[i]
			for k := 0; k < len(result.records) && result.err == nil; k++ {
				if result.err = check(&result.records[k]); result.err == nil {
					result.text = as(result.text, &result.records[k])
				}
			}
			switch {
			case e.Outcome != 0:
			case result.stopped:
				b.Entries = b.Entries[:i]
				return context.Cause(ctx)
			case result.err != nil:
				e.Skip(fmt.Errorf("jq: %w", result.err))
			case len(result.text) == 0:
				e.Outcome = record.Filtered
			default:
				e.Undecode()
				documents = append(documents, record.Documents{Value: record.Document{Type: record.String, Text: result.text, Bytes: e.Value}})
				e.Value, e.Documents = result.text, &documents[len(documents)-1]
			}
		}
		return nil
	}
}

// Rewrite returns a stage that replaces each record with those that its results stand for, all or
// none. With an encoder, each document that has changed is given its Bytes, for Undecode.
//
// An entry that the filter has not passed is saved as mere input, so that sending
// the failed file again cannot undo a mask.
func (j *JQ) Rewrite(encoder *schema.Encoder) pipe.Stage {
	var made []record.Entry
	return func(ctx context.Context, b *record.Batch) (stop error) {
		j.run(ctx, b, recordsOf)
		made = made[:0]
		for i := range b.Entries {
			e, result, first := &b.Entries[i], &j.results[i], len(made)
			for k := 0; k < len(result.records) && result.err == nil; k++ {
				r := &result.records[k]
				if r.Topic != e.Topic && !j.MayRoute {
					result.err = errRouted
				} else if encoder != nil {
					result.err = encodeChanged(ctx, encoder, r)
				}
				made = append(made, record.Entry{Record: *r, Line: e.Line, From: e.From, Added: k > 0})
			}
			switch _, down := errors.AsType[schema.UnavailableError](result.err); {
			case e.Outcome != 0:
			case result.stopped || down:
				if stop = result.err; result.stopped {
					stop = context.Cause(ctx)
				}
				if b.Borrowed {
					replace(b, made[:first])
					return stop
				}
				e.Outcome, e.Err = record.Failed, fmt.Errorf("not sent: %w", stop)
			case result.err != nil:
				e.Refuse(fmt.Errorf("jq: %w", result.err))
			case len(made) == first:
				e.Outcome = record.Filtered
			default:
				continue
			}
			withhold(e)
			made = append(made[:first], *e)
		}
		replace(b, made)
		return stop
	}
}

var errRouted = hint.With(errors.New("the result names another topic"), "the command says where records go; {topic-from-input} leaves that to each record")

func encodeChanged(ctx context.Context, encoder *schema.Encoder, r *record.Record) error {
	if r.Documents == nil {
		return nil
	}
	e := record.Entry{Record: *r}
	e.Documents = new(*r.Documents)
	for _, doc := range [...]*record.Document{&e.Documents.Key, &e.Documents.Value} {
		if doc.Bytes != nil {
			*doc = record.Document{}
		}
	}
	err := cmp.Or(encoder.Encode(ctx, &e), new(format.Converter).Encode(&e))
	if r.Headers = e.Headers; e.Documents.Key.Present() {
		r.Documents.Key.Bytes = e.Key
	}
	if e.Documents.Value.Present() {
		r.Documents.Value.Bytes = e.Value
	}
	return err
}

// replace leaves no two entries in the batch's memory with the same headers, since a reader fills those again.
func replace(b *record.Batch, entries []record.Entry) {
	if clear(b.Entries); len(entries) > len(b.Entries) { // what follows them in memory may be the next batch
		b.Entries = make([]record.Entry, 0, max(len(entries), cap(b.Entries)))
	}
	b.Entries = append(b.Entries[:0], entries...)
}

func withhold(e *record.Entry) {
	switch {
	case e.Outcome != record.Failed:
	case e.Reject == nil:
		e.Reject = &record.Reject{Input: format.FailedEnvelope(e)}
	case e.Reject.Oversized != nil:
		e.Reject.Oversized.Value = nil
	}
}
