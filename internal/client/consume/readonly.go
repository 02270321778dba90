package consume

import (
	"ksteady/internal/client"
	"ksteady/internal/hint"
)

// checkWritable refuses a read that would move a group on a read-only cluster.
func (o *Options) checkWritable(cfg client.Config) error {
	if o.ShareGroup != "" {
		return cfg.Writable("take records from share group " + o.ShareGroup)
	}
	if err := cfg.Writable("commit to group " + o.Group.Name); err != nil && o.Group.joins() {
		return hint.With(err, "add {no-commit} to read from its commits, or read outside the group, with {property} group.id= if a file names it")
	}
	return nil
}
