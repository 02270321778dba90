package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"ksteady/internal/event"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/logfile"
	"ksteady/internal/stream"
)

// checkResumable checks that the files can be read again later. To follow there must be
// one, which need not exist at the moment.
func (s *Source) checkResumable() error {
	if len(s.Names) == 0 || slices.Contains(s.Names, stream.Stdin) {
		return hint.With(errors.New("standard input cannot be resumed or followed: what has been read from it is gone"), "write it to a file, and name that; {follow} reads a file as it grows")
	}
	if s.Follow && len(s.Names) > 1 {
		return hint.With(fmt.Errorf("%d files were given to follow", len(s.Names)), "name only the live file, whose rotated ones are found by themselves, and run one job for each log")
	}
	names, seen, bySize := s.Names, make(map[string]bool), make(map[int64][]fs.FileInfo)
	s.Names = nil
	for _, name := range names {
		path, err := filepath.Abs(name)
		if err != nil {
			return stream.ReadError(name, err)
		}
		switch info, err := os.Stat(name); {
		case s.Follow && errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return stream.ReadError(name, err)
		case info.IsDir():
			return hint.With(fmt.Errorf("%s is a folder, not a regular file", name), "name a file in it")
		case !info.Mode().IsRegular():
			return hint.With(fmt.Errorf("%s is not a regular file, so it cannot be resumed or followed", name), "write its content to a file, and name that")
		case seen[path]:
			return fmt.Errorf("%s is named twice, and a job sends a file once", name)
		case slices.ContainsFunc(bySize[info.Size()], func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
			continue // a link to one that is named already
		default:
			bySize[info.Size()] = append(bySize[info.Size()], info)
		}
		seen[path], s.Names, s.paths = true, append(s.Names, name), append(s.paths, path)
	}
	return nil
}

// resume reads the files from the flow's position on, once it is clear that this is of them.
func (s *Source) resume(f *pipe.Flow) error {
	moved, err := s.recognise(f)
	if err != nil {
		return err
	}
	from := maps.Clone(f.From)
	if from.Apply(moved); len(from) > 0 && !slices.ContainsFunc(s.paths, func(path string) bool { return from[path].File != nil }) {
		return pipe.ErrOtherSource
	}
	if s.Follow {
		return s.follow(f, from[s.paths[0]].File)
	}
	// An earlier instance learns of this one from the first commit, so that comes before a long check.
	if err := f.Commit(moved); err != nil {
		return err
	}
	var inputs []*input
	defer func() {
		for _, in := range inputs {
			if in.file != nil {
				in.file.Close()
			}
		}
	}()
	// Nothing is sent unless all of the files are as they were.
	var size int64
	for i, path := range s.paths {
		known := from[path].File
		in := &input{name: s.Names[i], at: *cmp.Or(known, &logfile.Position{Path: path})}
		file, err := logfile.Open(in.name, in.at.Prefix)
		if err != nil {
			return readError(in.name, err)
		}
		unread := file.Unread()
		if size += unread; known == nil || unread > 0 {
			inputs = append(inputs, in)
		}
		if known == nil || unread == 0 {
			file.Close()
		} else if in.file = file; s.Format.Framing == format.Whole {
			return &logfile.ChangedError{Path: in.name, Length: in.at.Offset}
		}
	}
	s.read.Store(0)
	s.size.Store(size)
	for _, in := range inputs {
		var err error
		if in.file == nil {
			if in.file, err = logfile.Open(in.name, in.at.Prefix); err != nil {
				return readError(in.name, err)
			}
		}
		in.src = completeReader{f.Stop, in}
		if err := s.send(f, in); errors.Is(err, errGrowing) {
			s.Warn(fmt.Errorf("%s is still being written, so its unfinished last record is left for the next run", in.name))
		} else if err != nil {
			return err
		}
		in.file.Close()
		in.file, in.src = nil, nil
	}
	return nil
}

// recognise finds the files that the job knows under another path, and returns the entries that this moves.
func (s *Source) recognise(f *pipe.Flow) (moved pipe.Position, err error) {
	moved = make(pipe.Position)
	known := slices.Sorted(maps.Keys(f.From))
	var prefixes []logfile.Prefix
	for _, path := range known {
		prefixes = append(prefixes, f.From[path].File.Prefix)
	}
	for i, path := range s.paths {
		if len(known) == 0 || s.Follow {
			break
		}
		file, err := logfile.Open(path, logfile.Prefix{})
		if err != nil {
			return nil, readError(s.Names[i], err)
		}
		own, likeness := f.From[path].File, []logfile.Likeness(nil)
		if own == nil || !file.HasInodeOf(own.Prefix) {
			likeness = file.Compare(prefixes)
		}
		file.Close()
		switch old, certain := choose(path, known, likeness, moved); {
		case old == "" || old == path || !certain && (f.MayChange || own != nil):
		case !certain:
			return nil, hint.With(fmt.Errorf("%s begins with all that was sent of %s, which is gone, and may be the same file", s.Names[i], old),
				"if it is, name it by that path, for which a link will do; {waive} changed sends it as a new file")
		case isSame(path, old): // through a link
			s.paths[i] = old
		default:
			at := *f.From[old].File
			if moved[old].File == nil { // or another file has moved there
				moved[old] = pipe.Entry{}
			}
			at.Path, moved[path] = path, pipe.Entry{File: &at}
		}
	}
	return moved, nil
}

// choose returns the known path whose file may be the one at path. That is certain by its
// inode, or where the old one is gone and had the same name and size, as after its folder was moved.
func choose(path string, known []string, likeness []logfile.Likeness, taken pipe.Position) (old string, certain bool) {
	if i := slices.Index(likeness, logfile.Same); i >= 0 {
		return known[i], true
	}
	for i, like := range likeness {
		candidate := known[i]
		if _, adopted := taken[candidate]; like == logfile.Unlike || adopted {
			continue
		}
		if _, err := os.Stat(candidate); errors.Is(err, fs.ErrNotExist) {
			if old = candidate; like == logfile.Copied && filepath.Base(old) == filepath.Base(path) {
				return old, true
			}
		}
	}
	return old, false
}

func isSame(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}

var errGrowing = errors.New("the file is still being written")

// completeReader does not end inside a record that a writer may yet finish.
type completeReader struct {
	ctx context.Context
	*input
}

func (r completeReader) Read(p []byte) (int, error) {
	n, err := r.file.Read(p)
	if errors.Is(err, io.EOF) && r.reader.MidRecord() && r.file.Growing(r.ctx) {
		err = errGrowing
	}
	return n, err
}

// follow reads a log through its rotations. known is nil where it is read for the first time.
func (s *Source) follow(f *pipe.Flow, known *logfile.Position) error {
	var at logfile.Position
	log := &logfile.Log{Path: s.paths[0], OnLost: func(why error) {
		f.Account.Miss(event.Gap{File: s.Names[0], From: at.Line + 1, Cause: event.Rotated}, why)
	}}
	defer log.Close()
	if known == nil {
		_, err := os.Stat(log.Path)
		if known = new(logfile.Position); err == nil {
			*known, err = log.Start()
		}
		if err != nil {
			return hint.With(readError(s.Names[0], err), "a log must be there when it is first followed")
		}
	}
	if err := f.Commit(pipe.Position{log.Path: {File: known}}); err != nil {
		return err
	}
	for at = *known; ; {
		file, start, err := log.Open(f.Stop, at)
		if err != nil {
			return cmp.Or(context.Cause(f.Stop), readError(s.Names[0], err))
		}
		if s.Format.Framing.IsText() && start.Offset == 0 {
			start.Offset = file.SkipHole()
		}
		in := &input{
			name: filepath.Join(filepath.Dir(s.Names[0]), filepath.Base(file.Name())), src: logReader{f.Stop, log},
			file: file, at: logfile.Position{Path: log.Path, Position: start}, log: log,
		}
		err = s.send(f, in)
		if _, truncated := errors.AsType[*logfile.ChangedError](err); err != nil && !truncated {
			return err
		}
		if in.at.Prefix.Length > 0 {
			at = in.at
		}
	}
}

type logReader struct {
	ctx context.Context
	log *logfile.Log
}

func (r logReader) Read(p []byte) (int, error) { return r.log.Read(r.ctx, p) }
