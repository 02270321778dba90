package cmd

import (
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ksteady/internal/hint"
)

const helpWidth = 100

const helpTemplate = `{{.Short}}
{{if .HasExample}}
Examples:
{{.Example}}
{{end}}{{with .Long}}
{{.}}
{{end}}
Usage:
  {{if .HasAvailableSubCommands}}{{.CommandPath}} COMMAND{{else}}{{.UseLine}}{{end}}
{{range $group := .Groups}}
{{.Title}}:{{range $.Commands}}{{if and .IsAvailableCommand (eq .GroupID $group.ID)}}
  {{printf "%-*s" .NamePadding .Name}}  {{.Short}}{{end}}{{end}}
{{end}}{{if and .HasAvailableSubCommands (not .Groups)}}
Commands:{{range .Commands}}{{if .IsAvailableCommand}}
  {{printf "%-*s" .NamePadding .Name}}  {{.Short}}{{end}}{{end}}
{{end}}{{range .Explained}}
{{.Title}}:
{{.Flags.FlagUsagesWrapped $.Width}}{{end}}{{with .Named}}
More flags, which 'ksteady help {{$.Name}}' explains:
{{range .}}{{names .}}{{end}}{{end}}{{if .HasParent}}
'ksteady help' has the flags that all commands share, and 'ksteady help connecting' has -b and -F.
'ksteady help TOPIC' explains these topics: {{range $i, $_ := .Topics}}{{if $i}}, {{end}}{{.Name}}{{end}}.
{{else}}
Help topics, as in 'ksteady help connecting':{{range .Topics}}
  {{printf "%-14s" .Name}}  {{.Short}}{{end}}

'ksteady COMMAND --help' is short, and 'ksteady help COMMAND' explains each flag.
'ksteady --version' prints the version.
{{end}}`

// helpPage is what helpTemplate shows.
type helpPage struct {
	*cobra.Command
	// Named is the groups of which only the names are listed.
	Explained, Named []FlagGroup
	Topics           []HelpTopic
	Width            int
}

// printHelp explains the common flags of a command and names the others, or explains all.
func printHelp(cmd *cobra.Command, all bool) error {
	page := helpPage{Command: cmd, Topics: HelpTopics(), Width: helpWidth}
	for _, group := range FlagGroups(cmd.LocalFlags()) {
		switch {
		case group.Title == connectingGroup: // it has a topic
		case all || group.Title == commonGroup || !cmd.HasParent():
			page.Explained = append(page.Explained, group)
		default:
			page.Named = append(page.Named, group)
		}
	}
	return template.Must(template.New("help").Funcs(template.FuncMap{"names": flagNames}).Parse(helpTemplate)).Execute(cmd.OutOrStdout(), page)
}

// flagNames lists a group's flags beside its title.
func flagNames(group FlagGroup) (text string) {
	const margin = "  %-18s"
	line := fmt.Sprintf(margin, group.Title)
	group.Flags.VisitAll(func(f *pflag.Flag) {
		name := " " + when(f.Shorthand != "", "-"+f.Shorthand+"/") + "--" + f.Name
		if len(line+name) > helpWidth {
			text, line = text+line+"\n", fmt.Sprintf(margin, "")
		}
		line += name
	})
	return text + line + "\n"
}

// helpCommand replaces cobra's, which would answer a mistake with exit 0.
func helpCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND|TOPIC]",
		Short:   "Explain a command with all of its flags, or a topic",
		GroupID: otherCommands,
		ValidArgsFunction: func(_ *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return slices.DeleteFunc(helpSubjects(root), func(name string) bool { return len(args) > 0 || !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			for _, topic := range HelpTopics() {
				if slices.Equal(args, []string{topic.Name}) {
					return topic.print(root)
				}
			}
			cmd, _, err := root.Find(args)
			if err == nil {
				return printHelp(cmd, true)
			}
			err = fmt.Errorf("there is no help on %q", strings.Join(args, " "))
			if near := hint.Nearest(args[0], helpSubjects(root)); len(near) > 0 {
				return hint.With(err, "did you mean %s?", strings.Join(near, " or "))
			}
			return hint.With(err, "'ksteady help' lists the commands and topics; the manual's docs/recipes.md goes by task")
		},
	}
}

func helpSubjects(root *cobra.Command) (names []string) {
	for _, cmd := range root.Commands() {
		if cmd.IsAvailableCommand() {
			names = append(names, cmd.Name())
		}
	}
	for _, topic := range HelpTopics() {
		names = append(names, topic.Name)
	}
	return names
}
