package cmd

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ksteady/internal/client"
	"ksteady/internal/event"
	"ksteady/internal/hint"
)

// shortInHints are the flags that people know by their one letter.
var shortInHints = []string{"brokers", "config", "property", "compression", "key", "key-delimiter", "delimiter"}

// spellingOf returns how hints write the flags of a command.
func spellingOf(cmd *cobra.Command) hint.Spelling {
	spelling := make(hint.Spelling)
	for _, other := range cmd.Root().Commands() {
		other.Flags().VisitAll(func(f *pflag.Flag) { spelling[f.Name] = "" })
	}
	add := func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		if spelling[f.Name] = "--" + f.Name; f.Shorthand != "" && slices.Contains(shortInHints, f.Name) {
			spelling[f.Name] = "-" + f.Shorthand
		}
	}
	cmd.Flags().VisitAll(add)
	cmd.Root().PersistentFlags().VisitAll(add)
	return spelling
}

// respell makes the hint of an error of a copy's target name the target's flags.
func respell(err error) error {
	if blamed, ok := errors.AsType[*client.RoleError](err); ok && blamed.Role == event.Target && hint.Of(err) != "" {
		return hint.With(err, "%s", targetSpelling().Apply(hint.Of(err)))
	}
	return err
}
