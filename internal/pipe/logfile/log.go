package logfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"ksteady/internal/format"
)

const (
	pollEvery = 50 * time.Millisecond
	// surveyEvery is how often the folder is listed while the live file is being read.
	surveyEvery = time.Second
	// rotationGrace is how long a rotated file stays quiet before it is left, and
	// lateFor how long it is then kept open, to see lines that come all the same.
	rotationGrace = 200 * time.Millisecond
	lateFor       = time.Minute
	// settleFor is how far apart the steps of a rotation or an edit may be, and
	// truncateWithin how soon after copying a log copytruncate empties it.
	settleFor      = time.Second
	truncateWithin = 5 * time.Second
	// keepEarlier is how many files a Position remembers, besides any that their time
	// does not show to be old.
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
	// Earlier has the last few rotated files that were read or passed over.
	Earlier []Prefix `json:"earlier,omitempty"`
}

// Log is a file that grows and is rotated. It is read one generation at a time:
// Open, then Read until an error, then Open again. Both fail with an AmbiguousError
// rather than give lines that may have been read before.
type Log struct {
	// Path is absolute.
	Path string
	// OnLost is called by Open and Read, once for each place at which lines are or may
	// be lost. Reading goes on.
	OnLost func(error)

	current, next *File
	// left is the generation before current, which was left at leftAt.
	left    *File
	leftAt  time.Time
	earlier []Prefix
	// truncated is true from when Read finds that of current, until Open returns.
	truncated bool
	// told keeps a loss from being reported again when Open is given a position twice.
	told map[string]bool

	// state is the folder's, which was first seen at stateAt and last at listedAt.
	state             string
	stateAt, listedAt time.Time
	// surveyAt is when that state is to be surveyed, and zero once it has been acted on.
	surveyAt time.Time
}

// Start returns the position before the live file, and after all that were rotated earlier.
func (g *Log) Start() (Position, error) {
	l, err := list(g.Path)
	at := Position{Path: g.Path, Rotated: true}
	for _, e := range append(slices.Clone(l.rotated), l.live) {
		if e != nil {
			at.Prefix.Modified = e.info.ModTime().UTC()
		}
	}
	for i, e := range l.rotated {
		// The newest is the one that rotation may yet compress.
		if i == len(l.rotated)-1 || e.compareTime(at.Prefix.Modified) >= 0 {
			at.Earlier = append(at.Earlier, e.whole(e.loose))
		}
	}
	return at, err
}

// Earlier returns what belongs in a Position of the generation that Open returned.
// Read can change it.
func (g *Log) Earlier() []Prefix { return g.earlier }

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
	defer func() { g.state, g.truncated = "", false }()
	if g.next == nil || g.truncated {
		g.Close()
		g.state, g.earlier = "", at.Earlier
	}
	for g.next == nil {
		s, err := g.survey(at, nil)
		if s != nil && s.reopen {
			if err = g.resume(s); err == nil {
				return g.current, at.Position, nil
			}
		}
		if errors.Is(err, errMoved) {
			g.state, err = "", nil
		}
		if err == nil && g.next == nil {
			err = sleep(ctx, pollEvery)
		}
		if err != nil {
			return nil, format.Position{}, err
		}
	}
	if g.left != nil {
		g.left.Close()
	}
	g.left, g.leftAt, g.current, g.next = g.current, time.Now(), g.next, nil
	g.remember(at.Prefix)
	return g.current, format.Position{}, nil
}

// resume opens the file that the position is in.
func (g *Log) resume(s *survey) (err error) {
	prefix := s.at.Prefix
	if g.current, err = s.ours.open(prefix); err != nil {
		if _, changed := errors.AsType[*ChangedError](err); changed {
			return errMoved
		}
		return err
	}
	g.current.follow(prefix.horizon(), prefix.Lines)
	g.current.backup = s.ours != s.live && (prefix.Backup || !s.ours.is(prefix) && !s.byRotation(s.ours))
	if len(prefix.Lines.First) == 0 { // as in a position of an earlier release
		err = s.ours.read(func(r io.Reader) error {
			_, err := io.Copy(g.current.hasher, io.LimitReader(r, prefix.Length))
			return err
		})
	}
	if err != nil {
		g.Close()
		return err
	}
	if err := s.doubt(g.truncated); err != nil {
		g.lose(prefix, err)
	}
	return nil
}

// remember adds the generation that has been left to earlier, and drops what is no longer needed.
func (g *Log) remember(left Prefix) {
	all := slices.Clone(g.earlier)
	if left.Length > 0 {
		left.Since, left.Lines, left.Backup = time.Time{}, Sample{}, false
		all = append(all, left)
	}
	g.earlier = nil
	for i, prefix := range all {
		if i >= len(all)-keepEarlier || !prefix.Modified.Before(g.current.since.Truncate(time.Second)) {
			g.earlier = append(g.earlier, prefix)
		}
	}
}

