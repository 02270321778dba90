package filter

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"ksteady/internal/hint"
	"ksteady/internal/record"
)

// Header is a test of one header. With neither a value nor a pattern, its name is enough.
type Header struct {
	name    string
	value   []byte
	pattern *Pattern
}

var (
	headerText = regexp.MustCompile(`(?s)^((?:\\[=~!]|[^=~])*?)(?:(!?[=~]+)(.*))?$`)
	signInName = regexp.MustCompile(`\\([=~!])`)
)

// ParseHeader reads NAME, NAME=VALUE or NAME~REGEX.
func ParseHeader(text string) (h Header, err error) {
	m := headerText.FindStringSubmatch(text)
	switch h.name = signInName.ReplaceAllString(m[1], "$1"); {
	case h.name == "":
		err = errors.New("a header needs a name")
	case m[2] == string(equals):
		h.value = append([]byte{}, m[3]...)
	case m[2] == string(contains):
		h.pattern, err = CompilePattern(m[3])
	case m[2] != "":
		err = hint.With(errors.New("write NAME, NAME=VALUE or NAME~REGEX"), `write \ before a sign that is part of the name, and NAME~^=TEXT$ for a value that starts with one`)
	}
	return h, err
}

// hasColon is true of NAME:VALUE, which is how Kafka's console tools write a header.
func (h Header) hasColon() bool {
	return h.value == nil && h.pattern == nil && strings.Contains(h.name, ":")
}

// matches is false of a null value, unless the name is enough.
func (h Header) matches(got record.Header) bool {
	switch {
	case got.Key != h.name:
		return false
	case h.pattern != nil:
		return got.Value != nil && h.pattern.Match(got.Value)
	}
	return h.value == nil || equal(got.Value, h.value)
}

func (h Header) String() string {
	switch {
	case h.pattern != nil:
		return fmt.Sprintf("%q~%q", h.name, h.pattern.regexp)
	case h.value != nil:
		return fmt.Sprintf("%q=%q", h.name, h.value)
	}
	return strconv.Quote(h.name)
}
