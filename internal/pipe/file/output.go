package file

import (
	"bytes"
	"io"
	"math"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/stream"
)

const (
	// writeBytes is how much formatted output makes a write.
	writeBytes = 128 << 10
	// fileBytes makes one to a regular file, and is worth handing to another core.
	fileBytes = 512 << 10
	// hugeBytes is too much to hold twice.
	hugeBytes = 4 << 20
)

// printer formats records, and writes them in large pieces.
type printer struct {
	format format.Format
	write  func([]byte) error
	limit  int
	buf    []byte
	// header is still to be printed.
	header []byte
	// behind, where set, has the result of the write that is under way in the
	// background, and spare is its buffer.
	behind chan error
	spare  []byte
	// added counts the records since the last flush. overdue is true where that is long ago.
	added     pipe.Outcomes
	flushedAt time.Time
	overdue   bool
}

// newPrinter returns a printer that, for a regular file, formats one piece while it writes another.
func newPrinter(as format.Format, regular bool, write func([]byte) error) printer {
	p := printer{format: as, write: write, limit: writeBytes, flushedAt: time.Now()}
	if regular {
		p.limit, p.behind = fileBytes, make(chan error, 1)
		p.behind <- nil
	}
	return p
}

// Room implements pipe.Sink. It lets commits keep up with a slow reader.
func (p *printer) Room() int {
	if p.overdue {
		return 0
	}
	return math.MaxInt
}

// Write implements pipe.Sink.
func (p *printer) Write(b *record.Batch) error {
	buf, added := p.buf, p.added
	if len(b.Entries) > 0 {
		buf, p.header = append(buf, p.header...), nil
	}
	for i := range b.Entries {
		r := &b.Entries[i].Record
		buf = p.format(buf, r)
		if added.Count(r); len(buf) >= p.limit {
			p.buf, p.added = buf, added
			if err := p.spill(); err != nil {
				return err
			}
			buf = p.buf
		}
	}
	p.buf, p.added = buf, added
	return nil
}

// spill empties buf.
func (p *printer) spill() error {
	if err := p.settle(); err != nil {
		return err
	}
	if p.behind != nil && cap(p.buf) >= hugeBytes && len(p.buf) < hugeBytes/2 {
		p.buf = bytes.Clone(p.buf) // the huge records are over
	}
	if p.behind == nil || cap(p.buf) >= hugeBytes {
		err := p.writeOut()
		p.overdue = p.behind == nil && time.Since(p.flushedAt) > client.TickEvery
		return err
	}
	piece := p.buf
	p.buf, p.spare = p.spare[:0], piece
	<-p.behind
	go func() { p.behind <- p.write(piece) }()
	return nil
}

func (p *printer) writeOut() error {
	if len(p.buf) == 0 {
		return nil
	}
	piece := p.buf
	p.buf = p.buf[:0]
	return p.write(piece)
}

// settle waits for the write in the background.
func (p *printer) settle() (err error) {
	if p.behind != nil {
		err = <-p.behind
		p.behind <- err
	}
	return err
}

// flush writes the rest, and returns the count of all since the last flush.
func (p *printer) flush() (pipe.Outcomes, error) {
	added, err := p.added, p.settle()
	if err == nil {
		err = p.writeOut()
	}
	p.added, p.flushedAt, p.overdue = pipe.Outcomes{}, time.Now(), false
	return added, err
}

// Output is a pipe.Sink that prints records.
type Output struct {
	To     io.Writer
	Format format.Format
	// Header comes before the first record, or alone where a whole read has none.
	Header []byte
	// AwaitReader is for a group: a commit then waits until the records have left a pipe.
	AwaitReader bool

	printer
	account *pipe.Account
	writer  *stream.Writer
}

// Open implements pipe.Sink.
func (o *Output) Open(f *pipe.Flow) (pipe.Terms, error) {
	stream.Watch(f.Stop, o.To, f.Fail)
	o.account, o.writer = f.Account, stream.NewWriter(f.Stop, o.To)
	o.printer = newPrinter(o.Format, stream.IsFile(o.To), func(piece []byte) error {
		if _, err := o.writer.Write(piece); err != nil {
			return stream.OutputError(err)
		}
		return nil
	})
	o.header = o.Header
	return pipe.Terms{}, nil
}

// Commit implements pipe.Sink.
func (o *Output) Commit(pipe.Position) error {
	printed, err := o.flush()
	if err == nil && o.AwaitReader && printed.Written > 0 {
		err = o.writer.AwaitReader()
	}
	if err == nil {
		o.account.Enter(printed)
	}
	return err
}

// Close implements pipe.Sink.
func (o *Output) Close(cause error) error {
	if cause != nil || o.header == nil {
		return cause
	}
	return o.write(o.header)
}
