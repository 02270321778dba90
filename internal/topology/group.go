package topology

import (
	"slices"
	"strings"
)

// Group is a group of any type, as its coordinator describes it.
type Group struct {
	Name    string    `json:"name"`
	Type    GroupType `json:"type,omitempty"`
	State   string    `json:"state"`
	Members []Member  `json:"members"`
	// Epoch rises with each rebalance. A classic group has the generation that its members
	// tell, which is 0 during a rebalance, and with clients that tell none.
	Epoch int32 `json:"-"`
	// Rebalances is set where the group has been followed for a while.
	Rebalances Rebalances `json:"-"`
	// ReadsNothing is true of a group that only coordinates, as Kafka Connect's workers do.
	ReadsNothing bool `json:"-"`
	// Lags has, in order, every partition of the topics that it is assigned or has a commit for.
	Lags []Lag `json:"lags"`
	// Err is why the rest is out of date, or was never known.
	Err error `json:"-"`
}

// GroupType is the protocol of a group, by its name in Kafka.
type GroupType string

// The types. A group that does not exist has none.
const (
	ClassicGroup  GroupType = "classic"
	ConsumerGroup GroupType = "consumer"
	ShareGroup    GroupType = "share"
	StreamsGroup  GroupType = "streams"
)

// Dead is the state of a group that does not exist.
const Dead = "Dead"

// Exists reports whether the cluster knows the group, or any commit of it.
func (g *Group) Exists() bool { return g.State != Dead || len(g.Lags) > 0 }

// InRebalance reports whether partitions are being handed over just now.
func (g *Group) InRebalance() bool {
	return slices.Contains([]string{"PreparingRebalance", "CompletingRebalance", "Assigning", "Reconciling"}, g.State)
}

// Rebalances is what has been seen of a group's rebalances.
type Rebalances struct {
	// Recent counts those in the time that a status is judged over, and Total all.
	Recent, Total int
	// Looping is true where they keep coming, or one does not end.
	Looping bool
	// Rejoining is then the member that has joined most often, if one has done so twice.
	Rejoining *Rejoiner
}

// Rejoiner is a member that keeps joining its group, mostly under a new ID.
type Rejoiner struct {
	Client string `json:"client"`
	Host   string `json:"host"`
	Joins  int    `json:"joins"`
}

// Member is one member of a group.
type Member struct {
	ID string `json:"id"`
	// Instance is set for a static member.
	Instance   string           `json:"instance,omitempty"`
	Client     string           `json:"client"`
	Host       string           `json:"host"`
	Partitions []TopicPartition `json:"partitions"`
}

// Address is the member's host, without the slash that Kafka puts before it.
func (m *Member) Address() string { return strings.TrimPrefix(m.Host, "/") }

// Owners returns a member of each partition that has one. In a share group it may have more.
func (g *Group) Owners() map[TopicPartition]*Member {
	owners := make(map[TopicPartition]*Member)
	for i, m := range g.Members {
		for _, tp := range m.Partitions {
			owners[tp] = &g.Members[i]
		}
	}
	return owners
}
