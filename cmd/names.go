package cmd

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

func checkTopic(name string) error {
	if topic, partition, _ := strings.Cut(name, "/"); topology.IsTopicName(topic) && partition != "" && strings.Trim(partition, "0123456789") == "" {
		return hint.With(fmt.Errorf("%q is not a topic name", name), "write %s {partition} %s", topic, partition)
	}
	if !topology.IsTopicName(name) {
		return hint.With(fmt.Errorf("%q is not a topic name", name), "names hold letters, digits, dots, dashes and underscores; an argument that is a pattern needs {regex}")
	}
	return nil
}

// scopeOf returns the topics that the arguments name. A regular expression must
// match a whole name, and never matches one of Kafka's internal topics.
func scopeOf(args []string, regex bool) (metadata.Scope, error) {
	if !regex {
		for _, name := range args {
			if err := checkTopic(name); err != nil {
				return metadata.Scope{}, err
			}
		}
		return metadata.Scope{Topics: distinct(args)}, nil
	}
	matches, err := matcherOf(args)
	return metadata.Scope{Match: func(topic string, internal bool) bool { return !internal && matches(topic) }}, err
}

// matcherOf returns a test of whether one of some regular expressions matches a whole name.
func matcherOf(args []string) (func(name string) bool, error) {
	var patterns []*regexp.Regexp
	for _, arg := range args {
		pattern, err := regexp.Compile(arg)
		if err != nil {
			return nil, err
		}
		pattern.Longest()
		patterns = append(patterns, pattern)
	}
	return func(name string) bool {
		return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.FindString(name) == name })
	}, nil
}

// noMatch is the error of patterns that match no topic, or no group.
func noMatch(kind string) error {
	return hint.With(fmt.Errorf("no %s matches", kind), "a pattern must match the whole name, as in 'orders.*'")
}
