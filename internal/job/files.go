package job

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"ksteady/internal/client"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/logfile"
	"ksteady/internal/pipeline"
	"ksteady/internal/record"
)

// Files is a Source that reads regular files in turn, or follows one.
type Files struct {
	pipeline.Parser
	// Warn is told of lines of a followed file that cannot be sent.
	Warn func(error)

	follow     bool
	maxEntries int
	// names are as they were given, and paths absolute.
	names, paths []string
	read, size   atomic.Int64
}

// NewFiles checks that the files can be read again later. With follow there must be
// one, which need not exist at the moment.
func NewFiles(names []string, follow bool) (*Files, error) {
	if len(names) == 0 || slices.Contains(names, pipeline.Stdin) {
		return nil, hint.With(errors.New("standard input cannot be resumed or followed: what has been read from it is gone"), "write it to a file, and name that; {follow} reads a file as it grows")
	}
	if follow && len(names) > 1 {
		return nil, hint.With(fmt.Errorf("%d files were given to follow", len(names)), "name only the live file, whose rotated ones are found by themselves, and run one job for each log")
	}
	f := &Files{follow: follow, names: names}
	seen := make(map[string]bool)
	for _, name := range names {
		path, err := filepath.Abs(name)
		if err != nil {
			return nil, pipeline.ReadError(name, err)
		}
		switch info, err := os.Stat(name); {
		case follow && errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, pipeline.ReadError(name, err)
		case info.IsDir():
			return nil, hint.With(fmt.Errorf("%s is a folder, not a regular file", name), "name a file in it")
		case !info.Mode().IsRegular():
			return nil, hint.With(fmt.Errorf("%s is not a regular file, so it cannot be resumed or followed", name), "write its content to a file, and name that")
		case seen[path]:
			return nil, fmt.Errorf("%s is named twice, and a job sends a file once", name)
		}
		seen[path], f.paths = true, append(f.paths, path)
	}
	return f, nil
}

// Progress returns the bytes that this run has read, and those that it has to in
// all, which is 0 for a followed file. It may be called at any time.
func (f *Files) Progress() (read, size int64) { return f.read.Load(), f.size.Load() }

// Read implements Source.
func (f *Files) Read(signals client.Signals, from Checkpoint, limits Limits, emit func(Step) error) error {
	f.Limit(limits.MaxSize, limits.SizeHint)
	f.maxEntries = limits.MaxEntries
	stored, err := f.match(from)
	if err != nil {
		return err
	}
	if f.follow {
		return f.followLog(signals.Stop, stored, emit)
	}
	positions, known := make([]logfile.Position, len(f.paths)), make([]bool, len(f.paths))
	for i, path := range f.paths {
		positions[i], known[i] = stored.of(path)
	}
	// An earlier instance learns of this one from the first step, so that comes before a long check.
	if err := emit(Step{Advance: func(c *Checkpoint) { c.Files = stored }}); err != nil {
		return err
	}
	// Nothing is sent unless all of the files are as they were.
	opened, size := make(map[int]*logfile.File), int64(0)
	defer func() {
		for _, file := range opened {
			file.Close()
		}
	}()
	for i, at := range positions {
		file, err := logfile.Open(f.names[i], at.Prefix)
		if err != nil {
			return f.readError(i, err)
		}
		unread := file.Unread()
		if size += unread; known[i] && unread > 0 {
			if opened[i] = file; f.Format.Framing == format.Whole {
				return &logfile.ChangedError{Path: f.names[i], Length: at.Offset}
			}
			continue
		}
		if file.Close(); known[i] {
			positions[i].Path = "" // it is done
		}
	}
	f.read.Store(0)
	f.size.Store(size)
	for i, at := range positions {
		if at.Path == "" {
			continue
		}
		if opened[i] == nil {
			if opened[i], err = logfile.Open(f.names[i], at.Prefix); err != nil {
				delete(opened, i)
				return f.readError(i, err)
			}
		}
		if _, err := f.send(signals.Stop, f.names[i], opened[i], opened[i], at, emit); err != nil {
			return err
		}
		opened[i].Close()
	}
	return nil
}

func (f *Files) readError(i int, err error) error {
	if _, changed := errors.AsType[*logfile.ChangedError](err); changed {
		return err
	}
	return pipeline.ReadError(f.names[i], err)
}

