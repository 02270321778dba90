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
	"ksteady/internal/jq"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
)

// searchFlags are those of consume that a search of the browser takes.
var searchFlags = []string{"find", "jq", "key", "header", "grep", "where", "partition", "since", "until"}

// search is a choice of records, as the options of the consume that reads them.
type search struct{ consumeOptions }

func (s *search) stages() []pipe.Stage {
	if s.jq == nil {
		return s.filterStages()
	}
	return append(s.filterStages(), (&stage.JQ{Program: s.jq}).Select)
}

// doubt says why the search may have missed what was meant.
func (s *search) doubt() error {
	err := s.filter.Doubt()
	if s.jq != nil {
		err = cmp.Or(err, s.jq.Doubt())
	}
	for _, condition := range s.filter.Fields {
		err = cmp.Or(err, condition.Doubt())
	}
	return err
}

// searchCommand returns a command that has only the searchFlags, which set o.
func searchCommand(o *search) *cobra.Command {
	all, cmd := new(cobra.Command), new(cobra.Command)
	o.register(all, "", "")
	registerJQ(all, &o.jq, "")
	all.Flag("jq").Usage = "take only records for whose envelope this jq filter has a result, as with select(.value.total > 100)"
	all.Flag("until").Usage = "take only records from before a time"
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
		_, err := jq.Compile(text)
		return []string{"--jq", text}, err
	case strings.HasPrefix(text, "."), strings.HasPrefix(text, "header("):
		_, err := jq.Compile(text) // for a position in what was typed
		return []string{"--jq", "select(" + text + ")"}, err
	}
	return []string{"--find", text}, nil
}

func (o *browseOptions) parseSearch(args []string) (*search, error) {
	s := &search{consumeOptions: consumeOptions{selection: selection{consumer: o.consumer}, decoding: o.decoding}}
	cmd := searchCommand(s)
	switch err := cmd.Flags().Parse(args); {
	case errors.Is(err, pflag.ErrHelp), err != nil && strings.HasPrefix(err.Error(), "unknown "):
		return nil, hint.With(err, "a search takes --%s", strings.Join(searchFlags, ", --"))
	case err != nil:
		return nil, err
	case cmd.Flags().NArg() > 0:
		return nil, hint.With(fmt.Errorf("%q belongs to no flag", cmd.Flags().Arg(0)), "put quotes around a value that has spaces")
	}
	return s, cmp.Or(s.check(cmd, new(movingFlags), false), s.checkTypes())
}
