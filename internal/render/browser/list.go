package browser

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/kballard/go-shellquote"

	"ksteady/internal/browse/view"
	"ksteady/internal/format"
	"ksteady/internal/render"
	"ksteady/internal/timeparse"
)

// list is the screen of a topic's records, the oldest at the top.
type list struct {
	topic, search string
	window        view.Window
	state         view.State

	// chosen is the place of the row under the cursor, once placed is true. at is its
	// index, and line its distance from the top of the screen.
	chosen           view.Place
	placed           bool
	at, line, height int
	// forward is true where the window was put before the records to show, and not after them.
	forward   bool
	following bool
	// halted is true after a cancel or an error, until the user asks for more.
	halted bool
}

// open shows the newest records of a topic that match a search.
func (m *model) open(topic, search string) error {
	window, err := m.store.Open(topic, search)
	if err == nil {
		m.show(&list{topic: topic, search: search, window: window})
		if search != "" {
			m.searches = remember(m.searches, search)
		}
	}
	return err
}

// openKey searches a topic for a key, as it is shown.
func (m *model) openKey(topic string, key []byte) error {
	switch {
	case key == nil:
		return errors.New("the record has no key")
	case !format.IsText(key):
		return m.open(topic, `.key_base64 == "`+base64.StdEncoding.EncodeToString(key)+`"`)
	}
	return m.open(topic, shellquote.Join("--key", string(key)))
}

func (m *model) show(l *list) {
	m.cancel()
	m.list, m.screens, m.Search = l, []screen{l}, "" // a search of the command line is for the first topic
}

// jump replaces the list once the target has been found.
func (l *list) jump(m *model, to view.Target) error {
	window, err := m.store.Open(l.topic, l.search)
	if err != nil {
		return err
	}
	l.following = false
	m.start("seeking", func(ctx context.Context) error { return window.Seek(ctx, to) }, func(err error) {
		if err == nil {
			m.show(&list{topic: l.topic, search: l.search, window: window, forward: true, chosen: to.Place, line: l.height / 3})
		}
	})
	return nil
}

// refresh takes the state of the window, and has it read where the cursor nears an end of it.
func (l *list) refresh(m *model) {
	l.state = l.window.State()
	rows := l.state.Rows
	at := slices.IndexFunc(rows, func(r view.Row) bool { return r.Place() == l.chosen })
	switch {
	case len(rows) == 0:
	case l.following || !l.placed && !l.forward:
		l.line = m.height
		l.choose(len(rows) - 1)
	default:
		l.at = max(at, 0)
		l.choose(l.at)
	}
	if m.job != nil || l.halted || m.top() != screen(l) {
		return
	}
	ahead := 2 * m.height
	switch {
	case l.following && (l.placed || l.state.AtStart || l.search != ""):
		m.start("", l.window.Follow, func(err error) { l.following, l.halted = false, err != nil })
	case !l.state.AtEnd && (l.placed || l.forward) && l.at >= len(rows)-ahead:
		l.read(m, l.window.Newer)
	case !l.state.AtStart && l.at < ahead:
		l.forward = l.forward && l.placed // nothing came after the target
		l.read(m, l.window.Older)
	}
}

func (l *list) read(m *model, page func(context.Context) error) {
	doing := "reading"
	if l.search != "" {
		doing = "searching"
	}
	l.halted = false
	m.start(doing, page, func(err error) { l.halted = err != nil })
}

func (l *list) choose(at int) {
	l.line += at - l.at
	l.at, l.chosen, l.placed = at, l.state.Rows[at].Place(), true
}

// move takes the cursor so many rows on. Past the last that has been read, it asks for more.
func (l *list) move(m *model, by int) {
	if l.following && by > 0 {
		return
	}
	l.unfollow(m)
	last := len(l.state.Rows) - 1
	switch to := l.at + by; {
	case m.job != nil:
	case to < 0 && !l.state.AtStart:
		l.read(m, l.window.Older)
	case to > last && by > 0:
		l.read(m, l.window.Newer)
	}
	if last >= 0 {
		l.choose(max(min(l.at+by, last), 0))
	}
}

// turnPage moves the rows under the cursor.
func (l *list) turnPage(m *model, pages int) {
	line := l.line
	l.move(m, pages*l.height)
	l.line = line
}

func (l *list) unfollow(m *model) {
	if l.following {
		l.following = false
		m.cancel()
	}
}

func (l *list) toggleFollow(m *model) {
	switch {
	case l.following:
		l.unfollow(m)
	case l.state.AtEnd || m.open(l.topic, l.search) == nil:
		m.cancel()
		m.list.following, m.list.halted = true, false
	}
}

