package copier

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/topology"
)

// Mapping says which topics are copied, and to which. Without a pattern it is of the one topic Source.
type Mapping struct {
	// Target is empty where each record is a dead letter that names its own.
	Source, Target string
	// Exclude, where set, takes topics away from a pattern.
	Exclude func(topic string) bool
	// JobTopic is never matched, nor written to.
	JobTopic string

	pattern  *regexp.Regexp
	template string
}

// reference is a group in a template. A number ends with its digits, so that $1_old is what it seems.
var reference = regexp.MustCompile(`\$(\d+|\{\w+\}|\w*)`)

// Pattern returns the Mapping of all topics whose whole name matches source. target may use its groups.
func Pattern(source, target string) (m Mapping, err error) {
	if _, err = regexp.Compile(source); err != nil {
		return m, err
	}
	m = Mapping{Source: source, Target: target}
	if m.pattern, err = regexp.Compile(`^(?:` + source + `)$`); err != nil {
		return m, err
	}
	m.template = reference.ReplaceAllStringFunc(target, func(ref string) string {
		name := strings.Trim(ref, "${}")
		if n, notNumber := strconv.Atoi(name); notNumber == nil && n > m.pattern.NumSubexp() || notNumber != nil && m.pattern.SubexpIndex(name) < 0 {
			err = hint.With(fmt.Errorf("TARGET uses %s, and SOURCE has no such group", ref), "$0 is the whole name, and $1 what the first parentheses match")
		}
		return "${" + name + "}"
	})
	return m, err
}

// Many reports whether it has a pattern.
func (m *Mapping) Many() bool { return m.pattern != nil }

// TargetOf returns the target of a topic that the mapping matches.
func (m *Mapping) TargetOf(source string) string {
	if !m.Many() {
		return m.Target
	}
	return m.pattern.ReplaceAllString(source, m.template)
}

// Naming returns what tells a sink the targets, which is nil where there is only one.
func (m *Mapping) Naming() *topic.Naming {
	if !m.Many() || m.Target == "" {
		return nil
	}
	return &topic.Naming{Rule: m.Target, Target: m.TargetOf}
}

// Scope returns that of the source's cluster.
func (m *Mapping) Scope() metadata.Scope {
	if !m.Many() {
		return metadata.Scope{Topics: []string{m.Source}}
	}
	return metadata.Scope{Match: func(name string, internal bool) bool { return !internal && m.pattern.MatchString(name) }}
}

// reserved says whose a topic is, where no pattern may match it and no record be sent there.
func (m *Mapping) reserved(name string) string {
	switch {
	case strings.HasPrefix(name, "__"):
		return "it belongs to the cluster"
	case name == "_schemas":
		return "it belongs to the Schema Registry"
	case slices.Contains([]string{topic.DefaultJobTopic, topology.RollTopic, m.JobTopic}, name):
		return "it belongs to ksteady"
	}
	return ""
}

// checkTarget refuses a name that a pattern or a header has given.
func (m *Mapping) checkTarget(name string) error {
	if !topology.IsTopicName(name) {
		return fmt.Errorf("%.260q is not a topic name", name)
	}
	if why := m.reserved(name); why != "" {
		return fmt.Errorf("nothing is copied to %s, since %s", name, why)
	}
	return nil
}
