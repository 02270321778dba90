package main

import (
	"fmt"
	"strings"
	"time"

	"ksteady/test/proxy"
)

// action is what a tool is asked to do with the records.
type action string

const (
	produceLines     action = "produce"
	produceEnvelopes action = "produce -J"
	consumeValues    action = "consume"
	consumeEnvelopes action = "consume -J"
	consumeGrep      action = "consume --grep " + rare
	consumeKey       action = "consume --key " + rareKey
	consumeWhere     action = "consume --where status=" + rare
	describe         action = "stats -J"
	countByField     action = "stats --by status -J"
	consumeJQ        action = "consume --jq"
	consumeLatest    action = "consume --latest"
)

// question is the filter of consumeJQ, for a value. It has a result for each.
const question = `select(.amount >= 0 or .status == "paid") | {id, customer, amount}`

func (a action) produces() bool { return a == produceLines || a == produceEnvelopes }

// topicSpec is the records of a task, and the topic that they go to or come from.
type topicSpec struct {
	workload
	partitions int32
	codec      string
	// short is true where fewer records are all that sets it apart.
	short bool
}

// task is one row of the throughput table.
type task struct {
	action action
	topicSpec
	line proxy.Line
}

// printed returns how many lines a consumer has to print.
func (t task) printed() int {
	switch t.action {
	case consumeGrep, consumeWhere:
		return (t.records + rareEvery - 1) / rareEvery
	case consumeKey, describe:
		return 1
	case countByField:
		return len(statuses) + 1
	}
	return t.records
}

func (t task) String() string {
	parts := []string{strings.NewReplacer("stats -J", "stats", " status -J", "", " status="+rare, "", " "+rare, "", " "+rareKey, "").Replace(string(t.action))}
	add := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(t.records == 1, "one record")
	add(t.short, "a third of the records")
	add(t.size >= 1000, "%d KB records", t.size/1000)
	add(t.codec != "none", "%s", t.codec)
	add(t.partitions == 1, "one partition")
	add(t.partitions > partitions, "%d partitions", t.partitions)
	add(t.line.Bits > 0, "%d kbit", t.line.Bits/1000)
	add(t.line.RoundTrip > 0, "%d ms", t.line.RoundTrip.Milliseconds())
	return strings.Join(parts, ", ")
}

// distant is the line to another region.
var distant = proxy.Line{RoundTrip: 80 * time.Millisecond}

// tasks returns the rows for so many small records. Those on one topic are together.
func tasks(records int) []task {
	const small, large = 140, 10_000
	plain := topicSpec{workload: workload{small, records}, partitions: partitions, codec: "none"}
	short, zstd, single, wide, big, one, few := plain, plain, plain, plain, plain, plain, plain
	short.short, short.records = true, records/3
	zstd.codec = "zstd"
	single.partitions, single.records = 1, records/3
	wide.partitions, wide.records = 1000, records/3
	big.workload, one.records, few.records = workload{large, records * small / large}, 1, 1_000_000/small
	var near proxy.Line
	thin := proxy.Line{RoundTrip: 600 * time.Millisecond, Bits: 256_000}
	return []task{
		{consumeValues, plain, near}, {consumeValues, plain, distant},
		{consumeEnvelopes, plain, near}, {consumeGrep, plain, near}, {consumeKey, plain, near}, {consumeWhere, plain, near},
		{consumeJQ, plain, near}, {consumeJQ, plain, distant},
		{describe, plain, near}, {countByField, plain, near},
		{consumeValues, short, distant},
		{consumeValues, zstd, near}, {consumeValues, zstd, distant},
		{consumeValues, single, distant},
		{consumeValues, big, near}, {consumeEnvelopes, big, near},
		{consumeValues, few, thin},
		{consumeValues, one, near},
		{produceLines, plain, near}, {produceLines, zstd, near}, {produceEnvelopes, plain, near},
		{produceLines, plain, distant}, {produceLines, wide, near}, {produceLines, big, near},
		{produceLines, few, thin},
		{produceLines, one, near},
	}
}
