package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/render"
	"ksteady/internal/seek"
	"ksteady/internal/stream"
	"ksteady/internal/topology"
)

type seekOptions struct {
	seek.Options
	scope      metadata.Scope
	file, undo string
	json       bool
}

func (a *app) seekCommand() *cobra.Command {
	o := new(seekOptions)
	cmd := &cobra.Command{
		Use:   "seek GROUP [TOPIC...]",
		Short: "Move a group's commits, in a way that can be undone",
		Long: `Moves the commits of a group that has no members, by default in all of its topics.
The whole move is checked first, and each commit keeps its metadata. It prints each
partition's commit before and after, and --undo takes that output.`,
		Example: `  ksteady seek billing payments -p 1 --by 1    # past one record
  ksteady seek billing orders --since 2h -J > moved.jsonl
  ksteady seek billing --undo moved.jsonl`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return a.completeGroups()(cmd, args, prefix)
			}
			return a.completeTopics()(cmd, args[1:], prefix)
		},
		RunE: a.run(func(cmd *cobra.Command, args []string) error { return a.checkSeek(cmd, o, args) }, func() error { return a.seek(o) }),
	}
	f := cmd.Flags()
	f.VarP(parsed(&o.To, "OFFSET", parseDestination), "offset", "o", "move to start, end, N, or -N (N offsets before the end)")
	f.Var(parsed(&o.To, "TIME", parseTimePosition), "since", "move to the first record at or after a time")
	f.Var(parsed(&o.By, "N", parseShift), "by", "move by N offsets; a negative N goes back")
	f.StringVar(&o.file, "from-file", "", "move to the offsets in `FILE`: the output of seek, 'lag GROUP' or kafka-consumer-groups, or a CSV file")
	f.StringVar(&o.undo, "undo", "", "put back the commits that the move in `FILE` replaced")
	f.VarP(partitionList(&o.Partitions), "partition", "p", "move only these partitions, such as 0,2")
	f.BoolVarP(&o.Matched, "regex", "r", false, "each TOPIC is a regular expression for whole names")
	f.BoolVar(&o.Clamp, "clamp", false, "take the nearest offset where one is outside the log, instead of failing")
	f.BoolVar(&o.Create, "create", false, "allow a group that does not exist, or a topic in which it has no commit")
	f.Var(parsed(&o.Waived, "LIST", o.parseWaivers), "waive", "accept what a file is refused for: "+strings.Join(seekWaivers(), ", "))
	f.BoolVar(&o.DryRun, "dry-run", false, "check and print the move, and do not make it; the group may have members")
	f.BoolVarP(&o.json, "json", "J", false, "print JSON lines")
	completeFlag(cmd, "offset", cobra.FixedCompletions([]string{"start", "end"}, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(cmd, "waive", cobra.FixedCompletions(seekWaivers(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func seekWaivers() []string {
	return []string{string(seek.MovedOn), string(seek.Recreated), string(seek.NoCommit)}
}

// parseWaivers adds to those given before.
func (o *seekOptions) parseWaivers(text string) ([]seek.Waiver, error) {
	waived := o.Waived
	for word := range strings.SplitSeq(strings.ToLower(text), ",") {
		if word = strings.TrimSpace(word); !slices.Contains(seekWaivers(), word) {
			return nil, fmt.Errorf("choose from %s", strings.Join(seekWaivers(), ", "))
		}
		waived = append(waived, seek.Waiver(word))
	}
	return waived, nil
}

func parseDestination(text string) (consume.Position, error) {
	to, err := parsePoint(text)
	if err != nil || to.Kind == consume.Unset {
		return to, errors.New("write start, end, N or -N")
	}
	return to, nil
}

func parseShift(text string) (*int64, error) {
	n, err := strconv.ParseInt(text, 10, 62)
	if err != nil {
		return nil, errors.New("write a whole number")
	}
	return &n, nil
}

func (a *app) checkSeek(cmd *cobra.Command, o *seekOptions, args []string) (err error) {
	ways := []string{"offset", "since", "by", "from-file", "undo"}
	switch {
	case len(args) == 0 || args[0] == "":
		return hint.With(errors.New("no group given"), "write 'ksteady seek GROUP'; 'ksteady lag' lists the groups")
	case !slices.ContainsFunc(ways, cmd.Flags().Changed):
		return hint.With(errors.New("no place to move to"), "give one of -o, --since, --by, --from-file and --undo")
	}
	o.Group = args[0]
	if o.scope, err = scopeOf(args[1:], o.Matched); err != nil {
		return err
	}
	if err := cmp.Or(atMostOne(cmd, ways...), notEmpty(cmd, "from-file", "undo"), needs(cmd, len(args) > 1, "a TOPIC", "regex"),
		needs(cmd, o.file+o.undo != "", "--from-file or --undo", "waive"), a.configure(cmd)); err != nil {
		return err
	}
	if o.undo != "" {
		o.File, err = a.readOffsetFile(o.undo, o.Group, seek.ReadMove)
	} else if o.file != "" {
		o.File, err = a.readOffsetFile(o.file, o.Group, seek.ReadOffsets)
	}
	return err
}

func (a *app) readOffsetFile(name, group string, read func(io.Reader, string) (*seek.File, error)) (*seek.File, error) {
	in := a.stdin
	if name == stream.Stdin {
		in = stream.NewReader(in, a.signals.Stop.Done())
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, stream.ReadError(name, err)
		}
		defer file.Close()
		in = file
	}
	offsets, err := read(in, group)
	if err != nil {
		return nil, stream.ReadError(name, err)
	}
	return offsets, nil
}

func (a *app) seek(o *seekOptions) error {
	cluster, admin, err := a.connectAdmin(o.scope)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if o.Topics, o.Warn = o.scope.Topics, a.console.Alert; o.Matched {
		for _, t := range cluster.Snapshot().Topics {
			o.Topics = append(o.Topics, t.Name)
		}
		if len(o.Topics) == 0 {
			return noMatch("topic")
		}
	}
	plan, err := seek.NewPlan(a.signals.Stop, cluster, admin, o.Options)
	if err != nil {
		return err
	}
	if o.DryRun {
		defer a.console.Note("this was a dry run, and nothing was moved")
		return a.print(a.moveText(o, plan.Moves))
	}
	moved, err := plan.Apply(a.signals)
	text := a.moveText(o, moved)
	if printErr := a.print(text); printErr != nil {
		a.console.Print(string(text))
		return cmp.Or(err, hint.With(printErr, "the group was moved as the lines above say, and --undo takes them"))
	}
	if _, interrupted := errors.AsType[client.Interrupted](err); interrupted {
		a.console.Error(err)
	}
	return err
}

func (a *app) moveText(o *seekOptions, moves []topology.Move) (text []byte) {
	if !o.json && len(moves) > 0 {
		return []byte(render.NewTheme(a.stdout, a.display.Color).MoveTable(o.Group, moves))
	}
	for _, m := range moves {
		text = render.AppendJSONLine(text, render.MoveLineOf(o.Group, m))
	}
	return text
}
