package cmd

import (
	"fmt"
	"regexp"
	"slices"

	"ksteady/internal/hint"
	"ksteady/internal/metadata"
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

func checkTopic(name string) error {
	if len(name) > 249 || !topicName.MatchString(name) {
		return hint.With(fmt.Errorf("%q is not a topic name", name), "names hold letters, digits, dots, dashes and underscores; consume and watch-metadata take patterns with -r")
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
		return metadata.Scope{Topics: slices.Compact(slices.Sorted(slices.Values(args)))}, nil
	}
	var patterns []*regexp.Regexp
	for _, arg := range args {
		pattern, err := regexp.Compile(arg)
		if err != nil {
			return metadata.Scope{}, err
		}
		pattern.Longest()
		patterns = append(patterns, pattern)
	}
	return metadata.Scope{Match: func(topic string, internal bool) bool {
		return !internal && slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.FindString(topic) == topic })
	}}, nil
}
