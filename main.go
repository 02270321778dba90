// Ksteady produces to, consumes from and watches Apache Kafka.
package main

import (
	"os"

	"ksteady/cmd"
)

//go:generate go run ./cmd/gendocs

func main() { os.Exit(cmd.Main()) }
