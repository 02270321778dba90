package render

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"ksteady/internal/topology"
)

// Comparison puts the comparison of one partition into a line.
func (t Theme) Comparison(c topology.Comparison) string {
	var text string
	if c.ByKey {
		return fmt.Sprintf("%s: %s; %s alike\n", c.TopicPartition, t.Bad.Render(keyDifference(c)), Count(c.Same, "record"))
	}
	switch c.Difference {
	case "":
		return fmt.Sprintf("%s: %s, %s\n", c.TopicPartition, t.Good.Render("the same"), Count(c.Same, "record"))
	case topology.Missing:
		text = fmt.Sprintf("the target ends before the source's offset %d", *c.SourceOffset)
	case topology.Extra:
		text = fmt.Sprintf("the target has extra records from its offset %d", *c.TargetOffset)
	default:
		text = fmt.Sprintf("offset %d of the source and %d of the target differ in their %s", *c.SourceOffset, *c.TargetOffset, c.Difference)
	}
	return fmt.Sprintf("%s: %s, after %s alike\n", c.TopicPartition, t.Bad.Render(text), Count(c.Same, "record"))
}

// keyDifference says how the records of a key differ, and names that by its first record on each side.
func keyDifference(c topology.Comparison) string {
	if c.SourceOffset == nil {
		return fmt.Sprintf("the source lacks the key of the target's offset %d", *c.TargetOffset)
	}
	what := map[topology.Difference]string{
		topology.Missing: "fewer records", topology.Extra: "more records", topology.OtherRecords: "other records",
		topology.OtherOrder: "its records in another order", topology.OtherPartition: "records in several partitions",
	}[c.Difference]
	if c.TargetOffset == nil {
		what = "no record"
	}
	return fmt.Sprintf("the key of the source's offset %d has %s in the target", *c.SourceOffset, what)
}

// CopyPlan is a table of what a copy would do.
func (t Theme) CopyPlan(plan []topology.CopyPlan) string {
	var rows [][]string
	for _, p := range plan {
		if p.LeftOut != "" {
			rows = append(rows, []string{p.Topic, "-", "-", "leave out, since " + p.LeftOut})
			continue
		}
		action := "copy"
		if p.Create {
			action = fmt.Sprintf("create with %s, and copy", Count(p.TargetPartitions, "partition"))
		}
		if len(p.Groups) > 0 {
			action += "; move " + Safe(strings.Join(p.Groups, ", "))
		}
		rows = append(rows, []string{p.Topic, strconv.Itoa(p.Partitions), cmp.Or(p.Target, "(origin)"), action})
	}
	return t.table([]string{"TOPIC", ">PARTITIONS", "TARGET", "PLAN"}, rows)
}
