package logfile

import (
	"fmt"
	"os"
	"slices"
	"time"

	"ksteady/internal/hint"
)

// survey works out what each file in a log's folder is, from its inode, its content
// and the order of names and times. It changes nothing: a Log acts on its findings.
type survey struct {
	listing
	at Position
	// held is the generation that at is in, where that is still open.
	held *File
	// fresh has the rotated files that have not been dealt with, and known those in at.Earlier.
	fresh, known []*entry
	// absent has the indexes in at.Earlier for which there is no file.
	absent []int

	// ours is the file that starts with at.Prefix, and next the generation after it. Each may be nil.
	ours, next *entry
	// reopen is true where reading goes on in ours, and that is not held. The survey ends there.
	reopen bool
	// since is the Prefix.Since of next.
	since time.Time
	// passed has the files that are never to be read.
	passed []*entry
	lost   []error
	// settle is how long the folder must stay as it is before the findings count.
	// Halfway through a rotation it looks as if something were wrong.
	settle time.Duration
	// err is the first error. The other findings mean nothing where there is one.
	err error
}

func newSurvey(l listing, at Position, held *File) *survey {
	at.Earlier = slices.Clone(at.Earlier)
	s := &survey{listing: l, at: at, held: held}
	s.recognize()
	s.locate()
	if s.reopen = s.ours != nil && (held == nil || s.outgrown()); !s.reopen {
		s.adopt()
		s.advance()
	}
	return s
}

func (s *survey) fail(err error) {
	if err != nil && s.err == nil {
		s.err, s.settle = err, max(s.settle, settleFor)
	}
}

func (s *survey) lose(fix, format string, args ...any) {
	s.lost, s.settle = append(s.lost, hint.With(fmt.Errorf(format, args...), "%s", fix)), max(s.settle, settleFor)
}

func (s *survey) holds(e *entry, prefix Prefix) (holds, more bool) {
	holds, more, err := e.holds(prefix)
	s.fail(err)
	return holds, more
}

func (s *survey) holdsOurs(e *entry) bool {
	if e == nil || s.at.Prefix.Length == 0 {
		return false
	}
	holds, _ := s.holds(e, s.at.Prefix)
	return holds
}

// original returns the one of files that starts with all of e, or nil.
func (s *survey) original(e *entry, files ...*entry) *entry {
	for _, other := range files {
		if other == nil || other == e || slices.Contains(s.passed, other) {
			continue
		}
		same, err := e.starts(other)
		if s.fail(err); same {
			return other
		}
	}
	return nil
}

// recognize sorts out the files that were dealt with before. Equal content is not
// enough for that, as a new generation can have it too.
func (s *survey) recognize() {
	horizon, rest := s.at.Prefix.horizon(), slices.Clone(s.rotated)
	for i, prefix := range slices.Backward(s.at.Earlier) {
		more := false
		j := slices.IndexFunc(rest, func(e *entry) (holds bool) {
			if !e.is(prefix) && (prefix.Backup || !e.packedFrom(prefix)) || e.is(s.at.Prefix) {
				return false
			}
			if prefix.Length == 0 && prefix.Abandoned || e.compareTime(horizon) < 0 {
				return true
			}
			holds, more = s.holds(e, prefix)
			return holds && (!more || !prefix.Backup)
		})
		if j < 0 {
			s.absent = append(s.absent, i)
			continue
		}
		s.claim(i, rest[j], more)
		rest = slices.Delete(rest, j, j+1)
	}
	s.fresh = slices.DeleteFunc(rest, func(e *entry) bool { return e.compareTime(horizon) < 0 && !e.is(s.at.Prefix) })
}

// claim notes that e is the generation at.Earlier[i], with more in it than was read or not.
func (s *survey) claim(i int, e *entry, more bool) {
	prefix := &s.at.Earlier[i]
	prefix.Inode, prefix.Born, prefix.Modified = inodeOf(e.info), e.born(), e.info.ModTime().UTC()
	if s.known = append(s.known, e); more && !prefix.Abandoned {
		prefix.Abandoned, s.lost = true, append(s.lost, lateError(e.path, prefix.Length))
	}
}

