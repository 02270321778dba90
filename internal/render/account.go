package render

import (
	"fmt"
	"strings"
	"time"

	"ksteady/internal/event"
)

// maxGaps is how many gaps a message names.
const maxGaps = 8

var gapCauses = map[event.Cause]string{
	event.OutOfRange:    "no longer in the log",
	event.LogDiverged:   "the log was truncated",
	event.LogShrank:     "the log has shrunk",
	event.Recreated:     "the topic was deleted and created again",
	event.Deleted:       "the topic was deleted",
	event.DeliveryLimit: "the share group delivers it no more",
	event.Late:          "behind a record that is past the end of the time range",
	event.Damaged:       "damaged or missing",
	event.NotSaved:      "gone before the backup could save them",
	event.Pruned:        "dropped from the archive by --keep",
	event.ShardBehind:   "its shard of the backup has yet to save it",
	event.Rotated:       "lost in a rotation",
	event.Compacted:     "compacted, perhaps with a tombstone",
}

// Gaps names what is missing, and why.
func Gaps(gaps ...event.Gap) string {
	var parts []string
	for _, g := range gaps[:min(len(gaps), maxGaps)] {
		where := fmt.Sprintf("%s/%d", g.Topic, g.Partition)
		switch {
		case g.Topic == "" && g.Cause != event.Rotated:
			where = g.File
		case g.Topic == "":
			where = "some lines of " + g.File
		case g.To == nil:
			where += fmt.Sprintf(" offset %d and any after it", g.From)
		case *g.To == g.From+1:
			where += fmt.Sprintf(" offset %d", g.From)
		default:
			where += fmt.Sprintf(" offsets %d to %d", g.From, *g.To-1)
		}
		if g.Topic != "" && g.File != "" {
			where += " in " + g.File
		}
		parts = append(parts, where+" ("+gapCauses[g.Cause]+")")
	}
	if more := len(gaps) - maxGaps; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, ", ")
}

// Account ends a run with what became of its records, however quiet it is meant to be.
func (c *Console) Account(a event.Account) {
	if c.opts.Events == EventsJSON {
		c.Print(string(AppendJSONLine(nil, event.Event{Time: time.Now(), Kind: event.Summary, Account: &a})))
		return
	}
	added, missing := "", "nothing"
	if a.Added > 0 {
		added = ", added " + Number(a.Added)
	}
	if len(a.Missing) > 0 {
		missing = Gaps(a.Missing...)
	}
	c.Print(Safe(fmt.Sprintf("summary: read %s%s, written %s, filtered %s, set aside %s, unknown %s, missing %s",
		Number(a.Read), added, Number(a.Written), Number(a.Filtered), Number(a.SetAside), Number(a.Unknown), missing)) + "\n")
}

// ShowsEvents reports whether the events of a client reach stderr.
func (c *Console) ShowsEvents() bool {
	return c.opts.Events == EventsJSON || c.opts.Events != EventsOff && !c.opts.Quiet
}
