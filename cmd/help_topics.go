package cmd

import (
	"io"

	"github.com/spf13/cobra"
)

// HelpTopic explains something that several commands share.
type HelpTopic struct {
	Name, Short, Text string
	// group is the title of any flags of every command that follow the text.
	group string
}

// HelpTopics returns the topics of 'ksteady help'.
func HelpTopics() []HelpTopic {
	return []HelpTopic{
		{"connecting", "Brokers, TLS, SASL, profiles and retries: -b, -F, -X and more", connectingHelp, connectingGroup},
		{"times", "How to write times, durations and offsets", timesHelp, ""},
		{"formats", "What produce reads and consume prints", formatsHelp, ""},
		{"filters", "How to choose records by key, header or value", filtersHelp, ""},
		{"exit-codes", "What each exit code means", exitCodesHelp, ""},
	}
}

func (t HelpTopic) print(root *cobra.Command) error {
	text := t.Short + "\n\n" + t.Text
	for _, group := range FlagGroups(root.PersistentFlags()) {
		if group.Title == t.group {
			text += "\nFlags of every command:\n" + group.Flags.FlagUsagesWrapped(helpWidth)
		}
	}
	_, err := io.WriteString(root.OutOrStdout(), text)
	return err
}

const connectingHelp = `ksteady reads the properties file that Kafka's console tools or kcat already use.

  ksteady topics -b kafka:9092
  ksteady topics -F client.properties
  ksteady topics -b kafka:9093 --tls --sasl scram-sha-512 --user ann --password-file pw.txt

A setting comes from the first of these that has it:

  1. A flag, such as -b.
  2. A property given with -X.
  3. The file given with -F or --profile.
  4. The environment: KSTEADY_BROKERS, KSTEADY_USER, KSTEADY_PASSWORD, or KSTEADY_ and
     any property in capitals, such as KSTEADY_LINGER_MS.
  5. Where you give no file, the one that KSTEADY_CONFIG or KSTEADY_PROFILE names, or
     else the profile called default.

A profile is NAME.properties in the config folder, such as ~/.config/ksteady.
-v shows where each property came from. docs/connecting.md has the rest.
`

const timesHelp = `A TIME, as in --since and --until, is one of these:

  15m, 2d                   that long ago
  +10s                      that long from now
  03:00                     the last time that the clock showed this
  now, today, yesterday     a day starts at midnight, or add a time: 'yesterday 14:00'
  2026-01-31                a date, or with a time: '2026-01-31 14:00'
  2026-01-31T14:00:00Z      RFC 3339
  1769868000                epoch seconds or milliseconds

A time is local unless it names a zone. --since includes its time, and --until does not.
In watch-metadata, --until takes a condition instead.

A DURATION is written as 500ms, 30s, 15m, 2h, 2d, 1w or 1h30m.

An OFFSET to read from, as in -o, applies to each partition:

  start, end                the oldest record, or only new ones
  42                        that offset
  -10                       the last 10 offsets, which can be fewer records
  100:200                   from 100 up to 199
  s@MS, e@MS                start or end at a time in epoch milliseconds
`

const formatsHelp = `By default each line is the value of one record. Both produce and consume also take these:

  -K DELIM                  a key, then DELIM, then the value
  -D DELIM                  DELIM instead of a newline; it may have escapes, such as \t or \x1e
  -J                        JSON envelopes, the only format that keeps all of a record
  --length-prefixed         a big-endian int32 length before each value
  --csv                     CSV with a header; consume needs --fields for its columns
  --key-type, --value-type  text that stands for other bytes, such as long, uuid or hex

produce --whole sends each file as one record. consume --pretty prints for people, and
consume -f prints by a template, such as '%p/%o %k %s\n':

  %k, %s                    the key and the value
  %K, %S                    their lengths, or -1 for null
  %t, %p, %o                the topic, the partition and the offset
  %T                        the timestamp in milliseconds; %T{rfc3339} is a date and time
  %h                        the headers
  %s{json}                  the value as a JSON string; also {hex} and {base64}

For Avro, Protobuf and JSON Schema, produce takes --value-schema and consume --decode.
docs/formats.md and docs/schemas.md have the rest.
`

const filtersHelp = `consume, copy, restore, stats and browse take these filters, and produce the last three:

  --key KEY                 the key is exactly this
  --header NAME=VALUE       a header has this value; also NAME alone, or NAME~REGEX
  --find TEXT               the key, the value or a header has this plain text
  --grep REGEX              the value has a match
  --where PATH=VALUE        a field of a JSON value is this; also != < <= > >= and ~ (a pattern)

Each may be repeated. A record must have one of the keys, and meet all of the other filters.

  ksteady consume orders -e --where customer.id=42 --where 'items[0].price>=9.99'

--where takes one condition, and has no "or". For either of two values use a pattern, and for
either of two conditions use --jq, which sees each record's envelope:

  ksteady consume orders -e --where 'status~^(paid|sent)$'
  ksteady consume orders -e --jq 'select(.value.total > 100 or .value.rush) | .value'

Values that have a schema need --decode value. docs/consume.md and docs/jq.md have the rest.
`

const exitCodesHelp = `  0      All is done.
  1      The command failed.
  2      A flag, an argument or the configuration is wrong.
  3      Some records were missing, not delivered or not decoded.
  4      A condition does not hold, or the time is up.
  128+N  Signal N interrupted the command, so 130 is Ctrl-C.

Undelivered records are saved under ~/.local/state/ksteady, or in the file that --failed
names. --summary ends a command that moves records with the account of all of them.
`
