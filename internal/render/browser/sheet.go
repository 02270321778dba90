package browser

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"ksteady/internal/browse/view"
	"ksteady/internal/format"
	"ksteady/internal/record"
	"ksteady/internal/render"
)

// sheet is the screen of one record.
type sheet struct {
	*pager
	row view.Row
	// raw is true while it shows the bytes that are in the topic.
	raw bool
}

func newSheet(m *model, row view.Row) *sheet {
	s := &sheet{row: row}
	step := func(by int) func() {
		return func() {
			l, from := m.list, m.list.at
			if l.move(m, by); l.at != from {
				l.withWhole(m, func(row view.Row) { m.screens = []screen{l, newSheet(m, row).pager} })
			}
		}
	}
	heading := row.Record.Place()
	if row.HasTime() {
		heading += "  " + row.Timestamp.Local().Format("2006-01-02 15:04:05.000 MST")
	}
	s.pager = newPager(heading, s.describe(m),
		m.backAction(),
		on([]string{"left", "p"}, "← p", "older", "the record before", step(-1)),
		on([]string{"right", "n"}, "→ n", "newer", "the record after", step(1)),
		letter("c", "copy", "copy the value", func() { m.copyValue(row) }),
		letter("C", "", "copy the record as an envelope", func() { m.copy("the envelope", format.Envelope(true)(nil, &row.Record)) }),
		letter("x", "hex", "show the bytes in the topic, or the text again", func() {
			s.raw = !s.raw
			s.show(s.describe(m))
		}),
		letter("e", "edit", "edit the record, and send it again", func() { m.edit(row) }),
		m.helpAction(),
	)
	return s
}

func (s *sheet) describe(m *model) string {
	var out strings.Builder
	r, raw, t := &s.row.Record, s.row.Record, m.Theme
	raw.Undecode()
	var docs record.Documents
	if r.Documents != nil {
		docs = *r.Documents
	}
	for _, line := range m.wrap(t.Warn, s.fault(m)) {
		fmt.Fprintln(&out, line)
	}
	part := func(name string, text, data []byte, doc *record.Document) {
		fmt.Fprintf(&out, "\n%s  %s\n", t.Bold.Render(name), t.Faint.Render(render.Count(len(data), "byte")+layoutOf(doc)))
		if s.raw && len(data) > 0 {
			out.WriteString(hex.Dump(data))
		} else {
			out.Write(t.AppendValue(nil, text, len(text)))
		}
	}
	if r.Key == nil {
		fmt.Fprintf(&out, "\n%s  %s\n", t.Bold.Render("key"), t.Faint.Render("(null)"))
	} else {
		part("key", r.Key, raw.Key, &docs.Key)
	}
	if len(r.Headers) > 0 {
		fmt.Fprintf(&out, "\n%s\n", t.Bold.Render("headers"))
	}
	for _, h := range r.Headers {
		value := render.Safe(string(h.Value))
		if h.Value == nil {
			value = t.Faint.Render("(null)")
		} else if len(h.Value) > 0 && (s.raw || !format.IsText(h.Value)) {
			value = "0x" + hex.EncodeToString(h.Value)
		}
		fmt.Fprintf(&out, "%s: %s\n", t.Accent.Render(render.Safe(h.Key)), value)
	}
	part("value", r.Value, raw.Value, &docs.Value)
	return out.String()
}

func (s *sheet) fault(m *model) string {
	if s.row.Undecoded == nil {
		return ""
	}
	return m.Console.Explain(s.row.Undecoded)
}

// layoutOf names the schema or type of a part, after a comma.
func layoutOf(doc *record.Document) string {
	switch {
	case doc.SchemaID != 0:
		return fmt.Sprintf(", schema %d", doc.SchemaID)
	case doc.HasSchema():
		return ", schema " + render.Safe(doc.SchemaGUID+doc.SchemaFile)
	case doc.Present():
		return ", " + string(doc.Type)
	}
	return ""
}

func (m *model) copyValue(row view.Row) {
	switch {
	case len(row.Value) == 0:
		m.say(render.Warn, "the record has no value to copy")
	case !format.IsText(row.Value):
		m.copy("the value, in base64,", base64.StdEncoding.AppendEncode(nil, row.Value))
	default:
		m.copy("the value", row.Value)
	}
}

// copy asks the terminal, which does not answer.
func (m *model) copy(what string, text []byte) {
	m.run(tea.SetClipboard(string(text)))
	m.say(render.Good, what+" has been sent to the terminal's clipboard")
}
