package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ksteady/internal/config/secret"
	"ksteady/internal/config/syntax"
	"ksteady/internal/hint"
)

var (
	// reference is Kafka's ${provider:[path:]key}. A provider may have any name.
	reference = regexp.MustCompile(`\$\{([^:{}]*):([^}]*)\}`)
	// placeholder is a value that is all in ${}, whether or not Kafka would resolve it.
	placeholder = regexp.MustCompile(`^\$\{[^}]+\}$`)
)

// provider resolves what follows its name in a reference.
type provider func(target string) (secret.Text, error)

// providers are found by the name in a reference.
type providers map[string]provider

var providerClass = regexp.MustCompile(`^config\.providers\.(.+)\.class$`)

// providersOf returns the usual names, which need no declaring, and any others
// that props declare.
func providersOf(props []Property) providers {
	all := providers{"env": fromEnv, "file": fromFile, "dir": fromDirectory, "directory": fromDirectory}
	classes := providers{"EnvVarConfigProvider": fromEnv, "FileConfigProvider": fromFile, "DirectoryConfigProvider": fromDirectory}
	for _, p := range props {
		if m := providerClass.FindStringSubmatch(p.Key); m != nil {
			if all[m[1]] = classes[className(unquoted(strings.TrimSpace(p.Value.Reveal())))]; all[m[1]] == nil {
				all[m[1]] = fromJava
			}
		}
	}
	return all
}

// textOf returns the value of p with its references resolved, and warns of a
// value that only looks like one, or refuses it where it would change the result.
func (s *Settings) textOf(p Property) (string, error) {
	written := p.Value.Reveal()
	if p.resolved {
		return written, nil
	}
	text, err := s.providers.expand(written)
	// A command's ${NAME} is for the shell.
	if text == written && placeholder.MatchString(text) && className(p.Key) != "command" {
		const fix = "write ${env:NAME} or ${file:PATH:KEY}, or declare the provider in config.providers.NAME.class"
		if decides(p.Key) {
			return "", hint.With(errors.New("its ${...} names no config provider"), fix)
		}
		s.Warnings = append(s.Warnings, hint.With(p.blame(errors.New("its ${...} names no config provider, and is used as text")), fix))
	}
	return text, err
}

// expand replaces references, once. As in Java, what names no provider is text.
func (ps providers) expand(text string) (string, error) {
	var failed error
	text = reference.ReplaceAllStringFunc(text, func(match string) string {
		m := reference.FindStringSubmatch(match)
		if ps[m[1]] == nil {
			return match
		}
		found, err := ps[m[1]](m[2])
		failed = cmp.Or(failed, err)
		return found.Reveal()
	})
	return text, failed
}

func fromJava(string) (secret.Text, error) {
	return "", hint.With(errors.New("its config provider is a Java class"), "use ${env:NAME} or ${file:PATH:KEY}")
}

func fromEnv(name string) (secret.Text, error) {
	name = strings.TrimPrefix(name, ":")
	if value := os.Getenv(name); value != "" {
		return secret.Text(value), nil
	}
	return "", hint.With(fmt.Errorf("the variable %s is not set, or is empty", name), "export it")
}

// cutKey splits PATH:KEY at the first colon that follows an existing path. Java
// takes the very first, so a key may hold colons; ours is also right for a drive
// letter, and for a PATH with no KEY.
func cutKey(target string) (path, key string) {
	for i, r := range target {
		if r != ':' {
			continue
		}
		if _, err := os.Stat(target[:i]); err == nil {
			return target[:i], target[i+1:]
		}
	}
	return target, ""
}

func fromFile(target string) (secret.Text, error) {
	path, key := cutKey(target)
	text, err := secret.FromFile(path)
	if err != nil {
		return "", hint.With(fmt.Errorf("%s: %w", path, err), "write ${file:PATH:KEY} for a key of a properties file, or ${file:PATH} for a whole file")
	}
	if key == "" {
		return text, nil
	}
	for _, e := range slices.Backward(syntax.Properties(text.Reveal(), func(string) bool { return false })) {
		if e.Key == key {
			return secret.Text(syntax.Unescape(e.Raw)), nil
		}
	}
	return "", hint.With(fmt.Errorf("%s has no key %s", path, key), "add it, or write ${file:PATH} for the whole file")
}

func fromDirectory(target string) (secret.Text, error) {
	dir, file := cutKey(target)
	path := filepath.Join(dir, file)
	text, err := secret.FromFile(path)
	if err != nil {
		return "", hint.With(fmt.Errorf("%s: %w", path, err), "write ${dir:FOLDER:FILE}")
	}
	return text, nil
}

func className(qualified string) string { return qualified[strings.LastIndex(qualified, ".")+1:] }
