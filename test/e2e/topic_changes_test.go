//go:build kafka

package e2e

import (
	"slices"
	"syscall"
	"testing"

	"ksteady/internal/event"
)

// aloneAndInGroups runs a parallel test with the flags of each way to consume.
func aloneAndInGroups(t *testing.T, test func(t *testing.T, flags []string)) {
	inBothProtocols(t, func(t *testing.T, g group) { test(t, g.flags()) })
	t.Run("alone", func(t *testing.T) {
		t.Parallel()
		test(t, nil)
	})
}

func TestRecreatedTopicIsFollowed(t *testing.T) {
	aloneAndInGroups(t, func(t *testing.T, flags []string) {
		topic := newTopic(t, 1)
		producer := start(t, "produce", topic, "--receipts").Send(text(seq(1, 10)))
		consumer := start(t, append([]string{"consume", topic, "--events", "json"}, flags...)...)
		waitForLines(t, producer, 10)
		waitForLines(t, consumer, 10)

		// The new log grows past the old offset, so no error gives the change away.
		recreateTopic(t, topic, 1)
		finish(t, producer.Send(text(seq(11, 40))))
		inOrder(t, "records in the new topic", consume(t, topic, "-e"), seq(11, 40))
		waitFor(t, consumer, "the last record is printed", func() bool { return slices.Contains(consumer.Out.Lines(), "40") })

		// A look between the two steps sees a deletion, and then a creation.
		if len(events(t, &consumer.Err, event.TopicRecreated))+len(events(t, &consumer.Err, event.TopicCreated)) == 0 {
			t.Error("the consumer did not tell of the new topic")
		}
		inOrder(t, "records", consumer.Signal(syscall.SIGINT).Expect(3).Out.Lines(), seq(1, 40))
		says(t, consumer, topic+"/0 offset 10 and any after it")
	})
}

func TestAddedPartitionsAreReadFromTheirStart(t *testing.T) {
	aloneAndInGroups(t, func(t *testing.T, flags []string) {
		topic := newTopic(t, 1)
		fill(t, topic, 0, "before the end")
		consumer := start(t, append([]string{"consume", topic, "-o", "end"}, flags...)...)
		eventually(t, "the consumer follows the end", func() bool {
			fill(t, topic, 0, "probe")
			return len(consumer.Out.Lines()) > 0
		})

		growTopic(t, topic, 3)
		fill(t, topic, 1, seq(1, 5)...)
		fill(t, topic, 2, seq(6, 10)...)
		waitFor(t, consumer, "the new partitions are read", func() bool {
			lines := consumer.Out.Lines()
			return slices.Contains(lines, "5") && slices.Contains(lines, "10")
		})
		got := slices.DeleteFunc(interrupt(consumer), func(line string) bool { return line == "probe" })
		inAnyOrder(t, "records", got, seq(1, 10))
	})
}
