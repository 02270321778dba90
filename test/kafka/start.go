package kafka

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Start brings up a new, empty cluster and returns once every broker lists all the others.
// ctx bounds only the start: the cluster runs until Close.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	opts, err := opts.resolve()
	if err != nil {
		return nil, err
	}
	jars, err := cachedJars(ctx, brokerBundle, opts.Version)
	if err != nil {
		return nil, fmt.Errorf("fetch Kafka %s: %w", opts.Version, err)
	}
	classes, err := cachedClasses(ctx, opts.Version, jars)
	if err != nil {
		return nil, fmt.Errorf("archive the classes of Kafka %s: %w", opts.Version, err)
	}
	// A JVM other than the one that made the archive starts without it.
	opts.JVMFlags = append([]string{"-XX:SharedArchiveFile=" + classes}, opts.JVMFlags...)
	return startFrom(ctx, jars, opts)
}

// startFrom is Start for options that are resolved, and jars that are fetched.
func startFrom(ctx context.Context, jars string, opts Options) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "ksteady-kafka-")
	if err != nil {
		return nil, err
	}

	c := &Cluster{opts: opts, dir: dir, jvm: jvm{jars: jars, tempDir: dir}}
	c.life, c.end = context.WithCancel(context.Background())
	if err := c.start(ctx); err != nil {
		c.Close()
		return nil, fmt.Errorf("start Kafka %s: %w", opts.Version, err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	for range c.opts.Brokers + c.opts.Controllers {
		if err := c.addNode(); err != nil {
			return err
		}
	}
	c.brokers = c.nodes[:c.opts.Brokers]
	if err := c.installPlugins(ctx); err != nil {
		return err
	}

	clusterID := newClusterID()
	formats, formatCtx := errgroup.WithContext(ctx)
	for _, b := range c.nodes {
		formats.Go(func() error { return c.format(formatCtx, b, clusterID) })
	}
	if err := formats.Wait(); err != nil {
		return err
	}

	for _, b := range c.nodes {
		if err := c.launch(b); err != nil {
			return err
		}
	}
	return c.awaitServing(ctx, c.nodes...)
}

// addNode gives the next node its ID, addresses and directory.
func (c *Cluster) addNode() (err error) {
	index := len(c.nodes)
	dedicated := index >= c.opts.Brokers
	b := &broker{
		id:    int32(index + 1),
		voter: dedicated || c.opts.Controllers == 0 && index < maxVoters,
		dir:   filepath.Join(c.dir, fmt.Sprintf("broker-%d", index+1)),
		addrs: map[string]string{},
	}
	var names []string
	if b.voter {
		names = append(names, controllerListener)
	}
	if !dedicated {
		names = append(names, clientListener)
		for _, l := range c.opts.Listeners {
			names = append(names, l.Name)
		}
	}
	for _, name := range names {
		if name == clientListener && len(c.opts.Ports) > 0 {
			b.addrs[name], err = c.ports.claim(c.opts.Ports[index])
		} else {
			b.addrs[name], err = c.ports.claimFree()
		}
		if err != nil {
			return err
		}
	}
	for _, l := range c.opts.Listeners {
		if l.ByName && !dedicated {
			b.addrs[l.Name] = strings.Replace(b.addrs[l.Name], "127.0.0.1", "localhost", 1)
		}
	}
	c.nodes = append(c.nodes, b)
	return os.Mkdir(b.dir, 0o755)
}

// format writes a broker's configuration and prepares its storage.
func (c *Cluster) format(ctx context.Context, b *broker, clusterID string) error {
	if err := os.WriteFile(b.configPath(), []byte(c.properties(b)), 0o600); err != nil {
		return err
	}
	// The ID may begin with a dash, so it cannot be an argument of its own.
	args := append([]string{"format", "--cluster-id=" + clusterID, "--config", b.configPath()}, c.opts.FormatArgs...)
	if err := run(c.jvm.command(ctx, toolFlags, storageClass, args...)); err != nil {
		return fmt.Errorf("format broker %d: %w", b.id, err)
	}
	return nil
}

func (c *Cluster) launch(b *broker) error {
	return b.launch(c.jvm.command(c.life, slices.Concat(brokerFlags, c.opts.JVMFlags), brokerClass, b.configPath()))
}

func newClusterID() string {
	var uuid [16]byte
	rand.Read(uuid[:])
	return base64.RawURLEncoding.EncodeToString(uuid[:])
}
