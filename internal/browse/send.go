package browse

import (
	"cmp"
	"fmt"

	"ksteady/internal/client"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
)

// Send writes one record to its own topic and partition, and returns its offset.
func Send(signals client.Signals, to topic.Target, r record.Record) (int64, error) {
	var offset int64
	var refusal error
	to.Producer.Topic, to.Producer.Partition = r.Topic, &r.Partition
	to.OnOutcome = func(e *record.Entry) { offset, refusal = e.Offset, e.Err }
	defer to.Failed.Close()
	p := pipe.Pipe{Source: single{r}, Sink: &topic.Sink{Target: to}, Account: new(pipe.Account)}
	err := p.Run(signals)
	totals := p.Account.Totals()
	if totals.Written == 1 {
		return offset, nil
	}
	fate := "not sent"
	if totals.Unanswered > 0 {
		fate = "sent without an answer, so perhaps written"
	}
	if err = fmt.Errorf("%s: %w", fate, cmp.Or(err, refusal)); to.Failed.Saved > 0 {
		err = hint.With(err, "it is saved in %s", to.Failed.Path)
	}
	return 0, err
}

// single is a pipe.Source of one record.
type single struct{ record.Record }

func (single) Subject() pipe.Subject   { return pipe.Subject{} }
func (single) Progress() pipe.Progress { return pipe.Progress{} }
func (single) Place() string           { return "" }

func (s single) Read(f *pipe.Flow) error {
	return cmp.Or(f.Write(&record.Batch{Entries: []record.Entry{{Record: s.Record, Line: 1}}}), f.Commit(nil))
}
