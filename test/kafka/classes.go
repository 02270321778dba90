package kafka

import (
	"context"
	"os"
)

// cachedClasses returns the JVM's archive of the classes that a broker of the release loads, which
// halves the CPU that each start takes. On first use it runs one broker to make it.
func cachedClasses(ctx context.Context, version, jars string) (string, error) {
	archive := jars + ".jsa"
	unlock, err := lockFile(ctx, archive+".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(archive); err == nil {
		return archive, nil
	}
	partial := archive + ".partial"
	c, err := startFrom(ctx, jars, Options{Brokers: 1, Version: version, JVMFlags: []string{"-XX:ArchiveClassesAtExit=" + partial}})
	if err != nil {
		return "", err
	}
	defer c.Close()
	if err := c.Stop(1); err != nil {
		return "", err
	}
	return archive, os.Rename(partial, archive)
}