// match returns the positions of a checkpoint, once it is clear that they are of these files.
func (f *Files) match(from Checkpoint) (*FilesPosition, error) {
	stored := cmp.Or(from.Files, &FilesPosition{})
	if from.Copy != nil {
		return nil, Mismatch("it %s, and this is another source", from.Work())
	}
	if len(stored.Positions) == 0 {
		return &FilesPosition{Framing: f.Format.Framing, Delimiter: f.Format.Delimiter}, nil
	}
	if stored.Framing != f.Format.Framing || !bytes.Equal(stored.Delimiter, f.Format.Delimiter) {
		return nil, Mismatch("it has split its files into records in another way: as %s", cmp.Or(string(stored.Framing), "lines"))
	}
	if !f.follow {
		f.adoptMoved(stored)
	}
	if !slices.ContainsFunc(f.paths, func(path string) bool { _, known := stored.of(path); return known }) {
		return nil, Mismatch("it %s, and this is another source", from.Work())
	}
	return stored, nil
}

// adoptMoved gives the position of each file that is gone to a new one of the same
// name and content, as after its folder was moved.
func (f *Files) adoptMoved(stored *FilesPosition) {
	for i, at := range stored.Positions {
		if _, err := os.Stat(at.Path); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		for _, path := range f.paths {
			if filepath.Base(path) != filepath.Base(at.Path) {
				continue
			}
			if _, known := stored.of(path); known {
				continue
			}
			if file, err := logfile.Open(path, at.Prefix); err == nil {
				file.Close()
				stored.Positions[i].Path = path
				break
			}
		}
	}
}

// of returns the position in a file, which is its start unless it is known.
func (p *FilesPosition) of(path string) (at logfile.Position, known bool) {
	if i := p.index(path); i >= 0 {
		return p.Positions[i], true
	}
	return logfile.Position{Path: path}, false
}

func (p *FilesPosition) index(path string) int {
	for i := len(p.Positions) - 1; i >= 0; i-- { // the one in hand is mostly the last
		if p.Positions[i].Path == path {
			return i
		}
	}
	return -1
}

func (p *FilesPosition) set(at logfile.Position) {
	if i := p.index(at.Path); i >= 0 {
		p.Positions[i] = at
	} else {
		p.Positions = append(p.Positions, at)
	}
}

// send emits what src gives of file from a position on, and returns the last position emitted.
func (f *Files) send(ctx context.Context, name string, file *logfile.File, src io.Reader, at logfile.Position, emit func(Step) error) (logfile.Position, error) {
	opts := f.Format
	opts.Resume = &at.Position
	reader := format.NewReader(src, name, opts)
	for last := at; ; {
		batch, err := reader.Next(cmp.Or(f.maxEntries, record.MaxBatch))
		_, changed := errors.AsType[*logfile.ChangedError](err)
		switch {
		case ctx.Err() != nil:
			return last, context.Cause(ctx)
		case changed:
			return last, err
		case err != nil && !errors.Is(err, io.EOF):
			return last, pipeline.ReadError(name, err)
		}
		step := Step{Batches: []record.Batch{batch}}
		if err := f.Complete(batch); err != nil {
			step.release()
			return last, err
		}
		next := logfile.Position{Path: at.Path, Position: reader.Position(), Earlier: at.Earlier, Rotated: f.follow && err != nil}
		next.Prefix = file.Prefix(next.Offset)
		if r, ok := src.(logReader); ok {
			next.Earlier = r.log.Earlier()
		}
		step.Advance = func(c *Checkpoint) { c.Files.set(next) }
		if err := emit(step); err != nil {
			return last, err
		}
		f.read.Add(next.Offset - last.Offset)
		if last = next; err != nil {
			return last, nil
		}
	}
}

func (f *Files) followLog(ctx context.Context, stored *FilesPosition, emit func(Step) error) error {
	log := &logfile.Log{Path: f.paths[0], OnLost: f.Warn}
	defer log.Close()
	at, resumed := stored.of(log.Path)
	if !resumed {
		_, err := os.Stat(log.Path)
		if err == nil {
			at, err = log.Start()
		}
		if err != nil {
			return hint.With(f.readError(0, err), "a log must be there when it is first followed")
		}
		stored.set(at)
	}
	if err := emit(Step{Advance: func(c *Checkpoint) { c.Files = stored }}); err != nil {
		return err
	}
	for {
		file, start, err := log.Open(ctx, at)
		if err != nil {
			return cmp.Or(context.Cause(ctx), f.readError(0, err))
		}
		if f.Format.Framing.IsText() && start.Offset == 0 {
			start.Offset = file.SkipHole()
		}
		name := filepath.Join(filepath.Dir(f.names[0]), filepath.Base(file.Name()))
		last, err := f.send(ctx, name, file, logReader{ctx, log}, logfile.Position{Path: log.Path, Position: start, Earlier: log.Earlier()}, emit)
		if _, truncated := errors.AsType[*logfile.ChangedError](err); err != nil && !truncated {
			return err
		}
		if last.Prefix.Length > 0 {
			at = last
		}
	}
}

type logReader struct {
	ctx context.Context
	log *logfile.Log
}

func (r logReader) Read(p []byte) (int, error) { return r.log.Read(r.ctx, p) }
