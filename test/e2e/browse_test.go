//go:build kafka

package e2e

import (
	"testing"

	"ksteady/test/tmux"
)

func TestBrowseRidesOutARestartOfItsLeader(t *testing.T) {
	topic := newTopic(t, 1)
	transact(t, topic, "aborted")(false)
	transact(t, topic, "committed")(true)
	waitForMarkers(t, topic)
	fill(t, topic, 0, seq(1, 1000)...)
	following := tmux.Start(t, ksteady(t, "browse", topic)).Await(`^> .* 1000 *$`).Press("f").Await(`following`)
	paging := tmux.Start(t, ksteady(t, "browse", topic)).Await(`^> .* 1000 *$`)

	restore := stopBroker(t, leadersOf(t, topic)[0])
	fill(t, topic, 0, "while it is down")
	paging.Press("g").Await(`OFFSET.*\n> .* committed`, `at the oldest`)
	restore()
	fill(t, topic, 0, "once it is back")
	following.Await(` 1000 *\n.*while it is down *\n> .*once it is back`, `following`)
	paging.Press("G").Await(`^> .*once it is back`).Press("q").Await(`^exit 0`)
}

func TestBrowseShowsWhatIsBeforeAnOpenTransaction(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	fill(t, topic, 0, "before")
	end := transact(t, topic, "open")
	fill(t, topic, 0, "behind")
	pane := tmux.Start(t, ksteady(t, "browse", topic)).Await(`^> .* before`, `an open transaction holds back`)
	end(true)
	waitForMarkers(t, topic)
	pane.Press("G").Await(`^> .* behind`)
}
