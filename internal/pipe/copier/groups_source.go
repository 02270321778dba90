package copier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

// commitsOnSource returns the function that reads the named groups, or without names all that have a commit in a copied topic.
func (c *Copier) commitsOnSource(names []string) (func(context.Context) (map[string]Group, error), error) {
	admin, err := inspect.NewAdmin(c.Source)
	read := func(ctx context.Context) (map[string]Group, error) {
		listed, err := names, error(nil)
		if len(names) == 0 {
			if listed, err = inspect.Ask(ctx, c.Source, "list the groups", admin.GroupNames); err != nil {
				return nil, err
			}
		}
		described, err := admin.Groups(ctx, listed)
		if err != nil {
			return nil, err
		}
		all, err := admin.StableCommits(ctx, described)
		if err != nil {
			return nil, err
		}
		groups := make(map[string]Group)
		for _, d := range described {
			group := Group{all[d.Name].WithMetadata(), cmp.Or(d.Err, all[d.Name].Err)}
			maps.DeleteFunc(group.Commits, func(tp topology.TopicPartition, _ inspect.Commit) bool { return c.topicOf(tp.Topic) == nil })
			switch {
			case group.Err != nil:
			case len(group.Commits) == 0 && len(names) > 0:
				return nil, c.errNoCommit(ctx, admin, d.Name)
			case len(group.Commits) == 0:
				continue
			case d.Type == topology.ShareGroup:
				group.Err = hint.With(errors.New(d.Name+" is a share group, whose place cannot be copied"), "let it finish on the source, and choose its start on the target with kafka-share-groups")
			}
			group.Err = c.Source.Config().Blame(group.Err)
			groups[d.Name] = group
		}
		return groups, nil
	}
	return func(ctx context.Context) (map[string]Group, error) {
		groups, err := read(ctx)
		return groups, c.Source.Config().Blame(err)
	}, err
}

func (c *Copier) errNoCommit(ctx context.Context, admin *inspect.Admin, group string) error {
	fix := "leave it out, and it starts on the target where it would on the source"
	if near := admin.NearGroups(ctx, group); len(near) > 0 {
		fix = "did you mean " + near[0] + "?"
	}
	return hint.With(fmt.Errorf("group %s has no commit for %s", group, c.Mapping.Source), "%s", fix)
}
