package logfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ksteady/internal/format"
	"ksteady/internal/hint"
)

const (
	pollEvery = 50 * time.Millisecond
	// rotationGrace is how long a rotated file stays quiet before it is left, and
	// lateFor how long it is then watched for lines that come all the same.
	rotationGrace = 200 * time.Millisecond
	lateFor       = time.Minute
	// truncateWithin is how soon after copying a log copytruncate empties it.
	truncateWithin = 5 * time.Second
	// keepEarlier is how many generations a Position remembers.
	keepEarlier = 8
)

// Position is how far a file has been read. Its JSON form is stored in checkpoints.
type Position struct {
	// Path is absolute. For a log it is the live file's, whichever was being read.
	Path string `json:"path"`
	format.Position
	Prefix Prefix `json:"prefix"`
	// Rotated is true where the file had been rotated, and was read to its end.
	Rotated bool `json:"rotated,omitempty"`
	// Earlier has the last few generations before this one, which are known by their
	// content even where compressing or copying one has given it a new time.
	Earlier []Prefix `json:"earlier,omitempty"`
}

// Log is a file that grows and is rotated. It is read one generation at a time:
// Open, then Read until an error, then Open again.
type Log struct {
	// Path is absolute.
	Path string
	// Warn is told of lines that cannot be read.
	Warn func(error)

	current, next *File
	// left is the generation before current, which was left at leftAt.
	left    *File
	leftAt  time.Time
	earlier []Prefix
	// toldOfGap is true once Warn has said that lines after the last position are gone.
	toldOfGap bool
	// searched is the state of the folder in which no next generation was found.
	searched string
	// unreadable has the files that Warn has been told of.
	unreadable []os.FileInfo
}

// Start returns the position before the live file, and after all that were rotated earlier.
func (g *Log) Start() (Position, error) {
	l, err := list(g.Path)
	at := Position{Path: g.Path, Rotated: true}
	if n := len(l.rotated); n > 0 {
		at.Prefix.Modified = l.rotated[n-1].info.ModTime().Add(time.Nanosecond).UTC()
	}
	// The newest is the one that rotation may yet compress.
	if n := len(l.rotated); n > 0 && unpackers[filepath.Ext(l.rotated[n-1].path)] == nil {
		if file, err := os.Open(l.rotated[n-1].path); err == nil {
			defer file.Close()
			var sum Sum
			if _, err := io.Copy(&sum, file); err == nil {
				at.Earlier = []Prefix{sum.Prefix(l.rotated[n-1].info)}
			}
		}
	}
	return at, err
}

// Earlier returns the generations before the one that Open returned.
func (g *Log) Earlier() []Prefix { return g.earlier }

func withEarlier(earlier []Prefix, last Prefix) []Prefix {
	if last.Length == 0 {
		return earlier
	}
	return append(slices.Clone(earlier[max(len(earlier)-keepEarlier+1, 0):]), last)
}

// Close closes the files that are open.
func (g *Log) Close() {
	for _, f := range []*File{g.current, g.next, g.left} {
		if f != nil {
			f.Close()
		}
	}
	g.current, g.next, g.left = nil, nil, nil
}

// Open returns the generation in which reading goes on after at, and the position
// in it. It waits until there is one.
func (g *Log) Open(ctx context.Context, at Position) (*File, format.Position, error) {
	if g.searched, g.toldOfGap, g.earlier = "", false, withEarlier(at.Earlier, at.Prefix); g.next != nil {
		if g.left != nil {
			g.left.Close()
		}
		g.left, g.leftAt, g.current, g.next = g.current, time.Now(), g.next, nil
		return g.current, format.Position{}, nil
	}
	g.Close()
	for {
		l, err := list(g.Path)
		var known bool
		if err == nil {
			g.current, known, err = l.find(at.Prefix)
		}
		if err == nil && g.current != nil {
			g.earlier = at.Earlier
			return g.current, at.Position, nil
		}
		if err == nil && !known && !at.Rotated && !g.toldOfGap {
			g.toldOfGap = true
			g.Warn(hint.With(fmt.Errorf("%s was truncated, replaced or deleted after line %d, and no copy of it was found: any lines that followed in it are gone", g.Path, at.Line),
				"rotated files are looked for in the same folder; keep them there until they have been sent"))
		}
		if err == nil {
			g.current, err = g.successor(l, at.Prefix, nil)
		}
		if g.current != nil || err != nil && !errors.Is(err, errMoved) {
			return g.current, format.Position{}, err
		}
		if err := sleep(ctx, pollEvery); err != nil {
			return nil, format.Position{}, err
		}
	}
}

// Read reads the generation that Open returned, and waits at its end. It returns
// io.EOF once that has been rotated and has a successor, and a ChangedError where
// it has been truncated.
func (g *Log) Read(ctx context.Context, p []byte) (int, error) {
	for quiet := false; ; {
		g.checkLeft()
		if n, err := g.current.Read(p); !errors.Is(err, io.EOF) || quiet {
			return n, err
		}
		if live, err := os.Stat(g.Path); g.next == nil && (err != nil || !os.SameFile(live, g.current.info)) {
			l, err := list(g.Path)
			if err == nil {
				g.next, err = g.successor(l, g.current.sum.Prefix(g.current.info), g.current.info)
			}
			if err != nil && !errors.Is(err, errMoved) {
				return 0, err
			}
		}
		wait := pollEvery
		if quiet = g.next != nil; quiet {
			// Nobody writes to a file that is compressed, or was rotated long ago.
			if wait = rotationGrace; g.current.unpacked != nil || time.Since(g.next.info.ModTime()) > lateFor {
				wait = 0
			}
		}
		if err := sleep(ctx, wait); err != nil {
			return 0, err
		}
	}
}

