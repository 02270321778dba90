package cmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/record"
	"ksteady/internal/stream"
)

// checkLikelyMistakes refuses what is well formed, and almost surely not what was meant.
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
	if o.topicFromInput && len(o.input.Names) > 0 && o.input.Names[0] != stream.Stdin && topicName.MatchString(o.input.Names[0]) {
		if _, err := os.Stat(o.input.Names[0]); err != nil {
			return hint.With(stream.ReadError(o.input.Names[0], err), "with --topic-from-input, give no TOPIC")
		}
	}
	return nil
}

// envelopeSample is how many records are enough to judge an input by.
const envelopeSample = 100

// envelopeCheck warns, once, where an input that is read without -J holds nothing
// but envelopes. They may be meant as values, so they are still sent.
type envelopeCheck struct {
	keyDelimiter []byte
	// warn is nil once the input has been judged.
	warn func(error)
	seen int
}

func (c *envelopeCheck) see(_ context.Context, e *record.Entry) error {
	if c.warn == nil {
		return nil
	}
	line := e.Value
	if e.Key != nil {
		line = slices.Concat(e.Key, c.keyDelimiter, e.Value)
	}
	if opening := string(bytes.TrimSpace(line)); e.Line == 1 && (opening == "{" || opening == "[") {
		c.warn(hint.With(errors.New("the input is JSON that spans lines, and each line is sent as a record"), "--value-type json sends each document, and -J the records of a dump"))
		c.warn = nil
	} else if !format.IsDump(line) {
		c.warn = nil
	} else if c.seen++; c.seen == envelopeSample {
		c.conclude()
	}
	return nil
}

func (c *envelopeCheck) conclude() {
	if c.warn != nil && c.seen > 0 {
		c.warn(hint.With(errors.New("the input is envelopes, and without -J each is sent whole, as a value"), "add -J to send the records that they describe"))
	}
	c.warn = nil
}

// warnOfSeconds returns a stage that tells once of a timestamp that seems to be in seconds.
func warnOfSeconds(warn func(error)) pipe.Stage {
	told := false
	return stage.Each(func(_ context.Context, e *record.Entry) error {
		if !told && e.Timestamp.After(time.UnixMilli(minEpochSeconds)) && e.Timestamp.Before(time.UnixMilli(minEpochMillis)) {
			told = true
			warn(hint.With(fmt.Errorf("line %d: the timestamp is in %d, so retention may delete the record at once", e.Line, e.Timestamp.Year()),
				"timestamps are in milliseconds, not seconds; --timestamp now replaces them"))
		}
		return nil
	})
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
