package render

import "ksteady/internal/topology"

// orNull is a number of the JSON output, where -1 stands for none.
func orNull[N int64 | float64](n N) *N {
	if n < 0 {
		return nil
	}
	return &n
}

// GroupLine is the JSON form of a group's total.
type GroupLine struct {
	Group          string             `json:"group"`
	Type           topology.GroupType `json:"type,omitempty"`
	State          string             `json:"state"`
	Members        int                `json:"members"`
	Lag            *int64             `json:"lag"`
	AgeMillis      *int64             `json:"age_ms"`
	ExpiresMillis  *int64             `json:"expires_in_ms"`
	NoCommit       int                `json:"no_commit,omitempty"`
	Lost           int64              `json:"lost,omitempty"`
	Status         topology.LagStatus `json:"status,omitempty"`
	EstimateMillis int64              `json:"estimate_ms,omitempty"`
	RebalanceFields
	// Open is a transaction that blocks the group.
	Open  *topology.OpenTransaction `json:"open_transaction,omitempty"`
	Error string                    `json:"error,omitempty"`
}

// RebalanceFields is what both forms say of a group's rebalances.
type RebalanceFields struct {
	Rebalances int                `json:"rebalances,omitempty"`
	Rejoining  *topology.Rejoiner `json:"rejoining,omitempty"`
}

func rebalanceFields(g *topology.Group) RebalanceFields {
	return RebalanceFields{g.Rebalances.Recent, g.Rebalances.Rejoining}
}

// GroupLineOf returns the JSON form of a group's total.
func GroupLineOf(g *topology.Group) GroupLine {
	t := g.Total()
	line := GroupLine{
		Group: g.Name, Type: g.Type, State: g.State, Members: len(g.Members), Lag: &t.Lag, AgeMillis: t.AgeMillis, ExpiresMillis: t.ExpiresMillis,
		NoCommit: len(t.Uncommitted), Lost: t.Lost, Status: t.Status, EstimateMillis: t.EstimateMillis, RebalanceFields: rebalanceFields(g),
	}
	if blocked := blockedIn(g.Lags); len(blocked) > 0 {
		line.Open = blocked[0].Open
	}
	if g.Err != nil {
		line.Error = g.Err.Error()
	}
	if g.Err != nil || len(t.Unknown) > 0 || t.Unplaced {
		line.Lag = nil
	}
	if t.Unaged > 0 {
		line.AgeMillis = nil
	}
	if len(t.ExpiryUnknown)+len(t.Unknown) > 0 {
		line.ExpiresMillis = nil
	}
	return line
}

// LagLine is the JSON form of a group's place in one partition.
type LagLine struct {
	Group string `json:"group"`
	topology.TopicPartition
	Committed      *int64             `json:"committed"`
	End            *int64             `json:"end"`
	Lag            *int64             `json:"lag"`
	AgeMillis      *int64             `json:"age_ms"`
	ExpiresMillis  *int64             `json:"expires_in_ms"`
	Member         *string            `json:"member"`
	Client         string             `json:"client,omitempty"`
	Host           string             `json:"host,omitempty"`
	Lost           int64              `json:"lost,omitempty"`
	Status         topology.LagStatus `json:"status,omitempty"`
	EstimateMillis int64              `json:"estimate_ms,omitempty"`
	RebalanceFields
	Open *topology.OpenTransaction `json:"open_transaction,omitempty"`
	// Command shows the record that the partition is stuck on.
	Command string `json:"command,omitempty"`
}

// LagLineOf returns the JSON form of a lag, whose member may be nil.
func LagLineOf(g *topology.Group, l topology.Lag, m *topology.Member) LagLine {
	line := LagLine{
		Group: g.Name, TopicPartition: l.TopicPartition, Committed: orNull(l.Committed), End: orNull(l.End), Lag: orNull(l.Lag),
		AgeMillis: l.AgeMillis, ExpiresMillis: l.ExpiresMillis, Lost: l.Lost(), Status: l.Status, EstimateMillis: l.EstimateMillis,
		RebalanceFields: rebalanceFields(g), Open: l.Open,
	}
	if m != nil {
		line.Member, line.Client, line.Host = &m.ID, m.Client, m.Address()
	}
	return line
}
