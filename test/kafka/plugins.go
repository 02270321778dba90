package kafka

import (
	"context"
	"embed"
	"maps"
	"os"
	"path/filepath"
	"strconv"
)

//go:embed plugins
var pluginSources embed.FS

// StoreState is how the remote store of a Tiered cluster answers reads.
type StoreState string

// A slow store takes 300 ms for each file, and a first read of a segment needs four.
const (
	StoreHealthy StoreState = "healthy"
	StoreSlow    StoreState = "slow"
	StoreFailing StoreState = "failing"
)

// SetStore changes the state of the remote store.
func (c *Cluster) SetStore(s StoreState) error {
	return os.WriteFile(filepath.Join(c.storeDir(), "state"), []byte(s), 0o644)
}

func (c *Cluster) storeDir() string { return filepath.Join(c.dir, "remote") }

// installPlugins compiles the classes that the options need into the brokers' class path.
func (c *Cluster) installPlugins(ctx context.Context) error {
	var sources []string
	if c.opts.CloudPolicy {
		sources = append(sources, "plugins/CloudPolicy.java")
	}
	if c.opts.Tiered {
		sources = append(sources, "plugins/FolderStorage.java")
		if err := os.Mkdir(c.storeDir(), 0o755); err != nil {
			return err
		}
		if err := c.SetStore(StoreHealthy); err != nil {
			return err
		}
	}
	if len(sources) == 0 {
		return nil
	}
	if err := os.CopyFS(c.dir, pluginSources); err != nil {
		return err
	}
	javac := command(ctx, "javac", append([]string{"-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", c.jvm.classPath()}, sources...)...)
	javac.Dir = c.dir
	return run(javac)
}

func (c *Cluster) pluginProperties() map[string]string {
	props := make(map[string]string)
	if c.opts.CloudPolicy {
		props["create.topic.policy.class.name"] = "CloudPolicy"
	}
	if c.opts.Tiered {
		maps.Copy(props, map[string]string{
			"remote.log.storage.system.enable":                         "true",
			"remote.log.storage.manager.class.name":                    "FolderStorage",
			"remote.log.manager.task.interval.ms":                      "200",
			"remote.log.metadata.manager.listener.name":                clientListener,
			"rsm.config.dir":                                           c.storeDir(),
			"rlmm.config.remote.log.metadata.topic.num.partitions":     "1",
			"rlmm.config.remote.log.metadata.topic.replication.factor": strconv.Itoa(min(len(c.brokers), 3)),
		})
	}
	return props
}
