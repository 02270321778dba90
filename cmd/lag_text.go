package cmd

import (
	"fmt"
	"slices"
	"strconv"

	"ksteady/internal/render"
	"ksteady/internal/topology"
)

// maxAdvice is how many obstacles are named below a table, and how many stuck partitions.
const maxAdvice = 5

func (a *app) lagText(o *lagOptions, groups []*topology.Group) (text []byte) {
	theme, width := render.NewTheme(a.stdout, a.display.Color), render.TerminalWidth(a.stdout)
	var obstacles, stuck []string
	for i, g := range groups {
		owners := g.Owners()
		obstacles = append(obstacles, render.Obstacles(g)...)
		for _, l := range g.Lags {
			line := render.LagLineOf(g, l, owners[l.TopicPartition])
			if l.Status == topology.Stuck {
				line.Command = o.showCommand(l)
				stuck = append(stuck, fmt.Sprintf("%s is stuck in %s; this shows the record:\n  %s", render.Safe(g.Name), l.TopicPartition, render.Safe(line.Command)))
			}
			if o.json && len(o.groups) > 0 {
				text = render.AppendJSONLine(text, line)
			}
		}
		switch {
		case o.json && len(o.groups) == 0:
			text = render.AppendJSONLine(text, render.GroupLineOf(g))
		case !o.json && len(o.groups) > 0 && i > 0:
			text = append(text, "\n"+theme.LagTable(g, width)...)
		case !o.json && len(o.groups) > 0:
			text = append(text, theme.LagTable(g, width)...)
		}
	}
	if o.json {
		return text
	}
	if len(o.groups) == 0 {
		text = []byte(theme.GroupTable(groups))
	}
	for _, advice := range slices.Concat(obstacles[:min(len(obstacles), maxAdvice)], stuck[:min(len(stuck), maxAdvice)]) {
		text = append(text, "\n"+advice+"\n"...)
	}
	return text
}

// showCommand returns the command that prints the next unread record of a partition.
func (o *lagOptions) showCommand(l topology.Lag) string {
	offset := strconv.FormatInt(max(l.Position(), l.Next), 10)
	return shellJoin(slices.Concat([]string{"ksteady", "consume", l.Topic, "-p", strconv.Itoa(int(l.Partition)), "-o", offset, "-n", "1", "-e", "--pretty"}, o.connection))
}
