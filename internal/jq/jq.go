// Package jq runs a jq filter on the envelopes of records. It knows no broker.
package jq

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/record"
)

// maxResults and maxOutput bound what a filter may make of one record, all of which is held.
const maxResults, maxOutput = 1 << 18, 256 << 20

var envelopeMembers = []string{"topic", "partition", "offset", "timestamp", "key", "value", "headers"}

var (
	errNotJSON      = hint.With(errors.New("the value is text or broken JSON, so the filter cannot see its fields"), `select(.value | type != "string") passes over such records`)
	errBinaryHeader = errors.New("the header is not text; .headers has it as value_base64")
	errRevived      = hint.With(errors.New("the filter makes a value of a tombstone"), "if .value then FILTER end keeps tombstones, and .value //= VALUE | FILTER gives them a value")
	errRepeats      = errors.New("the value has a name twice in one object, so the filter cannot see all of its fields")
)

// Program is a filter that compiles. It is safe for concurrent use.
type Program struct {
	query   *gojq.Query
	text    string
	reach   reach
	effects effects
	targets []target
	// guard is nil unless it has been asked for.
	guard *Guard
	// masksFields is true where it changes fields of the value, and does not ask what type that is.
	masksFields bool
	// whole is true where a result may be the envelope itself.
	whole  bool
	shapes [][]string
	// numberKeys is true once a key has been parsed as a number.
	numberKeys atomic.Bool
	// found is true once there has been a result.
	found atomic.Bool
}

// Compile returns an error that has the position of a mistake in the syntax.
func Compile(text string) (*Program, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the filter is empty")
	}
	query, err := gojq.Parse(text)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		before := text[:max(min(syntax.Offset, len(text))-len(syntax.Token), 0)]
		line := before[strings.LastIndexByte(before, '\n')+1:]
		return nil, fmt.Errorf("%w at line %d, column %d", err, strings.Count(before, "\n")+1, utf8.RuneCountInString(line)+1)
	} else if err != nil {
		return nil, err
	}
	p := &Program{query: query, text: query.String(), shapes: shapesIn(query)}
	if _, err := compile(query, nil); err != nil {
		return nil, err
	}
	p.reach = newReach()
	p.whole, p.effects = p.reach.query(query), effectsOf(query)
	traced := trace(query)
	p.targets = traced.targets
	p.masksFields = !traced.testsType && slices.ContainsFunc(p.targets, func(t target) bool { return t.changes() && t.isInValue() })
	return p, p.check()
}

func compile(query *gojq.Query, r *Runner, options ...gojq.CompilerOption) (*gojq.Code, error) {
	return gojq.Compile(query, append(options, gojq.WithEnvironLoader(os.Environ), gojq.WithFunction("header", 1, 1, r.header))...)
}

// String is the same for filters that differ only in white space and comments, and empty for nil.
func (p *Program) String() string {
	if p == nil {
		return ""
	}
	return p.text
}

// Runner runs a Program on one record at a time.
type Runner struct {
	program *Program
	loop
	view   format.View
	record *record.Record
	// only is the view's Only for results that are printed.
	only    *format.Subset
	matcher matcher
}

// NewRunner returns a Runner for one goroutine.
func (p *Program) NewRunner() *Runner {
	r := &Runner{program: p, matcher: matcher{targets: p.targets}, view: format.View{Tree: format.Tree{Shapes: p.shapes}, Named: p.reach.members, Deleted: p.effects.deleted}}
	r.prepare(p.query, r)
	if !p.whole && !p.reach.all {
		r.only = new(format.Subset)
		if !p.reach.wholeValue {
			r.only.Fields = p.reach.fields
		}
		for member := range p.reach.members {
			part, _, _ := strings.Cut(member, "_")
			r.only.Members = append(r.only.Members, part)
		}
	}
	return r
}

// header gives the last one of a name, as Kafka's clients do.
func (r *Runner) header(_ format.Value, args []format.Value) format.Value {
	name, ok := args[0].(string)
	if !ok {
		return fmt.Errorf("header takes a name in quotes, not %s", gojq.TypeOf(args[0]))
	}
	for _, h := range slices.Backward(r.record.Headers) {
		switch {
		case h.Key != name:
		case h.Value == nil:
			return nil
		case !utf8.Valid(h.Value):
			return errBinaryHeader
		default:
			return string(h.Value)
		}
	}
	return nil
}

// Style says how results are printed.
type Style struct {
	// Delimiter follows each.
	Delimiter []byte
	// Quoted prints a string as JSON.
	Quoted bool
	// Terminal escapes what a terminal would act on.
	Terminal bool
}

// Print appends the results for rec, or nothing where the filter fails on it.
func (r *Runner) Print(ctx context.Context, dst []byte, rec *record.Record, style Style) ([]byte, error) {
	out := dst
	r.view.Only = r.only
	err := r.run(ctx, rec, true, func(result format.Value) (size int, err error) {
		if r.program.effects.alters && r.missesFields() && r.holdsValue(result) {
			return 0, errNotJSON
		} else if r.program.whole {
			result = r.keepTombstone(result)
		}
		start := len(out)
		if text, ok := result.(string); ok && !style.Quoted {
			out = append(out, text...)
		} else {
			out = r.view.Append(out, result)
		}
		if style.Terminal {
			out = format.AppendPrintable(out[:start], slices.Clone(out[start:]))
		}
		out = append(out, style.Delimiter...)
		return len(out) - len(dst), nil
	})
	if err != nil {
		return dst, err
	}
	return out, nil
}

