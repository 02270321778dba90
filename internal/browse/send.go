package browse

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"ksteady/internal/client"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
)

// Send writes one record to its own topic and partition, and returns its offset.
func Send(signals client.Signals, to topic.Target, r record.Record) (int64, error) {
	var receipts bytes.Buffer
	to.Producer.Topic, to.Producer.Partition, to.Receipts = r.Topic, &r.Partition, &receipts
	defer to.Failed.Close()
	p := pipe.Pipe{Source: single{r}, Sink: &topic.Sink{Target: to}, Account: new(pipe.Account)}
	err := p.Run(signals)
	var receipt struct {
		Offset int64
		Error  string
	}
	unread := json.Unmarshal(receipts.Bytes(), &receipt)
	totals := p.Account.Totals()
	if totals.Written == 1 {
		return receipt.Offset, unread
	}
	fate := "not sent"
	if totals.Unanswered > 0 {
		fate = "sent without an answer, so perhaps written"
	}
	if err = fmt.Errorf("%s: %w", fate, cmp.Or(err, errors.New(receipt.Error))); to.Failed.Saved > 0 {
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
