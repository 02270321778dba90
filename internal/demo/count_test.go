package demo

import (
	"testing"

	"ksteady/internal/record"
)

func TestTotalsShowALossAndADuplicate(t *testing.T) {
	c := newCounter()
	batch := c.next()
	for i := range batch.Entries {
		batch.Entries[i].Outcome = record.Delivered
	}
	_ = c.settle(batch)
	for _, e := range append(batch.Entries[1:], batch.Entries[5]) {
		if err := c.read(&e.Record); err != nil {
			t.Fatal(err)
		}
	}
	if got := c.totals(); got.Sent != sendBatch || got.Acknowledged != sendBatch || got.Lost != 1 || got.Duplicated != 1 {
		t.Errorf("got %+v", got)
	}
}
