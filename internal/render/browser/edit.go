package browser

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"ksteady/internal/browse/view"
	"ksteady/internal/hint"
	"ksteady/internal/record"
	"ksteady/internal/render"
)

// revision is a record on its way from the editor back to its topic.
type revision struct {
	original record.Record
	// first is the draft before any change.
	first, draft []byte
	// below is the screens to go back to.
	below []screen
}

func (m *model) edit(row view.Row) {
	draft, err := m.store.Draft(&row.Record)
	if err != nil {
		m.fail(err)
		return
	}
	r := &revision{original: row.Record, first: draft, draft: draft, below: slices.Clone(m.screens)}
	r.edit(m)
}

// edit gives the terminal to the editor.
func (r *revision) edit(m *model) {
	m.cancel()
	editor := m.store.Editor(m.ctx, r.draft)
	m.run(tea.Exec(editor, func(err error) tea.Msg {
		return later(func() {
			if err != nil {
				m.fail(hint.With(fmt.Errorf("nothing was sent, since the editor failed: %w", err), "VISUAL or EDITOR names it"))
				return
			}
			r.draft = editor.Text()
			r.check(m)
		})
	}))
}

// check encodes the draft, and asks whether to send it.
func (r *revision) check(m *model) {
	var revised record.Record
	text := string(m.Theme.AppendValue(nil, r.draft, 0))
	again := letter("e", "edit again", "", func() { r.edit(m) })
	discard := on([]string{"esc", "n", "q"}, "Esc", "discard", "", m.back)
	show := func(heading string, more ...action) {
		m.screens = r.below
		m.push(newPager(heading, text, append(more, again, discard)...))
	}
	show("Checking the record")
	m.start("encoding", func(ctx context.Context) (err error) {
		revised, err = m.store.Revise(ctx, &r.original, r.draft)
		return err
	}, func(err error) {
		if err != nil {
			show("This record cannot be sent")
			return
		}
		what := "this record"
		if bytes.Equal(r.draft, r.first) {
			what = "this record again, unchanged,"
		}
		question := fmt.Sprintf("Send %s to the topic %s, partition %d, on %s?", what, revised.Topic, revised.Partition, m.store.Name())
		show(question, letter("y", "send", "", func() { r.send(m, revised) }))
	})
}

func (r *revision) send(m *model, revised record.Record) {
	m.start("sending", func(ctx context.Context) error {
		revised.Offset, m.unsent = m.store.Send(ctx, revised)
		return m.unsent
	}, func(err error) {
		if m.unsent = nil; err != nil {
			return
		}
		m.screens = r.below
		m.say(render.Good, "sent, as "+revised.Place())
	})
	m.job.firm = true
}
