package file

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/event"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/logfile"
	"ksteady/internal/stream"
)

// saveEvery is how often the position is saved while records come.
const saveEvery = time.Second

// Append is a pipe.Sink that adds records to a file, so that each is there once. It keeps
// its position, with the file's length, in a second file.
type Append struct {
	Path   string
	Format format.Format
	// Header comes before the first record of the file.
	Header []byte
	// Layout describes Format.
	Layout Layout
	Events *event.Stream
	// Warn is told where bytes that may not be ours have been put.
	Warn func(error)

	printer
	flow    *pipe.Flow
	journal journal
	file    *os.File
	sum     logfile.Sum
	// at is as of the last commit. dirty is true where it has changed since it was saved.
	at    position
	dirty bool
	// saved has the result of the last save, which runs beside the reading.
	saved   chan error
	savedAt time.Time
}

// Open locks the file, checks it against its position, and cuts off what a run that was
// killed wrote after that.
func (a *Append) Open(f *pipe.Flow) (_ pipe.Terms, err error) {
	a.at, a.saved = position{Version: pipe.Version, Source: f.Subject, Layout: a.Layout, Position: make(pipe.Position)}, make(chan error, 1)
	a.saved <- nil
	a.flow, a.journal.path, a.printer = f, journalPath(a.Path), newPrinter(a.Format, true, a.add)
	if err = a.open(); err != nil {
		return pipe.Terms{}, err
	}
	if err = a.resume(); err != nil {
		a.file.Close()
	} else if a.sum.Length() == 0 {
		a.header = a.Header
	}
	return pipe.Terms{From: maps.Clone(a.at.Position)}, err
}

func (a *Append) open() (err error) {
	path := a.Path
	// Appending lets the size show a truncation, where a write at an offset would hide it.
	flags := os.O_RDWR | os.O_APPEND
	if _, err := os.Stat(positionPath(path)); errors.Is(err, fs.ErrNotExist) {
		flags |= os.O_CREATE
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot append to %s: it is not a regular file", path)
	}
	if a.file, err = os.OpenFile(path, flags, 0o666); errors.Is(err, fs.ErrNotExist) && flags&os.O_CREATE == 0 {
		return hint.With(fmt.Errorf("%s has been removed, and %s is still there", path, positionPath(path)), "put it back, or remove the position too to start from the beginning")
	} else if err != nil {
		return stream.WriteError(path, err)
	}
	if err = lock(a.file); errors.Is(err, errLocked) {
		err = hint.With(fmt.Errorf("another process is appending to %s", path), "wait for it to end, or name another file")
	}
	if err != nil {
		a.file.Close()
	}
	return err
}

var errLocked = errors.New("the file is locked")

func (a *Append) resume() error {
	stored, err := loadPosition(positionPath(a.Path))
	if err != nil {
		return err
	}
	from := cmp.Or(stored, &a.at)
	checked, err := logfile.Open(a.Path, from.Prefix)
	if _, changed := errors.AsType[*logfile.ChangedError](err); changed {
		return a.startOver(err)
	} else if err != nil {
		return stream.ReadError(a.Path, err)
	}
	defer checked.Close()
	switch extra := checked.Unread(); {
	case stored == nil && extra > 0:
		return hint.With(fmt.Errorf("%s is not empty, and there is no %s to say what it holds", a.Path, positionPath(a.Path)), "put the position back, or name a new file")
	case from.Source.Differs(a.at.Source) != "":
		return a.startOver(fmt.Errorf("%s holds %s", a.Path, from.Source.Differs(a.at.Source)))
	case from.Layout.String() != a.Layout.String():
		return a.startOver(fmt.Errorf("%s holds records in another format: %s", a.Path, from.Layout))
	case from.Settings.Check(a.flow.Settings) != nil && !a.flow.MayChange:
		return fmt.Errorf("%s cannot be added to: %w", a.Path, from.Settings.Check(a.flow.Settings))
	case extra > 0:
		if err := a.cut(from, extra); err != nil {
			return err
		}
	}
	if stored != nil {
		e := event.Event{Kind: event.Resumed, Job: a.Path, Count: int(from.Records), To: event.Text(from.Position.String())}
		if from.Writing {
			e.Cause = event.Unfinished
		}
		a.Events.Publish(e)
	}
	a.at, a.sum = *from, checked.Sum()
	return nil
}

