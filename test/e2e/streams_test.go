//go:build kafka

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"ksteady/internal/event"
	"ksteady/test/proc"
)

func startStreams(t *testing.T, name, topic string) *proc.Process {
	t.Helper()
	cmd, err := cluster.Streams(t.Context(), "testdata/Relay.java", name, topic, t.TempDir())
	check(t, err)
	return proc.Start(t, cmd)
}

func TestAStreamsGroupIsSeenAndMovedOnlyWhileStopped(t *testing.T) {
	t.Parallel()
	topic, target, name := newTopic(t, 2), newTopic(t, 2), newName(t)
	spread(t, topic, 2, seq(0, 9)...)
	app := startStreams(t, name, topic)
	waitForLines(t, app, 10)
	eventually(t, "the application has committed", func() bool {
		return slices.Equal(places(lagOf(t, name, "--topic", topic)), []string{"0 5 5 0", "1 5 5 0"})
	})

	var owned []string
	for _, l := range lagOf(t, name) {
		owned = append(owned, fmt.Sprint(l.TopicPartition, " ", l.Client))
	}
	const client = "relay-StreamThread-1-consumer"
	repartition := name + "-by-value-repartition"
	inAnyOrder(t, "partitions and clients", owned, []string{topic + "/0 " + client, topic + "/1 " + client, repartition + "/0 " + client, repartition + "/1 " + client})
	equal(t, "line of the group", summaryOf(t, name, "--topic", topic), "streams Stable, 1 members, lag 0, 0 without a commit")

	watcher := start(t, "watch-metadata", topic, "-g", name, "-J")
	stateIs := func(state string, members int) {
		waitFor(t, watcher, "the watch says "+state, func() bool {
			return slices.ContainsFunc(events(t, &watcher.Out, event.GroupChanged), func(e event.Event) bool { return e.To.Text == state && len(e.Members) == members })
		})
	}
	stateIs("Stable", 1)
	says(t, start(t, "seek", name, topic, "-o", "start").Expect(1), `has members, so its commits cannot be moved: "`+client)
	move := []string{"copy", topic, target, "-e", "--job", newName(t), "--groups", name}
	says(t, start(t, move...).Expect(1), "has members")
	equal(t, "records that the refused copy wrote", logEnd(t, target), 0)

	finish(t, app)
	stateIs("Empty", 0)
	moved := start(t, "seek", name, topic, "-o", "1").Expect(0)
	inOrder(t, "after the move", places(lagOf(t, name, "--topic", topic)), []string{"0 1 5 4", "1 1 5 4"})
	feed(t, moved.Out.Lines(), "seek", name, "--undo", "-").Expect(0)
	start(t, "seek", name, topic, "--by", "-2").Expect(0)
	start(t, move...).Expect(0)
	inOrder(t, "in the copy, which ends in markers", places(lagOf(t, name, "--topic", target)), []string{"0 3 6 3", "1 3 6 3"})

	app = startStreams(t, name, topic)
	waitForLines(t, app, 4)
	finish(t, app)
	inAnyOrder(t, "what it reads again", app.Out.Lines(), seq(6, 9))
}