func lateError(name string, length int64) error {
	return hint.With(fmt.Errorf("%s was still being written to after the next generation had begun, and what follows its byte %d is not sent", name, length),
		"have all of its writers reopen the log when it is rotated")
}

// locate finds ours: the same file by another name, or else a copy that rotation has
// made of it, or else the live file.
func (s *survey) locate() {
	prefix := s.at.Prefix
	same := func(e *entry) bool { return e.is(prefix) && (s.held != nil || s.holdsOurs(e)) }
	if !s.live.is(prefix) {
		files := slices.Clone(s.fresh)
		for _, path := range s.others {
			files = append(files, entryAt(path))
		}
		if i := slices.IndexFunc(files, same); i >= 0 {
			s.ours = files[i]
			return
		}
	}
	for i, e := range s.fresh {
		// A file that was compressed away has left its time, which a backup of it has not.
		moved := e.packedFrom(prefix) && !s.live.is(prefix)
		if moved && s.held != nil && e.unsupported() || s.holdsOurs(e) && (moved || s.original(e, append(slices.Clone(s.fresh[i+1:]), s.live)...) == nil) {
			s.ours = e
			return
		}
	}
	if s.heldIsLive() || s.holdsOurs(s.live) {
		s.ours = s.live
	}
}

// doubt returns what may be lost by reading on in ours, where that is not the file that
// was read, or was seen to be truncated.
func (s *survey) doubt(truncated bool) error {
	prefix := s.at.Prefix
	other := prefix.Inode != 0 && !s.ours.is(prefix) && s.ours.compareTime(prefix.Modified) != 0
	// Where a copy holds the same bytes, the survey that passes over it reports them.
	copied := func(e *entry) bool { return !e.loose && s.holdsOurs(e) }
	switch {
	case s.ours.loose && other && !s.live.is(prefix):
		return hint.With(fmt.Errorf("%s was deleted or replaced, and its backup %s is read instead: any lines that came after the backup are missing", s.at.Path, s.ours.path), fixKeep)
	case s.ours == s.live && (other || truncated) && !slices.ContainsFunc(s.fresh, copied):
		return hint.With(fmt.Errorf("%s was written anew, and starts with the %d bytes that had been read, which are not sent again: if it is a new generation, those lines are missing", s.at.Path, prefix.Length),
			"if it was only saved or restored, nothing is missing, but have its writer reopen it")
	}
	return nil
}

// adopt recognizes earlier generations that were compressed or copied without their
// time: the original is gone, and a file that does not follow ours has its content.
func (s *survey) adopt() {
	for _, i := range s.absent {
		prefix, more := s.at.Earlier[i], false
		j := slices.IndexFunc(s.fresh, func(e *entry) (holds bool) {
			follows := s.ours != nil && s.ours != s.live && compareNames(e, s.ours) >= 0 && !e.info.ModTime().Before(s.ours.info.ModTime())
			if prefix.Length == 0 || prefix.Backup || e == s.ours || follows {
				return false
			}
			holds, more = s.holds(e, prefix)
			return holds && (!more || s.ours != nil) && !s.holdsOurs(e)
		})
		if j >= 0 {
			s.claim(i, s.fresh[j], more)
			s.fresh = slices.Delete(s.fresh, j, j+1)
		}
	}
}

// outgrown reports whether ours has taken over from held: as the copy of a live file
// that was truncated unseen, or as a file that replaced held and was written to.
func (s *survey) outgrown() bool {
	switch {
	case os.SameFile(s.ours.info, s.held.info):
		return false
	case s.ours == s.live || s.heldIsLive():
		return true
	}
	_, more := s.holds(s.ours, s.at.Prefix)
	return more
}

func (s *survey) heldIsLive() bool { return s.held != nil && s.isLive(&entry{info: s.held.info}) }
