package main

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"ksteady/test/kafka"
)

const commandHint = "type stop, kill, freeze, thaw or restart, then a broker's ID"

var commands = map[string]func(*kafka.Cluster, int32) error{
	"stop":    (*kafka.Cluster).Stop,
	"kill":    (*kafka.Cluster).Kill,
	"freeze":  (*kafka.Cluster).Freeze,
	"thaw":    (*kafka.Cluster).Thaw,
	"restart": (*kafka.Cluster).Restart,
}

// obey carries out one command a line until the input ends.
func obey(cluster *kafka.Cluster, in io.Reader, out, errOut io.Writer) {
	for lines := bufio.NewScanner(in); lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		if line == "" {
			continue
		}
		began := time.Now()
		if err := execute(cluster, line); err != nil {
			fmt.Fprintln(errOut, err)
			continue
		}
		fmt.Fprintf(out, "%s: done in %.1fs\n", line, time.Since(began).Seconds())
	}
}

func execute(cluster *kafka.Cluster, line string) error {
	verb, arg, _ := strings.Cut(line, " ")
	command, known := commands[verb]
	id, err := strconv.ParseInt(strings.TrimSpace(arg), 10, 32)
	if !known || err != nil {
		return fmt.Errorf("%q is not a command: %s", line, commandHint)
	}
	return command(cluster, int32(id))
}
