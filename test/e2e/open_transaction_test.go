//go:build kafka

package e2e

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/test/proc"
)

func TestAnOpenTransactionIsNamedAndMovesNoStart(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	fill(t, topic, 0, seq(0, 4)...)
	end := transact(t, topic, seq(5, 7)...)
	fill(t, topic, 0, seq(8, 9)...)
	later := records(topic, 0, seq(10, 12)...)
	since := time.Now().Add(time.Minute)
	for _, r := range later {
		r.Timestamp = since
	}
	write(t, later...)

	for _, flags := range [][]string{{"-e"}, {"--idle-timeout", "200ms"}} {
		flags = append(flags, "--retry-timeout", "3s", "-q")
		p := start(t, append([]string{"consume", topic}, flags...)...).Expect(1)
		inOrder(t, "records", p.Out.Lines(), seq(0, 4))
		says(t, p, "is open at offset 5, and holds back committed records")
		says(t, start(t, append([]string{"consume", topic, "-o", "10"}, flags...)...).Expect(1), "is open at offset 5")
	}
	target := newTopic(t, 1)
	// The timeout also bounds the writes, which a busy broker must have time to answer.
	for _, flags := range [][]string{{"-e"}, {"-e", "--job", newName(t)}, {"--verify"}} {
		says(t, start(t, append([]string{"copy", topic, target, "--retry-timeout", "10s"}, flags...)...).Expect(1), "is open at offset 5")
	}
	inOrder(t, "records up to its own", quietly(t, start(t, "consume", topic, "-o", "0:8")), seq(0, 4))
	says(t, start(t, "consume", topic, "-o", "14", "-e").Expect(0), "going on at 13")
	inOrder(t, "records before it", quietly(t, start(t, "consume", topic, "-o", "0:5")), seq(0, 4))

	var followers []*proc.Process
	for _, flags := range [][]string{{"-o", "10"}, {"--since", strconv.FormatInt(since.UnixMilli(), 10)}} {
		p := start(t, append([]string{"consume", topic, "-n", "3", "--retry-timeout", "3s"}, flags...)...)
		waitFor(t, p, "it stalls", func() bool {
			return strings.Contains(p.Err.String(), "an open transaction holds readers at offset 5 (3 records waiting)")
		})
		followers = append(followers, p)
	}
	bounded := start(t, "consume", topic, "-e")
	waitFor(t, bounded, "it waits", func() bool { return strings.Contains(bounded.Err.String(), "holds back") })
	end(kgo.TryCommit)
	inOrder(t, "all records", bounded.Expect(0).Out.Lines(), seq(0, 12))
	for _, p := range followers {
		inOrder(t, "records", p.Expect(0).Out.Lines(), seq(10, 12))
	}
}
