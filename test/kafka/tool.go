package kafka

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// Tool is one of Kafka's own command-line programs, or the path of a Java source file
// that uses Kafka's classes.
type Tool mainClass

// The tools, named after their scripts in Kafka's distribution.
const (
	ConsoleProducer    Tool = "org.apache.kafka.tools.ConsoleProducer"
	ConsoleConsumer    Tool = "org.apache.kafka.tools.consumer.ConsoleConsumer"
	Topics             Tool = "org.apache.kafka.tools.TopicCommand"
	ConsumerGroups     Tool = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
	ShareGroups        Tool = "org.apache.kafka.tools.consumer.group.ShareGroupCommand"
	Configs            Tool = "kafka.admin.ConfigCommand"
	ReassignPartitions Tool = "org.apache.kafka.tools.reassign.ReassignPartitionsCommand"
	DumpLog            Tool = "org.apache.kafka.tools.DumpLogSegments"
	MetadataQuorum     Tool = "org.apache.kafka.tools.MetadataQuorumCommand"
)

// Tool returns an unstarted command that runs tool against the cluster: --bootstrap-server is
// supplied unless args name a bootstrap address. Its logs go to stderr. It is killed when ctx
// ends or the cluster closes.
func (c *Cluster) Tool(ctx context.Context, tool Tool, args ...string) *exec.Cmd {
	if tool != DumpLog && !slices.ContainsFunc(args, isBootstrapFlag) {
		args = append([]string{"--bootstrap-server", strings.Join(c.Addrs(), ",")}, args...)
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(c.life, cancel)
	return c.jvm.command(ctx, toolFlags, mainClass(tool), args...)
}

// MirrorMaker returns an unstarted command that runs MirrorMaker 2 of the cluster's release with a
// properties file, after fetching it on first use. jvmFlags are as Options.JVMFlags.
func (c *Cluster) MirrorMaker(ctx context.Context, properties string, jvmFlags ...string) (*exec.Cmd, error) {
	jars, err := cachedJars(ctx, mirrorBundle, c.opts.Version)
	if err != nil {
		return nil, fmt.Errorf("fetch MirrorMaker %s: %w", c.opts.Version, err)
	}
	return jvm{jars: jars, tempDir: c.dir}.command(ctx, slices.Concat(toolFlags, jvmFlags), mirrorClass, properties), nil
}

func isBootstrapFlag(arg string) bool { return strings.HasPrefix(arg, "--bootstrap-") }
