package logfile

import (
	"fmt"
	"io"
	"slices"

	"ksteady/internal/hint"
)

const (
	fixKeep = "rotated files are looked for in the log's own folder; keep them there until they have been sent"
	fixSend = "if its lines are new, send it by itself; give backups a name that rotation does not use, such as .bak"
)

// AmbiguousError says that a log cannot be followed further, since there is no
// telling which lines of a file have been read. It carries a hint.
type AmbiguousError struct {
	Path   string
	Reason string
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("cannot tell which lines of %s are new: %s", e.Path, e.Reason)
}

// advance finds next, and accounts for all that lies before it.
func (s *survey) advance() {
	queue := s.queue()
	// rotation is true where the files show that ours was rotated, and not edited.
	rotation := s.ours != nil && s.byRotation(s.ours)
	shortCopy := false
	for i, e := range queue {
		if e.empty() || e != s.live && (s.passUnreadable(e) || s.passCopy(e, queue[i+1:])) {
			continue
		}
		o := s.overlap(e)
		if s.ours == nil && e != s.live && (o.some || o.firstOnly) && e.whole(true).Length < s.at.Prefix.Length {
			shortCopy, s.passed = true, append(s.passed, e)
			s.lose("rotate by renaming, since copytruncate loses what is written between its copy and its truncation",
				"%s looks like a copy of %s that ends before the last line read, and is not sent: any lines that followed are missing", e.path, s.at.Path)
			continue
		}
		s.checkNew(e, o, rotation && !e.loose || shortCopy && e.is(s.at.Prefix))
		s.next, s.since = e, e.info.ModTime().UTC()
		for _, later := range queue[i:] {
			if later.info.ModTime().Before(s.since) {
				s.since = later.info.ModTime().UTC()
			}
		}
		break
	}
	if !shortCopy { // which has been reported
		s.checkGap()
	}
}

// byRotation reports whether e came from the generation in hand as rotation would make
// it: renamed, compressed, or copied from a live file that is still the same file.
func (s *survey) byRotation(e *entry) bool {
	prefix := s.at.Prefix
	return e.rotated && !e.loose && !prefix.Backup && (e.is(prefix) || e.unpacker() != nil || s.live.is(prefix) || prefix.Inode == 0)
}

// queue returns the files that follow ours, oldest first, and passes over the others.
func (s *survey) queue() (queue []*entry) {
	order := s.order()
	for _, e := range s.fresh {
		switch {
		case e == s.ours:
		case s.ours == nil, s.ours != s.live && order(e, s.ours) >= 0:
			queue = append(queue, e)
		case !e.empty() && !s.passCopy(e, nil):
			s.passed = append(s.passed, e)
			s.lose(fixSend, "%s has appeared or changed, and is not sent, since it does not come after the file that is being read: its lines may be missing", e.path)
		}
	}
	if !slices.ContainsFunc(queue, func(e *entry) bool { return s.ours == nil || compareNames(e, s.ours) == 0 }) {
		slices.SortStableFunc(queue, order)
	}
	if s.live != nil && s.ours != s.live {
		queue = append(queue, s.live)
	}
	return queue
}

// order compares generations by name, or else by time, which a late line or a compressor changes.
func (s *survey) order() func(a, b *entry) int {
	direction := 1
	if s.countsUp() {
		direction = -1
	}
	return func(a, b *entry) int {
		if byName := compareNames(a, b); byName != 0 {
			return direction * byName
		}
		return a.info.ModTime().Compare(b.info.ModTime())
	}
}

// countsUp reports whether newer generations have higher numbers, as Log4j gives them.
func (s *survey) countsUp() bool {
	if s.ours == nil || s.ours.number < 0 {
		return false
	}
	ours := s.ours
	if len(s.at.Earlier) == 0 { // so ours is the oldest
		return slices.ContainsFunc(s.fresh, func(e *entry) bool { return e.number > ours.number && e.info.ModTime().After(ours.info.ModTime()) })
	}
	return slices.ContainsFunc(s.known, func(e *entry) bool {
		return e.number >= 0 && e.number < ours.number && !e.info.ModTime().After(ours.info.ModTime())
	})
}

