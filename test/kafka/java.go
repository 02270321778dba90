package kafka

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
)

// mainClass is the fully qualified name of a Java program.
type mainClass string

const (
	brokerClass  mainClass = "kafka.Kafka"
	storageClass mainClass = "kafka.tools.StorageTool"
	mirrorClass  mainClass = "org.apache.kafka.connect.mirror.MirrorMaker"
)

var (
	commonFlags = []string{
		// Several JVMs start at once on as few as two cores, and none lives long.
		"-XX:TieredStopAtLevel=1",
		"-XX:+UseSerialGC",
		"-Xms64m",
		"-Xmx512m",
		"-XX:+ExitOnOutOfMemoryError",
		// A killed JVM would leave its performance counters in the temporary directory.
		"-XX:-UsePerfData",
		// The JVM's own warnings go to stdout by default, where a tool's results are.
		"-Xlog:disable",
		"-Xlog:all=warning:stderr",
		"-XX:+DisplayVMOutputToStderr",
		"-Dfile.encoding=UTF-8",
	}
	brokerFlags = []string{
		"-Dorg.slf4j.simpleLogger.showDateTime=true",
		"-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
		"-Dorg.slf4j.simpleLogger.showThreadName=false",
		"-Dorg.slf4j.simpleLogger.showShortLogName=true",
	}
	toolFlags = []string{"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"}
)

// jvm runs the programs of one Kafka release.
type jvm struct {
	jars    string
	tempDir string // where the compression codecs unpack their native libraries, and plugins are compiled
}

func (j jvm) classPath() string {
	return filepath.Join(j.jars, "*") + string(filepath.ListSeparator) + filepath.Join(j.tempDir, "plugins")
}

func (j jvm) command(ctx context.Context, flags []string, class mainClass, args ...string) *exec.Cmd {
	program := []string{"-Djava.io.tmpdir=" + j.tempDir, "-cp", j.classPath(), string(class)}
	return command(ctx, "java", slices.Concat(commonFlags, flags, program, args)...)
}
