// Package file has the sources and sinks that are files: standard input, files and logs on
// one side, and standard output and a file that is appended to on the other.
package file

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"

	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/logfile"
	"ksteady/internal/record"
	"ksteady/internal/stream"
)

// Source is a pipe.Source that reads files in turn, or follows one.
type Source struct {
	// Names may have stream.Stdin, which also stands for none.
	Names  []string
	Stdin  io.Reader
	Format format.ReadOptions
	// Growth, unless zero, is how many times its own size a record may be as input.
	Growth int
	Follow bool
	Meant  Meant
	// Doubt, where set, is shown the first batches of an input that has no Preview. Those are held back for a while as long as it returns an error.
	Doubt func(*record.Batch) error
	// Warn is told of a record that is left for the next run.
	Warn func(error)

	// vetted has the names of the inputs that have been judged. It is nil without Vet, and none is then.
	vetted map[string]bool
	// paths are the names made absolute, where they can be read again.
	paths      []string
	read, size atomic.Int64
	// current is nil once all has been read.
	current *input
}

// input is a file, or one generation of a log, that is being read.
type input struct {
	name   string
	src    io.Reader
	reader *format.Reader
	// file is nil where what has been read cannot be read again, and at is then only a count.
	file *logfile.File
	at   logfile.Position
	line int64
	// log is set where file is one of its generations.
	log *logfile.Log
}

// Check looks at the files, and reads none. For a sink that keeps a position, they must be resumable.
func (s *Source) Check(resumable bool) error {
	if resumable || s.Follow {
		return s.checkResumable()
	}
	if len(s.Names) == 0 {
		s.Names = []string{stream.Stdin}
	}
	size, sized := int64(0), true
	for _, name := range s.Names {
		info, err := s.stat(name)
		if err != nil {
			return stream.ReadError(name, err)
		}
		if sized = sized && info != nil && info.Mode().IsRegular(); sized {
			size += info.Size()
		}
	}
	if sized {
		s.size.Store(size)
	}
	return nil
}

func (s *Source) stat(name string) (fs.FileInfo, error) {
	if name == stream.Stdin {
		if f, ok := s.Stdin.(*os.File); ok {
			return f.Stat()
		}
		return nil, nil
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a folder")
	case info.Mode().IsRegular(): // opening a FIFO would wait for its writer
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		f.Close()
	}
	return info, nil
}

// Subject implements pipe.Source.
func (s *Source) Subject() pipe.Subject {
	return pipe.Subject{Framing: s.Format.Framing, Delimiter: s.Format.Delimiter}
}

// Progress implements pipe.Source. It counts bytes.
func (s *Source) Progress() pipe.Progress {
	return pipe.Progress{Done: s.read.Load(), Total: s.size.Load()}
}

// Place implements pipe.Source.
func (s *Source) Place() string {
	if s.current == nil || s.Follow {
		return ""
	}
	return "after " + record.Origin{File: s.current.name}.Place(&record.Entry{Line: s.current.line})
}

// Read implements pipe.Source.
func (s *Source) Read(f *pipe.Flow) error {
	s.Format.MaxSize, s.Format.SizeHint = f.MaxSize*max(s.Growth, 1), f.SizeHint
	if s.paths != nil {
		return s.resume(f)
	}
	f.Once = s.size.Load() == 0
	for _, name := range s.Names {
		in, src := &input{name: name}, io.Reader(&opener{path: name})
		if name == stream.Stdin {
			in.name, src = "", s.Stdin
		}
		once := stream.NewReader(src, f.Stop.Done())
		in.src, once.File = once, !f.Once
		f.Leftover = func() record.Batch { return in.leftover(once.Leftover()) }
		if err := s.send(f, in); err != nil {
			return err
		}
	}
	return nil
}

// send reads an input to its end. One that cannot be read again gives up all that it has
// taken even after a stop or a fault, so that the sink can save it.
func (s *Source) send(f *pipe.Flow, in *input) error {
	opts := s.Format
	if s.current = in; in.file != nil {
		opts.Resume = &in.at.Position
	}
	reader := format.NewReader(in.src, in.name, opts)
	in.reader = reader
	if once, ok := in.src.(*stream.Reader); ok {
		once.MidRecord = reader.MidRecord
	}
	judged := s.vetted == nil || s.vetted[in.name] || in.at.Offset > 0 || s.Follow && (len(s.vetted) > 0 || s.read.Load() > 0)
	vet := vetter{sample: sample{Meant: s.Meant, doubt: s.Doubt, opts: &opts, reader: reader}, flow: f, rereadable: in.file != nil, judged: judged}
	for in.file == nil || f.Stop.Err() == nil {
		batch, err := vet.next(max(f.Room(), 1))
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return cmp.Or(context.Cause(f.Stop), readError(in.name, err))
		}
		if !ended {
			in.completeLine(&batch.Entries[0], opts)
			in.line = batch.Entries[len(batch.Entries)-1].Line
			if err := f.Write(&batch); err != nil && in.file != nil {
				return err
			} else if err != nil {
				f.Fail(err)
			}
		}
		var moved pipe.Position
		next := logfile.Position{Path: in.at.Path, Position: reader.Position()}
		if in.log != nil {
			next.Earlier, next.Rotated = in.log.Earlier(), ended
		}
		if in.file != nil {
			next.Prefix = in.file.Prefix(next.Offset)
			moved = pipe.Position{next.Path: {File: new(next)}}
		}
		s.read.Add(next.Offset - in.at.Offset)
		in.at = next
		if err := f.Commit(moved); err != nil || ended {
			s.current = nil
			return err
		}
	}
	return context.Cause(f.Stop)
}

// completeLine makes e hold all of its line, where that continues one which was sent unfinished.
func (in *input) completeLine(e *record.Entry, opts format.ReadOptions) {
	if in.file != nil && in.at.Unended && in.at.UTF16 == "" && opts.Charset.Name == "" && e.Line == in.at.Line && e.Reject != nil && e.Reject.Oversized == nil {
		delimiter := []byte(cmp.Or(string(opts.Delimiter), "\n"))
		e.Reject.Input = slices.Concat(in.file.Before(in.at.Offset, delimiter, opts.MaxSize), e.Reject.Input)
	}
}

func readError(name string, err error) error {
	_, changed := errors.AsType[*logfile.ChangedError](err)
	if _, ambiguous := errors.AsType[*logfile.AmbiguousError](err); changed || ambiguous {
		return err
	}
	return stream.ReadError(name, err)
}

func (in *input) leftover(late []byte) (b record.Batch) {
	if b.File = in.name; len(late) > 0 {
		b.Entries = []record.Entry{{
			Line: in.line + 1, Outcome: record.Failed, Reject: &record.Reject{Input: late},
			Err: errors.New("not sent: it arrived after reading had stopped"),
		}}
	}
	return b
}

// opener opens its file at the first read, since that too can block, and closes it at the last.
type opener struct {
	path string
	file *os.File
}

func (o *opener) Read(p []byte) (n int, err error) {
	if o.file == nil {
		if o.file, err = os.Open(o.path); err != nil {
			return 0, err
		}
	}
	if n, err = o.file.Read(p); err != nil {
		o.file.Close()
	}
	return n, err
}
