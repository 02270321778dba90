package cmd

import (
	"cmp"
	"slices"

	"ksteady/internal/client"
	"ksteady/internal/client/inspect"
	"ksteady/internal/render"
	"ksteady/internal/topology"
)

// topicsPerDisk is how many topics a table names for each disk, unless they were asked for.
const topicsPerDisk = 5

func (a *app) showDisks(o *topicsOptions, cluster *client.Cluster, admin *inspect.Admin, rates inspect.Rates) error {
	disks, trouble := inspect.Ask(a.signals.Stop, cluster, "describe the disks", admin.Disks)
	if a.signals.Stop.Err() != nil || !slices.ContainsFunc(disks, func(d topology.Disk) bool { return d.Path != "" }) {
		return trouble
	}
	theme, snapshot, most := render.NewTheme(a.stdout, a.display.Color), cluster.Snapshot(), topicsPerDisk
	var text []byte
	for i, d := range disks {
		if o.named {
			d.Topics = slices.DeleteFunc(d.Topics, func(t topology.DiskTopic) bool { return snapshot.Topic(t.Name) == nil })
			most = len(d.Topics)
		}
		for i, t := range d.Topics {
			d.Topics[i].Rate = rates.Of(t.Name, t.Partitions...)
		}
		sortBy(o.sort, d.Topics, func(t topology.DiskTopic) (int64, *topology.Rate) { return t.Bytes, t.Rate })
		switch {
		case o.json:
			text = render.AppendJSONLine(text, render.DiskLineOf(d))
		case i > 0:
			text = append(text, "\n"+theme.DiskTable(d, most)...)
		default:
			text = append(text, theme.DiskTable(d, most)...)
		}
	}
	return cmp.Or(trouble, a.print(text))
}
