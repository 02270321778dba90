package jq

import (
	"context"
	"math/big"
	"runtime"

	"github.com/itchyny/gojq"

	"ksteady/internal/format"
)

// loop runs a filter on one input after another in a single run of gojq's machine, since
// setting that up takes longer than most filters do.
type loop struct {
	code  *gojq.Code
	input format.Value
	// shortcut is nil where the filter has none. Unless it has left the input undecided, result is its own.
	shortcut shortcut
	outcome  outcome
	result   format.Value

	ctx     context.Context
	cancel  context.CancelFunc
	watch   memoryWatch
	results gojq.Iter
	// ready is true where results has given all that there was for the last input.
	ready bool
}

// endOfResults follows those of each input. No filter can make it.
var endOfResults = new(big.Int)

// prepare takes a query that has compiled before.
func (l *loop) prepare(query *gojq.Query, r *Runner) {
	l.shortcut = shortcutOf(query)
	outer, _ := gojq.Parse("_inputs | ., _end")
	outer.Right.Left = &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeQuery, Query: query}}
	l.code, _ = compile(outer, r,
		gojq.WithIterFunction("_inputs", 0, 0, func(format.Value, []format.Value) gojq.Iter { return inputs{l} }),
		gojq.WithFunction("_end", 0, 0, func(format.Value, []format.Value) format.Value { return endOfResults }))
}

type inputs struct{ loop *loop }

func (i inputs) Next() (format.Value, bool) { return i.loop.input, true }

func (l *loop) start(ctx context.Context, input format.Value) {
	if l.outcome = undecided; l.shortcut != nil {
		if l.result, l.outcome = l.shortcut(input); l.outcome != undecided {
			return
		}
	}
	if !l.ready || ctx != l.ctx {
		if l.cancel != nil {
			l.cancel()
		}
		l.ctx = ctx
		ctx, l.cancel = context.WithCancel(ctx)
		l.results = l.code.RunWithContext(ctx, nil)
	}
	l.input, l.ready = input, false
	l.watch.begin(l.cancel)
}

// finish follows each start.
func (l *loop) finish() {
	if l.outcome == undecided && l.watch.end() {
		l.results, l.ready = nil, false
		runtime.GC() // or the next record could take as much on top of it
	}
}

// next returns a result or an error, after which the caller must not go on.
func (l *loop) next() (result format.Value, more bool) {
	if l.outcome != undecided {
		more, l.outcome = l.outcome == oneResult, noResult
		return l.result, more
	}
	result, _ = l.results.Next()
	end, _ := result.(*big.Int)
	l.ready = end == endOfResults
	return result, !l.ready
}
