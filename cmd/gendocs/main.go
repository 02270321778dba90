// Command gendocs writes completions/ and man/ from the commands. It is apart
// from them so that the Markdown converter stays out of the binary.
package main

import (
	"errors"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"ksteady/cmd"
)

func main() {
	root := cmd.Root()
	err := errors.Join(
		os.RemoveAll("completions"), os.Mkdir("completions", 0o755),
		writeCompletion(root, "bash", "ksteady.bash"), writeCompletion(root, "zsh", "_ksteady"),
		writeCompletion(root, "fish", "ksteady.fish"), writeCompletion(root, "powershell", "ksteady.ps1"),
		writeManual(root),
	)
	if err != nil {
		log.Fatal(err)
	}
}

func writeCompletion(root *cobra.Command, shell, name string) error {
	file, err := os.Create("completions/" + name)
	if err != nil {
		return err
	}
	return errors.Join(cmd.WriteCompletion(file, root, shell, true), file.Close())
}

// escape protects text on its way through Markdown.
var escape = strings.NewReplacer(`\`, `\\`, "`", "", "*", `\*`, "_", `\_`, "<", `\<`)

func writeManual(root *cobra.Command) error {
	// cobra would list a flag without the name of its argument, so the lists are
	// made here, and the flags then hidden from it.
	root.InitDefaultVersionFlag()
	for _, c := range root.Commands() {
		if c.Name() == "completion" || c.Name() == "help" {
			root.RemoveCommand(c)
		}
	}
	commands := append(root.Commands(), root)
	root.Use += " COMMAND"
	root.Long += " --version prints the version."
	for _, c := range commands {
		c.Long = escape.Replace(c.Long) + options("OPTIONS", c.LocalFlags()) + options("OPTIONS OF EVERY COMMAND", c.InheritedFlags())
	}
	for _, topic := range cmd.HelpTopics() {
		root.Long += "\n\n# " + strings.ToUpper(strings.ReplaceAll(topic.Name, "-", " ")) + "\n\n```\n" + topic.Text + "```"
	}
	for _, c := range commands {
		c.InitDefaultHelpFlag()
		c.Flags().VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	}
	// A fixed date keeps the pages the same from one run to the next.
	header := &doc.GenManHeader{Section: "1", Source: "ksteady", Manual: "ksteady manual", Date: new(time.Date(2026, time.December, 1, 0, 0, 0, 0, time.UTC))}
	return errors.Join(os.RemoveAll("man"), os.Mkdir("man", 0o755), doc.GenManTree(root, header, "man"))
}

func options(title string, flags *pflag.FlagSet) (text string) {
	for _, group := range cmd.FlagGroups(flags) {
		text += "### " + group.Title + "\n\n" + describe(group.Flags)
	}
	if text == "" {
		return ""
	}
	return "\n\n# " + title + "\n\n" + text
}

func describe(flags *pflag.FlagSet) (text string) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "**--" + f.Name + "**"
		if f.Shorthand != "" {
			name = "**-" + f.Shorthand + "**, " + name
		}
		argument, usage := pflag.UnquoteUsage(f)
		if argument != "" {
			name += " *" + argument + "*"
		}
		if !slices.Contains([]string{"", "false", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		text += name + "\n: " + escape.Replace(usage) + "\n\n"
	})
	return text
}
