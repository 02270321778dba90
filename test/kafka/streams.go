package kafka

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

var streamsBundle = bundle{"streams", []string{"kafka-streams"}}

// Streams returns an unstarted command that runs a Java source file with Kafka Streams of the cluster's
// release, after fetching that on first use. The program's first argument is the bootstrap addresses.
func (c *Cluster) Streams(ctx context.Context, source string, args ...string) (*exec.Cmd, error) {
	jars, err := cachedJars(ctx, streamsBundle, c.opts.Version)
	if err != nil {
		return nil, fmt.Errorf("fetch Kafka Streams %s: %w", c.opts.Version, err)
	}
	return jvm{jars: jars, tempDir: c.dir}.command(ctx, toolFlags, mainClass(source), append([]string{strings.Join(c.Addrs(), ",")}, args...)...), nil
}