func (s *survey) passUnreadable(e *entry) bool {
	if !e.unsupported() {
		return false
	}
	s.passed = append(s.passed, e)
	s.lose("unpack it and send it by itself; have rotation compress with gzip, zstd or bzip2", "the lines of %s are not sent: %w", e.path, errUnsupported)
	return true
}

// passCopy passes over e where another file starts with all of it. That is a backup,
// or a generation whose lines were written again, and mostly nothing tells which.
// later has the files that follow e, where e follows ours.
func (s *survey) passCopy(e *entry, later []*entry) bool {
	suspects := append(slices.Clone(s.rotated), s.live)
	if len(later) > 0 && s.ours != nil && compareNames(e, s.ours) != 0 {
		suspects = later // its name shows that it was made after the others were rotated
	}
	original := s.original(e, suspects...)
	if original == nil {
		return false
	}
	if original == s.live {
		s.settle = truncateWithin
	}
	s.passed = append(s.passed, e)
	if untouched := original == s.live && original.info.ModTime().Before(e.info.ModTime()); !e.loose && !untouched {
		s.lose(fixSend, "%s is the same as the start of %s, so those lines are sent once: if it is a generation of its own and no backup, they are missing", e.path, original.path)
	}
	return true
}

func (s *survey) overlap(e *entry) (o overlap) {
	s.fail(e.read(func(r io.Reader) (err error) {
		o, err = s.at.Prefix.Lines.overlap(r)
		return err
	}))
	return o
}

// checkNew fails unless e can be read from its start without repeating what was read.
func (s *survey) checkNew(e *entry, o overlap, rotation bool) {
	prefix, reason := s.at.Prefix, ""
	switch {
	case prefix.Length == 0:
		return
	case e == s.live && !e.is(prefix) && slices.ContainsFunc(s.at.Earlier, func(p Prefix) bool {
		if p.Born.IsZero() || p.Length == 0 || !e.is(p) {
			return false
		}
		holds, _ := s.holds(e, p)
		return holds
	}):
		reason = "it is an earlier generation, which has been given the log's name again"
	case rotation && (!o.much || s.holdsOurs(e)):
		return
	case o.some || o.much:
		reason = "it has lines that were read before, and is not the file that was read, or not as it was; it may have been edited"
	case s.ours == nil && e == s.live && len(prefix.Lines.First) == 0:
		reason = "the file that was read is gone, and the position has none of its lines to compare"
	case s.ours == nil && e == s.live && s.savedOver():
		reason = "it was written beside the log and then put in its place, as an editor saves a file"
	}
	if s.settle = max(s.settle, settleFor); reason != "" { // an editor may not have finished
		s.fail(hint.With(&AmbiguousError{e.path, reason},
			"put back the log as it was; or move this file out of the folder, have its writer reopen the log, and send its new lines by themselves. Then run this again"))
	}
}

// savedOver shows even an edit of every line: the live file was there before ours was
// deleted, and is too large to have just been begun.
func (s *survey) savedOver() bool {
	if s.held == nil {
		return false
	}
	_, deleted := lifeOf(s.held.file)
	born := s.live.born()
	return !born.IsZero() && born.Before(deleted) && 2*s.live.info.Size() >= s.held.info.Size()
}

// checkGap reports what is not there between the position and next.
func (s *survey) checkGap() {
	switch {
	case s.at.Prefix.Length == 0:
	case s.ours != nil:
		if s.next != nil && s.ours.number >= 0 {
			s.checkNumbers()
		}
	case s.held == nil && !s.at.Rotated:
		s.lose(fixKeep, "%s was truncated, replaced or deleted after line %d, and no copy of it was found: any lines that followed are missing", s.at.Path, s.at.Line)
	case s.next != nil && s.next != s.live:
		s.lose(fixKeep, "%s has been rotated so often that the file last read is no longer there: any generations between it and %s are missing", s.at.Path, s.next.path)
	}
}

func (s *survey) checkNumbers() {
	step, end := -1, max(s.next.number, 0)
	if s.countsUp() {
		step = 1
	}
	for n := s.ours.number + step; (end-n)*step > 0; n += step {
		if !slices.ContainsFunc(slices.Concat(s.fresh, s.known), func(e *entry) bool { return e.number == n }) {
			s.lose(fixKeep, "generation %d of %s, which comes between %s and %s, was not found: its lines are missing", n, s.at.Path, s.ours.path, s.next.path)
			return
		}
	}
}
