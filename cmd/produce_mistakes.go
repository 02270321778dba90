package cmd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ksteady/internal/hint"
	"ksteady/internal/stream"
	"ksteady/internal/topology"
)

// checkLikelyMistakes refuses a command line that is well formed, and almost surely not what was meant.
func (o *produceOptions) checkLikelyMistakes(cmd *cobra.Command) error {
	for _, name := range []string{"key-delimiter", "delimiter"} {
		if value := cmd.Flag(name).Value.String(); len(o.input.Names) == 0 && len(value) > 2 && isFile(value) {
			return hint.With(fmt.Errorf("--%s took the file %s as its delimiter", name, value), "give the delimiter first, as in -K: %s", value)
		}
	}
	if name := o.job; isFile(name) && !slices.Contains(o.input.Names, name) && (len(o.input.Names) == 0 || strings.Contains(name, ".") && filepath.Ext(name) == filepath.Ext(o.input.Names[0])) {
		return hint.With(fmt.Errorf("--job took the file %s as its name", name), "give the name first, as in --job import %s", name)
	}
	for _, h := range o.route.Headers {
		if h.Value == nil && strings.Contains(h.Key, ":") {
			return hint.With(fmt.Errorf("the header %q has no value", h.Key), "write -H NAME=VALUE")
		}
	}
	if o.topicFromInput && len(o.input.Names) > 0 && o.input.Names[0] != stream.Stdin && topology.IsTopicName(o.input.Names[0]) {
		if _, err := os.Stat(o.input.Names[0]); err != nil {
			return hint.With(stream.ReadError(o.input.Names[0], err), "with --topic-from-input, give no TOPIC")
		}
	}
	return nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// readsFrom reports whether path is among the inputs.
func (a *app) readsFrom(files []string, path string) bool {
	target, err := os.Stat(path)
	if err != nil || !target.Mode().IsRegular() {
		return false
	}
	if stdin, ok := a.stdin.(*os.File); ok {
		if info, err := stdin.Stat(); err == nil && os.SameFile(info, target) {
			return true
		}
	}
	return slices.ContainsFunc(files, func(name string) bool {
		info, err := os.Stat(name)
		return err == nil && os.SameFile(info, target)
	})
}
