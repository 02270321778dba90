// Package rig drives the sandbox and real Kafka through one interface. It looks
// at them with clients of its own, which share no code with the product.
package rig

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Cluster is what the sandbox and real Kafka have in common.
type Cluster interface {
	IDs() []int32
	Addr(id int32) string
	Addrs() []string
	Stop(id int32) error
	Kill(id int32) error
	Restart(id int32) error
	Freeze(id int32) error
	Thaw(id int32) error
	Close()
}

const (
	// patience bounds each operation, retries included.
	patience = 90 * time.Second
	// attemptTimeout frees a request that went to a frozen broker.
	attemptTimeout = 3 * time.Second
	retryEvery     = 25 * time.Millisecond

	// metadataVersion is older than the product's, which tells our requests apart.
	metadataVersion = 11
	// These versions still name topics. Later ones have IDs, which a client
	// can resolve only with metadata.
	produceVersion     = 11
	offsetFetchVersion = 9
)

// Rig is a cluster and the clients that operate it. Its methods are safe for
// concurrent use.
type Rig struct {
	Cluster
	Admin *kadm.Client

	probe *Probe
}

// New takes over c, which Close closes, as does a failure.
func New(c Cluster) (*Rig, error) {
	client, err := newClient(c.Addrs()...)
	if err != nil {
		c.Close()
		return nil, err
	}
	probe, err := NewProbe(c)
	if err != nil {
		client.Close()
		c.Close()
		return nil, err
	}
	return &Rig{Cluster: c, Admin: kadm.NewClient(client), probe: probe}, nil
}

func newClient(seeds ...string) (*kgo.Client, error) {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Metadata.Int16(), metadataVersion)
	versions.SetMaxKeyVersion(kmsg.Produce.Int16(), produceVersion)
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), offsetFetchVersion)
	return kgo.NewClient(kgo.SeedBrokers(seeds...), kgo.MaxVersions(versions), kgo.MetadataMinAge(50*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 2 * retryEvery }))
}

// Sent reports whether a Metadata request came from a Rig, and not from ksteady.
func Sent(req *kmsg.MetadataRequest) bool { return req.Version == metadataVersion }

// Close closes the clients and the cluster.
func (r *Rig) Close() {
	r.Admin.Close()
	r.probe.Close()
	r.Cluster.Close()
}

// Retry calls attempt until it succeeds, ctx ends, or far too long has passed.
func Retry(ctx context.Context, what string, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		bounded, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := attempt(bounded)
		cancel()
		if err == nil {
			return nil
		}
		if Pause(ctx, retryEvery) != nil {
			return fmt.Errorf("cannot %s: %w", what, err)
		}
	}
}

// Pause waits for d, or returns the cause of ctx if that ends first.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