// Records returns those that the results for rec stand for, as format.View.Record does.
func (r *Runner) Records(ctx context.Context, rec *record.Record) (records []record.Record, err error) {
	total := 0
	r.view.Only = nil
	err = r.run(ctx, rec, false, func(result format.Value) (int, error) {
		made, err := r.view.Record(r.keepTombstone(result))
		switch {
		case err != nil:
		case r.missesFields() && slices.Equal(made.Value, rec.Value):
			err = errNotJSON
		case r.view.Value.Repeats && r.reads(&r.view.Value) && slices.Equal(made.Value, rec.Value):
			err = errRepeats
		case rec.Value == nil && made.Value != nil && r.reads(&r.view.Value) && !r.program.effects.fills:
			err = errRevived
		}
		records, total = append(records, made), total+made.Size()
		return total, err
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

// keepTombstone takes back the value that an edit of its fields has given to a tombstone.
func (r *Runner) keepTombstone(result format.Value) format.Value {
	e := &r.program.effects
	if members, ok := result.(format.Object); ok && r.record.Value == nil && e.edits && !e.fills && members["value"] != nil {
		members = maps.Clone(members)
		members["value"] = nil
		return members
	}
	return result
}

// missesFields reports whether the filter looks into a value that is broken JSON, or would mask fields of other text.
func (r *Runner) missesFields() bool {
	value := &r.view.Value
	return (value.Kind == format.BrokenJSON || r.program.masksFields && value.Text() != "") && r.reads(value)
}

// holdsValue reports whether a result has all of a value that is text, as it is or after tojson.
func (r *Runner) holdsValue(result format.Value) bool {
	escape := func(text []byte) []byte {
		quoted := r.view.Append(nil, string(text))
		return quoted[1 : len(quoted)-1]
	}
	printed, value := r.view.Append(nil, result), escape(r.record.Value)
	return bytes.Contains(printed, value) || bytes.Contains(printed, escape(value))
}

// run gives each result to take, which returns the size of all so far. Unless
// mayQuote is set, the filter's errors have nothing of the record in them.
func (r *Runner) run(ctx context.Context, rec *record.Record, mayQuote bool, take func(format.Value) (int, error)) error {
	r.record = rec
	envelope := r.view.Show(rec)
	for _, part := range [...]*format.Part{&r.view.Value, &r.view.Key} {
		if name := part.Name(); part.Kind == format.Binary && r.reads(part) && !r.program.reach.members[name+"_base64"] {
			return hint.With(fmt.Errorf("the %s is binary, so the filter cannot see into it", name),
				"{decode} %s decodes what has a schema; a filter that names .%[1]s_base64 is given the bytes there; {%[1]s-type} long reads a number", name)
		}
	}
	if _, number := envelope["key"].(json.Number); number && !r.program.numberKeys.Load() {
		r.program.numberKeys.Store(true)
	}
	r.start(ctx, envelope)
	defer r.finish()
	for n := 1; ; n++ {
		result, more := r.next()
		if !more {
			return nil
		}
		if err, failed := result.(error); failed {
			return r.explain(fmt.Errorf("%w", err), mayQuote) // gojq words it late, from values that the next record overwrites
		}
		if guard := r.program.guard; guard != nil && n == 1 {
			if err := guard.check(&r.matcher, envelope); err != nil {
				return err
			}
		}
		if !r.program.found.Load() {
			r.program.found.Store(true)
		}
		if size, err := take(result); err != nil {
			return err
		} else if n > maxResults || size > maxOutput {
			return errors.New("the filter makes too much of one record")
		}
	}
}

// reads reports whether the filter may look into a part. One that goes through all of the
// envelope is not after a key that is no more than a number.
func (r *Runner) reads(part *format.Part) bool {
	const longest = 8
	reach := &r.program.reach
	return reach.members[part.Name()] || reach.all && (part != &r.view.Key || len(part.Data) > longest)
}

func (r *Runner) explain(err error, mayQuote bool) error {
	if r.watch.end() {
		return fmt.Errorf("the filter takes more than %d MiB of memory for one record", maxGrowth>>20)
	} else if !mayQuote {
		err = withoutData(err)
	}
	if kind := r.view.Value.Kind; (kind == format.Text || kind == format.BrokenJSON) && r.reads(&r.view.Value) {
		return hint.With(err, `this value is not JSON, so .value is a string; select(.value | type == "object") passes over such records`)
	}
	return err
}

var (
	// preview matches the start of data in a message of gojq, and nextType a type that is named after that.
	preview  = regexp.MustCompile(`["(\[{]| -?\d`)
	nextType = regexp.MustCompile(`\)( (?:and|by:|cannot be applied to:) (?:null|boolean|number|string|array|object)| cannot be applied to)\b`)
)

// withoutData leaves only the types in an error of gojq. What a filter says with error() stays.
func withoutData(err error) error {
	text := err.Error()
	at := preview.FindStringIndex(text)
	if _, own := errors.AsType[gojq.ValueError](err); own || at == nil {
		return err
	}
	kept := strings.TrimRight(text[:at[0]], " :")
	if m := nextType.FindStringSubmatch(text); m != nil {
		kept += m[1]
	}
	if strings.HasSuffix(kept, " to") {
		kept += " its input"
	}
	return errors.New(kept)
}
