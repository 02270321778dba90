package topic

import (
	"slices"
	"sync"

	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
)

// Naming gives each topic of a source a target of its own. A stage still has to route the records there.
type Naming struct {
	// Rule stands for the targets in a checkpoint, and in messages. A job refuses another.
	Rule string
	// Target must not block.
	Target func(source string) string
}

// Copy is what has become of one topic of the source. It does not change once it is in a Checkpoint.
type Copy struct {
	// Target is zero until that topic exists.
	Target Identity
	Pairs  []Pair
}

// copyChange is a Copy with only what has to be stored again.
type copyChange struct {
	source string
	Copy
}

// copies keeps the Copy of each topic of the source, from the outcomes of its records. It knows
// those by Origin.Topic, From and Line.
type copies struct {
	*Target
	// marked is true where a transaction's marker follows what each pair has written.
	marked bool

	mu sync.Mutex
	// paired is false where only the targets are kept.
	paired  bool
	all     map[string]*pairing
	checked *metadata.Snapshot
}

func newCopies(target *Target, marked bool, stored map[string]Copy) *copies {
	c := &copies{Target: target, marked: marked, paired: marked, all: make(map[string]*pairing)}
	for source, old := range stored {
		if p := c.of(source); p != nil {
			p.identity, p.stored, p.pairs = old.Target, old.Target, slices.Clone(old.Pairs)
		}
	}
	return c
}

// of returns nil for a file, and where each record names its topic. It needs c.mu.
func (c *copies) of(source string) *pairing {
	p := c.all[source]
	if p == nil {
		if source == "" || c.targetOf(source) == "" {
			return nil
		}
		p = newPairing(source, c.targetOf(source), c.marked)
		c.all[source] = p
	}
	if p.identity.Name == "" {
		if t := c.Cluster.Snapshot().Topic(p.target); t != nil {
			p.identity = Identity{t.Name, t.ID}
		}
	}
	return p
}

// pair makes it keep pairs. Call it before the first record.
func (c *copies) pair() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.paired = true
}

// see takes a batch that has settled.
func (c *copies) see(batch record.Batch) {
	if batch.Topic == "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.of(batch.Topic); p != nil && c.paired {
		p.see(batch)
	}
}

// add makes a pair for each topic that has moved, once all before that has settled or is missing,
// pins the newest pair of some topics, and enters all that in a checkpoint.
func (c *copies) add(into map[string]Copy, moved pipe.Position, missing []event.Gap, pinned []string) (changes []copyChange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	enter := func(p *pairing, changed []Pair) {
		change := copyChange{p.source, Copy{Pairs: changed}}
		if p.stored != p.identity {
			change.Target, p.stored = p.identity, p.identity
		}
		into[p.source], changes = Copy{p.identity, slices.Clone(p.pairs)}, append(changes, change)
	}
	for source, entry := range moved {
		if entry.Topic == nil {
			continue
		}
		if p := c.of(source); p != nil {
			enter(p, p.add(entry.Topic, missing...))
		}
	}
	for _, source := range pinned {
		if p := c.all[source]; p != nil && len(p.pairs) > 0 {
			enter(p, p.pin())
		}
	}
	return changes
}

// recreated returns the name of a target that has been deleted and created again, if there is one.
func (c *copies) recreated() (target string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.Cluster.Snapshot(); s != c.checked {
		for _, p := range c.all {
			if t := s.Topic(p.target); t != nil && t.ID.Replaces(p.identity.ID) {
				return t.Name
			}
		}
		c.checked = s
	}
	return ""
}
