// Command bench measures ksteady beside kcat, and prints Markdown tables. It
// builds ksteady itself, so run it inside the module:
//
//	go run ./test/bench recovery [-kafka] [-trials N] [-kcat PATH]
//
// Each trial is logged on stderr. Add -h to a subcommand for all of its flags.
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

var subcommands = map[string]func(ctx context.Context, args []string) error{
	"recovery": recovery,
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 || subcommands[os.Args[1]] == nil {
		fmt.Fprintf(os.Stderr, "usage: bench %s [flags]\n", strings.Join(slices.Sorted(maps.Keys(subcommands)), "|"))
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := subcommands[os.Args[1]](ctx, os.Args[2:])
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}
