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

// reference is Kafka's ${provider:[path:]key}.
var reference = regexp.MustCompile(`\$\{(\w+):([^}]*)\}`)

// provider resolves what follows its name in a reference.
type provider func(target string) (secret.Text, error)

// providers are found by the name in a reference.
type providers map[string]provider

var providerClass = regexp.MustCompile(`^config\.providers\.(\w+)\.class$`)

// providersOf returns the usual names, which need no declaring, and any others
// that props declare.
func providersOf(props []Property) providers {
	all := providers{"env": fromEnv, "file": fromFile, "dir": fromDirectory, "directory": fromDirectory}
	classes := providers{"EnvVarConfigProvider": fromEnv, "FileConfigProvider": fromFile, "DirectoryConfigProvider": fromDirectory}
	for _, p := range props {
		if m := providerClass.FindStringSubmatch(p.Key); m != nil {
			if all[m[1]] = classes[className(p.Value.Reveal())]; all[m[1]] == nil {
				all[m[1]] = fromJava
			}
		}
	}
	return all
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
	return "", hint.With(fmt.Errorf("the variable %s is not set", name), "export it")
}

// cutKey splits PATH:KEY, minding a drive letter.
func cutKey(target string) (path, key string) {
	if i := strings.LastIndex(target, ":"); i >= 0 && !strings.ContainsAny(target[i:], `/\`) {
		return target[:i], target[i+1:]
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
	return fromFile(filepath.Join(dir, file))
}

func className(qualified string) string { return qualified[strings.LastIndex(qualified, ".")+1:] }
