package job

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/logfile"
	"ksteady/internal/pipeline"
	"ksteady/internal/topology"
)

// saveEvery is how often the position is saved while records come.
const saveEvery = time.Second

// Appender appends the output of a read to a file, so that each record is there
// once. A read gives it whole records through Write, and its position through Resume.
type Appender struct {
	path string
	file *os.File
	sum  logfile.Sum
	// at is as of the last flush. dirty is true where it has changed since it was saved.
	at    position
	dirty bool
	// records is how many the file held at the start, and written returns how many more.
	records int64
	written func() int64
	// saved has the result of the last save, which runs beside the reading.
	saved   chan error
	savedAt time.Time
}

// OpenAppender locks the file, checks it against its position, and cuts off what a
// run that was killed wrote after that.
func OpenAppender(path string, source AppendSource, events *event.Stream) (_ *Appender, err error) {
	a := &Appender{path: path, at: position{Version: version, Source: source}, saved: make(chan error, 1)}
	a.saved <- nil
	// Appending lets the size show a truncation, where a write at an offset would hide it.
	flags := os.O_RDWR | os.O_APPEND
	if _, err := os.Stat(positionPath(path)); errors.Is(err, fs.ErrNotExist) {
		flags |= os.O_CREATE
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot append to %s: it is not a regular file", path)
	}
	if a.file, err = os.OpenFile(path, flags, 0o666); errors.Is(err, fs.ErrNotExist) && flags&os.O_CREATE == 0 {
		return nil, hint.With(fmt.Errorf("%s has been removed, and %s is still there", path, positionPath(path)), "put it back, or remove the position too to start from the beginning")
	} else if err != nil {
		return nil, pipeline.WriteError(path, err)
	}
	if err = lock(a.file); errors.Is(err, errLocked) {
		err = hint.With(fmt.Errorf("another process is appending to %s", path), "wait for it to end, or name another file")
	}
	if err == nil {
		err = a.resume(events)
	}
	if err != nil {
		a.file.Close()
		return nil, err
	}
	return a, nil
}

var errLocked = errors.New("the file is locked")

func (a *Appender) resume(events *event.Stream) error {
	stored, err := loadPosition(positionPath(a.path))
	if err != nil {
		return err
	}
	from := cmp.Or(stored, &a.at)
	checked, err := logfile.Open(a.path, from.Prefix)
	if _, changed := errors.AsType[*logfile.ChangedError](err); changed {
		return a.StartOver(err)
	} else if err != nil {
		return pipeline.ReadError(a.path, err)
	}
	defer checked.Close()
	switch extra := checked.Unread(); {
	case stored == nil && extra > 0:
		return hint.With(fmt.Errorf("%s is not empty, and there is no %s to say what it holds", a.path, positionPath(a.path)), "put the position back, or name a new file")
	case extra > 0 && !from.Writing:
		return hint.With(fmt.Errorf("%s has changed: something else has added %d bytes to it", a.path, extra), "cut them off with 'truncate -s %d %s', or name a new file", from.Prefix.Length, a.path)
	case from.Source.differs(a.at.Source) != "":
		return a.StartOver(fmt.Errorf("%s holds %s", a.path, from.Source.differs(a.at.Source)))
	case extra > 0:
		if err := os.Truncate(a.path, from.Prefix.Length); err != nil {
			return pipeline.WriteError(a.path, err)
		}
	}
	if stored != nil {
		e := event.Event{Kind: event.Resumed, Job: a.path, Count: int(from.Records), To: event.Text(PlaceOf(from.Next))}
		if from.Writing {
			e.Cause = event.Unfinished
		}
		events.Publish(e)
	}
	a.at, a.sum, a.records = *from, checked.Sum(), from.Records
	return nil
}

// differs says what s is, where that is not what other is.
func (s AppendSource) differs(other AppendSource) string {
	switch {
	case s.Cluster != other.Cluster:
		return "records of another cluster, " + s.Cluster
	case !slices.Equal(s.Topics, other.Topics) || s.Regex != other.Regex:
		return "records of other topics: " + strings.Join(s.Topics, " ")
	case !slices.Equal(s.Partitions, other.Partitions) && len(s.Partitions) == 0:
		return "records of all partitions"
	case !slices.Equal(s.Partitions, other.Partitions):
		return "records of other partitions: " + topology.IDs(s.Partitions)
	case s.Format != other.Format:
		return "records in another format: " + cmp.Or(s.Format, "a value a line")
	}
	return ""
}

// StartOver adds the way out to an error after which the file cannot be added to.
func (a *Appender) StartOver(err error) error {
	return hint.With(err, "name a new file, or move %s and %s away to start from the beginning", a.path, positionPath(a.path))
}

// Resume returns the option of the read. written returns how many records it has flushed.
func (a *Appender) Resume(written func() int64) *consume.Resume {
	a.written = written
	return &consume.Resume{From: slices.Clone(a.at.Next), Reached: a.reached}
}

func (a *Appender) Write(p []byte) (int, error) {
	n, err := a.file.Write(p)
	_, _ = a.sum.Write(p[:n]) // it cannot fail
	return n, err
}

// reached is first called before any write.
func (a *Appender) reached(moved []consume.Next) error {
	info, err := a.file.Stat()
	if err != nil {
		return pipeline.WriteError(a.path, err)
	}
	if info.Size() != a.sum.Length() || !pipeline.IsAt(a.file, a.path) {
		a.at.Writing = false // what is there now is not ours to cut off
		return fmt.Errorf("%s has been changed, moved or removed by something else", a.path)
	}
	for _, next := range moved { // a pattern may have met a new topic of an old name
		a.at.Next = slices.DeleteFunc(a.at.Next, func(old consume.Next) bool { return old.Topic == next.Topic && next.ID.Replaces(old.ID) })
	}
	a.at.Prefix, a.at.Next, a.at.Records, a.dirty = a.sum.Prefix(info), consume.Advance(a.at.Next, moved), a.records+a.written(), a.dirty || len(moved) > 0
	if a.savedAt.IsZero() {
		a.at.Writing = true
		return a.save()
	}
	if !a.dirty || time.Since(a.savedAt) < saveEvery {
		return nil
	}
	select {
	case err = <-a.saved:
		at := a.at
		at.Next, a.savedAt, a.dirty = slices.Clone(at.Next), time.Now(), false
		go func() { a.saved <- cmp.Or(err, a.store(at)) }()
	default:
	}
	return err
}

// save waits for any save under way, and then makes one of its own.
func (a *Appender) save() error {
	err := <-a.saved
	if err == nil { // after a failed sync, a later one proves nothing
		err = a.store(a.at)
	}
	a.saved <- err
	a.savedAt, a.dirty = time.Now(), false
	return err
}

// store puts the data on disk before the position that counts it.
func (a *Appender) store(at position) error {
	if err := a.file.Sync(); err != nil {
		return pipeline.WriteError(a.path, err)
	}
	return at.save(positionPath(a.path))
}

// Close saves the last position, and cuts off anything that a failed write has left after it.
func (a *Appender) Close() error {
	defer a.file.Close()
	if a.savedAt.IsZero() {
		return nil
	}
	if a.at.Writing && a.sum.Length() > a.at.Prefix.Length && pipeline.IsAt(a.file, a.path) {
		if err := os.Truncate(a.path, a.at.Prefix.Length); err != nil {
			return pipeline.WriteError(a.path, err)
		}
	}
	a.at.Writing = false
	return a.save()
}
