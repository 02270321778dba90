//go:build kafka

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"ksteady/test/kafka"
	"ksteady/test/proc"
)

// commitsOf gives each commit of a group as PARTITION@OFFSET.
func commitsOf(t *testing.T, group string) (commits []string) {
	t.Helper()
	fetched, err := admin.FetchOffsets(patiently(t), group)
	check(t, err)
	check(t, fetched.Error())
	for _, commit := range fetched.Sorted() {
		commits = append(commits, fmt.Sprintf("%d@%d", commit.Partition, commit.At))
	}
	return commits
}

func TestSeekAndKafkasToolReadEachOther(t *testing.T) {
	t.Parallel()
	topic, name := newTopic(t, 3), newName(t)
	spread(t, topic, 3, seq(0, 29)...)
	start(t, "seek", name, topic, "-o", "4", "--create").Expect(0)
	start(t, "seek", name, topic, "-p", "1", "--by", "2").Expect(0)
	start(t, "seek", name, topic, "-p", "2", "-o", "-3").Expect(0)

	described := proc.Start(t, java(t, kafka.ConsumerGroups, "--describe", "--group", name))
	exported := proc.Start(t, java(t, kafka.ConsumerGroups, "--reset-offsets", "--group", name, "--topic", topic, "--shift-by", "2", "--dry-run", "--export"))
	var rows []string
	for _, row := range describedRows(t, described, topic) {
		rows = append(rows, strings.Join(row[2:6], " "))
	}
	inAnyOrder(t, "partition, commit, end and lag", rows, []string{"0 4 10 6", "1 6 10 4", "2 7 10 3"})

	t.Logf("the export:\n%s", &exported.Expect(0).Out)
	feed(t, exported.Out.Lines(), "seek", name, "--from-file", "-").Expect(0)
	inOrder(t, "commits", commitsOf(t, name), []string{"0@6", "1@8", "2@9"})
	inAnyOrder(t, "records", consume(t, topic, "-g", name, "-e"), []string{"18", "21", "24", "27", "25", "28", "29"})
	feed(t, described.Out.Lines(), "seek", name, "--from-file", "-").Expect(0)
	inOrder(t, "commits as they were described", commitsOf(t, name), []string{"0@4", "1@6", "2@7"})
}

func TestSeekRefusesMembersAndIsUndone(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 2)
		spread(t, topic, 2, seq(0, 19)...)
		g.commit(t, topic, 3)
		member := start(t, g.stuck(topic)...)
		g.waitForMembers(t, 1, 2)
		refused := start(t, "seek", g.name, topic, "-o", "end").Expect(1)
		says(t, refused, "has members")
		says(t, refused, `"ksteady" at 127.0.0.1`)
		says(t, start(t, "seek", g.name, topic, "-o", "end", "--dry-run").Expect(0), "has members")
		inOrder(t, "commits after the refusal", commitsOf(t, g.name), []string{"0@3"})
		interrupt(member)

		for _, format := range []string{"--json=false", "--json"} {
			moved := start(t, "seek", g.name, topic, "-o", "end", format).Expect(0)
			inOrder(t, "commits after the move", commitsOf(t, g.name), []string{"0@10", "1@10"})
			feed(t, moved.Out.Lines(), "seek", g.name, "--undo", "-").Expect(0)
			inOrder(t, "commits after it is undone", commitsOf(t, g.name), []string{"0@3"})
		}
	})
}
