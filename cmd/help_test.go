package cmd

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestEveryFlagIsInOneGroup(t *testing.T) {
	root := Root()
	for _, cmd := range append(root.Commands(), root) {
		listed := make(map[string]int)
		for _, group := range FlagGroups(cmd.LocalFlags()) {
			group.Flags.VisitAll(func(f *pflag.Flag) { listed[f.Name]++ })
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && listed[f.Name] != 1 {
				t.Errorf("%s --%s is in %d groups: see purposes", cmd.Name(), f.Name, listed[f.Name])
			}
		})
	}
}

func TestHelpNamesOnlyFlagsThatExist(t *testing.T) {
	root := Root()
	check := func(command, flag string) {
		if !slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return (command == "" || c.Name() == command) && c.Flag(flag) != nil }) {
			t.Errorf("there is no %s --%s", command, flag)
		}
	}
	for command, flags := range commonFlags {
		for flag := range strings.FieldsSeq(flags) {
			check(command, flag)
		}
	}
	for _, purpose := range purposes {
		for name := range strings.FieldsSeq(purpose.flags) {
			if command, flag, ok := strings.Cut(name, ":"); ok {
				check(command, flag)
			} else {
				check("", name)
			}
		}
	}
	flag := regexp.MustCompile(`--([a-z-]+)`)
	for _, topic := range HelpTopics() {
		for _, m := range flag.FindAllStringSubmatch(topic.Text, -1) {
			check("", m[1])
		}
	}
}

func TestHelpIsShort(t *testing.T) {
	for _, cmd := range Root().Commands() {
		var out strings.Builder
		cmd.SetOut(&out)
		if err := printHelp(cmd, false); err != nil {
			t.Fatal(err)
		}
		if lines := strings.Count(out.String(), "\n"); lines > 55 {
			t.Errorf("%s --help has %d lines: see commonFlags", cmd.Name(), lines)
		}
	}
}
