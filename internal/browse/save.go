package browse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"ksteady/internal/browse/view"
	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/file"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
)

// Save implements view.Window. It leaves no file unless it has read to the end.
func (w *Window) Save(ctx context.Context, path string, all bool) (tally view.Tally, err error) {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return tally, hint.With(fmt.Errorf("%s exists already", path), "choose another name")
	} else if err != nil {
		return tally, err
	}
	err = w.turn(ctx, func() (err error) {
		source, account := &topic.Source{Archive: w.Log, Options: w.Options}, new(pipe.Account)
		if source.Options.Spans = w.held; all && w.withheld != nil { // it waits for the matches behind the transaction
			if source.Options.Spans, err = w.Log.Measure(ctx, w.options()); err != nil {
				return err
			}
		} else if all {
			source.Options.Spans = w.bounds
		}
		sift := func(ctx context.Context, b *record.Batch) error {
			err := w.sift(ctx, b, consume.Span{}, &tally)
			b.Keep(func(e *record.Entry) bool { return e.Outcome == 0 })
			return err
		}
		progress := func() view.Tally {
			read := source.Progress()
			return view.Tally{Searched: read.Done, Total: read.Total, Matches: account.Totals().Written}
		}
		w.change(func() { w.saving = progress })
		defer w.change(func() { w.saving = nil })
		p := pipe.Pipe{Source: source, Stages: []pipe.Stage{sift}, Sink: &file.Output{To: out, Format: format.Envelope(false)}, Account: account}
		err = p.Run(client.Signals{Stop: ctx, Abort: ctx})
		tally.Matches, tally.Missing = account.Totals().Written, account.Totals().Missing
		return err
	})
	if err = cmp.Or(err, out.Close()); err != nil {
		os.Remove(path)
	}
	return tally, err
}