func (g *Log) checkLeft() {
	if g.left == nil {
		return
	}
	info, err := g.left.file.Stat()
	late := err == nil && g.left.unpacked == nil && info.Size() > g.left.offset()
	if late {
		g.Warn(hint.With(fmt.Errorf("the rotated copy of %s is still being written to, and what follows its byte %d is not sent", g.Path, g.left.offset()),
			"have all of its writers reopen the log when it is rotated"))
	}
	if late || time.Since(g.leftAt) > lateFor {
		g.left.Close()
		g.left = nil
	}
}

// find opens the file that starts with prefix, if there is one. It also knows the
// file where only a copy is left that was made before the end of prefix.
func (l listing) find(prefix Prefix) (_ *File, known bool, _ error) {
	if prefix.Length == 0 {
		return nil, false, nil
	}
	// Generations can start alike, so the inode comes first, and then the oldest that
	// can be meant. A copy of the live file outranks it, once that has been truncated.
	sameInode := func(e entry) bool { return prefix.Inode != 0 && inodeOf(e.info) == prefix.Inode }
	renamed := slices.DeleteFunc(slices.Concat(l.rotated, l.others), func(e entry) bool { return !sameInode(e) })
	copies := slices.DeleteFunc(slices.Clone(l.rotated), func(e entry) bool {
		return e.info.ModTime().Before(prefix.Modified.Truncate(time.Second)) || sameInode(e) || l.live != nil && sameInode(*l.live) && l.liveStartsWith(e)
	})
	candidates := slices.Concat(renamed, copies)
	if l.live != nil {
		candidates = append(candidates, *l.live)
	}
	for _, e := range candidates {
		f, err := e.open(prefix)
		changed, differs := errors.AsType[*ChangedError](err)
		switch {
		case err == nil, errors.Is(err, errMoved):
			return f, true, err
		case e.suffix != "":
			known = known || differs && changed.Shorter && changed.SameHead
		case !differs || changed.edited() && !known:
			return nil, false, err
		}
	}
	return nil, known, nil
}

// successor opens the generation after the one that starts with prefix, which is
// the file ours where that is known. It returns nil until one has something in it.
func (g *Log) successor(l listing, prefix Prefix, ours os.FileInfo) (*File, error) {
	if l.state() == g.searched {
		return nil, nil
	}
	later, found, err := l.after(prefix, ours)
	if err != nil {
		return nil, err
	}
	for _, e := range later {
		if e.info.Size() == 0 || slices.ContainsFunc(g.unreadable, func(info os.FileInfo) bool { return os.SameFile(info, e.info) }) {
			continue
		}
		if e.suffix != "" && time.Since(e.info.ModTime()) < truncateWithin && l.liveStartsWith(e) {
			return nil, nil
		}
		if e.suffix != "" && slices.ContainsFunc(withEarlier(g.earlier, prefix), e.is) {
			continue
		}
		if e.suffix != "" && !found && prefix.Length > 0 && !g.toldOfGap {
			g.toldOfGap = true
			g.Warn(hint.With(fmt.Errorf("%s has been rotated so often that the file last read is no longer there: the lines of any that came between it and %s are gone", g.Path, e.path),
				"keep more rotated files, or keep them for longer"))
		}
		f, err := g.openAtStart(l, e)
		if !errors.Is(err, errUnsupported) {
			return f, err
		}
		g.unreadable = append(g.unreadable, e.info)
		g.Warn(hint.With(fmt.Errorf("the lines of %s are not sent: %w", e.path, err), "unpack it and send it by itself; have rotation compress with gzip, zstd or bzip2"))
	}
	g.searched = l.state()
	return nil, nil
}

// openAtStart opens a generation that may not be read for some time. It lists the
// folder again, since a copy made meanwhile would hold the lines that come first.
func (g *Log) openAtStart(l listing, e entry) (*File, error) {
	f, err := e.open(Prefix{})
	if err != nil {
		return nil, err
	}
	var now listing
	if err = f.rememberHead(); err == nil {
		now, err = list(g.Path)
	}
	if err == nil && (len(f.head) == 0 || !slices.Equal(now.names(), l.names())) {
		err = errMoved
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// is reports whether e is the generation that was read as far as prefix.
func (e entry) is(prefix Prefix) bool {
	f, err := e.open(prefix)
	if err != nil {
		return false
	}
	defer f.Close()
	n, _ := f.Read(make([]byte, 1))
	return n == 0 || prefix.Inode != 0 && inodeOf(e.info) == prefix.Inode && prefix.Length >= edgeBytes
}

// after returns the generations that follow ours, oldest first, and whether ours is there.
func (l listing) after(prefix Prefix, ours os.FileInfo) (later []entry, found bool, err error) {
	all := l.generations()
	if i := slices.IndexFunc(all, func(e entry) bool { return ours != nil && os.SameFile(ours, e.info) }); i >= 0 {
		return all[i+1:], true, nil
	}
	all = slices.DeleteFunc(all, func(e entry) bool { return e.suffix != "" && e.info.ModTime().Before(prefix.Modified) })
	for i, e := range all {
		if e.suffix == "" || prefix.Length == 0 {
			break
		}
		f, err := e.open(prefix)
		if errors.Is(err, errMoved) {
			return nil, false, err
		}
		if err == nil {
			f.Close()
		}
		if changed, differs := errors.AsType[*ChangedError](err); err == nil || differs && changed.Shorter && changed.SameHead {
			return all[i+1:], true, nil // it is ours, compressed or copied
		}
	}
	return all, false, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
