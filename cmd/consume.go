package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/client/consume"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe/file"
	"ksteady/internal/render"
)

type consumeOptions struct {
	selection
	query
	scope    metadata.Scope
	format   format.Format
	decoding decoding
	archive  archiveFlags

	regex, fromBeginning        bool
	tail, batch, maxFailures    int64
	latest                      bool
	deadLetter                  string
	appendTo                    string
	topics                      []string
	template, exec              string
	keyDelimiter, delimiter     []byte
	envelopes, pretty, prefixed bool
}

func (a *app) consumeCommand() *cobra.Command {
	o := &consumeOptions{selection: selection{consumer: consume.Options{
		Group: consume.GroupOptions{Protocol: consume.Classic, SessionTimeout: 30 * time.Second},
	}}}
	cmd := &cobra.Command{
		Use:   "consume TOPIC...",
		Short: "Print the records of topics, alone or in a group",
		Long: `Prints each value on a line, from the start, and then follows. Only committed
records are read. In a group, an offset is committed only after its record has
left stdout's pipe, or after the --exec command has exited 0.`,
		Example: `  ksteady consume orders -e | wc -l
  ksteady consume orders --tail 5 --pretty
  ksteady consume orders --since 03:00 --where customer.id=4242 -e
  ksteady consume orders --since 15m --grep refund -f '%p %o %k %s\n'
  ksteady consume -r '.*' --find 4bf92f35 --since 1h -e --sort time --pretty
  ksteady consume orders -e --jq 'select(.value.total > 100) | .value.id'
  ksteady consume orders -g billing -J --exec ./load-batch.sh
  ksteady consume orders -e -J --append-to orders.jsonl`,
		ValidArgsFunction: a.completeTopics(),
		RunE:              a.run(func(cmd *cobra.Command, args []string) error { return a.checkConsume(cmd, o, args) }, func() error { return a.consume(o) }),
	}
	f, c := cmd.Flags(), &o.consumer
	o.register(cmd, "; with -g it moves the group's commits", "--append-to")
	f.BoolVar(&o.fromBeginning, "from-beginning", false, "read from the start, as is the default; a group's commit still wins")
	f.Var(parsed(&o.tail, "N", parseLimit), "tail", "print the newest N records of all partitions by timestamp, oldest first, and exit")
	f.BoolVar(&o.latest, "latest", false, "print the last record of each key, unless it is a tombstone, and exit")
	f.Var(span(&c.IdleTimeout), "idle-timeout", "stop after this long with nothing to read")
	f.BoolVarP(&o.regex, "regex", "r", false, "each TOPIC is a regular expression for whole names; later topics are read too")
	f.BoolVar(&c.Uncommitted, "read-uncommitted", false, "also read the records of open and aborted transactions")

	f.StringVarP(&c.Group.Name, "group", "g", "", "read as a member of `GROUP`, and commit")
	choice(cmd, f, &c.Group.Protocol, "group-protocol", "", "the group's protocol", consume.Classic, consume.ServerSide)
	choice(cmd, f, &c.Group.Balancer, "balancer", "", "how the group shares partitions", consume.CooperativeSticky, consume.Sticky, consume.Range, consume.RoundRobinBalancer)
	f.StringVar(&c.Group.InstanceID, "instance-id", "", "be a static member with this `ID`")
	f.Var(span(&c.Group.SessionTimeout), "session-timeout", "how long a classic group waits for a silent member")
	f.BoolVar(&c.Group.NoCommit, "no-commit", false, "read from the group's commits without joining it, and make none")
	f.StringVar(&c.ShareGroup, "share-group", "", "read as from a queue, in share group `NAME`")

	f.StringVarP(&o.template, "format", "f", "", "print each record by a `FORMAT` with kcat's tokens, such as '%k %s\\n'")
	f.VarP(delimiter(&o.keyDelimiter), "key-delimiter", "K", "print the key and DELIM before each value")
	f.VarP(delimiter(&o.delimiter), "delimiter", "D", "print DELIM after each record instead of a newline")
	f.BoolVar(&o.prefixed, "length-prefixed", false, "print a big-endian int32 length before each record")
	f.BoolVarP(&o.envelopes, "json", "J", false, "print JSON envelopes, which lose nothing")
	f.BoolVar(&o.pretty, "pretty", false, "print for people: key, headers and indented JSON")
	f.StringVar(&o.exec, "exec", "", "run the shell command `CMD` for each batch, with the batch on its stdin")
	f.Var(parsed(&o.batch, "N", parseLimit), "batch", "with --exec, give the command at most N records at a time")
	f.StringVar(&o.deadLetter, "dead-letter", "", "with --exec, write a record that makes the command fail to `TOPIC`, and go on")
	f.Var(parsed(&o.maxFailures, "N", parseLimit), "max-failures", "with --dead-letter, end the run where more than N records in a row fail (default 10)")
	f.StringVar(&o.appendTo, "append-to", "", "append to `FILE`, each record once; the next run goes on from FILE.position")
	o.registerQuery(cmd)
	o.archive.register(cmd)
	o.decoding.register(cmd)
	a.moving.register(cmd, waiveLate, waiveAbsent, waiveMisspelt, waiveSimilar, waiveUnknownFields, waiveChanged, waiveBacklog, waiveDamaged)
	completeFlag(cmd, "group", a.completeGroups())
	completeFlag(cmd, "dead-letter", a.completeTopics())
	completeFlag(cmd, "share-group", a.completeGroups())
	return cmd
}

