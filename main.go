// Ksteady produces to, consumes from and watches Apache Kafka.
package main

import (
	"os"

	"ksteady/cmd"
)

func main() { os.Exit(cmd.Main()) }