// Read reads the generation that Open returned, and waits at its end. It returns
// io.EOF once that has been rotated and has a successor, and a ChangedError where
// it has been truncated or replaced, and Open must look for it.
func (g *Log) Read(ctx context.Context, p []byte) (int, error) {
	for {
		g.checkLeft()
		n, err := g.current.Read(p)
		if !errors.Is(err, io.EOF) {
			_, g.truncated = errors.AsType[*ChangedError](err)
			return n, err
		}
		wait := pollEvery
		if err := g.lookAhead(); err != nil {
			return 0, err
		}
		if g.next != nil {
			// Nobody writes to a file that is compressed, or was rotated long ago.
			if wait = rotationGrace; g.current.unpacked != nil || time.Since(g.next.info.ModTime()) > lateFor {
				wait = 0
			}
		}
		if err := sleep(ctx, wait); err != nil {
			return 0, err
		}
		if info, err := g.current.file.Stat(); g.next != nil && (err != nil || g.current.unpacked != nil || info.Size() == g.current.offset()) {
			return 0, io.EOF
		}
	}
}

// lookAhead looks for next, once all that current has for now is read.
func (g *Log) lookAhead() error {
	live, err := os.Stat(g.Path)
	isLive := err == nil && os.SameFile(live, g.current.info)
	if g.next != nil || isLive && time.Since(g.listedAt) < surveyEvery {
		return nil
	}
	at := Position{Path: g.Path, Prefix: g.current.Prefix(g.current.sum.length)}
	s, err := g.survey(at, g.current)
	if s != nil && s.reopen {
		return &ChangedError{Path: g.Path, Length: at.Prefix.Length}
	}
	return err
}

// survey looks at the folder, and acts on the findings: it reports the losses, and opens
// next. It returns nil where they are not new, or the folder has yet to settle.
func (g *Log) survey(at Position, held *File) (*survey, error) {
	l, err := list(g.Path)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	if g.listedAt = now; l.state() != g.state {
		g.state, g.stateAt, g.surveyAt = l.state(), now, now
	}
	if g.surveyAt.IsZero() || now.Before(g.surveyAt) {
		return nil, nil
	}
	at.Earlier = g.earlier
	s := newSurvey(l, at, held)
	if g.surveyAt = g.stateAt.Add(s.settle); now.Before(g.surveyAt) {
		return nil, nil
	}
	if s.err == nil {
		s.err = g.openNext(s)
	}
	if errors.Is(s.err, errMoved) {
		g.state = ""
		return nil, nil
	} else if s.err != nil {
		return nil, s.err
	}
	g.surveyAt, g.earlier = time.Time{}, s.at.Earlier
	for _, e := range s.passed {
		g.earlier = append(g.earlier, e.whole(true))
	}
	for _, err := range s.lost {
		g.lose(at.Prefix, err)
	}
	return s, nil
}

// openNext opens a generation that may not be read for some time. It lists the
// folder again, since a copy made meanwhile would hold the lines that come first.
func (g *Log) openNext(s *survey) error {
	if s.next == nil {
		return nil
	}
	f, err := s.next.open(Prefix{})
	if err != nil {
		return err
	}
	var now listing
	if err = f.rememberHead(); err == nil {
		now, err = list(g.Path)
	}
	if err == nil && (len(f.head) == 0 || now.names() != s.names()) {
		err = errMoved
	}
	if err != nil {
		f.Close()
		return err
	}
	f.follow(s.since, Sample{})
	g.next = f
	return nil
}

// lose reports a loss that was found from the generation in.
func (g *Log) lose(in Prefix, err error) {
	if g.told == nil {
		g.told = make(map[string]bool)
	}
	if key := fmt.Sprint(in.Inode, in.horizon().UnixNano(), err); !g.told[key] {
		g.told[key] = true
		g.OnLost(err)
	}
}

// checkLeft sees late lines even in a file that has been deleted, which a survey cannot.
func (g *Log) checkLeft() {
	if g.left == nil {
		return
	}
	info, err := g.left.file.Stat()
	late := err == nil && g.left.unpacked == nil && info.Size() > g.left.offset()
	i := slices.IndexFunc(g.earlier, func(p Prefix) bool { return p.Inode == inodeOf(g.left.info) && p.CRC == g.left.sum.crc })
	if late && i >= 0 && !g.earlier[i].Abandoned {
		g.earlier = slices.Clone(g.earlier)
		g.earlier[i].Abandoned = true
		g.OnLost(lateError("the rotated copy of "+g.Path, g.left.offset()))
	}
	if late || time.Since(g.leftAt) > lateFor {
		g.left.Close()
		g.left = nil
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