// groupless are the flags that choose for themselves where to read.
var groupless = []string{"append-to", "tail", "latest", "archive"}

func parseLimit(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 {
		return 0, errors.New("write a whole number above 0")
	}
	return n, nil
}

func (a *app) checkConsume(cmd *cobra.Command, o *consumeOptions, args []string) error {
	c := &o.consumer
	if err := a.configureConsumer(cmd, c); err != nil {
		return err
	}
	err := cmp.Or(
		notEmpty(cmd, "group", "share-group", "exec", "format", "append-to", "dead-letter"),
		o.archive.check(cmd, "idle-timeout", "read-uncommitted", "rack", "dead-letter"),
		atMostOne(cmd, "append-to", "exec"),
		atMostOne(cmd, "tail", "latest", "append-to"),
		atMostOne(cmd, "tail", "latest", "idle-timeout"),
		atMostOne(cmd, "tail", "count"),
		needs(cmd, c.Group.Name == "" && c.ShareGroup == "", "a read outside any group", groupless...),
		needs(cmd, o.exec != "", "--exec", "batch", "dead-letter"),
		needs(cmd, o.deadLetter != "", "--dead-letter", "max-failures"),
		atMostOne(cmd, "offset", "since", "from-beginning"),
		atMostOne(cmd, "format", "json", "pretty", "length-prefixed", "delimiter"),
		atMostOne(cmd, "format", "json", "pretty", "key-delimiter"),
		atMostOne(cmd, "group", "share-group", "partition"),
		needs(cmd, c.Group.Name != "", "-g", "group-protocol", "balancer", "instance-id", "session-timeout", "no-commit"),
		needs(cmd, c.Group.Protocol == consume.Classic, "--group-protocol classic", "session-timeout"),
		needs(cmd, c.ShareGroup == "", "offsets, and a share group has none: try -n or --idle-timeout",
			"offset", "since", "until", "exit", "from-beginning", "on-out-of-range", "rack"),
	)
	switch {
	case err != nil:
		return err
	case len(args) == 0:
		return hint.With(errors.New("no topic given"), "write 'ksteady consume TOPIC'")
	case c.Group.Protocol == consume.ServerSide && c.Group.Balancer == consume.RoundRobinBalancer:
		return errors.New("--balancer roundrobin needs --group-protocol classic")
	}
	if err := o.check(cmd, &a.moving, o.appendTo != ""); err != nil {
		return err
	}
	if err := o.checkQuery(cmd); err != nil {
		return err
	}
	o.topics = distinct(args)
	if o.scope, err = scopeOf(args, o.regex); err != nil {
		return err
	}
	c.Topics, c.WaiveBacklog = o.scope.Topics, a.moving.waives(waiveBacklog)
	if err := o.checkDeadLetter(); err != nil {
		return err
	}
	if err := cmp.Or(o.checkTypes(), a.checkDecoding(cmd, o)); err != nil {
		return err
	}
	return a.checkOutput(o)
}

func (o *consumeOptions) checkDeadLetter() error {
	if o.deadLetter == "" {
		return nil
	}
	if slices.Contains(o.scope.Topics, o.deadLetter) || o.regex && o.scope.Match(o.deadLetter, false) {
		return hint.With(fmt.Errorf("the dead letters in %s would be read again", o.deadLetter), "name a topic that is not being read")
	}
	return checkTopic(o.deadLetter)
}

// layout describes the format to a file that is appended to.
func (o *consumeOptions) layout() file.Layout {
	d := &o.decoding
	l := file.Layout{Fields: o.columns.Names(), Template: o.template, Delimiter: o.delimiter, KeyDelimiter: o.keyDelimiter, Decoded: string(d.which), KeyType: d.types.Key, ValueType: d.types.Value}
	if o.separator != "" && o.separator != "," {
		l.Delimiter = []byte(o.separator)
	}
	for style, chosen := range map[file.Style]bool{file.Templated: o.template != "", file.Envelopes: o.envelopes && o.columns == nil, file.CSV: o.csv, file.Pretty: o.pretty, file.LengthPrefixed: o.prefixed} {
		if chosen {
			l.Style = style
		}
	}
	return l
}

// prints reports whether the records go to stdout.
func (o *consumeOptions) prints() bool { return o.exec == "" && o.appendTo == "" }

func (a *app) outputFormat(o *consumeOptions) (format.Format, error) {
	terminal := o.prints() && render.IsTerminal(a.stdout)
	switch {
	case o.template != "" && !strings.ContainsAny(o.template, `%\`):
		return nil, hint.With(fmt.Errorf("the format %q prints nothing of a record", o.template), "use tokens, as in -f '%%k %%s\\n'; -J prints JSON")
	case o.template != "":
		return format.ParseTemplate(o.template, terminal)
	case o.envelopes:
		return format.Envelope(terminal), nil
	case o.pretty && o.appendTo != "":
		return render.NewTheme(io.Discard, render.ColorNever).Pretty(), nil
	case o.pretty:
		return render.NewTheme(a.stdout, a.display.Color).Pretty(), nil
	case o.prefixed && terminal:
		return nil, hint.With(errors.New("--length-prefixed writes binary, and stdout is a terminal"), "redirect it to a file or a pipe")
	case o.prefixed:
		return format.Prefixed(o.keyDelimiter), nil
	case o.delimiter != nil:
		return format.Plain(o.keyDelimiter, o.delimiter, terminal), nil
	default:
		return format.Plain(o.keyDelimiter, []byte("\n"), terminal), nil
	}
}
