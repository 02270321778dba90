package metadata

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

// healthy is three brokers and the topic t, whose partition n broker n+1 leads.
func healthy() *Snapshot {
	s := &Snapshot{ClusterID: "c", Controller: None, Absent: map[string]error{}, Listing: true, Topics: []*Topic{{Name: "t", ID: TopicID{1}}}}
	for id := int32(1); id <= 3; id++ {
		s.Brokers = append(s.Brokers, Broker{ID: id, Host: "b", Port: id})
		s.Topics[0].Partitions = append(s.Topics[0].Partitions, Partition{ID: id - 1, Leader: id, Epoch: 5, Replicas: []int32{1, 2, 3}, ISR: []int32{1, 2, 3}})
	}
	return s
}

func TestDiff(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Snapshot, *Partition)
		want   []string
	}{
		"nothing":  {func(*Snapshot, *Partition) {}, nil},
		"an epoch": {func(_ *Snapshot, p *Partition) { p.Epoch++ }, nil},
		"a broker leaves": {
			func(s *Snapshot, p *Partition) { s.Brokers, p.Leader, p.ISR = s.Brokers[1:], 2, []int32{2, 3} },
			[]string{`"broker_left","broker":1,"from":"b:1"`, `"leader_changed","topic":"t","partition":0,"from":1,"to":2`, `"isr_changed","topic":"t","partition":0,"from":[1,2,3],"to":[2,3]`},
		},
		"a broker moves": {func(s *Snapshot, _ *Partition) { s.Brokers[0].Rack = "r" }, []string{`"broker_changed","broker":1,"from":"b:1","to":"b:1 rack r"`}},
		"no leader": {
			func(_ *Snapshot, p *Partition) { p.Leader, p.ISR = None, nil },
			[]string{`"leader_lost","topic":"t","partition":0,"from":1,"to":-1`, `"to":[]`},
		},
		"a reassignment": {
			func(_ *Snapshot, p *Partition) {
				p.Replicas, p.Reassignment = []int32{1, 2, 4, 3}, &Reassignment{Adding: []int32{4}, Removing: []int32{3}}
			},
			[]string{`"reassignment_started","topic":"t","partition":0,"from":[1,2,3],"to":[1,2,4]`, `"replicas_changed"`},
		},
		"deleted":   {func(s *Snapshot, _ *Partition) { s.Topics = nil }, []string{`"topic_deleted","topic":"t"`}},
		"recreated": {func(s *Snapshot, p *Partition) { s.Topics[0].ID, p.Leader = TopicID{2}, 3 }, []string{`"topic_recreated"`}},
		"forbidden is not deleted": {
			func(s *Snapshot, _ *Partition) { s.Topics, s.Absent["t"] = nil, kerr.TopicAuthorizationFailed }, nil,
		},
		"out of scope is not deleted": {func(s *Snapshot, _ *Partition) { s.Topics, s.Listing = nil, false }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			next := healthy()
			c.change(next, &next.Topics[0].Partitions[0])
			var got []string
			for _, e := range Diff(healthy(), next) {
				line, _ := json.Marshal(e)
				got = append(got, string(line))
			}
			if !slices.EqualFunc(got, c.want, strings.Contains) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(c.want, "\n"))
			}
		})
	}
}

func TestName(t *testing.T) {
	var partitions []TopicPartition
	for _, p := range []int32{7, 0, 1, 2, 4, 5} {
		partitions = append(partitions, TopicPartition{"t", p})
	}
	if got, want := Name(append(partitions, TopicPartition{"a", 1})), "a/1, t/0-2,4,5,7"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
