package topology

import (
	"fmt"
	"slices"
	"time"
)

// RollTopic holds a roll's lock and progress. It has one name everywhere, since the lock is the whole cluster's.
const RollTopic = "ksteady-roll"

// Roll is a rolling restart, and how far it has come.
type Roll struct {
	Holder Holder     `json:"holder"`
	Began  time.Time  `json:"began"`
	Steps  []RollStep `json:"steps"`
	// Whole is true where no nodes were named, so that one which joins meanwhile is restarted too.
	Whole bool `json:"whole,omitempty"`
	// Finished is true once the cluster has been found sound after the last step.
	Finished bool `json:"finished,omitempty"`
	// StopDue is set while a command has succeeded and its node has not gone away. It is when the roll would give up on that.
	StopDue time.Time `json:"stop_due,omitzero"`
}

// MayYetStop reports whether a command that has ended may still take its node down.
func (r *Roll) MayYetStop(now time.Time) bool { return now.Before(r.StopDue) }

// Holder is the process that runs a roll.
type Holder struct {
	// ID tells it from every other process.
	ID   string `json:"id"`
	User string `json:"user"`
	Host string `json:"host"`
	PID  int    `json:"pid"`
}

func (h Holder) String() string { return fmt.Sprintf("%s on %s (process %d)", h.User, h.Host, h.PID) }

// Node is a broker, or a controller that is no broker. Its host is empty where the
// cluster has not told it.
type Node struct {
	Broker
	ControllerOnly bool `json:"controller_only,omitempty"`
	// Away is true once the roll has seen its process end.
	Away bool `json:"went_away,omitempty"`
	// Stopped is true once the command that stops it has succeeded, and Succeeded once all its commands have.
	Stopped   bool `json:"stop_succeeded,omitempty"`
	Succeeded bool `json:"succeeded,omitempty"`
}

// Restarted reports whether the roll has no command left to run for the node.
func (n Node) Restarted() bool { return n.Away && n.Succeeded }

// Name is "broker 1" or "controller 9".
func (n Node) Name() string { return NameNodes([]int32{n.ID}, n.ControllerOnly) }

// RollStep is the nodes that are restarted together.
type RollStep struct {
	Nodes []Node    `json:"nodes"`
	Phase RollPhase `json:"phase"`
	// Begun is true from just before the first command for its nodes.
	Begun bool `json:"begun,omitempty"`
}

// RollPhase is what a step is doing. The names are part of the JSON streams.
type RollPhase string

// The phases, in order. A step has either Restarting, or Stopping and Starting.
const (
	Pending    RollPhase = "pending"
	Waiting    RollPhase = "waiting"
	Restarting RollPhase = "restarting"
	Stopping   RollPhase = "stopping"
	Starting   RollPhase = "starting"
	Rejoining  RollPhase = "rejoining"
	Electing   RollPhase = "electing"
	Done       RollPhase = "done"
)

// IDs returns those of the step's nodes.
func (s *RollStep) IDs() (ids []int32) {
	for i := range s.Nodes {
		ids = append(ids, s.Nodes[i].ID)
	}
	return ids
}

// InCommand reports whether the step is in a phase that runs a command.
func (s *RollStep) InCommand() bool {
	return s != nil && (s.Phase == Restarting || s.Phase == Stopping || s.Phase == Starting)
}

// Name names the step's nodes: "broker 1", "brokers 2,5" or "controller 9".
func (s *RollStep) Name() string {
	return NameNodes(s.IDs(), len(s.Nodes) == 1 && s.Nodes[0].ControllerOnly)
}

// NameNodes names brokers, or else dedicated controllers.
func NameNodes(ids []int32, controllers bool) string {
	switch {
	case !controllers:
		return NameBrokers(ids)
	case len(ids) == 1:
		return "controller " + IDs(ids)
	}
	return "controllers " + IDs(ids)
}

// IDs returns those of all the roll's nodes.
func (r *Roll) IDs() (ids []int32) {
	for i := range r.Steps {
		ids = append(ids, r.Steps[i].IDs()...)
	}
	return ids
}

// Current returns the first step that is not done, or nil.
func (r *Roll) Current() *RollStep {
	if i := slices.IndexFunc(r.Steps, func(s RollStep) bool { return s.Phase != Done }); i >= 0 {
		return &r.Steps[i]
	}
	return nil
}

// Clone returns a copy that shares nothing with r.
func (r *Roll) Clone() *Roll {
	c := *r
	c.Steps = slices.Clone(r.Steps)
	for i := range c.Steps {
		c.Steps[i].Nodes = slices.Clone(c.Steps[i].Nodes)
	}
	return &c
}

// String says whose roll it is, and where it stands.
func (r *Roll) String() string {
	at := "at its last check"
	if step := r.Current(); step != nil {
		at = "at " + step.Name()
	}
	return fmt.Sprintf("a roll by %s, %s", r.Holder, at)
}
