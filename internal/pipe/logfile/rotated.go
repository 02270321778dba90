package logfile

import (
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/klauspost/compress/zstd"
)

type unpacker func(io.Reader) (io.Reader, error)

var unpackers = map[string]unpacker{
	".gz":  func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	".bz2": func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil },
	".zst": func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) },
	".xz":  unsupported, ".lz4": unsupported, ".zip": unsupported,
}

var errUnsupported = errors.New("its compression is not one that ksteady reads")

func unsupported(io.Reader) (io.Reader, error) { return nil, errUnsupported }

// errMoved says that the folder has changed since it was listed.
var errMoved = errors.New("the file has been moved")

// entry is a regular file in the folder of a log.
type entry struct {
	path string
	info fs.FileInfo
	// suffix is the number or date that rotation has added to the name.
	suffix string
}

func (e entry) open(prefix Prefix) (*File, error) {
	var unpack unpacker
	if e.suffix != "" {
		unpack = unpackers[filepath.Ext(e.path)]
	}
	f, err := open(e.path, prefix, unpack)
	if now, statErr := os.Stat(e.path); statErr != nil || !os.SameFile(now, e.info) || err == nil && !os.SameFile(f.info, e.info) {
		if err == nil {
			f.Close()
		}
		return nil, errMoved
	}
	return f, err
}

// listing is a log's folder at one time.
type listing struct {
	// live is the file under the log's own name, if there is one.
	live *entry
	// rotated has the files whose names say that they were the log, oldest first.
	rotated []entry
	others  []entry
}

// rotatedNames matches app.log.1, app.log-20260131, app.log.old, app.1.log and
// app-2026-01-31.log, compressed or not. It leaves out app-1.log, which is more
// often another log.
func rotatedNames(name string) *regexp.Regexp {
	ext := filepath.Ext(name)
	stem, date := regexp.QuoteMeta(name[:len(name)-len(ext)]), `\d{4}-?\d\d-?\d\d[\dT._-]*`
	return regexp.MustCompile(fmt.Sprintf(`^%[1]s(?:%[2]s([._-]\d[\dT._-]*|\.old)|(\.\d+|[._-]%[3]s)%[2]s)(\.(?:gz|bz2|zst|xz|lz4|zip))?$`, stem, regexp.QuoteMeta(ext), date))
}

// list reads the folder twice, since a rename during one pass can hide a file.
func list(path string) (listing, error) {
	for {
		first, err := listOnce(path)
		if err != nil {
			return listing{}, err
		}
		second, err := listOnce(path)
		if err != nil || slices.Equal(first.names(), second.names()) {
			return second, err
		}
	}
}

func listOnce(path string) (l listing, err error) {
	dir, name := filepath.Split(path)
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	pattern, names := rotatedNames(name), make(map[string]bool)
	for _, file := range files { // in order, so that X comes before X.gz
		e := entry{path: filepath.Join(dir, file.Name())}
		if e.info, _ = os.Stat(e.path); e.info == nil || !e.info.Mode().IsRegular() {
			continue
		}
		names[file.Name()] = true
		switch m := pattern.FindStringSubmatch(file.Name()); {
		case file.Name() == name:
			l.live = &e
		case m == nil:
			l.others = append(l.others, e)
		case m[3] == "" || !names[file.Name()[:len(file.Name())-len(m[3])]]: // or else it is still being compressed
			e.suffix = (m[1] + m[2])[1:]
			l.rotated = append(l.rotated, e)
		}
	}
	// Where the name is a link, the file that it leads to is not a rotated one.
	l.rotated = slices.DeleteFunc(l.rotated, func(e entry) bool { return l.live != nil && os.SameFile(e.info, l.live.info) })
	slices.SortFunc(l.rotated, func(a, b entry) int { return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), compareSuffixes(a, b)) })
	return l, err
}

// compareSuffixes puts the older first: the higher number, or the earlier date.
func compareSuffixes(a, b entry) int {
	m, errA := strconv.ParseUint(a.suffix, 10, 16)
	n, errB := strconv.ParseUint(b.suffix, 10, 16)
	if errA == nil && errB == nil {
		return cmp.Compare(n, m)
	}
	return cmp.Compare(a.suffix, b.suffix)
}

func (l listing) names() (names []string) {
	for _, e := range l.generations() {
		names = append(names, fmt.Sprint(e.path, " ", inodeOf(e.info)))
	}
	return names
}

// state changes whenever a search of the listing could end differently.
func (l listing) state() string {
	state := fmt.Sprint(l.names())
	for _, e := range l.generations() {
		state += fmt.Sprint(" ", e.info.Size())
	}
	return state
}

// generations returns the rotated files, and then the live one.
func (l listing) generations() []entry {
	if l.live == nil {
		return l.rotated
	}
	return append(slices.Clone(l.rotated), *l.live)
}

// liveStartsWith reports whether e is a copy of a log that has not been truncated since.
func (l listing) liveStartsWith(e entry) bool {
	if l.live == nil || unpackers[filepath.Ext(e.path)] != nil || l.live.info.Size() < e.info.Size() {
		return false
	}
	file, err := os.Open(e.path)
	if err != nil {
		return false
	}
	defer file.Close()
	// Most differ at once, and are not read through.
	var sum Sum
	for _, length := range []int64{edgeBytes, e.info.Size()} {
		if _, err := io.Copy(&sum, io.LimitReader(file, length)); err != nil {
			return false
		}
		live, err := l.live.open(sum.Prefix(e.info))
		if err != nil {
			return false
		}
		live.Close()
	}
	return true
}
