package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// listing is a log's folder at one time.
type listing struct {
	// live is the file under the log's own name, if there is one.
	live *entry
	// rotated has the files whose names say that they were the log, by time, oldest first.
	rotated []*entry
	// others has the paths of the rest.
	others []string
}

// rotatedNames matches app.log.1, app.log-20260131, app.log.old, app.1.log and
// app-2026-01-31.log, compressed or not. It leaves out app-1.log, which is more
// often another log.
func rotatedNames(name string) *regexp.Regexp {
	ext := filepath.Ext(name)
	stem, date := regexp.QuoteMeta(name[:len(name)-len(ext)]), `\d{4}-?\d\d-?\d\d[\dT._-]*`
	return regexp.MustCompile(fmt.Sprintf(`^%[1]s(?:%[2]s([._-]\d[\dT._-]*|\.old)|(\.\d+|[._-]%[3]s)%[2]s)(\.(?:gz|bz2|zst|xz|lz4|zip))?$`, stem, regexp.QuoteMeta(ext), date))
}

// sortableDate starts with the year and the month.
var sortableDate = regexp.MustCompile(`^20\d\d[._-]?[01]\d`)

func (e *entry) parseSuffix(suffix string) {
	e.rotated, e.loose = true, suffix == "old"
	if n, err := strconv.ParseUint(suffix, 10, 16); err == nil {
		e.number = int(n)
	} else if sortableDate.MatchString(suffix) {
		for digits := range strings.FieldsFuncSeq(suffix, func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.Atoi(digits) // too many digits sort last
			e.date = append(e.date, n)
		}
	}
}

// entryAt returns nil unless path is a regular file.
func entryAt(path string) *entry {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return &entry{path: path, info: info, number: -1}
}

// list reads the folder twice, since a rename during one pass can hide a file.
func list(path string) (listing, error) {
	for {
		first, err := listOnce(path)
		if err != nil {
			return listing{}, err
		}
		second, err := listOnce(path)
		if err != nil || first.names() == second.names() {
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
	l.live = entryAt(path)
	pattern, names := rotatedNames(name), make(map[string]bool)
	for _, file := range files { // in order, so that X comes before X.gz
		names[file.Name()] = true
		switch path, m := filepath.Join(dir, file.Name()), pattern.FindStringSubmatch(file.Name()); {
		case m == nil:
			l.others = append(l.others, path)
		case m[3] == "" || !names[strings.TrimSuffix(file.Name(), m[3])]: // or else it is still being compressed
			if e := entryAt(path); e != nil && !l.isLive(e) {
				e.parseSuffix((m[1] + m[2])[1:])
				l.rotated = append(l.rotated, e)
			}
		}
	}
	slices.SortStableFunc(l.rotated, func(a, b *entry) int { return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), compareNames(a, b)) })
	return l, err
}

// isLive also knows the live file by another name, which a link gives it.
func (l listing) isLive(e *entry) bool { return l.live != nil && os.SameFile(e.info, l.live.info) }

func (l listing) names() string {
	var names strings.Builder
	for _, e := range append([]*entry{l.live}, l.rotated...) {
		if e != nil {
			fmt.Fprintln(&names, e.path, inodeOf(e.info))
		}
	}
	return names.String()
}

// state changes with each step of a rotation, and not as the live file grows.
func (l listing) state() string {
	var state strings.Builder
	fmt.Fprintln(&state, l.names(), l.live != nil && l.live.info.Size() > 0)
	for _, e := range l.rotated {
		fmt.Fprintln(&state, e.info.Size(), e.info.ModTime().UnixNano())
	}
	return state.String()
}
