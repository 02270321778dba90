//go:build kafka

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/test/proc"
)

// awkwardTails each fill a topic so that no visible record marks its end, and
// return the values that are visible.
var awkwardTails = map[string]func(t *testing.T) (topic string, visible []string){
	"commit marker": func(t *testing.T) (string, []string) {
		topic := newTopic(t, 1)
		transact(t, topic, seq(1, 3)...)(kgo.TryCommit)
		return topic, seq(1, 3)
	},
	"aborted": func(t *testing.T) (string, []string) {
		topic := newTopic(t, 1)
		fill(t, topic, 0, seq(1, 3)...)
		transact(t, topic, "aborted")(kgo.TryAbort)
		return topic, seq(1, 3)
	},
	"aborted before an open transaction": func(t *testing.T) (string, []string) {
		topic := newTopic(t, 1)
		fill(t, topic, 0, seq(1, 3)...)
		abortBehindOpen(t, topic)
		return topic, seq(1, 3)
	},
	"compacted away": func(t *testing.T) (string, []string) {
		// The cleaner never touches the last segment. An open transaction
		// fills that, and puts the end just after what has been removed.
		topic := newTopic(t, 1, "cleanup.policy=compact", "segment.ms=1", "min.cleanable.dirty.ratio=0")
		fill(t, topic, 0, "1", "2", "1", "3")
		abortBehindOpen(t, topic)
		eventually(t, "the topic is compacted", func() bool { return string(read(t, topic, 4)[3].Value) == "open" })
		return topic, []string{"2", "1", "3"}
	},
	"empty topic": func(t *testing.T) (string, []string) {
		return newTopic(t, 2), nil
	},
	"empty partition": func(t *testing.T) (string, []string) {
		topic := newTopic(t, 3)
		fill(t, topic, 1, seq(1, 3)...)
		return topic, seq(1, 3)
	},
	"partly deleted": func(t *testing.T) (string, []string) {
		topic := newTopic(t, 1)
		fill(t, topic, 0, seq(0, 9)...)
		deleteBefore(t, topic, 7)
		return topic, seq(7, 9)
	},
	"wholly deleted": func(t *testing.T) (string, []string) {
		topic := newTopic(t, 1)
		fill(t, topic, 0, seq(0, 9)...)
		deleteBefore(t, topic, 10)
		return topic, nil
	},
}

// abortBehindOpen leaves an aborted record whose marker is out of reach, past
// the first record of a transaction that stays open.
func abortBehindOpen(t *testing.T, topic string) {
	t.Helper()
	end := transact(t, topic, "aborted")
	transact(t, topic, "open")
	end(kgo.TryAbort)
}

func TestReadEndsOnAnAwkwardTail(t *testing.T) {
	t.Parallel()
	for name, prepare := range awkwardTails {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			topic, visible := prepare(t)
			alone := start(t, "consume", topic, "-e").Expect(0)
			inOrder(t, "records", alone.Out.Lines(), visible)
			equal(t, "stderr of a healthy run", alone.Err.String(), "")

			for _, protocol := range protocols {
				g := group{newName(t), protocol}
				inOrder(t, "records in a "+protocol+" group", consume(t, topic, g.flags("-e")...), visible)
				inOrder(t, "records of its second run", consume(t, topic, g.flags("-e")...), nil)
			}
		})
	}
}

func TestReadEndsOnABusyTopic(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	// Enough to outlast any wait for the consumer.
	const rate = 500
	producer := feed(t, seq(1, 2*rate*int(proc.Patience.Seconds())), "produce", topic, "--rate", fmt.Sprint(rate))
	eventually(t, "records arrive", func() bool { return logEnd(t, topic) > 0 })

	for _, flags := range [][]string{{"-e"}, {"-e", "-g", newName(t)}} {
		before := int(logEnd(t, topic))
		got := consume(t, topic, flags...)
		inOrder(t, fmt.Sprint("records with ", flags), got, seq(1, max(before, len(got))))
	}
	select {
	case <-producer.Done():
		t.Error("the producer stopped first")
	default:
	}
}

func TestReadEndsWithMoreMembersThanPartitions(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 2)
		spread(t, topic, 2, seq(1, 1000)...)
		var members []*proc.Process
		for range 4 {
			members = append(members, start(t, g.args(topic, "-e")...))
		}
		var got []string
		for _, m := range members {
			got = append(got, m.Expect(0).Out.Lines()...)
		}
		inAnyOrder(t, "records of all members", got, seq(1, 1000))
	})
}

func TestReadEndsForAMemberThatIsGivenNothing(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 1)
		fill(t, topic, 0, seq(1, 10)...)
		owner := start(t, g.args(topic)...)
		waitForLines(t, owner, 10)
		inOrder(t, "records of the second member", consume(t, topic, g.flags("-e")...), nil)
		inOrder(t, "records of the first", interrupt(owner), seq(1, 10))
	})
}

func TestRanges(t *testing.T) {
	t.Parallel()
	// Each value is its offset, and they are an hour apart up to half an hour ago.
	topic := newTopic(t, 2)
	first := time.Now().Add(-9*time.Hour - 30*time.Minute).Truncate(time.Second)
	at := func(offset int) time.Time { return first.Add(time.Duration(offset) * time.Hour) }
	batch := records(topic, 0, seq(0, 9)...)
	for i, r := range batch {
		r.Timestamp = at(i)
	}
	write(t, batch...)

	for _, tc := range []struct {
		flags string
		want  []string
	}{
		{"-o 3:6", seq(3, 5)},
		{"-o 0:4", seq(0, 3)},
		{"-o 7 -e", seq(7, 9)},
		{"-o 8:100 -e", seq(8, 9)},
		{"-o -3 -e", seq(7, 9)},
		{"-o -100 -e", seq(0, 9)},
		{"-o end -e", nil},
		{"--since 2h -e", seq(8, 9)},
		{"--since 1m -e", nil},
		{"--until 7h", seq(0, 2)},
		{"--until 1m", seq(0, 9)},
		{"--until 2d", nil},
		{"--since " + at(2).Format(time.RFC3339) + " --until " + at(5).Format(time.RFC3339), seq(2, 4)},
		{fmt.Sprintf("-o s@%d -o e@%d", at(4).UnixMilli(), at(6).UnixMilli()), seq(4, 5)},
		{"-p 1 -e", nil},
	} {
		inOrder(t, tc.flags, consume(t, topic, strings.Fields(tc.flags)...), tc.want)
	}
}

func TestLastOffsetsAreCountedInEachPartition(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 3)
	fill(t, topic, 0, seq(0, 9)...)
	fill(t, topic, 1, seq(10, 14)...)
	fill(t, topic, 2, "20")
	deleteBefore(t, topic, 8)
	inAnyOrder(t, "records", consume(t, topic, "-o", "-3", "-e"), slices.Concat(seq(8, 9), seq(12, 14), seq(20, 20)))
}