// cut takes the extra bytes after a position out of the file, if they are what a killed run
// has written. Where that is likely and not proved, they go to a file of their own.
func (a *Append) cut(from *position, extra int64) (err error) {
	length := from.Prefix.Length
	switch proved := a.journal.proves(a.file, length, length+extra); {
	case from.Writing && proved == ours:
	case from.Writing && (proved == torn || from.unjournaled && length > 0):
		var kept *os.File
		if kept, err = os.CreateTemp(filepath.Dir(a.Path), filepath.Base(a.Path)+".cut-*"); err == nil {
			_, err = io.Copy(kept, io.NewSectionReader(a.file, length, extra))
			if err = cmp.Or(err, kept.Sync(), kept.Close()); err == nil {
				a.Warn(fmt.Errorf("the %d bytes after the position of %s, which a killed run has probably written, are now in %s", extra, a.Path, kept.Name()))
			}
		}
	default:
		return hint.With(fmt.Errorf("%s has changed: something else has added %d bytes to it, or some of them", a.Path, extra), "cut them off with 'truncate -s %d %s', or name a new file", length, a.Path)
	}
	if err == nil {
		err = os.Truncate(a.Path, length)
	}
	if err != nil {
		return stream.WriteError(a.Path, err)
	}
	return nil
}

// startOver adds the way out to an error after which the file cannot be added to.
func (a *Append) startOver(err error) error {
	return hint.With(err, "name a new file, or move %s and %s away to start from the beginning", a.Path, positionPath(a.Path))
}

func (a *Append) add(piece []byte) error {
	if err := a.journal.add(a.sum.Length(), piece); err != nil {
		return err
	}
	n, err := a.file.Write(piece)
	if _, _ = a.sum.Write(piece[:n]); err != nil { // a sum cannot fail
		return stream.WriteError(a.Path, err)
	}
	return nil
}

// Commit implements pipe.Sink. It is first called before any write.
func (a *Append) Commit(moved pipe.Position) error {
	added, err := a.flush()
	if err != nil {
		return err
	}
	info, err := a.file.Stat()
	if err != nil {
		return stream.WriteError(a.Path, err)
	}
	if !a.untouched() {
		a.at.Writing = false // what is there now is not ours to cut off
		return fmt.Errorf("%s has been changed, moved or removed by something else", a.Path)
	}
	if a.flow.Account.Enter(added); a.at.Settings != nil || a.flow.Account.Totals().Read > 0 {
		a.at.Settings = a.flow.Settings
	}
	a.at.Position.Apply(moved)
	a.at.Prefix, a.at.Records, a.dirty = a.sum.Prefix(info), a.at.Records+added.Written, a.dirty || len(moved) > 0
	if a.savedAt.IsZero() {
		a.at.Writing = true
		return cmp.Or(a.journal.trim(), a.save())
	}
	if !a.dirty || time.Since(a.savedAt) < saveEvery {
		return nil
	}
	select {
	case err = <-a.saved:
		if err == nil {
			err = a.journal.trim()
		}
		at := a.at
		at.Position, a.savedAt, a.dirty = maps.Clone(at.Position), time.Now(), false
		go func() { a.saved <- cmp.Or(err, a.store(at)) }()
	default:
	}
	return err
}

// untouched reports whether the file is still at its path, and as long as we have made it.
func (a *Append) untouched() bool {
	info, err := a.file.Stat()
	return err == nil && info.Size() == a.sum.Length() && stream.IsAt(a.file, a.Path)
}

// save waits for any save under way, and then makes one of its own.
func (a *Append) save() error {
	err := <-a.saved
	if err == nil { // after a failed sync, a later one proves nothing
		err = a.store(a.at)
	}
	a.saved <- err
	a.savedAt, a.dirty = time.Now(), false
	return err
}

// store puts the data on disk before the position that counts it.
func (a *Append) store(at position) error {
	if err := a.file.Sync(); err != nil {
		return stream.WriteError(a.Path, err)
	}
	return at.save(positionPath(a.Path))
}

// Close saves the last position, and cuts off anything that a failed write has left after it.
func (a *Append) Close(cause error) error {
	if errors.Is(cause, consume.ErrRecreated) {
		cause = a.startOver(cause)
	}
	return cmp.Or(a.close(), cause) // a position that was not saved matters more than a signal
}

func (a *Append) close() error {
	defer a.file.Close()
	defer a.journal.close()
	_ = a.settle() // a Commit has told of its error, or none counts on it
	if a.savedAt.IsZero() {
		return nil
	}
	if a.at.Writing && a.sum.Length() > a.at.Prefix.Length && a.untouched() {
		if err := os.Truncate(a.Path, a.at.Prefix.Length); err != nil {
			return stream.WriteError(a.Path, err)
		}
	}
	a.at.Writing = false
	if err := a.save(); err != nil {
		return err
	}
	a.journal.close()
	return os.Remove(a.journal.path)
}
