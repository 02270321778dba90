package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/config"
	"ksteady/internal/hint"
)

// inherit gives target a property's value, unless that is unset or the flag
// for the same thing was given.
func inherit[T comparable](cmd *cobra.Command, flag string, target *T, property T) {
	if !cmd.Flags().Changed(flag) {
		*target = cmp.Or(property, *target)
	}
}

// inheritOptional is inherit for a property whose zero value means something.
func inheritOptional[T any](cmd *cobra.Command, flag string, target, property *T) {
	if property != nil && !cmd.Flags().Changed(flag) {
		*target = *property
	}
}

// configureProducer is configure, and then fills in what the flags left open.
func (a *app) configureProducer(cmd *cobra.Command, o *produce.Options) error {
	if err := a.configure(cmd); err != nil {
		return err
	}
	// The core would refuse too, but only after a schema had been registered.
	if err := a.connection.config.Writable("produce"); err != nil && !o.DryRun {
		return err
	}
	if err := a.checkSerializers(cmd); err != nil {
		return err
	}
	return a.connection.inheritProducer(cmd, o)
}

func (c *connection) inheritProducer(cmd *cobra.Command, o *produce.Options) error {
	s := c.settings
	p := s.Producer
	if !o.Transaction { // the flag needs all, and outranks the property
		inherit(cmd, "acks", &o.Acks, produce.Acks(p.Acks))
	}
	inherit(cmd, "compression", &o.Codec, produce.Codec(p.Codec))
	inherit(cmd, "partitioner", &o.Partitioner, produce.Partitioner(p.Partitioner.Name))
	inherit(cmd, "partitioner", &o.HashNullKeys, p.Partitioner.HashNullKeys)
	if err := s.Fault("partitioner"); err != nil && !cmd.Flags().Changed("partitioner") && o.Partition == nil {
		return err
	}
	if cmd.Flags().Lookup("transaction") != nil && !cmd.Flags().Changed("follow") {
		inherit(cmd, "transaction", &o.Transaction, p.TransactionID != "")
	}
	inheritOptional(cmd, "transaction-timeout", &o.TransactionTimeout, p.TransactionTimeout)
	inheritOptional(cmd, "retry-timeout", &c.config.RetryTimeout, p.DeliveryTimeout)
	o.Linger, o.MaxBytes, o.TransactionID = p.Linger, int(p.MaxBytes), p.TransactionID
	o.NotIdempotent = p.Idempotent != nil && !*p.Idempotent && !o.Transaction
	switch {
	case o.Acks == produce.AcksAll:
	case o.Transaction && !cmd.Flags().Changed("transaction") && !cmd.Flags().Changed("job"):
		return hint.With(fmt.Errorf("%s: a transaction needs acks from all replicas", s.Source("transactional.id")), "add --acks all, or --transaction=false")
	case p.Idempotent != nil && *p.Idempotent && !cmd.Flags().Changed("acks"):
		return hint.With(fmt.Errorf("%s: idempotence needs acks from all replicas", s.Source("enable.idempotence")), "set acks=all, or enable.idempotence=false")
	}
	return nil
}

// configureConsumer is configure, and then fills in what the flags left open.
func (a *app) configureConsumer(cmd *cobra.Command, o *consume.Options) error {
	if err := a.configure(cmd); err != nil {
		return err
	}
	if err := a.checkDeserializers(cmd); err != nil {
		return err
	}
	p := a.connection.settings.Consumer
	inheritOptional(cmd, "read-uncommitted", &o.Uncommitted, p.Uncommitted)
	if inheritFetching(cmd, o, p); o.ShareGroup != "" {
		return nil
	}
	inherit(cmd, "on-out-of-range", &o.OutOfRange, consume.OutOfRange(p.Reset.To))
	if consume.OutOfRange(p.Reset.To) == consume.ResetLatest && !cmd.Flags().Changed("from-beginning") {
		o.Fallback.Kind = consume.AtEnd
	}
	if p.Reset.Age != nil && !cmd.Flags().Changed("from-beginning") {
		o.Fallback = consume.Position{Kind: consume.AtTime, Time: time.Now().Add(-*p.Reset.Age)}
	}
	if cmd.Flag("group") != nil && len(o.Partitions) == 0 && !slices.ContainsFunc(groupless, cmd.Flags().Changed) {
		inheritGroup(cmd, &o.Group, p)
	}
	if err := a.connection.settings.Fault("partition.assignment.strategy"); err != nil && o.Group.Name != "" && !o.Group.NoCommit && !cmd.Flags().Changed("balancer") {
		return err
	}
	o.Group.NeedsCommit = consume.OutOfRange(p.Reset.To) == consume.ResetFail && o.OutOfRange == consume.ResetFail && !cmd.Flags().Changed("from-beginning")
	// An application's file names its group, which a casual read of its topic must not move.
	if o.Group.Name != "" && !cmd.Flags().Changed("group") && o.Start.Kind != consume.Unset && !o.Group.NoCommit {
		return hint.With(fmt.Errorf("%s: -o or --since would overwrite the commits of group %s", a.connection.settings.Source("group.id"), o.Group.Name),
			"add -X group.id= to read outside the group, or -g %s to move it", o.Group.Name)
	}
	return nil
}

func inheritFetching(cmd *cobra.Command, o *consume.Options, p config.Consumer) {
	o.FetchBytes, o.PartitionBytes = p.FetchBytes, p.PartitionBytes
	if p.FetchWait != nil {
		o.FetchWait = max(*p.FetchWait, time.Millisecond) // zero would mean the default
	}
	inherit(cmd, "rack", &o.Rack, p.Rack)
}

func inheritGroup(cmd *cobra.Command, g *consume.GroupOptions, p config.Consumer) {
	if inherit(cmd, "group", &g.Name, p.Group); g.Name == "" {
		return
	}
	inherit(cmd, "instance-id", &g.InstanceID, p.InstanceID)
	inherit(cmd, "no-commit", &g.NoCommit, p.Commit != nil && !*p.Commit)
	inherit(cmd, "group-protocol", &g.Protocol, consume.Protocol(p.GroupProtocol))
	balancer := consume.Balancer(p.Balancer)
	if g.Protocol == consume.Classic {
		inheritOptional(cmd, "session-timeout", &g.SessionTimeout, p.SessionTimeout)
	} else if balancer == consume.RoundRobinBalancer {
		return // brokers have no such assignor
	}
	inherit(cmd, "balancer", &g.Balancer, balancer)
}
