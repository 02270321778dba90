package sandbox

import (
	"fmt"
	"net"
	"slices"
	"time"
)

// Stop shuts a broker down in a controlled way: its leaders move and it leaves
// the ISRs and the broker list, then its connections close and dials are refused.
func (c *Cluster) Stop(id int32) error {
	return c.flip(id, []process{running, frozen}, func(b *broker) error {
		b.fallSilent(down)
		c.fence(b)
		b.disconnect(false)
		return nil
	})
}

// Kill crashes a broker: its connections are reset and dials refused at once,
// but it stays listed and leading until ElectionDelay has passed.
func (c *Cluster) Kill(id int32) error {
	return c.flip(id, []process{running, frozen}, func(b *broker) error {
		if b.process == running { // a frozen broker's time is already running out
			c.fenceLater(b)
		}
		b.fallSilent(down)
		b.disconnect(true)
		return nil
	})
}

// Freeze suspends a broker: connections stay open and new ones are accepted,
// but nothing is answered. It is fenced after ElectionDelay.
func (c *Cluster) Freeze(id int32) error {
	return c.flip(id, []process{running}, func(b *broker) error {
		b.fallSilent(frozen)
		b.gate.shut()
		c.fenceLater(b)
		return nil
	})
}

// Thaw resumes a frozen broker. If it was fenced meanwhile it returns as from
// a restart, and refuses the requests that were waiting for a leader.
func (c *Cluster) Thaw(id int32) error {
	return c.flip(id, []process{frozen}, func(b *broker) error {
		c.resume(b)
		return nil
	})
}

// Restart brings a stopped or killed broker back on the same port. It is listed
// at once and in sync after CatchUp, when it leads only the partitions that had
// no leader; ElectPreferred gives it back the rest.
func (c *Cluster) Restart(id int32) error {
	return c.flip(id, []process{down}, func(b *broker) error {
		ln, err := net.ListenTCP("tcp4", b.addr)
		if err != nil {
			return fmt.Errorf("restart broker %d: %w", id, err)
		}
		c.fence(b) // a new process cannot register until the old one is fenced
		c.resume(b)
		b.listener = ln
		c.serve(b, ln)
		return nil
	})
}

// flip runs a switch that applies only to a broker in one of the given states.
func (c *Cluster) flip(id int32, from []process, fn func(*broker) error) error {
	return c.withBroker(id, func(b *broker) error {
		if !slices.Contains(from, b.process) {
			return fmt.Errorf("broker %d is %s", id, b.process)
		}
		return fn(b)
	})
}

func (b *broker) fallSilent(to process) {
	if b.process == running {
		b.silentSince = time.Now()
	}
	b.process = to
}

func (c *Cluster) fenceLater(b *broker) {
	b.cancelTimer()
	b.cancelTimer = c.after(c.opts.ElectionDelay, func() { c.fence(b) })
}

func (c *Cluster) fence(b *broker) {
	b.cancelTimer()
	c.setStanding(b, fenced)
}

func (c *Cluster) resume(b *broker) {
	b.cancelTimer()
	b.process = running
	if b.standing != inSync {
		c.setStanding(b, catchingUp)
		b.cancelTimer = c.after(c.opts.CatchUp, func() { c.setStanding(b, inSync) })
	}
	b.gate.open()
}

func (c *Cluster) setStanding(b *broker, to standing) {
	b.standing = to
	for p := range c.partitions {
		if slices.Contains(p.replicas, b.id) {
			c.settle(p)
		}
	}
	c.replaceFailedDeputies()
}
