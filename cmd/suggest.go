package cmd

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ksteady/internal/hint"
)

// elsewhere has the flags of other Kafka tools that have no like here, some after the command that lacks them.
var elsewhere = map[string]string{
	"lag g": "give the group as an argument", "seek g": "give the group as the first argument", "copy g": "write --groups GROUP",
	"lag group": "give the group as an argument", "seek group": "give the group as the first argument", "copy group": "write --groups GROUP",
	"produce topic": "give the topic as the first argument", "consume topic": "give the topic as an argument",
	"consume follow":     "without -e it keeps reading; to start near the end, write -o -10",
	"consume partitions": "to read only some partitions, write -p 0,2",
	"copy to-topic":      "give the target as the second argument",
	"password":           "use --password-file, or set KSTEADY_PASSWORD",
}

// suggestFlag says what an unknown flag may have been meant as. A name that looks like
// one of ours can mean something else, so only a slip of the fingers is corrected, and
// with what the flag does.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := unknown.GetSpecifiedName()
	if fix := cmp.Or(elsewhere[name], elsewhere[cmd.Name()+" "+name]); fix != "" {
		return hint.With(err, "%s", fix)
	}
	if unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var owners, slips []string
	for _, other := range cmd.Root().Commands() {
		if f := other.Flags().Lookup(name); f != nil && !f.Hidden {
			owners = append(owners, other.Name())
		}
	}
	if len(owners) > 0 {
		return hint.With(err, "that is a flag of %s; see '%s --help'", strings.Join(owners, ", "), cmd.CommandPath())
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden && hint.SureSlip(name, f.Name) {
			slips = append(slips, f.Name)
		}
	})
	if near := hint.Nearest(name, slips); len(near) > 0 {
		_, usage := pflag.UnquoteUsage(cmd.Flag(near[0]))
		usage, _, _ = strings.Cut(usage, "; ")
		return hint.With(err, "did you mean --%s (%s)?", near[0], usage)
	}
	return err
}
