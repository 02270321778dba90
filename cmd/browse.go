package cmd

import (
	"cmp"
	"errors"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/render"
	"ksteady/internal/render/browser"
)

type browseOptions struct {
	topic string
	// search is the flags that choose records, as they would be typed on the screen.
	search   []string
	consumer consume.Options
	decoding decoding
	archive  archiveFlags
	// repeat is the other flags, for a consume that reads the same.
	repeat []string
}

func (a *app) browseCommand() *cobra.Command {
	o := new(browseOptions)
	cmd := &cobra.Command{
		Use:   "browse [TOPIC]",
		Short: "Page through, search and follow records on a screen",
		Long: `Shows the newest records of a topic, or a list of topics to choose from; ? lists
the keys. Records are decoded where a registry is named. It joins no group, and
writes only a record that you have edited and confirmed.`,
		Example: `  ksteady browse
  ksteady browse orders --registry http://localhost:8081
  ksteady browse orders --since 2h --where customer.id=4242
  ksteady browse --archive ./vault`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeTopics(),
		RunE:              a.run(func(cmd *cobra.Command, args []string) error { return a.checkBrowse(cmd, o, args) }, func() error { return a.browse(o) }),
	}
	f := cmd.Flags()
	searchCommand(new(search)).Flags().VisitAll(func(flag *pflag.Flag) {
		f.VarP(&parsedValue{kind: flag.Value.Type(), parse: func(text string) error {
			o.search = append(o.search, "--"+flag.Name, text)
			return flag.Value.Set(text)
		}}, flag.Name, flag.Shorthand, flag.Usage)
	})
	f.BoolVar(&o.consumer.Uncommitted, "read-uncommitted", false, "also read the records of open and aborted transactions")
	o.archive.register(cmd)
	choice(cmd, f, &o.decoding.which, "decode", "", "decode these by the registry, also where they do not seem to have a schema", decodeValue, decodeKey, decodeBoth)
	registerTypes(cmd, &o.decoding.types)
	o.decoding.schemaFlags.register(cmd, "FILE", "for a topic with no registry, decode values with this .avsc, .proto or .desc file")
	choices(cmd, &a.moving.waived, "waive", "accept these risks, which a refusal names", waiveUnknownFields)
	return cmd
}

func (a *app) checkBrowse(cmd *cobra.Command, o *browseOptions, args []string) (err error) {
	if len(args) > 0 {
		o.topic, err = args[0], checkTopic(args[0])
	}
	d := &o.decoding
	if err := cmp.Or(err, a.configure(cmd), o.archive.check(cmd, "read-uncommitted"), d.check(cmd)); err != nil {
		return err
	}
	if d.key.ref.InRegistry() || d.value.ref.InRegistry() {
		return hint.With(errors.New("browse takes only a file as a schema"), "a record names its own schema in the registry: write --registry URL")
	}
	properties := a.connection.settings.Consumer
	inheritOptional(cmd, "read-uncommitted", &o.consumer.Uncommitted, properties.Uncommitted)
	inheritFetching(cmd, &o.consumer, properties)
	if d.registry, err = a.registryConfig(cmd); err != nil {
		return err
	}
	if d.fromArchive = o.archive.location != "" && !cmd.Flags().Changed("registry"); d.which != "" && !d.fromArchive {
		err = d.needRegistry("decode")
	}
	if _, badSearch := o.parseSearch(o.search); cmp.Or(err, badSearch) != nil {
		return cmp.Or(err, badSearch)
	}
	if !render.IsTerminal(a.stdin) || !render.CanRedraw(a.stdout) {
		return hint.With(errors.New("browse needs a terminal"), "'ksteady consume %s --tail 20 --pretty' prints the newest records; ssh and docker give a terminal with -t", cmp.Or(o.topic, "TOPIC"))
	}
	o.repeat = slices.Concat(a.connection.args(cmd), d.pinned(), givenFlags(cmd, "archive", "generation", "read-uncommitted", "key-type", "value-type", "waive"))
	// An application's properties would have consume join its group, or start at the end.
	if properties.Group != "" {
		o.repeat = append(o.repeat, "-X", "group.id=")
	}
	if properties.Reset.Age != nil || consume.OutOfRange(properties.Reset.To) == consume.ResetLatest {
		o.repeat = append(o.repeat, "-X", "auto.offset.reset=earliest")
	}
	o.repeat = append(o.repeat, d.registryArgs(cmd)...)
	return nil
}

func (a *app) browse(o *browseOptions) error {
	s := &browsing{app: a, browseOptions: o}
	var named metadata.Scope
	if o.topic != "" {
		named.Topics = []string{o.topic}
	}
	if err := s.connect(named); err != nil {
		return err
	}
	defer s.close()
	a.flushConsole()
	err := browser.Run(a.signals.Stop, a.stdin, a.stdout, s, browser.Options{
		Topic: o.topic, Search: shellJoin(o.search), Theme: render.NewTheme(a.stdout, a.display.Color), Console: a.console,
	})
	if errors.Is(err, render.ErrInterrupt) {
		return client.Interrupted{Signal: syscall.SIGINT}
	}
	return err
}
