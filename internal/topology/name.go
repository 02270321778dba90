package topology

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Name names partitions in a few words, however many they are: "orders/0-2,5",
// or "40 partitions of 9 topics".
func Name(partitions []TopicPartition) string {
	numbers := make(map[string][]int32)
	var topics []string
	for _, tp := range partitions {
		if numbers[tp.Topic] == nil {
			topics = append(topics, tp.Topic)
		}
		numbers[tp.Topic] = append(numbers[tp.Topic], tp.Partition)
	}
	if len(topics) > fewTopics {
		return manyTopics(len(partitions), len(topics))
	}
	slices.Sort(topics)
	for i, topic := range topics {
		if runs := runs(numbers[topic]); len(runs) > 6 {
			topics[i] = fmt.Sprintf("%d partitions of %s", len(numbers[topic]), topic)
		} else {
			topics[i] = topic + "/" + strings.Join(runs, ",")
		}
	}
	return strings.Join(topics, ", ")
}

// fewTopics is how many topics Name names.
const fewTopics = 3

func manyTopics(partitions, topics int) string {
	return fmt.Sprintf("%d partitions of %d topics", partitions, topics)
}

// Tally collects partitions in order to name them, and keeps no more than that needs.
// Those of one topic must come together. The zero Tally is empty.
type Tally struct {
	Count  int
	topics int
	last   string
	few    []TopicPartition
}

// Add adds a partition.
func (t *Tally) Add(tp TopicPartition) {
	if t.Count++; tp.Topic != t.last || t.topics == 0 {
		t.topics, t.last = t.topics+1, tp.Topic
	}
	if t.topics <= fewTopics {
		t.few = append(t.few, tp)
	}
}

// String is Name of all that were added.
func (t *Tally) String() string {
	if t.topics > fewTopics {
		return manyTopics(t.Count, t.topics)
	}
	return Name(t.few)
}

func runs(numbers []int32) []string {
	slices.Sort(numbers)
	var runs []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[n-1]+1 {
			n++
		}
		if n < 3 {
			n = 1
			runs = append(runs, strconv.Itoa(int(numbers[0])))
		} else {
			runs = append(runs, fmt.Sprintf("%d-%d", numbers[0], numbers[n-1]))
		}
		numbers = numbers[n:]
	}
	return runs
}

// NameTopics names topics in a few words, however many they are.
func NameTopics(topics []string) string {
	if len(topics) > 3 {
		return fmt.Sprintf("%d topics", len(topics))
	}
	return strings.Join(topics, ", ")
}

// NameGroups names groups in a few words, however many they are.
func NameGroups(groups []string) string {
	if len(groups) > 3 {
		return fmt.Sprintf("%d groups", len(groups))
	}
	return strings.Join(groups, ", ")
}

// IDs lists brokers: "1,2,3", or "none".
func IDs(list []int32) string {
	if len(list) == 0 {
		return "none"
	}
	parts := make([]string, len(list))
	for i, id := range list {
		parts[i] = strconv.Itoa(int(id))
	}
	return strings.Join(parts, ",")
}

// NameBrokers is IDs after "broker" or "brokers".
func NameBrokers(ids []int32) string {
	if len(ids) == 1 {
		return "broker " + IDs(ids)
	}
	return "brokers " + IDs(ids)
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// IsTopicName reports whether Kafka allows a topic to have this name.
func IsTopicName(name string) bool { return topicName.MatchString(name) && name != "." && name != ".." }
