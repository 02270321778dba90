package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ksteady/internal/hint"
)

// searchFlags are those of consume that a search of the browser takes.
var searchFlags = []string{"find", "jq", "key", "header", "grep", "where", "partition", "since", "until"}

// searchCommand returns a command that has only the searchFlags, which set o.
func searchCommand(o *consumeOptions) *cobra.Command {
	all, cmd := new(cobra.Command), new(cobra.Command)
	o.register(all, "", "")
	all.Flags().VisitAll(func(f *pflag.Flag) {
		if slices.Contains(searchFlags, f.Name) {
			cmd.Flags().AddFlag(f)
		}
	})
	cmd.Flags().SetOutput(io.Discard)
	return cmd
}

// searchArgs returns the flags that a typed search stands for.
func searchArgs(text string) ([]string, error) {
	switch {
	case text == "":
		return nil, nil
	case strings.HasPrefix(text, "--"), strings.HasPrefix(text, "-p "):
		return shellquote.Split(text)
	case strings.HasPrefix(text, "select("):
		return []string{"--jq", text}, nil
	case strings.HasPrefix(text, "."), strings.HasPrefix(text, "header("):
		return []string{"--jq", "select(" + text + ")"}, nil
	}
	return []string{"--find", text}, nil
}

// parseSearch returns the options of the consume that reads the matches.
func (o *browseOptions) parseSearch(args []string) (*consumeOptions, error) {
	search := &consumeOptions{selection: selection{consumer: o.consumer}, decoding: o.decoding}
	cmd := searchCommand(search)
	switch err := cmd.Flags().Parse(args); {
	case errors.Is(err, pflag.ErrHelp), err != nil && strings.HasPrefix(err.Error(), "unknown "):
		return nil, hint.With(err, "a search takes --%s", strings.Join(searchFlags, ", --"))
	case err != nil:
		return nil, err
	case cmd.Flags().NArg() > 0:
		return nil, hint.With(fmt.Errorf("%q belongs to no flag", cmd.Flags().Arg(0)), "put quotes around a value that has spaces")
	}
	return search, cmp.Or(search.check(cmd, new(movingFlags), false), search.checkTypes())
}
