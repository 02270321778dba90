package config

import (
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"errors"
	"fmt"
	"regexp"
	"strings"

	"ksteady/internal/config/secret"
	"ksteady/internal/config/syntax"
	"ksteady/internal/hint"

	"ksteady/internal/text"
)

// Layer is a source of properties. A greater one overrides a lesser.
type Layer uint8

// The layers. Zero is the default.
const (
	// JVMLayer is what the environment holds for Kafka's own tools. It has other keys than the rest.
	JVMLayer Layer = iota + 1
	// FallbackLayer is the environment where a file was typed.
	FallbackLayer
	FileLayer
	EnvLayer
	ArgLayer
	FlagLayer
)

// Property is one key and value, as yet unchecked.
type Property struct {
	Key   string
	Value secret.Text
	Layer Layer
	// Place is where it was set: FILE:LINE, -X, or a variable's or flag's name.
	Place string

	// raw is Value as a file spelt it.
	raw secret.Text
	// bare is true for a line with no value, which may be a stray secret.
	bare bool
	// via is the key that was written, where this was derived from it.
	via string
	// resolved is true where Value is final, so that ${ in it is text.
	resolved bool
}

// String names the property for messages, and leaves out its value.
func (p Property) String() string {
	switch {
	case p.isVariable() || p.Layer == FlagLayer:
		return p.Place
	case p.via != "":
		return p.Place + ": " + p.via
	default:
		return p.Place + ": " + p.Key
	}
}

func (p Property) isVariable() bool { return p.Layer == EnvLayer || p.Layer == FallbackLayer }

func (p Property) blame(err error) error { return fmt.Errorf("%s: %w", p, err) }

// Flag returns the property that a flag stands for.
func Flag(name, key string, value secret.Text) Property {
	return Property{Key: key, Value: value, Layer: FlagLayer, Place: name, resolved: true}
}

// Args parses the values of -X. They have no escapes: the shell has its own.
func Args(args []string) ([]Property, error) {
	var props []Property
	for i, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return nil, hint.With(fmt.Errorf("-X number %d is not key=value", i+1), "write, for example, {property} client.id=importer")
		}
		props = append(props, Property{Key: key, Value: secret.Text(value), Layer: ArgLayer, Place: "-X"})
	}
	return props, nil
}

// ReadFile reads a client.properties or a kcat.conf.
func ReadFile(path string) ([]Property, error) {
	data, err := secret.ReadFile(path)
	if err != nil {
		return nil, hint.With(err, "name a properties file, such as client.properties or kcat.conf")
	}
	return parseFile(path, data)
}

// propertiesText also reads the encodings without a mark that version 1 of a profile
// may have: UTF-16, and Windows-1252, which covers Java's Latin-1.
func propertiesText(data []byte) string {
	switch {
	case len(data) > 1 && data[0] != 0 && data[1] == 0:
		data = append([]byte("\xff\xfe"), data...)
	case len(data) > 1 && data[0] == 0 && data[1] != 0:
		data = append([]byte("\xfe\xff"), data...)
	}
	content := text.Of(data)
	if !utf8.ValidString(content) {
		content, _ = charmap.Windows1252.NewDecoder().String(content) // any byte is a character
	}
	return content
}

func parseFile(path string, data []byte) ([]Property, error) {
	text := propertiesText(data)
	if start := strings.TrimSpace(text); strings.Contains(text, "\x00") || strings.HasPrefix(start, "-----BEGIN") || strings.HasPrefix(start, "{") {
		return nil, hint.With(fmt.Errorf("%s is not a properties file", path), "it should hold lines of key=value; certificates go in {tls-ca} and {tls-cert}")
	}
	if regexp.MustCompile(`(?m)^\s*` + clientSection + `\s*\{`).MatchString(text) {
		return nil, hint.With(fmt.Errorf("%s is a JAAS file, not a properties file", path), "name it with {property} %s=%s", loginFileKey, path)
	}
	kcat := strings.HasSuffix(path, "cat.conf")
	verbatim := func(key string) bool {
		r := lookup(key)
		return r != nil && (r.traits&literal != 0 && key == r.names[0] || kcat && r.traits&exact != 0)
	}
	var props []Property
	for _, e := range syntax.Properties(text, verbatim) {
		p := Property{Key: e.Key, Layer: FileLayer, Place: fmt.Sprintf("%s:%d", path, e.Line), raw: secret.Text(e.Raw), bare: e.Bare}
		switch {
		case swallows(e):
			return nil, hint.With(errors.New(p.Place+": a backslash joins the next property to this one"), `remove the \ from the end of the line, or double it`)
		case verbatim(e.Key):
			p.Value = p.raw
		case namesFile(e.Key), strings.HasPrefix(e.Raw, "${") && strings.HasSuffix(e.Raw, "}"):
			p.Value = secret.Text(syntax.Path(e.Raw))
		default:
			p.Value = secret.Text(strings.TrimSpace(syntax.Unescape(e.Raw)))
		}
		props = append(props, p)
	}
	return props, nil
}

// swallows reports whether e runs on into another property. That one would be
// lost, and its secret would become part of a value that may be shown.
func swallows(e syntax.Entry) bool {
	for _, line := range e.Continued {
		for _, next := range syntax.Properties(line, func(string) bool { return true }) {
			// A login module has ssl options of its own, for its token endpoint.
			option := strings.HasSuffix(e.Key, jaasKey) && strings.HasPrefix(next.Key, "ssl.")
			if strings.Contains(next.Key, ".") && lookup(next.Key) != nil && !option {
				return true
			}
		}
	}
	return false
}
