// Package cmd is the command line: it turns flags into options, runs the work
// and turns its error into an exit code.
package cmd

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/event"
	"ksteady/internal/pipe"
	"ksteady/internal/render"
	"ksteady/internal/render/metrics"
	"ksteady/internal/stream"
)

// app is what every command is given.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	signals        client.Signals

	display    render.ConsoleOptions
	connection connectionFlags
	events     event.Stream
	console    *render.Console
	// metrics is nil without a metricsAddr.
	metricsAddr string
	metrics     *metrics.Server
	counts      client.Counts
	// moving and account are for the commands that move records.
	moving  movingFlags
	account pipe.Account
	// running is true once the flags and arguments have been accepted.
	running bool
}

// Main runs the command line of the process, and returns its exit code.
func Main() int {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, signals: watchSignals()}
	cmd, err := a.root().ExecuteC()
	if a.console == nil {
		a.openConsole(cmd)
	}
	defer a.flushConsole()
	if err != nil && !a.running {
		err = usageOf(cmd, err)
	}
	code := a.exit(err)
	if a.moving.summary && a.running {
		a.console.Account(a.account.Totals().Summary())
	}
	return code
}

func (a *app) openConsole(cmd *cobra.Command) {
	a.display.Spelling = spellingOf(cmd)
	a.console = render.NewConsole(context.Background(), a.stderr, &a.events, a.display)
}

// flushConsole waits for stderr to take the last words, but after a signal only
// as long as it would for stdout.
func (a *app) flushConsole() {
	if a.console.Flush(a.signals.Stop) != nil {
		ctx, cancel := context.WithTimeout(context.Background(), stream.WriteGrace)
		defer cancel()
		_ = a.console.Flush(ctx) // there is nowhere left to say so
	}
}

// Root returns the command tree, for generating documentation.
func Root() *cobra.Command { return new(app).root() }

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "ksteady",
		Short: "Produce to, consume from and watch Kafka, through broker restarts",
		Long: `Produce to, consume from and watch Apache Kafka. ksteady recovers as soon as the
cluster does, and accounts for every record. Data goes to stdout, and everything
else to stderr. The manual has a page of tested commands by task, docs/recipes.md.`,
		Example: `  ksteady demo
  ksteady produce orders -K: < orders.txt
  ksteady consume orders -g billing -J | jq .value
  ksteady watch-metadata`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		DisableAutoGenTag: true,
		PersistentPreRun:  func(cmd *cobra.Command, _ []string) { a.openConsole(cmd) },
	}
	root.SetOut(a.stdout)
	root.SetErr(io.Discard) // errors are ours to show
	root.SetVersionTemplate("ksteady {{.Version}}\n")
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { _ = printHelp(cmd, false) }) // cobra takes no error
	root.SetGlobalNormalizationFunc(aliases)

	a.display = render.ConsoleOptions{Color: render.ColorAuto, Events: render.EventsText}
	flags := root.PersistentFlags()
	flags.SortFlags = false
	a.connection.register(root)
	choice(root, flags, &a.display.Events, "events", "", "how to show changes, stalls and recoveries on stderr", render.EventsText, render.EventsJSON, render.EventsOff)
	choice(root, flags, &a.display.Color, "color", "", "when to use colour", render.ColorAuto, render.ColorAlways, render.ColorNever)
	flags.BoolVarP(&a.display.Quiet, "quiet", "q", false, "show only errors on stderr, and the few warnings that must not be missed")
	flags.BoolVarP(&a.display.Verbose, "verbose", "v", false, "show details for troubleshooting")

	addGroup(root, "Write, read and watch", a.withMetrics(a.produceCommand()), a.withMetrics(a.consumeCommand()), a.withMetrics(a.watchCommand()))
	addGroup(root, "Move data", a.withMetrics(a.copyCommand()), a.withMetrics(a.backupCommand()), a.withMetrics(a.restoreCommand()))
	addGroup(root, "Solve an incident", a.topicsCommand(), a.statsCommand(), a.browseCommand(), a.lagCommand(), a.seekCommand())
	addGroup(root, "Maintain a cluster", a.withMetrics(a.rollCommand()))
	root.SetHelpCommand(helpCommand(root))
	root.SetCompletionCommandGroupID(otherCommands)
	addGroup(root, otherCommands, a.demoCommand())
	root.SetFlagErrorFunc(suggestFlag)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range append(root.Commands(), root) {
		cmd.Flags().SortFlags = false
		groupFlags(cmd)
		if cmd.Name() == "completion" { // cobra would answer a mistake with its help, and exit 0
			cmd.RunE = func(*cobra.Command, []string) error { return errors.New("name a shell: bash, zsh, fish or powershell") }
			for _, shell := range cmd.Commands() {
				shell.RunE = printCompletion
				groupFlags(shell)
			}
		}
	}
	return root
}

const otherCommands = "Other commands"

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// run adapts the two stages of a command. An error from check is the user's,
// and exits 2; nothing has been read or written by then.
func (a *app) run(check func(cmd *cobra.Command, args []string) error, work func() error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return err
		}
		a.running = true
		if err := a.serveMetrics(); err != nil {
			return err
		}
		return work()
	}
}

// print writes a result to stdout, after all that stderr has been given.
func (a *app) print(text []byte) error {
	if render.IsTerminal(a.stdout) {
		a.flushConsole()
	}
	if _, err := stream.NewWriter(a.signals.Stop, a.stdout).Write(text); err != nil {
		return stream.OutputError(err)
	}
	return nil
}
