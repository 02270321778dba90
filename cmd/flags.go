package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ksteady/internal/format"
	"ksteady/internal/record"
	"ksteady/internal/timeparse"
)

// aliases lets the spellings of other tools stand for ours.
func aliases(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	switch name {
	case "bootstrap-server", "bootstrap-servers", "broker-list":
		name = "brokers"
	case "command-config":
		name = "config"
	case "max-messages":
		name = "count"
	case "colour":
		name = "color"
	}
	return pflag.NormalizedName(name)
}

// choiceValue is a flag that takes one of a few words.
type choiceValue[T ~string] struct {
	target *T
	words  []string
}

// choice adds a flag that takes one of options, and completes them.
func choice[T ~string](cmd *cobra.Command, flags *pflag.FlagSet, target *T, name, short, usage string, options ...T) {
	v := &choiceValue[T]{target: target}
	for _, option := range options {
		v.words = append(v.words, string(option))
	}
	flags.VarP(v, name, short, usage+": "+strings.Join(v.words, ", "))
	completeFlag(cmd, name, cobra.FixedCompletions(v.words, cobra.ShellCompDirectiveNoFileComp))
}

func (v *choiceValue[T]) String() string { return string(*v.target) }
func (v *choiceValue[T]) Type() string   { return "WORD" }

func (v *choiceValue[T]) Set(word string) error {
	if word = strings.ToLower(word); !slices.Contains(v.words, word) {
		return fmt.Errorf("choose from %s", strings.Join(v.words, ", "))
	}
	*v.target = T(word)
	return nil
}

// choices adds a flag that takes a list of options, and may be repeated.
func choices[T ~string](cmd *cobra.Command, target *[]T, name, usage string, options ...T) {
	one := &choiceValue[T]{target: new(T)}
	for _, option := range options {
		one.words = append(one.words, string(option))
	}
	cmd.Flags().Var(parsed(target, "LIST", func(text string) (list []T, err error) {
		list = *target
		for word := range strings.SplitSeq(text, ",") {
			err = cmp.Or(err, one.Set(strings.TrimSpace(word)))
			list = append(list, *one.target)
		}
		return list, err
	}), name, usage+": "+strings.Join(one.words, ", "))
	completeFlag(cmd, name, cobra.FixedCompletions(one.words, cobra.ShellCompDirectiveNoFileComp))
}

// parsedValue is a flag that a function parses.
type parsedValue struct {
	text, kind string
	parse      func(string) error
}

func (v *parsedValue) String() string { return v.text }
func (v *parsedValue) Type() string   { return v.kind }

func (v *parsedValue) Set(text string) error {
	v.text = text
	return v.parse(text)
}

func parsed[T any](target *T, kind string, parse func(string) (T, error)) *parsedValue {
	return &parsedValue{kind: kind, parse: func(text string) (err error) {
		*target, err = parse(text)
		return err
	}}
}

// span is a flag for a length of time. Its default is what target holds.
func span(target *time.Duration) pflag.Value {
	v := parsed(target, "DURATION", timeparse.Duration)
	if *target != 0 {
		v.text = strings.Replace(target.String(), "m0s", "m", 1)
	}
	return v
}

// delimiter is a flag for a byte sequence, with escapes.
func delimiter(target *[]byte) pflag.Value {
	return parsed(target, "DELIM", func(text string) ([]byte, error) {
		if text == "" {
			return nil, errors.New("a delimiter cannot be empty")
		}
		return format.Unescape(text)
	})
}

// literal is a flag whose target stays nil unless it is given.
func literal(target *[]byte, kind string) pflag.Value {
	return parsed(target, kind, parseLiteral)
}

func parseLiteral(text string) ([]byte, error) { return append([]byte{}, text...), nil }

// repeated is a flag that adds to its target each time that it is given.
func repeated[T any](target *[]T, kind string, parse func(string) (T, error)) pflag.Value {
	return parsed(target, kind, func(text string) ([]T, error) {
		value, err := parse(text)
		return append(*target, value), err
	})
}

// headers is a repeatable flag. A name without "=" has a null value.
func headers(target *[]record.Header) pflag.Value {
	return repeated(target, "NAME=VALUE", func(text string) (record.Header, error) {
		name, value, hasValue := strings.Cut(text, "=")
		if name == "" {
			return record.Header{}, errors.New("a header needs a name")
		}
		h := record.Header{Key: name}
		if hasValue {
			h.Value = append([]byte{}, value...)
		}
		return h, nil
	})
}

// atMostOne refuses flags that contradict each other.
func atMostOne(cmd *cobra.Command, names ...string) error {
	given := slices.DeleteFunc(names, func(name string) bool { return !cmd.Flags().Changed(name) })
	if len(given) > 1 {
		return fmt.Errorf("--%s cannot be used with --%s", given[0], given[1])
	}
	return nil
}

// needs refuses flags that mean nothing without another.
func needs(cmd *cobra.Command, present bool, needed string, names ...string) error {
	for _, name := range names {
		if !present && cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s needs %s", name, needed)
		}
	}
	return nil
}

// notEmpty refuses an empty value, which is most often an unset shell variable.
func notEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if f := cmd.Flag(name); f.Changed && f.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

var sizeText = regexp.MustCompile(`^(\d{1,10}) ?(?:([kmg])(i?))?b?$`)

// parseSize reads a number of bytes, with or without a unit such as MB or MiB.
func parseSize(text string) (int, error) {
	m := sizeText.FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return 0, errors.New("write a size such as 500000, 64MB or 1GiB")
	}
	size, _ := strconv.ParseFloat(m[1], 64)
	if base := map[string]float64{"": 1000, "i": 1024}[m[3]]; m[2] != "" {
		size *= math.Pow(base, float64(strings.Index("kmg", m[2])+1))
	}
	if size < 1 || size > 1<<30 {
		return 0, errors.New("write a size from 1 byte to 1GiB")
	}
	return int(size), nil
}

// givenFlags returns those of the named flags that were given, each with its value.
func givenFlags(cmd *cobra.Command, names ...string) (args []string) {
	for _, name := range names {
		switch f := cmd.Flag(name); {
		case !f.Changed:
		case f.NoOptDefVal == "":
			args = append(args, "--"+name, f.Value.String())
		case f.NoOptDefVal == f.Value.String():
			args = append(args, "--"+name)
		default:
			args = append(args, "--"+name+"="+f.Value.String())
		}
	}
	return args
}

// parseName refuses an empty name, which is most often an unset shell variable.
func parseName(text string) (string, error) {
	if text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

// distinct returns each of the names once, in order.
func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// anyGiven reports whether the command has one of the flags, and it was given.
func anyGiven(cmd *cobra.Command, flags ...string) bool {
	return slices.ContainsFunc(flags, func(name string) bool { return cmd.Flag(name) != nil && cmd.Flag(name).Changed })
}
