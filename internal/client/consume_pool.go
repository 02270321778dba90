package client

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// recordPool lets kgo decode each batch into the records of an earlier one.
type recordPool struct{ pool sync.Pool }

func (p *recordPool) GetRecords(n int) []kgo.Record {
	if records, ok := p.pool.Get().(*[]kgo.Record); ok && cap(*records) >= n {
		return (*records)[:n]
	}
	return make([]kgo.Record, n, n+n/8)
}

func (p *recordPool) PutRecords(records []kgo.Record) { p.pool.Put(&records) }
