package kafka

import (
	"errors"
	"fmt"
)

// Stop shuts a running broker down with SIGTERM, so that it hands over its partitions first, and
// waits for it to exit. Where the controllers have no quorum, Kafka would wait minutes for a
// handover that nobody can grant, so Stop kills it instead.
func (c *Cluster) Stop(id int32) error { return c.apply("stop", id, c.stop) }

// Kill crashes a running or frozen broker with SIGKILL, and waits for it to exit.
func (c *Cluster) Kill(id int32) error {
	return c.apply("kill", id, func(b *broker) error {
		if b.is(down) {
			return errors.New("it is already down")
		}
		b.kill()
		return nil
	})
}

// Freeze suspends a running broker with SIGSTOP. Its connections stay open and the kernel accepts
// new ones, but nothing is answered.
func (c *Cluster) Freeze(id int32) error { return c.apply("freeze", id, (*broker).freeze) }

// Thaw resumes a frozen broker. It does not wait for the broker to rejoin the cluster.
func (c *Cluster) Thaw(id int32) error { return c.apply("thaw", id, (*broker).thaw) }

// Restart starts a broker again with the same data and addresses, after stopping it if it is
// running or killing it if it is frozen. It returns once the running brokers all list each other,
// which may be before this one is back in every ISR.
//
// No broker can start to serve without a quorum of controllers. Until there is one, Restart only
// launches the process, so a cluster that is wholly down can be restarted broker by broker.
func (c *Cluster) Restart(id int32) error { return c.apply("restart", id, c.restart) }

func (c *Cluster) apply(verb string, id int32, action func(*broker) error) error {
	b := c.broker(id)
	if b == nil {
		return fmt.Errorf("%s broker %d: the brokers are %v", verb, id, c.IDs())
	}
	b.switching.Lock()
	defer b.switching.Unlock()
	if c.life.Err() != nil {
		return fmt.Errorf("%s broker %d: the cluster is closed", verb, id)
	}
	if err := action(b); err != nil {
		return fmt.Errorf("%s broker %d: %w", verb, id, err)
	}
	return nil
}

func (c *Cluster) stop(b *broker) error {
	if b.is(running) && !c.hasQuorum() {
		b.kill()
		return nil
	}
	return b.terminate()
}

func (c *Cluster) restart(b *broker) error {
	if b.is(running) {
		if err := c.stop(b); err != nil {
			return err
		}
	}
	b.kill()
	if err := c.launch(b); err != nil {
		return err
	}
	if !c.hasQuorum() {
		return nil
	}
	return c.awaitServing(c.life, b)
}

func (c *Cluster) hasQuorum() bool {
	voters := c.voters()
	return len(runningOf(voters)) > len(voters)/2
}
