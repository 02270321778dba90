package config

import (
	"time"

	"ksteady/internal/config/auth"
	"ksteady/internal/config/certs"
	"ksteady/internal/route"
)

// Settings is what properties say. A nil or empty field was not set.
type Settings struct {
	Brokers  Brokers
	ClientID string
	// ClusterID is the only cluster that may be used.
	ClusterID string
	// ReadOnly forbids every change to the cluster.
	ReadOnly bool
	// Route is the way to the brokers, the registry and the token endpoints.
	Route route.Route
	// MaxAge and MaxIdle are those of metadata.
	MaxAge, MaxIdle *time.Duration

	// Protocol says which of TLS and SASL apply.
	Protocol Protocol
	TLS      certs.Settings
	SASL     auth.Settings

	Producer Producer
	Consumer Consumer
	Registry Registry

	// JVM has Java's system properties, by name.
	JVM map[string]Property

	// Warnings are for everyone, and Notes for troubleshooting. Neither holds
	// the value of a property.
	Warnings []error
	Notes    []string

	// winners has the property in effect for each row, by the row's first name.
	winners map[string]Property
	// clusters has the brokers of each layer that names any, whether or not they are in effect.
	clusters map[Layer][]string
	// faults has the errors of deferred rows, by the row's first name.
	faults    map[string]error
	providers providers
	// ignoreKeys is partitioner.ignore.keys.
	ignoreKeys bool
	// module is the mechanism that the JAAS login module points to.
	module auth.Mechanism
	// classes has the Java classes that are named, by their property.
	classes map[string]string
	// dnsLookup is client.dns.lookup.
	dnsLookup string
	// foreignSecurity has the security settings that were skipped for their prefix.
	foreignSecurity []Property
}

// Producer is the settings for writing. Its words are those of produce's flags.
type Producer struct {
	Acks               Acks
	Codec              Codec
	Partitioner        Partitioner
	Idempotent         *bool
	Linger             *time.Duration
	DeliveryTimeout    *time.Duration
	MaxBytes           int32
	TransactionID      string
	TransactionTimeout *time.Duration
}

// Consumer is the settings for reading. Its words are those of consume's flags.
type Consumer struct {
	Group, InstanceID string
	GroupProtocol     GroupProtocol
	Balancer          Balancer
	SessionTimeout    *time.Duration
	Commit            *bool

	Rack                       string
	Uncommitted                *bool
	Reset                      Reset
	FetchWait                  *time.Duration
	FetchBytes, PartitionBytes int32
}

type (
	// Acks is all, 1 or 0.
	Acks string
	// Codec is none, gzip, snappy, lz4 or zstd.
	Codec string
	// GroupProtocol is classic or consumer.
	GroupProtocol string
	// Balancer is cooperative-sticky, sticky, range or roundrobin.
	Balancer string
)

// Reset is where to read without a valid offset.
type Reset struct {
	// To is earliest, latest or fail.
	To string
	// Age, where set, is how far back a read starts that has no offset at all.
	Age *time.Duration
}

// Source names where the property with this key, in any spelling, was set.
func (s *Settings) Source(key string) string { return s.winner(key).String() }

// LayerOf returns the layer in which a key was set, or 0.
func (s *Settings) LayerOf(key string) Layer { return s.winner(key).Layer }

// Fault returns what is wrong with a property that only some runs use, such as the
// partitioner. Such a run must ask.
func (s *Settings) Fault(key string) error { return s.faults[lookup(key).names[0]] }

func (s *Settings) winner(key string) Property { return s.winners[lookup(key).names[0]] }