func (l *list) actions(m *model) []action {
	try := func(err error) {
		if err != nil {
			m.fail(err)
		}
	}
	stop := ""
	if m.job != nil {
		stop = "stop"
	}
	return []action{
		on([]string{"esc"}, "Esc", stop, "stop what is under way; otherwise end the search", func() {
			if m.job != nil {
				m.cancel()
				l.following, l.halted = false, true
			} else if l.search != "" {
				try(m.open(l.topic, ""))
			}
		}),
		on([]string{"enter"}, "Enter", "open", "open the record", func() { l.withWhole(m, func(row view.Row) { m.push(newSheet(m, row).pager) }) }),
		on([]string{"up", "k"}, "↑ k, ↓ j", "", "an older or a newer record", func() { l.move(m, -1) }),
		on([]string{"down", "j"}, "", "", "", func() { l.move(m, 1) }),
		on([]string{"pgup", "b"}, "PgUp b", "", "a page of older records", func() { l.turnPage(m, -1) }),
		on([]string{"pgdown", "space"}, "PgDn Space", "", "a page of newer records", func() { l.turnPage(m, 1) }),
		on([]string{"home", "g"}, "Home g, End G", "", "the oldest or the newest records", func() { try(l.jump(m, view.Target{Place: view.Place{Offset: -1}})) }),
		on([]string{"end", "G"}, "", "", "", func() { try(m.open(l.topic, l.search)) }),
		letter("/", "search", "search, by text, jq or the filters of consume; ↑ recalls", func() {
			m.ask("search: ", l.search, "Type text, a jq test such as .value.total > 100, or flags such as --key K.",
				func(text string) error { return m.open(l.topic, strings.TrimSpace(text)) })
			m.offer(m.searches)
		}),
		letter("K", "", "search for all records with this key", func() { l.withWhole(m, func(row view.Row) { try(m.openKey(l.topic, row.Key)) }) }),
		letter("f", "follow", "follow new records, or stop that", func() { l.toggleFollow(m) }),
		letter("t", "time", "go to a time", func() { l.askTime(m) }),
		letter("o", "offset", "go to an offset", func() { l.askOffset(m) }),
		letter("T", "topics", "choose another topic", func() { l.unfollow(m); m.pickTopic() }),
		letter("r", "", "go on after a stop or an error", func() { l.halted = false }),
		letter("s", "", "save the matches to a file, as envelopes", func() { l.askFile(m) }),
		letter("!", "", "show and copy the command line that prints the matches", func() {
			m.run(tea.SetClipboard(l.window.Command()))
			m.push(newPager("This command prints the same records. It has been sent to the clipboard.", render.Safe(l.window.Command()), m.backAction()))
		}),
		letter("c", "", "copy the value", func() { l.withWhole(m, m.copyValue) }),
		letter("e", "", "edit the record, and send it again", func() { l.withWhole(m, m.edit) }),
		letter("q", "quit", "quit", m.quit),
		m.helpAction(),
	}
}

// withWhole calls use with all of the chosen record.
func (l *list) withWhole(m *model, use func(view.Row)) {
	if !l.placed {
		return
	}
	l.unfollow(m)
	row := l.state.Rows[l.at]
	if !row.Clipped {
		use(row)
		return
	}
	m.start("reading", func(ctx context.Context) (err error) {
		row, err = l.window.Whole(ctx, row)
		return err
	}, func(err error) {
		if err == nil {
			use(row)
		}
	})
}

func (l *list) askTime(m *model) {
	m.ask("time: ", "", "Type a time such as 15m, 2d, 03:00, yesterday or 2026-01-31 14:00.", func(text string) error {
		t, err := timeparse.Time(text, time.Now())
		if err != nil {
			return err
		}
		return l.jump(m, view.Target{Place: view.Place{Offset: -1}, Time: t})
	})
}

func (l *list) askOffset(m *model) {
	current := strconv.Itoa(int(max(l.chosen.Partition, 0)))
	m.ask("offset: ", "", "Type PARTITION/OFFSET, or only an offset of partition "+current+".", func(text string) error {
		partition, offset, both := strings.Cut(strings.TrimSpace(text), "/")
		if !both {
			partition, offset = current, partition
		}
		p, badPartition := strconv.ParseUint(partition, 10, 31)
		o, badOffset := strconv.ParseUint(offset, 10, 63)
		if badPartition != nil || badOffset != nil {
			return errors.New("write a partition and an offset, such as 2/1500")
		}
		return l.jump(m, view.Target{Place: view.Place{Partition: int32(p), Offset: int64(o)}})
	})
}

func (l *list) askFile(m *model) {
	l.unfollow(m)
	what := "all matches in the topic"
	if l.search == "" {
		what = "the " + render.Count(len(l.state.Rows), "record") + " around the cursor"
	}
	m.ask("file: ", l.topic+".jsonl", "Save "+what+" as envelopes, in a new file.", func(path string) error {
		var saved view.Tally
		m.start("saving", func(ctx context.Context) (err error) {
			saved, err = l.window.Save(ctx, path, l.search != "")
			return err
		}, func(err error) {
			if text := "saved " + render.Count(saved.Matches, "record") + " in " + path; err == nil && shortfall(m, saved) == "" {
				m.say(render.Good, text)
			} else if err == nil {
				m.say(render.Warn, text+"; "+shortfall(m, saved))
			}
		})
		m.job.loss = "saving was stopped, and has left no file"
		return nil
	})
}
