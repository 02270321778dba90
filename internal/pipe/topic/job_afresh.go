package topic

import (
	"strings"

	"ksteady/internal/pipe"
)

// forgetReplaced takes each topic whose target has been created again out of the checkpoint
// that the job goes on from. The first transaction removes its records, of which these are all.
func (j *Job) forgetReplaced(records map[string][]byte) {
	replaced := make(map[string]bool)
	for source, copied := range j.from.Copies {
		if t := j.Cluster.Snapshot().Topic(copied.Target.Name); t != nil && t.ID.Replaces(copied.Target.ID) {
			replaced[source] = true
			delete(j.from.Copies, source)
			delete(j.from.Position, source)
		}
	}
	for key := range records {
		name, isEntry := strings.CutPrefix(key, j.key()+":")
		if source, _, _ := strings.Cut(strings.TrimLeft(name, "#>"), "/"); isEntry && replaced[source] {
			j.unwritten[name] = pipe.Entry{}
		}
	}
	if len(replaced) > 0 && len(j.from.Position) == 0 {
		j.from.Settings, j.from.Changes, j.from.Records = nil, Changes{}, 0
	}
}
